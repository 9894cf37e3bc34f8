"""Figures of the tables of `limits` and `stability`, which check the papers' theorems."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from wasserlearn.plots.style import get_series_style, with_style


def _make_panels(panel_count: int) -> tuple[Figure, Sequence[Axes]]:
    figure = Figure((3.9 * panel_count + 0.6, 3.5))
    return figure, figure.subplots(1, panel_count, squeeze=False)[0]


def _set_ticks(axis: Axis, positions: Any, labels: list[str]) -> None:
    """Replace the major ticks, and remove the minor ticks of a logarithmic axis."""
    axis.set_ticks(positions, labels)
    axis.set_ticks([], minor=True)


def _format_numbers(values: Any) -> list[str]:
    return [f"{value:g}" for value in values]


def _label_refinement_steps(axes: Axes, steps: pd.DataFrame) -> None:
    """Make the x axis logarithmic in n, with a tick that gives each step's n, m and epsilon."""
    axes.set(xscale="log", xlabel="Clouds n, points m and scale ε")
    labels = [f"n={step.n:g}\nm={step.m:g}\nε={step.epsilon:g}" for step in steps.itertuples()]
    _set_ticks(axes.xaxis, steps.n, labels)


@with_style
def plot_energy(table: pd.DataFrame) -> Figure:
    """Plot the ratio of the discrete to the continuum energy (Theorem 4.7 of [LW])."""
    figure, panels = _make_panels(table.family.nunique())
    titles = {"translations": "Translations", "turning": "Turning Gaussians (curved)"}
    families = table.groupby("family", sort=False)
    for axes, (family, family_rows) in zip(panels, families, strict=True):
        for series_index, (p, rows) in enumerate(family_rows.groupby("p")):
            style = get_series_style(series_index)
            axes.plot(rows.n, rows.sampled, label=f"p = {p:g}, sampled clouds (2)", **style)
            axes.plot(
                rows.n,
                rows.exact,
                "--",
                markerfacecolor="none",
                label=f"p = {p:g}, exact measures (4)",
                **style,
            )
        axes.axhspan(0.95, 1.05, color="0.9", label="Within 5%")
        axes.set(ylabel="Discrete energy / continuum energy", title=titles[family])
        _label_refinement_steps(axes, family_rows.drop_duplicates("n"))
    panels[0].legend(fontsize=8)
    return figure


@with_style
def plot_minimizers(table: pd.DataFrame) -> Figure:
    """Plot the convergence of graph minimizers (Theorems 4.4 and 4.7 of [LW])."""
    figure, (axes,) = _make_panels(1)
    for series_index, (p, rows) in enumerate(table.groupby("p")):
        axes.plot(rows.n, rows.error, label=f"p = {p:g}", **get_series_style(series_index))
    axes.set(ylabel="TLᵖ distance to the continuum minimiser", ylim=(0, None))
    _label_refinement_steps(axes, table.drop_duplicates("n"))
    axes.legend()
    return figure


@with_style
def plot_laplacian(table: pd.DataFrame) -> Figure:
    """Plot the error of the graph Laplacian relative to its conjectured limit, against epsilon."""
    figure, panels = _make_panels(2)
    titles = {"grid": "Exact measures on a grid", "samples": "Sampled parameters and clouds"}
    variant_labels = {"fixed": "n and m fixed", "growing": "n and m growing"}
    for axes, (case_prefix, title) in zip(panels, titles.items(), strict=True):
        panel_rows = table[table.case.str.startswith(case_prefix)]
        for series_index, ((case, p), rows) in enumerate(panel_rows.groupby(["case", "p"])):
            variant = case.split(", ")[1]
            label = f"{variant_labels.get(variant, variant)}, p = {p:g}"
            axes.loglog(rows.epsilon, rows.error, label=label, **get_series_style(series_index))
        axes.set(title=title, xlabel="ε", ylabel="Relative error of the graph Laplacian")
        epsilons = panel_rows.epsilon.unique()
        _set_ticks(axes.xaxis, epsilons, _format_numbers(epsilons))
        axes.invert_xaxis()
        axes.legend(fontsize=8, ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.18))
    return figure


def _draw_scale_heatmap(axes: Axes, table: pd.DataFrame, varied: str, column: str) -> Any:
    """Draw `column` over `varied` ("n" or "m") and epsilon, in log scale; return the heatmap."""
    axis_label, scale_formula = {
        "n": ("Clouds, n", "q(n)"),
        "m": ("Points in a cloud, m", "width × q̃(m)"),
    }[varied]
    rows = table[table.varied == varied]
    grid = rows.pivot(index="epsilon", columns=varied, values=column)
    heatmap = axes.pcolormesh(
        np.log(grid.columns), np.log(grid.index), grid, cmap="cividis", vmin=0
    )
    scales = rows.groupby(varied).scale.first()
    axes.plot(
        np.log(scales.index),
        np.log(scales),
        "o-",
        color="white",
        markeredgecolor="black",
        label=f"ε = {scale_formula}",
    )
    axes.set(xlabel=axis_label, ylabel="ε")
    _set_ticks(axes.xaxis, np.log(grid.columns), _format_numbers(grid.columns))
    _set_ticks(axes.yaxis, np.log(grid.index), _format_numbers(grid.index))
    axes.legend(frameon=True, facecolor="0.3", labelcolor="white", loc="upper right")
    return heatmap


@with_style
def plot_scales(table: pd.DataFrame) -> Figure:
    """Plot connectivity and errors over epsilon, with the scales of Assumption 6 of [LW]."""
    figure, panels = _make_panels(3)
    heatmaps = (
        ("n", "connected", "Fraction of graphs that are connected"),
        ("n", "minimiser_error", "RMS error of the minimiser"),
        ("m", "energy_error", "Relative error of the energy"),
    )
    for axes, (varied, column, title) in zip(panels, heatmaps, strict=True):
        figure.colorbar(_draw_scale_heatmap(axes, table, varied, column))
        axes.set_title(title)
    return figure


@with_style
def plot_rates(table: pd.DataFrame) -> Figure:
    """Plot empirical W2 and W-infinity, divided by their rates (Theorem 3.1 of [LW])."""
    figure, panels = _make_panels(2)
    axis_labels = {"w2_over_rate": "W2 / q̃(m)", "winf_over_rate": "W∞ / q(m)"}
    for axes, (column, axis_label) in zip(panels, axis_labels.items(), strict=True):
        for series_index, (dimension, rows) in enumerate(table.groupby("k")):
            style = get_series_style(series_index)
            axes.semilogx(rows.m, rows[column], label=f"k = {dimension}", **style)
        axes.set(xlabel="Samples of the unit cube, m", ylabel=axis_label, ylim=(0, None))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    return figure


@with_style
def plot_bounds(table: pd.DataFrame) -> Figure:
    """Plot each quantity of a stability table against its bound (sections 5 and 6 of [POA])."""
    figure = Figure((6.2, 5))
    axes = figure.subplots()
    for series_index, (quantity, rows) in enumerate(table.groupby("quantity", sort=False)):
        axes.loglog(
            rows.bound,
            rows.value,
            linestyle="none",
            markerfacecolor="none",
            label=quantity,
            **get_series_style(series_index),
        )
    bound_range = table.bound.min(), table.bound.max()
    axes.plot(bound_range, bound_range, color="0.4", linewidth=1, label="Equality")
    axes.set(xlabel="The paper's bound", ylabel="Value (if searched, a lower bound on it)")
    if "sturm" in table:
        axes.set_title("Distortions of one coupling's correspondence, not distances")
    axes.legend(fontsize=8)
    return figure


@with_style
def plot_consistency(table: pd.DataFrame) -> Figure:
    """Plot the convergence of the empirical mean and covariance (Corollary 5.5 of [POA])."""
    figure, (axes,) = _make_panels(1)
    for series_index, (quantity, rows) in enumerate(table.groupby("quantity", sort=False)):
        style = get_series_style(series_index)
        means = rows.groupby("n")[["value", "bound"]].mean()
        axes.loglog(means.value, label=quantity, **style)
        axes.loglog(means.bound, "--", color=style["color"], label="Its bound")
    axes.set(xlabel="Samples, n", ylabel="Mean of the largest difference")
    axes.legend(fontsize=8, loc="lower left")
    return figure

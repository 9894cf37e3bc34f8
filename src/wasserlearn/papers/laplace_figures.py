"""Figures of the synthetic experiments: the Gaussians of [LW], and clouds of unequal mass."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter

from wasserlearn.plots.accuracy import ACCURACY_AXIS_LABEL, draw_accuracy_curve
from wasserlearn.plots.style import COLORS, with_style

_TRANSPORT_LABELS = {"hk": "Hellinger-Kantorovich", "lot": "LOT"}


@with_style
def plot_gaussian_samples(table: pd.DataFrame) -> Figure:
    """Plot Figure 2 of [LW]: all points of one run, and their smoothed histogram."""
    figure = Figure((8, 3.7))
    scatter_axes, density_axes = figure.subplots(1, 2, sharex=True, sharey=True)

    colors = np.array(COLORS)[table.cloud % len(COLORS)]
    scatter_axes.scatter(table.x, table.y, s=0.6, c=colors, linewidths=0, rasterized=True)
    scatter_axes.set(title=f"(a) {table.cloud.nunique()} clouds, coloured by cloud", ylabel="y")

    density, x_edges, y_edges = np.histogram2d(table.x, table.y, bins=200, density=True)
    image = density_axes.pcolormesh(
        x_edges, y_edges, gaussian_filter(density.T, sigma=3), cmap="cividis", rasterized=True
    )
    density_axes.axvline(0, color="white", linestyle="--", linewidth=1, label="Class boundary")
    density_axes.legend(loc="upper center", frameon=True, facecolor="0.25", labelcolor="white")
    density_axes.set(title="(b) Their density", xlim=x_edges[[0, -1]], ylim=y_edges[[0, -1]])
    figure.colorbar(image, label="Density of points")

    for axes in (scatter_axes, density_axes):
        axes.set(xlabel="x", aspect="equal")
    return figure


@with_style
def plot_accuracy_by_size(table: pd.DataFrame) -> Figure:
    """Plot Figure 3 of [LW]: accuracy and epsilon against the number of clouds."""
    figure = Figure((6, 3.8))
    axes = figure.subplots()
    for series_index, (label_rate, rows) in enumerate(table.sort_values("n").groupby("label_rate")):
        draw_accuracy_curve(axes, rows.n, rows, series_index, f"{label_rate:.0%} labelled")
    axes.set(xscale="log", xlabel="Number of clouds, n", ylabel=ACCURACY_AXIS_LABEL)
    epsilon_by_size = table.groupby("n").epsilon.mean()
    axes.set_xticks(epsilon_by_size.index, [f"{n:,}" for n in epsilon_by_size.index], rotation=45)
    axes.set_xticks([], minor=True)

    epsilon_axes = axes.twinx()
    epsilon_color = COLORS[4]
    epsilon_axes.plot(epsilon_by_size, "--x", color=epsilon_color, label="ε (right axis)")
    epsilon_axes.set_ylabel("Mean connecting radius, ε", color=epsilon_color)
    epsilon_axes.set_ylim(bottom=0)
    epsilon_axes.spines.right.set_visible(True)
    figure.legend(loc="outside upper center", ncols=4)
    return figure


@with_style
def plot_accuracy_by_mass(table: pd.DataFrame) -> Figure:
    """Plot the accuracy of the LOT and HK embeddings against the ratio of the classes' masses."""
    figure = Figure((5, 3.4))
    axes = figure.subplots()
    for series_index, (transport, label) in enumerate(_TRANSPORT_LABELS.items()):
        rows = table[table.transport == transport]
        draw_accuracy_curve(axes, rows.mass_ratio, rows, series_index, label)
    axes.axhline(50, color="0.5", linestyle=":", label="Chance")
    axes.set(xlabel="Ratio of the two classes' masses", ylabel=ACCURACY_AXIS_LABEL)
    axes.legend()
    return figure

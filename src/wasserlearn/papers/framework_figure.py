"""A redrawing of Figure 1 of [LW]: the five energies, and the limits that connect them."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import ConnectionPatch, Ellipse, Rectangle
from scipy.spatial import cKDTree

from wasserlearn.plots.style import COLORS, with_style

_TITLES = {
    "a": "(a) Exact measures: energy (4)",
    "b": "(b) Sampled clouds: energy (2)",
    "c": "(c) The submanifold: energy (3)",
    "d": "(d) Their parameters: energy (5)",
    "e": "(e) The parameter space: energy (6)",
}
_GRAPH_RADIUS = 0.4  # in parameter space
_COLOR_COUNT = 5

# Where arrows attach to a panel, in axes coordinates. `_TOP` is above the title.
_RIGHT, _LEFT, _TOP, _BOTTOM = (1.02, 0.5), (-0.02, 0.5), (0.5, 1.12), (0.5, 0)
# Source panel, source anchor, target panel, target anchor, label.
_ARROWS = (
    ("b", _RIGHT, "a", _LEFT, "m → ∞"),
    ("a", _BOTTOM, "d", _TOP, "E⁻¹"),
    ("d", _RIGHT, "e", _LEFT, "n → ∞\nε → 0"),
    ("e", _TOP, "c", _BOTTOM, "E"),
)


def _make_covariance_ellipse(cloud: pd.DataFrame, center: np.ndarray, color: str) -> Ellipse:
    """Return the ellipse that extends two standard deviations along each principal axis."""
    variances, eigenvectors = np.linalg.eigh(np.cov(cloud.x, cloud.y))
    angle = np.degrees(np.arctan2(eigenvectors[1, 0], eigenvectors[0, 0]))
    width, height = 4 * np.sqrt(variances)
    return Ellipse(tuple(center), width, height, angle=angle, color=color, alpha=0.7)


def _draw_discrete_panels(panels: dict[str, Axes], table: pd.DataFrame) -> None:
    """Draw one graph three times: with measures (a), clouds (b) and parameters (d) as its nodes."""
    theta = table.groupby("cloud")[["theta1", "theta2"]].first().to_numpy()
    for edge in sorted(cKDTree(theta).query_pairs(_GRAPH_RADIUS)):
        for key in "abd":
            panels[key].plot(*theta[list(edge)].T, color="0.75", linewidth=0.7, zorder=0)
    for (cloud_index, cloud), center in zip(table.groupby("cloud"), theta, strict=True):
        color = COLORS[cloud_index % _COLOR_COUNT]
        panels["a"].add_patch(_make_covariance_ellipse(cloud, center, color))
        panels["b"].scatter(cloud.x, cloud.y, s=2, color=color, linewidths=0)
        panels["d"].scatter(center[0], center[1], s=20, color=color)


def _draw_continuum_panels(panels: dict[str, Axes]) -> None:
    """Draw the submanifold (c) as a warped grid, and the parameter space (e) as the unit square."""
    u, v = np.meshgrid(np.linspace(0, 1, 13), np.linspace(0, 1, 13))
    x = u + 0.1 * np.sin(4 * v)
    y = v + 0.1 * np.sin(4 * u)
    panels["c"].pcolormesh(x, y, u[1:, 1:], cmap="Blues", ec="0.5", lw=0.3)
    panels["e"].add_patch(Rectangle((0, 0), 1, 1, color=COLORS[0], alpha=0.4))


def _draw_arrows(figure: Figure, panels: dict[str, Axes]) -> None:
    for source, source_anchor, target, target_anchor, label in _ARROWS:
        arrow = ConnectionPatch(
            source_anchor,
            target_anchor,
            "axes fraction",
            axesA=panels[source],
            axesB=panels[target],
            arrowstyle="->",
            linewidth=1.5,
        )
        figure.add_artist(arrow)
        is_horizontal = source_anchor == _RIGHT
        annotation = panels[source].annotate(
            label,
            xy=(0.5, 0.5),
            xycoords=arrow,
            xytext=(0, 8) if is_horizontal else (12, 0),
            textcoords="offset points",
            ha="center",
            annotation_clip=False,
        )
        annotation.set_in_layout(False)


@with_style
def plot_framework(table: pd.DataFrame) -> Figure:
    """Plot the diagram, with the clouds of `limits.compute_framework_table`."""
    figure = Figure((9, 6))
    panels = figure.subplot_mosaic("bac;.de", gridspec_kw={"wspace": 0.22, "hspace": 0.12})
    _draw_discrete_panels(panels, table)
    _draw_continuum_panels(panels)
    limits = (-0.15, 1.15)
    for key, axes in panels.items():
        axes.set(xlim=limits, ylim=limits, aspect="equal", title=_TITLES[key], xticks=[], yticks=[])
        axes.set_frame_on(False)
    _draw_arrows(figure, panels)
    panels["d"].text(
        -0.65,
        0.5,
        "Theorem 4.7: (2) Γ-converges\nto (3), along the arrows.",
        ha="center",
        transform=panels["d"].transAxes,
        in_layout=False,
    )
    return figure

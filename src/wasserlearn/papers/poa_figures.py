"""Figures 2 to 4 of [POA]."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.offsetbox import AnnotationBbox, OffsetImage

from wasserlearn.plots.observables import draw_layout_panel
from wasserlearn.plots.style import COLORS, with_style

_THUMBNAIL_COUNT = 9
_THUMBNAIL_SIZE = 26  # in points
_THUMBNAIL_OFFSET = 30  # in points
_BAR_WIDTH = 0.45  # as a fraction of a bin
_CURVE_AMPLITUDE = 0.45  # as a fraction of the spacing of stacked curves


def _draw_thumbnails(axes: Axes, projection: np.ndarray, images: np.ndarray) -> None:
    """Annotate evenly spaced points with their images, alternately outside and inside the loop."""
    stride = max(1, len(projection) // _THUMBNAIL_COUNT)
    for thumbnail_index, index in enumerate(range(0, len(projection), stride)):
        radial = projection[index] - projection.mean(axis=0)
        sign = -1 if thumbnail_index % 2 else 1
        annotation = AnnotationBbox(
            OffsetImage(images[index], zoom=_THUMBNAIL_SIZE / images.shape[1]),
            projection[index],
            _THUMBNAIL_OFFSET * radial / (np.linalg.norm(radial) or 1) * sign,
            boxcoords="offset points",
            pad=0,
            arrowprops={"arrowstyle": "-", "linewidth": 0.5},
        )
        axes.add_artist(annotation)


@with_style
def plot_image_loops(table: pd.DataFrame, images: np.ndarray) -> Figure:
    """Plot Figure 2: views of an object under PCA and POA, with consecutive views connected."""
    figure = Figure((9, 4.4))
    panels = zip(figure.subplots(1, 2), ("PC", "PO"), ("(a) PCA", "(b) POA"), strict=True)
    for axes, prefix, title in panels:
        projection = table[[f"{prefix}1", f"{prefix}2"]].to_numpy()
        closed_loop = np.vstack([projection, projection[0]])
        axes.plot(*closed_loop.T, color="0.6", linewidth=0.7, zorder=0)
        markers = axes.scatter(*projection.T, c=np.arange(len(projection)), cmap="viridis", s=14)
        _draw_thumbnails(axes, projection, images)
        axes.set(xlabel=f"{prefix}1 (grey levels)", ylabel=f"{prefix}2 (grey levels)", title=title)
        axes.margins(0.25)
    figure.colorbar(markers, label="View", shrink=0.7)
    return figure


@with_style
def plot_tree_distortion(
    observables: pd.DataFrame, edges: pd.DataFrame, layout: pd.DataFrame, histogram: pd.DataFrame
) -> Figure:
    """Plot Figure 3: a tree colored by PO1, and the distortion histograms of POA and MDS."""
    figure = Figure((8.5, 3.8))
    tree_axes, histogram_axes = figure.subplots(1, 2)
    draw_layout_panel(tree_axes, layout, edges, observables.set_index("name").PO1)
    figure.colorbar(tree_axes.collections[-1], label="PO1", shrink=0.6)

    bin_widths = histogram.high - histogram.low
    margin = 0.5 - _BAR_WIDTH
    for series_index, (method, norm) in enumerate({"POA": "L∞", "MDS": "L2"}.items()):
        histogram_axes.bar(
            histogram.low + bin_widths * (margin + _BAR_WIDTH * series_index),
            histogram[method],
            _BAR_WIDTH * bin_widths,
            align="edge",
            label=f"{method}, under {norm}",
        )
    histogram_axes.set(xlabel="ln(1 + distortion)", ylabel="Pairs of nodes", title="(b) Distortion")
    histogram_axes.set_xticks([0, *histogram.high])
    histogram_axes.legend()
    return figure


def _draw_stacked_observables(axes: Axes, table: pd.DataFrame, prefix: str, title: str) -> None:
    """Draw the columns `<prefix>1`, `<prefix>2`, ... on separate baselines, to avoid overlap."""
    curves = table.filter(regex=rf"^{prefix}\d+$").to_numpy().T
    for baseline, values in enumerate(curves, start=1):
        axes.axhline(baseline, color="0.85", linewidth=0.5)
        heights = baseline - _CURVE_AMPLITUDE * values / np.abs(values).max()  # y is inverted
        axes.plot(table.x, heights, color=COLORS[0], linewidth=1)
    axes.set(title=title, ylabel="Normalised observable (each scaled to its row)")
    axes.set_yticks(np.arange(len(curves)) + 1)
    axes.invert_yaxis()


@with_style
def plot_line_observables(table: pd.DataFrame) -> Figure:
    """Plot Figure 4: observables of a line under two measures, and two reconstructed signals."""
    figure = Figure((9, 7.5))
    panels = figure.subplot_mosaic([["u", "step"], ["u", "distance"], ["v", "mass"], ["v", "mass"]])
    _draw_stacked_observables(panels["u"], table, "u", "(a) Uniform measure")
    _draw_stacked_observables(panels["v"], table, "v", "(c) Localized measure")
    for signal, axis_label in (("step", "Step function"), ("distance", "Negative distance")):
        panels[signal].plot(table.x, table[signal], label="Signal")
        panels[signal].plot(table.x, table[f"{signal}_rebuilt"], "--", label="Reconstruction")
        panels[signal].set_ylabel(axis_label)
    panels["step"].set_title("(b) Signals reconstructed from the observables")
    panels["step"].legend()
    panels["mass"].fill_between(table.x, table.mass)
    panels["mass"].set(title="(d) The localized measure", ylabel="Mass of a node")
    for axes in panels.values():
        axes.set_xlabel("Position")
    return figure

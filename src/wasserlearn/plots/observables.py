"""Scatter plots of principal observables, graph layouts and classical MDS projections."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from mpl_toolkits.mplot3d.art3d import Line3DCollection

from wasserlearn.analysis.maps import MAX_DRAWN_EDGES
from wasserlearn.analysis.projection import count_coincident_points
from wasserlearn.data.covariates import parse_numbers
from wasserlearn.plots.style import get_series_style, with_style

_MAX_PLOTTED_POINTS = 100_000  # further points would only overlap
_MAX_VECTOR_NODES = 3000  # the edges of a larger graph are rasterized
_MAX_LEGEND_ENTRIES = 25
_COINCIDENCE_DIGITS = 3  # points that agree to this many digits are indistinguishable in a plot

# Marker areas, in points squared.
_TOTAL_MARKER_AREA = 12_000
_TOTAL_NODE_MARKER_AREA = 4000  # smaller, so that edges remain visible
_MAX_MARKER_AREA = 30
_MAX_COINCIDENT_MARKER_AREA = 400


def _subsample_rows(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Return at most `_MAX_PLOTTED_POINTS` rows, and a title line if any were dropped."""
    if len(table) <= _MAX_PLOTTED_POINTS:
        return table, []
    subsample = table.sample(_MAX_PLOTTED_POINTS, random_state=0).sort_index()
    return subsample, [f"A random subsample: {_MAX_PLOTTED_POINTS:,} of {len(table):,} points"]


def _compute_marker_areas(positions: pd.DataFrame, total_marker_area: float) -> np.ndarray:
    """Divide `total_marker_area` among the points, and enlarge the markers of coincident ones."""
    base_area = np.clip(total_marker_area / len(positions), 1, _MAX_MARKER_AREA)
    multiplicities = count_coincident_points(positions.to_numpy(), _COINCIDENCE_DIGITS)
    return np.minimum(base_area * multiplicities**0.7, _MAX_COINCIDENT_MARKER_AREA)


def _draw_edges(axes: Any, positions: pd.DataFrame, edges: pd.DataFrame) -> None:
    """Draw the `edges` between the nodes that index `positions`, unless there are too many."""
    if len(edges) > MAX_DRAWN_EDGES:
        return
    edges = edges[edges.source.isin(positions.index) & edges.target.isin(positions.index)]
    if edges.empty:
        return
    segments = np.stack([positions.loc[edges.source], positions.loc[edges.target]], axis=1)
    style: dict[str, Any] = {
        "linewidths": 0.3,
        "colors": "0.6",
        "rasterized": len(positions) > _MAX_VECTOR_NODES,
        "zorder": 0,
    }
    if positions.shape[1] == 3:
        axes.add_collection3d(Line3DCollection(segments, **style))
    else:
        axes.add_collection(LineCollection(list(segments), **style))


def _draw_points(
    axes: Any,
    positions: pd.DataFrame,
    color_values: pd.Series,
    *,
    legend_title: str | None = None,
    total_marker_area: float = _TOTAL_MARKER_AREA,
) -> None:
    """Scatter `positions`, colored by numeric or categorical values; gray where one is missing.

    A color bar or a legend is added to the figure unless `legend_title` is None.
    """
    marker_areas = _compute_marker_areas(positions, total_marker_area)

    def scatter_subset(mask: np.ndarray, **style: Any) -> Any:
        points = positions[mask].to_numpy()
        return axes.scatter(*points.T, s=marker_areas[mask], linewidths=0, rasterized=True, **style)

    handles, labels = [], []
    is_missing = (color_values.isna() | (color_values == "")).to_numpy()
    if is_missing.any():
        handles.append(scatter_subset(is_missing, c="0.8"))
        labels.append("(none)")

    if color_values.dtype.kind in "if":
        markers = scatter_subset(~is_missing, c=color_values[~is_missing], cmap="viridis")
        if legend_title is not None:
            axes.figure.colorbar(markers, label=legend_title, shrink=0.6, pad=0.1)
        return

    for series_index, category in enumerate(sorted(set(color_values[~is_missing]))):
        mask = (color_values == category).to_numpy()
        handles.append(scatter_subset(mask, **get_series_style(series_index)))
        labels.append(category)
    if legend_title is not None:
        legend = axes.figure.legend(
            handles[:_MAX_LEGEND_ENTRIES],
            labels[:_MAX_LEGEND_ENTRIES],
            loc="outside right center",
            title=legend_title,
        )
        for handle in legend.legend_handles:
            handle.set_sizes([_MAX_MARKER_AREA])


def draw_layout_panel(
    axes: Axes, layout: pd.DataFrame, edges: pd.DataFrame, first_observable: pd.Series
) -> None:
    """Draw a graph at its `layout`, colored by `first_observable`, which is indexed by name."""
    positions = layout.set_index("name")
    _draw_edges(axes, positions, edges)
    color_values = first_observable.reindex(positions.index)
    _draw_points(axes, positions, color_values, total_marker_area=_TOTAL_NODE_MARKER_AREA)
    axes.set(aspect="equal", title="(a) The network, coloured by PO1")
    axes.set_axis_off()


def _draw_mds_panel(
    axes: Axes, table: pd.DataFrame, color_values: pd.Series, legend_title: str | None = None
) -> None:
    """Draw the classical MDS coordinates `x` and `y`; `kept` is their explained variance ratio."""
    _draw_points(axes, table[["x", "y"]], color_values, legend_title=legend_title)
    axes.set(xlabel="MDS 1", ylabel="MDS 2", aspect="equal", adjustable="datalim")
    axes.set_title(f"Classical MDS: {table.kept.iloc[0]:.0%} of the squared distances")


def _add_observable_axes(
    figure: Figure,
    subplot_spec: Any,
    positions: pd.DataFrame,
    edges: pd.DataFrame,
    color_values: pd.Series,
    legend_title: str,
) -> Axes:
    """Add 2-D or 3-D axes with the points and edges at `positions`."""
    is_3d = positions.shape[1] == 3
    axes: Any = figure.add_subplot(subplot_spec, projection="3d" if is_3d else None)
    _draw_edges(axes, positions, edges)
    _draw_points(
        axes,
        positions,
        color_values,
        legend_title=legend_title,
        total_marker_area=_TOTAL_NODE_MARKER_AREA,
    )
    axes.set(**dict(zip(("xlabel", "ylabel", "zlabel"), positions.columns, strict=False)))
    if is_3d:
        axes.set_box_aspect(None, zoom=0.88)
        axes.locator_params(nbins=5)
    return axes


def _parse_color_column(column: pd.Series) -> pd.Series:
    """Convert a metadata column to numbers if it is numeric, and otherwise to strings."""
    strings = column.fillna("").astype(str).to_numpy()
    numbers = parse_numbers(strings)
    return pd.Series(strings if numbers is None else numbers)


@with_style
def plot_embedding(
    observables: pd.DataFrame,
    edges: pd.DataFrame,
    layout: pd.DataFrame | None = None,
    scaling: pd.DataFrame | None = None,
) -> Figure:
    """Plot the first three principal observables of a space (Figure 1 of [POA]).

    Parameters
    ----------
    observables : DataFrame
        `name`, `PO1`, `PO2`, ... for each point. A single observable is plotted against its rank.
    edges : DataFrame
        `source` and `target` names; empty if the space is not a graph.
    layout : DataFrame, optional
        `name` and two coordinates for each node. Unless it is empty, a first panel shows the graph.
    scaling : DataFrame, optional
        The table `scaling.csv`, with the rows of `observables`. If `observables_mislead` is true,
        a last panel shows its classical MDS. Its column `color`, if any, colors the points.
    """
    observables, title_lines = _subsample_rows(observables)
    positions = observables.set_index("name").iloc[:, :3]
    first_observable = positions.PO1
    if positions.shape[1] == 1:
        positions = positions.assign(Rank=first_observable.rank(method="first"))

    color_values, legend_title = first_observable, "PO1"
    mds_table = None
    if scaling is not None:
        scaling = scaling.loc[observables.index]
        if "color" in scaling:
            color_values, legend_title = _parse_color_column(scaling.color), ""
        if scaling.observables_mislead.iloc[0]:
            mds_table = scaling
            title_lines.append("The two groups are an artefact of near-equal distances")
    max_multiplicity = count_coincident_points(positions.to_numpy(), _COINCIDENCE_DIGITS).max()
    if max_multiplicity > 1:
        title_lines.append(f"A larger marker is up to {max_multiplicity:,} coincident points")

    has_layout = layout is not None and len(layout) > 0
    panel_count = 1 + has_layout + (mds_table is not None)
    figure = Figure((4.4 * panel_count + 0.8, 4.4))
    grid = figure.add_gridspec(1, panel_count)
    if has_layout:
        draw_layout_panel(figure.add_subplot(grid[0]), layout, edges, first_observable)
    axes = _add_observable_axes(
        figure, grid[1 if has_layout else 0], positions, edges, color_values, legend_title
    )
    title = "(b) Principal observables" if has_layout else "Principal observables"
    axes.set_title("\n".join([title, *title_lines]))
    if mds_table is not None:
        _draw_mds_panel(figure.add_subplot(grid[-1]), mds_table, color_values)
    return figure


@with_style
def plot_class_map(table: pd.DataFrame) -> Figure:
    """Plot clouds by classical MDS, colored by the column `label` or else `value`.

    If `observables_informative` is true, a second panel shows `PO1` and `PO2`.
    """
    table, title_lines = _subsample_rows(table)
    color_values = table.label if "label" in table else table.value
    has_observables = table.observables_informative.iloc[0]
    panel_count = 2 if has_observables else 1
    figure = Figure((4.6 * panel_count + 1.6, 4.6))
    if title_lines:
        figure.suptitle("\n".join(title_lines))
    _draw_mds_panel(figure.add_subplot(1, panel_count, 1), table, color_values, legend_title="")
    if has_observables:
        axes = figure.add_subplot(
            1, 2, 2, xlabel="PO1", ylabel="PO2", title="Principal observables"
        )
        _draw_points(axes, table[["PO1", "PO2"]], color_values)
        axes.set(aspect="equal", adjustable="datalim")
    return figure

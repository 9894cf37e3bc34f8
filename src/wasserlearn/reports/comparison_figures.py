"""The figures of a comparison of groups, each built from a table, as JSON for Plotly."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from wasserlearn.reports.encoding import Json, encode_array
from wasserlearn.reports.figures import escape_all, escape_text, make_figure

_GOLDEN_RATIO = 0.618  # its multiples are spread evenly modulo 1
_BLUE, _GRAY, _BLACK = "#1f5fa8", "#aaa", "#1b1b1b"
_LEGEND = {"itemsizing": "constant"}


def _join_segments(starts: pd.Series, ends: pd.Series) -> Json:
    """Encode one coordinate of line segments. NaN breaks the line between two of them."""
    return encode_array(np.column_stack([starts, ends, np.full(len(starts), np.nan)]).ravel())


def plot_effects(table: pd.DataFrame, axis_title: str) -> Json:
    """Plot each `effect` and its interval beside its `title`; in gray unless `is_significant`."""
    traces = [
        {
            "x": rows.effect.to_numpy(),
            "y": rows.index.to_numpy(),
            "mode": "markers",
            "marker": {"color": _BLUE if is_significant else _GRAY, "size": 8},
            "error_x": {
                "array": (rows.upper - rows.effect).to_numpy(),
                "color": _BLUE if is_significant else _GRAY,
                "width": 0,
            },
            "hovertemplate": "%{x:.3g}<extra></extra>",
        }
        for is_significant, rows in table.groupby("is_significant")
    ]
    y_axis = {
        "tickvals": table.index.to_numpy(),
        "ticktext": escape_all(table.title),
        "range": [len(table) - 0.5, -0.5],
        "zeroline": False,
    }
    height = 90 + 22 * len(table)
    x_axis = {"rangemode": "tozero"}
    return make_figure(traces, axis_title, "", height, xaxis=x_axis, yaxis=y_axis, showlegend=False)


def plot_sample_values(
    table: pd.DataFrame, levels: Sequence[str], is_paired: bool, x_title: str, y_title: str
) -> Json:
    """Plot each sample's `value` against its `label`. If `is_paired`, join each `subject`."""
    positions, x_axis = table.label, {}
    if levels:
        levels = [level for level in levels if (table.label == level).any()]
        jitter = 0.3 * (table.subject * _GOLDEN_RATIO % 1 - 0.5)
        positions = pd.Index(levels).get_indexer(table.label) + jitter
        x_axis = {
            "tickvals": list(range(len(levels))),
            "ticktext": escape_all(levels),
            "range": [-0.5, len(levels) - 0.5],
            "showgrid": False,
            "zeroline": False,
        }
    table = table.assign(x=positions)
    traces: list[Json] = [
        {
            "x": encode_array(table.x),
            "y": encode_array(table.value),
            "text": escape_all(table.tooltip),
            "mode": "markers",
            "marker": {"size": 6, "color": _BLUE, "opacity": 0.8},
            "hovertemplate": "%{text}: %{y:.3g}<extra></extra>",
        }
    ]
    if is_paired:
        means = table.groupby(["subject", "x"], as_index=False).value.mean()
        following = means.groupby("subject").shift(-1)
        lines = {
            "x": _join_segments(means.x, following.x),
            "y": _join_segments(means.value, following.value),
            "mode": "lines",
            "line": {"color": _GRAY, "width": 1},
            "hoverinfo": "skip",
        }
        traces.insert(0, lines)
    return make_figure(traces, x_title, y_title, 260, xaxis=x_axis, showlegend=False)


def _make_cell_traces(
    cells: pd.DataFrame, x: str, y: str, populations: Sequence[str], opacity: float
) -> list[Json]:
    """Return a trace for each `population` of `cells`, colored by its index in `populations`."""
    return [
        {
            "x": encode_array(rows[x]),
            "y": encode_array(rows[y]),
            "mode": "markers",
            "name": escape_text(name),
            "hoverinfo": "name",
            "marker": {
                "size": 4,
                "opacity": opacity,
                "color": f"hsl({(210 + 360 * _GOLDEN_RATIO * index) % 360:.0f}, 70%, "
                f"{(45, 62, 30)[index % 3]}%)",
            },
        }
        for index, name in enumerate(populations)
        if len(rows := cells[cells.population == name])
    ]


def plot_transport_map(
    arrows: pd.DataFrame, cells: pd.DataFrame, axes: Sequence[str], populations: Sequence[str]
) -> Json:
    """Plot the `arrows` over the `cells`, in the two markers `axes`."""
    x, y = (
        _join_segments(arrows[f"start_{name}"], arrows[f"start_{name}"] + arrows[f"change_{name}"])
        for name in axes
    )
    heads = {"symbol": "arrow", "angleref": "previous", "size": [0, 8, 0] * len(arrows)}
    arrow_trace = {
        "x": x,
        "y": y,
        "mode": "lines+markers",
        "line": {"color": _BLACK, "width": 1},
        "marker": heads | {"color": _BLACK, "opacity": 1, "line": {"width": 0}},
        "hoverinfo": "skip",
        "showlegend": False,
    }
    traces = _make_cell_traces(cells, f"value_{axes[0]}", f"value_{axes[1]}", populations, 0.45)
    return make_figure([*traces, arrow_trace], axes[0], axes[1], 520, legend=_LEGEND)


def plot_tissue(cells: pd.DataFrame, populations: Sequence[str]) -> Json:
    """Plot the positions `x` and `y` of one image's `cells`."""
    return make_figure(
        _make_cell_traces(cells, "x", "y", populations, 1),
        "",
        "",
        520,
        xaxis={"visible": False},
        yaxis={"visible": False, "scaleanchor": "x"},
        legend=_LEGEND | {"orientation": "h", "y": 0, "yanchor": "top"},
        margin={"l": 0, "r": 0, "t": 10, "b": 130},
        showlegend=True,
    )

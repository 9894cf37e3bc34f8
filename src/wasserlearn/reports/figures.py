"""The reports' figures, each built from a table, as JSON in Plotly's figure schema."""

from collections.abc import Iterable
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from wasserlearn.reports.encoding import Json, encode_array

MAX_ROC_CURVES = 12
_MAX_SCATTER_POINTS = 2000
_MAX_ANNOTATED_CLASSES = 10
_REFERENCE_LINE_STYLE = {
    "mode": "lines",
    "line": {"dash": "dot", "color": "#888"},
    "hoverinfo": "skip",
    "showlegend": False,
}


def escape_text(value: object) -> str:
    """Escape a user's text, since Plotly interprets some HTML tags."""
    return escape(str(value), quote=False)


def escape_all(values: Iterable[object]) -> list[str]:
    """Apply `escape_text` to each of `values`."""
    return list(map(escape_text, values))


def make_figure(
    traces: list[Json], x_title: str, y_title: str, height: int = 380, **layout: Any
) -> Json:
    """Return a figure of `traces`. The axes in `layout` get these titles."""
    for axis, title in (("xaxis", x_title), ("yaxis", y_title)):
        defaults = {"title": {"text": escape_text(title)}, "automargin": True}
        layout[axis] = defaults | layout.get(axis, {})
    return {"data": traces, "layout": {"height": height, **layout}}


def _subsample_rows(table: pd.DataFrame) -> pd.DataFrame:
    return table.iloc[:: 1 + len(table) // _MAX_SCATTER_POINTS]


def _make_heatmap(
    values: pd.DataFrame, cell_labels: pd.DataFrame, x_title: str, y_title: str, **style: Any
) -> Json:
    trace = {
        "type": "heatmap",
        "z": values.to_numpy(),
        "x": escape_all(values.columns),
        "y": escape_all(values.index),
        "text": cell_labels.to_numpy(),
        "hovertemplate": "%{y}, %{x}: %{text}<extra></extra>",
        "xgap": 1,
        "ygap": 1,
    }
    row_height = 44 if len(values) < 8 else 24 if len(values) < 30 else 14
    category_axis = {"type": "category", "showgrid": False, "dtick": 1}
    return make_figure(
        [trace | style],
        x_title,
        y_title,
        height=150 + len(values) * row_height,
        xaxis=category_axis,
        yaxis=category_axis | {"autorange": "reversed"},
    )


def plot_confusion_matrix(counts: pd.DataFrame) -> Json:
    """Plot `counts`, which is indexed by the given class, colored by the fraction of each row."""
    fractions = counts.div(counts.sum(axis=1).clip(lower=1), axis=0)
    cell_labels = counts.astype(str) + fractions.map(" ({:.0%})".format)
    style = {"colorscale": [[0, "#fff"], [1, "#1f5fa8"]], "zmin": 0, "zmax": 1, "showscale": False}
    if len(counts) <= _MAX_ANNOTATED_CLASSES:
        style["texttemplate"] = "%{text}"
    return _make_heatmap(fractions, cell_labels, "Predicted", "Given", **style)


def plot_roc_curves(table: pd.DataFrame) -> Json:
    """Plot the curve of each `class` in the table `roc`."""
    curves: list[Json] = [
        {
            "x": rows.false_positive_rate.to_numpy(),
            "y": rows.true_positive_rate.to_numpy(),
            "mode": "lines",
            "name": escape_text(class_name),
        }
        for class_name, rows in table.groupby("class", sort=False)
    ]
    rate_axis = {"tickformat": ".0%", "range": [-0.02, 1.02], "constrain": "domain"}
    return make_figure(
        [*curves, {"x": [0, 1], "y": [0, 1], **_REFERENCE_LINE_STYLE}],
        "False positive rate",
        "True positive rate",
        xaxis=rate_axis,
        yaxis=rate_axis | {"scaleanchor": "x"},
        showlegend=True,
    )


def plot_population_profiles(table: pd.DataFrame) -> Json:
    """Plot the z-score, `apart`, of each `marker` in each `population`."""
    z_scores = table.pivot_table("apart", "population", "marker", sort=False)
    medians = table.pivot_table("median", "population", "marker", sort=False)
    return _make_heatmap(
        z_scores,
        medians.map("median {:.3g}".format),
        x_title="",
        y_title="",
        colorscale=[[0, "#2166ac"], [0.5, "#f7f7f7"], [1, "#b2182b"]],
        zmin=-3,
        zmax=3,
        colorbar={"thickness": 12, "tickvals": [-3, 0, 3], "ticktext": ["low", "typical", "high"]},
    )


def plot_population_proportions(table: pd.DataFrame, population: str, outcome_name: str) -> Json:
    """Plot the column `population` against `outcome`: points if that is numeric, or else boxes."""
    table = _subsample_rows(table)
    trace: Json = {
        "y": encode_array(table[population]),
        "text": escape_all(table.name),
        "marker": {"size": 4},
        "hovertemplate": "%{text}: %{y:.2%}<extra></extra>",
    }
    x_axis = {}
    if pd.api.types.is_numeric_dtype(table.outcome):
        trace |= {"x": encode_array(table.outcome), "mode": "markers"}
    else:
        sizes = table.groupby("outcome").outcome.transform("size")
        categories = escape_all(table.outcome + sizes.map(" ({})".format))
        trace |= {"type": "box", "x": categories, "boxpoints": "all", "pointpos": 0, "jitter": 0.6}
        x_axis = {"type": "category", "categoryorder": "category ascending"}
    return make_figure(
        [trace],
        outcome_name,
        f"Proportion in {population}",
        height=270,
        xaxis=x_axis,
        yaxis={"tickformat": ".1~%", "rangemode": "tozero"},
    )


def plot_held_out_estimates(table: pd.DataFrame) -> Json:
    """Plot the column `held_out` against `given`, with the identity line."""
    limits = [table.given.min(), table.given.max()]
    table = _subsample_rows(table)
    points = {
        "x": encode_array(table.given),
        "y": encode_array(table.held_out),
        "text": escape_all(table.name),
        "mode": "markers",
        "name": "",
    }
    identity_line = {"x": limits, "y": limits, **_REFERENCE_LINE_STYLE}
    return make_figure(
        [points, identity_line], "Given value", "Held-out estimate", showlegend=False
    )


def plot_clouds(table: pd.DataFrame, key: str, coordinate_names: list[str]) -> Json:
    """Plot a cloud for each value of the column `key`, in the two coordinates that differ most.

    The clouds must have corresponding points, as the means of an embedding do.
    """
    groups = table.groupby(key)
    clouds = np.array([rows[coordinate_names].to_numpy() for _, rows in groups])
    overall_std = np.maximum(table[coordinate_names].std(ddof=0).to_numpy(), 1e-300)
    relative_std = clouds.std(axis=0).mean(axis=0) / overall_std
    axes = np.sort(np.argsort(-relative_std, kind="stable")[:2])
    x_axis, y_axis = axes[[0, -1]]  # equal for 1-D clouds
    stride = 1 + len(table) // (2 * _MAX_SCATTER_POINTS)
    traces = [
        {
            "x": encode_array(cloud[::stride, x_axis]),
            "y": encode_array(cloud[::stride, y_axis]),
            "mode": "markers",
            "hoverinfo": "name",
            "name": escape_text(name),
            "marker": {"size": 4, "opacity": 0.6},
        }
        for name, cloud in zip(groups.groups, clouds, strict=True)
    ]
    return make_figure(
        traces,
        coordinate_names[x_axis],
        coordinate_names[y_axis],
        height=320,
        legend={"orientation": "h", "y": 1.12, "itemsizing": "constant"},
        showlegend=True,
    )

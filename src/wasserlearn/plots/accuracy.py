"""Learning curves and confusion matrices."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wasserlearn.plots.style import COLORS, get_series_style, with_style

ACCURACY_AXIS_LABEL = "Accuracy on unlabelled samples (%)"
_LABEL_RATE_AXIS_LABEL = "Labelled samples (%)"
_METHOD_LABELS = {"default": "WassersteinClassifier", "paper": "The paper's method"}

_MAX_ANNOTATED_CLASSES = 30
_MIN_ANNOTATED_PERCENT = 0.05  # smaller values would be printed as 0.0
_DARK_CELL_PERCENT = 60  # cells above this get white text


def draw_accuracy_curve(
    axes: Axes, x: pd.Series, table: pd.DataFrame, series_index: int, label: str
) -> None:
    """Draw `table.accuracy` against `x`, with a band of `table.ci95` on each side."""
    style = get_series_style(series_index)
    axes.plot(x, table.accuracy, label=label, **style)
    lower = table.accuracy - table.ci95
    upper = table.accuracy + table.ci95
    axes.fill_between(x, lower, upper, color=style["color"], alpha=0.2, linewidth=0)


@with_style
def plot_accuracy_by_rate(table: pd.DataFrame, quoted: pd.DataFrame) -> Figure:
    """Plot accuracy against the label rate, for each method and k (Figure 5a of [LW]).

    `quoted` holds published accuracies. They are drawn only for methods that `table` lacks.
    """
    figure = Figure((5.5, 3.8))
    axes = figure.subplots()
    groups = table.sort_values("label_rate").groupby(["method", "k"], dropna=False)
    for series_index, ((method, k), rows) in enumerate(groups):
        label = "PointNet" if method == "pointnet" else f"{method.capitalize()}, k = {k:g}"
        draw_accuracy_curve(axes, 100 * rows.label_rate, rows, series_index, label)
    unmeasured = quoted[~quoted.name.str.lower().isin(table.method)] if len(quoted) else quoted
    for name, rows in unmeasured.groupby("name"):
        axes.plot(
            100 * rows.label_rate,
            rows.accuracy,
            "k*",
            markersize=9,
            markerfacecolor="none",
            label=f"{name} (quoted)",
        )
    axes.set(xlabel=_LABEL_RATE_AXIS_LABEL, ylabel=ACCURACY_AXIS_LABEL)
    axes.legend(frameon=True)
    return figure


def _annotate_cells(axes: Axes, percentages: np.ndarray) -> None:
    for (row, column), percent in np.ndenumerate(percentages):
        if percent >= _MIN_ANNOTATED_PERCENT:
            color = "white" if percent > _DARK_CELL_PERCENT else "black"
            axes.text(column, row, f"{percent:.1f}", ha="center", va="center", size=7, color=color)


@with_style
def plot_confusion_matrix(table: pd.DataFrame) -> Figure:
    """Plot a confusion matrix whose rows, the true classes, sum to 100% (Figure 5b of [LW]).

    `table` has a row for each true and predicted label. The last prediction of each class counts
    the samples with no path to a labeled node; that column is omitted if it is all zero.
    """
    classes = list(table.label.unique())
    percentages = table.percent.to_numpy().reshape(len(classes), -1)
    predicted_labels = [*classes, "(unreached)"] if percentages[:, -1].any() else classes
    percentages = percentages[:, : len(predicted_labels)]

    height = float(np.clip(2 + 0.35 * len(classes), 3.6, 14))
    figure = Figure((height + 0.7, height))
    axes = figure.subplots()
    image = axes.imshow(percentages, cmap="Blues", vmin=0, vmax=100)
    if len(classes) <= _MAX_ANNOTATED_CLASSES:
        _annotate_cells(axes, percentages)
    axes.set_xticks(range(len(predicted_labels)), predicted_labels, rotation=45, ha="right")
    axes.set_yticks(range(len(classes)), classes)
    axes.set(xlabel="Predicted class", ylabel="True class")
    if "label_rate" in table:
        title = f"{table.label_rate[0]:.0%} labelled: {table.method[0]}"
        if table.k[0] > 0:  # NaN for a method without a graph
            title += f", k = {table.k[0]}"
        axes.set_title(title)
    figure.colorbar(image, label="Percentage of the true class", shrink=0.75)
    return figure


@with_style
def plot_method_comparison(table: pd.DataFrame) -> Figure:
    """Plot the default classifier against the method of [LW], from one label per class upward.

    The curves are for random labeled subsets. A star marks the classifier's accuracy with labels
    chosen by its own query selection. The official train/test split is not drawn.
    """
    figure = Figure((6, 3.8))
    axes = figure.subplots()
    is_random_subset = ~table.labels.str.contains("official|suggested")
    random_subsets = table[is_random_subset].sort_values("label_rate")
    for series_index, (method, label) in enumerate(_METHOD_LABELS.items()):
        rows = random_subsets[random_subsets.recipe == method]
        draw_accuracy_curve(axes, rows.label_rate, rows, series_index, label)
    queried = table[table.labels.str.contains("suggested") & (table.recipe == "default")]
    if len(queried):
        axes.plot(
            queried.label_rate,
            queried.accuracy,
            "*",
            color=COLORS[0],
            markersize=10,
            label="With suggested labels (active learning)",
        )
    axes.set(xscale="log", xlabel="Labelled samples", ylabel=ACCURACY_AXIS_LABEL)
    ticks = random_subsets[random_subsets.recipe == "paper"]
    axes.set_xticks(ticks.label_rate, ticks.labels)
    axes.set_xticks([], minor=True)
    axes.legend(frameon=True)
    return figure


@with_style
def plot_r2_by_rate(table: pd.DataFrame) -> Figure:
    """Plot a regressor's R² against the label rate, with 95% confidence intervals."""
    figure = Figure((5.5, 3.8))
    axes = figure.subplots()
    axes.errorbar(
        100 * table.label_rate, table.r2, table.ci95, label="Regressor", **get_series_style(0)
    )
    axes.axhline(0, color="0.5", linestyle=":", label="Predicting the mean")
    axes.set(xlabel=_LABEL_RATE_AXIS_LABEL, ylabel="R² on unlabelled samples")
    axes.legend()
    return figure

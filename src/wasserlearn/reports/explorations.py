"""The report of an exploration."""

from typing import Any

import numpy as np

from wasserlearn.reports.encoding import Json, encode_mean_shapes
from wasserlearn.reports.figures import plot_clouds
from wasserlearn.reports.page import Report, RunInfo, render_cloud_page
from wasserlearn.summaries.explorations import ExplorationSummary


def describe_exploration(summary: ExplorationSummary) -> list[str]:
    """Return a sentence each on any batch effect, the clusters, the outliers, and any metadata."""
    sentences = []
    if effect := summary.batch_effect:
        sentences.append(
            f"The effect of {effect.column!r} is removed: the shifts of its "
            f"{effect.corrected_count:,} batches were {effect.removed:.1%} of the variance, "
            f"against {effect.expected:.1%} by chance."
        )

    subject = f"The {len(summary.overview.names):,} {summary.overview.display_names.items}"
    if len(summary.clusters) > 1:
        sentences.append(f"{subject} form {len(summary.clusters)} clusters.")
    else:
        sentences.append(f"{subject} form one group, with no clear gap.")

    if len(summary.outliers) > 1:
        sentences.append(f"{len(summary.outliers):,} are outliers.")
    else:
        sentences.append("One is an outlier." if summary.outliers else "None is an outlier.")

    if len(summary.significant_associations):
        strongest = summary.significant_associations.iloc[0]
        sentences.append(
            f"Of the metadata, {strongest.column!r} is most associated with their differences: it "
            f"explains {strongest.explained:.0%} of the variance."
        )
    elif len(summary.tables["associations"]):
        sentences.append("No metadata column is significantly associated with their differences.")
    return sentences


def render_exploration_report(summary: ExplorationSummary, run_info: RunInfo) -> Report:
    """Render the page of `explore`."""
    map_table = summary.tables["map"]
    color_columns = [
        ("Order along the main trend", map_table.order.astype(float)),
        ("Outlier score", map_table.outlier),
    ]
    cluster_position = 0 if len(summary.clusters) > 1 else len(color_columns)
    color_columns.insert(cluster_position, ("Cluster", map_table.cluster))

    has_means = len(summary.tables["averages"]) > 0
    mean_shapes = _encode_means(summary) if has_means and summary.are_means_shapes else {}
    figures = _plot_means(summary) if has_means and not summary.are_means_shapes else {}
    context = {
        "summary": summary,
        "headline": " ".join(describe_exploration(summary)),
        "mean_shape_keys": list(mean_shapes),
    }
    script_data = {"figures": figures, "meanShapes": list(mean_shapes.values())}
    html = render_cloud_page(
        "exploration.html", run_info, summary.overview, color_columns, context, script_data
    )
    return Report(html, summary.tables)


def _encode_means(summary: ExplorationSummary) -> dict[Any, Json]:
    """Return the cluster means by cluster number, then the modes' endpoints by (mode, step)."""
    averages, modes = summary.tables["averages"], summary.tables["modes"]
    coordinate_names = list(averages.columns[1:])
    cluster_means = encode_mean_shapes(averages, "cluster", coordinate_names)
    return cluster_means | encode_mean_shapes(modes, ["mode", "step"], coordinate_names)


def _plot_means(summary: ExplorationSummary) -> dict[str, Json]:
    averages = summary.tables["averages"]
    coordinate_names = list(averages.columns[1:])
    # The padding sorts the legend numerically.
    averages = averages.assign(cluster=averages.cluster.map("Cluster {:2}".format))
    figures = {"averages": plot_clouds(averages, "cluster", coordinate_names)}
    for mode, rows in summary.tables["modes"].groupby("mode"):
        endpoints = rows.assign(step=np.where(rows.step < 0, "Negative end", "Positive end"))
        figures[f"mode {mode}"] = plot_clouds(endpoints, "step", coordinate_names)
    return figures

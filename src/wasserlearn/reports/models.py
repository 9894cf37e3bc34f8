"""The reports of a fitted model, and of its predictions for new clouds."""

from typing import Any

import numpy as np

from wasserlearn.reports import figures
from wasserlearn.reports.encoding import Json, encode_mean_shapes
from wasserlearn.reports.page import Report, RunInfo, render_cloud_page
from wasserlearn.reports.verdict import (
    HEADLINE_SENTENCE_COUNT,
    NOT_VALIDATED_MESSAGE,
    describe_validation,
)
from wasserlearn.summaries.models import ModelSummary, Predictions
from wasserlearn.summaries.queries import QuerySummary

_MAX_POPULATION_FIGURES = 6
_MAX_MEAN_SHAPES = 24


def render_model_report(summary: ModelSummary, run_info: RunInfo) -> Report:
    """Render the page of `classify` or `regress`."""
    predictions = summary.predictions
    color_columns = _get_color_columns(predictions, "given or predicted")
    is_labeled = predictions.table.given
    if not is_labeled.all():
        color_columns.append(("Label", np.where(is_labeled, "given", "predicted")))
    mean_shapes = _encode_class_means(summary)
    context = _build_prediction_context(predictions) | {
        "summary": summary,
        "mean_shape_names": list(mean_shapes),
        "max_population_figures": _MAX_POPULATION_FIGURES,
        "max_roc_curves": figures.MAX_ROC_CURVES,
    }
    script_data = {
        "figures": _plot_performance(summary) | _plot_populations(summary),
        "meanShapes": list(mean_shapes.values()),
    }
    html = render_cloud_page(
        "model.html", run_info, summary.overview, color_columns, context, script_data
    )
    return Report(html, summary.tables)


def render_query_report(summary: QuerySummary, run_info: RunInfo) -> Report:
    """Render the page of `predict`."""
    predictions = summary.predictions
    color_columns = _get_color_columns(predictions, "predicted")
    color_columns.append(("Novel", np.where(predictions.table.novel, "yes", "no")))
    context = _build_prediction_context(predictions) | {"summary": summary}
    html = render_cloud_page(
        "queries.html", run_info, summary.overview, color_columns, context, script_data={}
    )
    return Report(html, summary.tables)


def _get_color_columns(predictions: Predictions, qualifier: str) -> list[tuple[str, Any]]:
    return [
        (f"{predictions.outcome_name}, {qualifier}", predictions.estimates),
        (predictions.outcome.uncertainty_name, predictions.uncertainty),
    ]


def _build_prediction_context(predictions: Predictions) -> dict[str, Any]:
    validation, outcome, table = predictions.validation, predictions.outcome, predictions.table
    sentences = describe_validation(validation, outcome) if validation else [NOT_VALIDATED_MESSAGE]
    is_validated = bool(validation and validation["tested"])
    return {
        "names": table.name.to_numpy(),
        "estimates": predictions.estimates,
        "uncertainty": predictions.uncertainty,
        "novel_names": table.name[table.novel].tolist(),
        "outcome": outcome,
        "outcome_name": predictions.outcome_name,
        "validation": validation,
        "verdict_headline": " ".join(sentences[:HEADLINE_SENTENCE_COUNT]),
        "verdict_details": " ".join(sentences[HEADLINE_SENTENCE_COUNT:]),
        "uncertainty_description": outcome.describe_uncertainty(is_validated),
    }


def _plot_performance(summary: ModelSummary) -> dict[str, Json]:
    """Return a figure for each table of held-out results that the outcome provides."""
    tables, plots = summary.tables, {}
    if "confusion" in tables:
        counts = tables["confusion"].set_index(tables["confusion"].columns[0])
        plots["confusion"] = figures.plot_confusion_matrix(counts)
    if "roc" in tables:
        curves = tables["roc"]
        class_sizes = summary.class_counts.given[curves["class"].unique()]
        largest_classes = class_sizes.nlargest(figures.MAX_ROC_CURVES).index
        plots["roc"] = figures.plot_roc_curves(curves[curves["class"].isin(largest_classes)])
    if len(summary.held_out_pairs):
        pairs = summary.held_out_pairs.join(summary.predictions.table.name)
        plots["held_out"] = figures.plot_held_out_estimates(pairs)
    return plots


def _plot_populations(summary: ModelSummary) -> dict[str, Json]:
    explanation, predictions = summary.explanation, summary.predictions
    if explanation is None or not len(explanation.populations):
        return {}
    plots = {"profiles": figures.plot_population_profiles(explanation.profiles)}
    proportions = explanation.shares.assign(outcome=predictions.estimates)[predictions.table.given]
    for population in explanation.populations.population[:_MAX_POPULATION_FIGURES]:
        plots[f"proportions {population}"] = figures.plot_population_proportions(
            proportions, population, predictions.outcome_name
        )
    return plots


def _encode_class_means(summary: ModelSummary) -> dict[str, Json]:
    if (table := summary.tables.get("averages")) is None:
        return {}
    is_drawn = table["class"].isin(table["class"].unique()[:_MAX_MEAN_SHAPES])
    return encode_mean_shapes(table[is_drawn], "class", list(table.columns[1:]))

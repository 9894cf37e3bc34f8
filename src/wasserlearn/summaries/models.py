"""The summary of a validated model and the clouds that it was fitted on."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wasserlearn.analysis.explanations import Explanation
from wasserlearn.analysis.projection import RobustPCA
from wasserlearn.data.clouds import Clouds
from wasserlearn.data.outcomes.base import Outcome
from wasserlearn.embedding.blocks.transport import TransportBlock
from wasserlearn.estimators.prediction_tables import build_diagnostic_tables, build_fitted_table
from wasserlearn.estimators.supervised import SupervisedEstimator
from wasserlearn.summaries.columns import ReportColumns
from wasserlearn.summaries.diagnostics import (
    LinearizationError,
    estimate_linearization_error,
    find_duplicates,
    find_suspect_labels,
)
from wasserlearn.summaries.maps import build_fitted_map, get_observable_columns
from wasserlearn.summaries.overview import CloudOverview, build_overview
from wasserlearn.summaries.pose import has_shape_coordinates
from wasserlearn.summaries.previews import build_previews

_SUGGESTION_COUNT = 10


class Predictions(NamedTuple):
    """A model's predictions, and what is needed to interpret them.

    Attributes
    ----------
    table : DataFrame
        The contents of predictions.csv, with a row for each cloud.
    outcome : Outcome
    outcome_name : str
        The name of the label column, or else the outcome's `default_name`.
    validation : dict or None
        The model's `validation_`.
    """

    table: pd.DataFrame
    outcome: Outcome
    outcome_name: str
    validation: dict[str, Any] | None

    @property
    def estimates(self) -> np.ndarray:
        """The outcome's first column, which follows `name`."""
        return self.table.iloc[:, 1].to_numpy()

    @property
    def uncertainty(self) -> np.ndarray:
        """The outcome's second column."""
        return self.table.iloc[:, 2].to_numpy()


class ExplanationTables(NamedTuple):
    """The computed attributes of an `Explanation`, except for the scores of points."""

    features: pd.DataFrame
    populations: pd.DataFrame
    states: pd.DataFrame
    profiles: pd.DataFrame
    shares: pd.DataFrame
    test_count: int


class ModelSummary(NamedTuple):
    """The contents of the report of `classify` or `regress`.

    Attributes
    ----------
    overview : CloudOverview
    predictions : Predictions
    tables : dict of str to DataFrame
        By file name: `map`, and, where they apply, the outcome's diagnostic tables,
        `population_profiles`, `population_states` and `averages`.
    explanation : ExplanationTables or None
    class_counts : DataFrame
        For each class, the number of clouds that are `given` and `predicted` to be in it.
    held_out_pairs, suspect_labels : DataFrame
        The results of the outcome's `pair_with_held_out` and `find_suspect_labels`.
    suggested_indices, unreached_indices : int ndarray
        The clouds to label next, and those that no graph path connects to a label.
    duplicates : list of int ndarray
    linearization_error : LinearizationError or None
    """

    overview: CloudOverview
    predictions: Predictions
    tables: dict[str, pd.DataFrame]
    explanation: ExplanationTables | None
    class_counts: pd.DataFrame
    held_out_pairs: pd.DataFrame
    suspect_labels: pd.DataFrame
    suggested_indices: np.ndarray
    unreached_indices: np.ndarray
    duplicates: list[np.ndarray]
    linearization_error: LinearizationError | None


def make_predictions(model: SupervisedEstimator, table: pd.DataFrame) -> Predictions:
    """Attach the outcome and the validation of `model` to its prediction `table`."""
    outcome_name = model.label_column_ or model.outcome_.default_name
    return Predictions(table, model.outcome_, outcome_name, model.validation_)


def get_model_settings(model: SupervisedEstimator) -> dict[str, Any]:
    """Return the parameters of `model`, with the blocks and the learner that it selected."""
    resolved = {"blocks": list(model.features_.blocks), "learner": model.learner_name_}
    return model.get_params() | resolved


def summarize_model(
    model: SupervisedEstimator,
    clouds: Clouds,
    explanation: Explanation | None,
    columns: ReportColumns,
    seed: int = 0,
) -> ModelSummary:
    """Summarize a validated `model` on its fitted `clouds`. `seed` is for the map's observables."""
    outcome, graph = model.outcome_, model.features_.graph
    validation = model.validation_ or {}
    predictions = make_predictions(model, build_fitted_table(model))
    is_labeled = predictions.table.given.to_numpy()

    cloud_map = build_fitted_map(graph, RobustPCA(graph.features_), seed)
    x, y = cloud_map.principal_components.coordinates.T
    map_columns = {"name": model.names_, "x": x, "y": y} | get_observable_columns(cloud_map)
    tables = {"map": pd.DataFrame(map_columns)}
    if validation["tested"]:
        tables |= build_diagnostic_tables(model)
    if explanation and len(explanation.profiles):
        tables["population_profiles"] = explanation.profiles
    if explanation and len(explanation.states):
        tables["population_states"] = explanation.states
    tables |= _build_class_mean_tables(model)

    ranked_columns = explanation.features.feature.tolist() if explanation else []
    previews = build_previews(model, clouds, ranked_columns=ranked_columns)
    class_counts = {
        "given": outcome.count_classes(predictions.estimates[is_labeled]),
        "predicted": outcome.count_classes(predictions.estimates[~is_labeled]),
    }
    suspect_labels = find_suspect_labels(model)
    if validation["verdict"] != "worked":  # then the predictions are no evidence against a label
        suspect_labels = suspect_labels.iloc[:0]
    return ModelSummary(
        overview=build_overview(
            model, model.names_, cloud_map, previews, columns, get_model_settings(model)
        ),
        predictions=predictions,
        tables=tables,
        explanation=_compute_explanation_tables(explanation) if explanation else None,
        class_counts=pd.DataFrame(class_counts),
        held_out_pairs=outcome.pair_with_held_out(
            predictions.estimates, predictions.table.held_out.to_numpy()
        ),
        suspect_labels=suspect_labels,
        suggested_indices=model.suggest(min(_SUGGESTION_COUNT, int((~is_labeled).sum()))),
        unreached_indices=model.unreached_,
        duplicates=find_duplicates(graph),
        linearization_error=estimate_linearization_error(model, clouds),
    )


def _compute_explanation_tables(explanation: Explanation) -> ExplanationTables:
    return ExplanationTables(*(getattr(explanation, name) for name in ExplanationTables._fields))


def _build_class_mean_tables(model: SupervisedEstimator) -> dict[str, pd.DataFrame]:
    """Return the table `averages`, the LOT mean of each class's labeled clouds, for shapes."""
    embedding, outcome = model.embedding_, model.outcome_
    block_name = embedding.find_block(TransportBlock)
    if block_name is None or not has_shape_coordinates(embedding):
        return {}
    if not (class_weights := outcome.get_class_mean_weights()):
        return {}
    features = model.features_.blocks[block_name][outcome.labeled_indices]
    mean_features = np.column_stack(list(class_weights.values())).T @ features
    means, coordinate_names = model.inverse_transform_transport(mean_features)
    if means is None:
        return {}
    table = pd.DataFrame(np.concatenate(means), columns=coordinate_names)
    table.insert(0, "class", np.repeat(list(class_weights), means.shape[1]))
    return {"averages": table}

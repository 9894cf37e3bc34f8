"""A model's predictions and held-out diagnostics as tables."""

import numpy as np
import pandas as pd

from wasserlearn.data.outcomes.base import Outcome, Prediction
from wasserlearn.estimators.supervised import PredictionDetails, SupervisedEstimator


def _build_table(
    model: SupervisedEstimator,
    names: list[str],
    prediction: Prediction,
    **common_columns: np.ndarray,
) -> pd.DataFrame:
    outcome = model.outcome_
    leading_columns, trailing_columns = outcome.get_prediction_columns(prediction)
    intervals = outcome.get_interval_columns(
        prediction, model.held_out_scores_, model.labeled_design_
    )
    return pd.DataFrame(
        {"name": names} | leading_columns | common_columns | trailing_columns | intervals
    )


def _get_evaluable(model: SupervisedEstimator) -> tuple[Outcome, np.ndarray]:
    """Return the labels that validation tests, and their held-out scores."""
    indices = np.flatnonzero(model.outcome_.get_evaluable_mask(model.labeled_design_))
    return model.outcome_.select_samples(indices), model.held_out_scores_[indices]


def build_fitted_table(model: SupervisedEstimator) -> pd.DataFrame:
    """Return predictions.csv for the fitted clouds. An unreached cloud has empty cells."""
    outcome = model.outcome_
    evaluable, scores = _get_evaluable(model)
    table = _build_table(
        model,
        model.names_,
        model.prediction_,
        given=np.isin(np.arange(outcome.sample_count), outcome.labeled_indices),
        held_out=outcome.get_held_out_column(evaluable.labeled_indices, scores),
        novel=model.novel_,
    )
    return table.assign(**outcome.get_held_out_details(evaluable.labeled_indices, scores))


def build_query_table(
    model: SupervisedEstimator, names: list[str], details: PredictionDetails
) -> pd.DataFrame:
    """Return predictions.csv for new clouds."""
    return _build_table(
        model,
        names,
        model.outcome_.predict(details.scores, details.inlier_scores, details.is_reachable),
        given=np.zeros(len(names), bool),
        held_out=np.full(len(names), ""),
        novel=details.novel,
    )


def build_diagnostic_tables(model: SupervisedEstimator) -> dict[str, pd.DataFrame]:
    """Return the outcome's tables about the held-out scores, such as a ROC curve, by file name."""
    evaluable, scores = _get_evaluable(model)
    return evaluable.build_diagnostic_tables(scores) if len(evaluable) else {}

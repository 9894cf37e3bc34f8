"""The summary of a model's predictions for new clouds."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from wasserlearn.analysis.projection import RobustPCA
from wasserlearn.data.clouds import Clouds
from wasserlearn.estimators.prediction_tables import build_query_table
from wasserlearn.estimators.supervised import SupervisedEstimator
from wasserlearn.evaluation.drift import BatchShift
from wasserlearn.summaries.columns import ReportColumns
from wasserlearn.summaries.maps import CloudMap, make_projection
from wasserlearn.summaries.models import Predictions, get_model_settings, make_predictions
from wasserlearn.summaries.overview import CloudOverview, build_overview
from wasserlearn.summaries.previews import build_previews

_MAX_BACKGROUND_CLOUDS = 2000


class QuerySummary(NamedTuple):
    """The contents of the report of `predict`.

    Attributes
    ----------
    overview : CloudOverview
    predictions : Predictions
    tables : dict of str to DataFrame
        By file name: `predictions` and `map`.
    class_counts : dict of str to int
        The number of clouds predicted to be in each class.
    unreached_indices : int ndarray
        The clouds that have no prediction.
    batch_shift : dict or None
        The result of the model's `batch_shift`.
    """

    overview: CloudOverview
    predictions: Predictions
    tables: dict[str, pd.DataFrame]
    class_counts: dict[str, int]
    unreached_indices: np.ndarray
    batch_shift: BatchShift | None


def summarize_queries(
    model: SupervisedEstimator, clouds: Clouds, columns: ReportColumns
) -> QuerySummary:
    """Predict the new `clouds`, and project them onto the map of the fitted ones."""
    pca = RobustPCA(model.features_.graph.features_)
    clouds = model.embedding_.match_columns(clouds)
    details = model.examine(clouds, lambda features: pca.transform(features)[:, :2])
    predictions = make_predictions(model, build_query_table(model, clouds.names, details))
    background = pca.scores[:: 1 + len(pca.scores) // _MAX_BACKGROUND_CLOUDS, :2]
    cloud_map = CloudMap(
        make_projection(details.projection),
        pca.map_variance_ratio,
        int(pca.outlier_mask.sum()),
        background=background,
    )
    map_parts = [
        _build_map_table(clouds.names, details.projection, is_new=True),
        _build_map_table([""] * len(background), background, is_new=False),
    ]
    previews = build_previews(model, clouds, details.quantiles)
    return QuerySummary(
        overview=build_overview(
            model, clouds.names, cloud_map, previews, columns, get_model_settings(model)
        ),
        predictions=predictions,
        tables={"predictions": predictions.table, "map": pd.concat(map_parts)},
        class_counts=model.outcome_.count_classes(predictions.estimates),
        unreached_indices=np.flatnonzero(~details.is_reachable),
        batch_shift=model.batch_shift(details),
    )


def _build_map_table(names: list[str], coordinates: np.ndarray, is_new: bool) -> pd.DataFrame:
    x, y = coordinates.T
    return pd.DataFrame({"name": names, "x": x, "y": y, "new": is_new})

"""The part that all reports on clouds have in common."""

from typing import Any, NamedTuple

import numpy as np

from wasserlearn.descriptors.kinds.base import DisplayNames
from wasserlearn.estimators.base import CloudEstimator
from wasserlearn.summaries.columns import ReportColumns
from wasserlearn.summaries.maps import CloudMap
from wasserlearn.summaries.pose import PoseSummary, summarize_pose
from wasserlearn.summaries.previews import Previews


class CloudOverview(NamedTuple):
    """The clouds of a report, and how they were compared.

    Attributes
    ----------
    names : list of str
    display_names : DisplayNames
        The nouns for the clouds, their points and their coordinates.
    map : CloudMap
    previews : ShapePreviews, QuantilePreviews or None
    metadata : dict of str to ndarray of shape (n_clouds,)
        The columns to show: floats for measurements, and strings for categories.
    pose : PoseSummary or None
    settings : dict
        The estimator's parameters, with "auto" resolved where possible.
    """

    names: list[str]
    display_names: DisplayNames
    map: CloudMap
    previews: Previews
    metadata: dict[str, np.ndarray]
    pose: PoseSummary | None
    settings: dict[str, Any]


def build_overview(
    estimator: CloudEstimator,
    names: list[str],
    cloud_map: CloudMap,
    previews: Previews,
    columns: ReportColumns,
    settings: dict[str, Any],
) -> CloudOverview:
    """Add the fitted `estimator`'s nouns, pose and number of neighbors to the other arguments."""
    embedding = estimator.embedding_
    return CloudOverview(
        names,
        embedding.pose_normalizer_.display_names,
        cloud_map,
        previews,
        columns.parse_numeric(),
        summarize_pose(embedding),
        settings | {"k": estimator.features_.graph.n_neighbors},
    )

"""The summary of an `Exploration`."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from wasserlearn.estimators.exploration import Exploration
from wasserlearn.evaluation.permutation import ALPHA
from wasserlearn.summaries.columns import ReportColumns
from wasserlearn.summaries.maps import build_fitted_map, get_observable_columns
from wasserlearn.summaries.overview import CloudOverview, build_overview
from wasserlearn.summaries.pose import has_shape_coordinates
from wasserlearn.summaries.previews import build_previews

_MODE_COUNT = 3
_TAIL_DIVISOR = 40  # 1/40 of a normal distribution lies beyond two standard deviations


class BatchEffect(NamedTuple):
    """The column whose effect was removed, and the totals of `Exploration.batch_effects`."""

    column: str
    corrected_count: int
    removed: float
    expected: float


class ExplorationSummary(NamedTuple):
    """The contents of the report of `explore`.

    Attributes
    ----------
    overview : CloudOverview
    tables : dict of str to DataFrame
        By file name: the tables of `Exploration`, `suggestions`, and possibly `map_observables`
        and `batches`.
    clusters : DataFrame
        Indexed by cluster: its `member_count`, and the name of its `representative`.
    significant_associations : DataFrame
        The rows of `associations` with an adjusted p-value of at most 0.05.
    outliers : list of str
    mode_examples : str ndarray of shape (n_modes, 2)
        The names of the clouds that lie about two standard deviations along each mode, either way.
    are_means_shapes : bool
        Whether the points in `averages` and `modes` are spatial coordinates.
    batch_effect : BatchEffect or None
    """

    overview: CloudOverview
    tables: dict[str, pd.DataFrame]
    clusters: pd.DataFrame
    significant_associations: pd.DataFrame
    outliers: list[str]
    mode_examples: np.ndarray
    are_means_shapes: bool
    batch_effect: BatchEffect | None


def summarize_exploration(
    exploration: Exploration, columns: ReportColumns, seed: int = 0
) -> ExplorationSummary:
    """Compute every attribute of `exploration`. `seed` is for the map's observables."""
    estimator, clouds = exploration.estimator, exploration.clouds
    cloud_map = build_fitted_map(exploration.graph, exploration.components, seed)
    associations = exploration.associations
    tables = {
        "neighbours": exploration.neighbours,
        "averages": exploration.averages,
        "modes": exploration.modes,
        "associations": associations,
        "map": exploration.map,
        "suggestions": pd.DataFrame({"name": exploration.suggestions}),
    }
    if observable_columns := get_observable_columns(cloud_map):
        tables["map_observables"] = exploration.map[["name"]].assign(**observable_columns)
    batch_effect = None
    if (effects := exploration.batch_effects) is not None:
        tables["batches"] = effects
        totals = (effects[name].sum() for name in ("corrected", "removed", "expected"))
        batch_effect = BatchEffect(exploration.design.batch_column, *totals)
    previews = build_previews(estimator, clouds)
    settings = estimator.embedding_.get_params()
    return ExplorationSummary(
        overview=build_overview(estimator, clouds.names, cloud_map, previews, columns, settings),
        tables=tables,
        clusters=_build_cluster_table(exploration),
        significant_associations=associations[associations.p_adjusted <= ALPHA],
        outliers=exploration.outliers,
        mode_examples=_select_mode_examples(exploration),
        are_means_shapes=has_shape_coordinates(estimator.embedding_),
        batch_effect=batch_effect,
    )


def _build_cluster_table(exploration: Exploration) -> pd.DataFrame:
    """Return each cluster's size, and the member that is nearest to its median PCA scores."""
    clusters = exploration.map.cluster
    scores = pd.DataFrame(exploration.components.scores)
    deviations = scores - scores.groupby(clusters).transform("median")
    squared_distances = deviations.pow(2).sum(axis=1).groupby(clusters)
    representatives = exploration.map.name[squared_distances.idxmin()].to_numpy()
    return pd.DataFrame(
        {"member_count": squared_distances.size(), "representative": representatives}
    )


def _select_mode_examples(exploration: Exploration) -> np.ndarray:
    names = exploration.map.name.to_numpy()
    order = np.argsort(exploration.components.scores[:, :_MODE_COUNT], axis=0)
    tail_size = len(names) // _TAIL_DIVISOR
    return names[order[[tail_size, -1 - tail_size]].T]

"""A two-sample test of whether a batch of new clouds differs from the fitted ones."""

from collections.abc import Sequence
from typing import NamedTuple, TypedDict

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, ward

from wasserlearn.data.seeds import make_rng
from wasserlearn.data.study_design import StudyDesign
from wasserlearn.learning.scaling import RankNormalizer

MIN_BATCH_SIZE = 3
_ALPHA = 0.01  # every call of `predict` is tested, so false positives must be rare
_MAX_SAMPLES = 500
_PERMUTATIONS = 999
_REPORTED_COORDINATES = 3


class BatchShift(TypedDict):
    """Whether the batch `differs`, and the `coordinates` whose quantiles shift most."""

    differs: bool
    p_value: float
    coordinates: list[str]


class QuantileSample(NamedTuple):
    """The quantile block of some clouds, each one's stratum (its predicted class) and its group."""

    quantiles: np.ndarray
    strata: np.ndarray
    groups: np.ndarray | None


def _infer_replicates(features: np.ndarray, mean_group_size: float) -> np.ndarray:
    """Cluster the most similar samples into groups of the given mean size.

    Merging samples that are really independent only makes the test conservative.
    """
    group_count = int(len(features) / mean_group_size + 0.5)
    if group_count == len(features):
        return np.arange(len(features))
    return fcluster(ward(features), max(group_count, 1), "maxclust")


def detect_batch_shift(
    fitted: QuantileSample, new: QuantileSample, coordinate_names: Sequence[str], seed: int
) -> BatchShift:
    """Test the mean shift of the rank-normalized quantiles, by permuting whole groups.

    Clouds are compared within strata, so a batch that merely has more cases does not differ.
    """
    rng = make_rng(seed, "batch shift")
    fitted_indices = rng.permutation(len(fitted.strata))[:_MAX_SAMPLES]
    new_indices = rng.permutation(len(new.strata))[:_MAX_SAMPLES]
    features = np.vstack([fitted.quantiles[fitted_indices], new.quantiles[new_indices]])
    features = RankNormalizer(features).transform(features)
    strata = np.append(fitted.strata[fitted_indices], new.strata[new_indices])
    for stratum in np.unique(strata):
        features[strata == stratum] -= features[strata == stratum].mean(axis=0)

    assert fitted.groups is not None
    fitted_groups = fitted.groups[fitted_indices]
    if new.groups is None:
        mean_group_size = len(fitted.groups) / len(np.unique(fitted.groups))
        new_groups = _infer_replicates(features[len(fitted_indices) :], mean_group_size)
    else:
        new_groups = new.groups[new_indices]
    groups = np.append(fitted_groups, fitted_groups.max() + 1 + new_groups)
    group_means = pd.DataFrame(features).groupby(groups).mean()
    features, is_new = group_means.to_numpy(), group_means.index.to_numpy() > fitted_groups.max()
    group_strata = pd.crosstab(groups, strata).to_numpy().argmax(axis=1)

    permuter = StudyDesign(np.arange(len(features)), batches=group_strata).make_permuter(is_new)
    assignments = np.array(
        [is_new, *(is_new[permuter.sample_permutation(rng)] for _ in range(_PERMUTATIONS))]
    )
    shifts = assignments @ features
    statistics = (shifts**2).sum(axis=1)
    p_value = float(np.mean(statistics >= statistics[0] * (1 - 1e-9)))
    coordinate_shifts = (shifts[0] ** 2).reshape(len(coordinate_names), -1).sum(axis=1)
    largest = np.argsort(-coordinate_shifts)[:_REPORTED_COORDINATES]
    return {
        "differs": p_value <= _ALPHA,
        "p_value": p_value,
        "coordinates": [coordinate_names[axis] for axis in largest],
    }

"""Sample weights under which replicates count only for the information that they add.

A sample of a subject with m samples has the weight 1 / (1 + (m - 1) r_x r_y), the inverse of the
design effect (Moulton, 1986). r_x and r_y are the intraclass correlations of the features and of
the targets. So exact replicates with one label weigh as much as a single sample, while the samples
of a paired design keep their weight.
"""

import numpy as np

from wasserlearn.data.seeds import make_rng
from wasserlearn.data.study_design import StudyDesign
from wasserlearn.learning.feature_set import FeatureSet

_MAX_SAMPLES = 500  # on which r_x is estimated


def compute_intraclass_correlation(rows: np.ndarray, groups: np.ndarray) -> float:
    """Return 1 - (variance within groups) / (variance of one random row per group), from 0."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) in (1, len(rows)):
        return 0.0
    means = np.zeros((len(sizes), rows.shape[1]))
    np.add.at(means, groups, rows / sizes[groups, None])
    within_variance = ((rows - means[groups]) ** 2).sum() / (len(rows) - len(sizes))
    total_variance = means.var(axis=0, ddof=1).sum() + within_variance * (1 - np.mean(1 / sizes))
    return float(max(0, 1 - within_variance / total_variance)) if total_variance else 0.0


def estimate_feature_correlation(features: FeatureSet, design: StudyDesign, seed: int) -> float:
    """Return r_x, from the block in which it is largest. It uses no label."""
    if (group_count := design.group_count) == len(design):
        return 0.0
    rng = make_rng(seed, "intraclass correlation")
    indices = design.subsample_groups(np.zeros(group_count), _MAX_SAMPLES, rng)
    indices = features.graph.subsample_indices(4 * _MAX_SAMPLES, indices)  # if groups are large
    blocks = features.get_design_blocks(indices).values() or [features.graph.features_[indices]]
    return max(compute_intraclass_correlation(block, design.groups[indices]) for block in blocks)


def compute_sample_weights(
    targets: np.ndarray, groups: np.ndarray, feature_correlation: float
) -> np.ndarray:
    """Return the weight of each row of `targets`, given r_x."""
    if not feature_correlation:
        return np.ones(len(targets))
    correlation = feature_correlation * compute_intraclass_correlation(targets, groups)
    return 1 / (1 + (np.bincount(groups)[groups] - 1) * correlation)

"""Detection of a class named -1 in an integer array, where -1 marks unlabeled clouds."""

import numpy as np

from wasserlearn._native.euclidean import compute_euclidean_distances
from wasserlearn.data.seeds import make_rng
from wasserlearn.errors import InputError, warn_user

_MAX_SAMPLES = 1000
_MIN_CLASS_SIZE = 5
_MAX_NEIGHBORS = 15
_MIN_BALANCED_ACCURACY = 0.8
_REMEDY = (
    "If -1 is a class, pass the labels as strings to fit and score. If it means unlabelled, mark "
    "those clouds with None or NaN instead."
)


def _is_separable(features: np.ndarray, is_marked: np.ndarray) -> bool:
    """Whether a leave-one-out nearest-neighbor vote recovers `is_marked` from `features`."""
    rng = make_rng(0, "unlabeled marker")
    groups = [rng.permutation(np.flatnonzero(mask)) for mask in (is_marked, ~is_marked)]
    group_size = min(*map(len, groups), _MAX_SAMPLES // 2)
    if group_size < _MIN_CLASS_SIZE:
        return False
    # Equal group sizes make 0.5 the chance level of the vote.
    indices = np.concatenate([group[:group_size] for group in groups])
    features, is_marked = features[indices], is_marked[indices]
    distances = compute_euclidean_distances(features, features)
    np.fill_diagonal(distances, np.inf)
    neighbors = np.argsort(distances, axis=1)[:, : np.clip(group_size // 3, 3, _MAX_NEIGHBORS)]
    votes = is_marked[neighbors].mean(axis=1) > 0.5
    return bool(np.mean(votes == is_marked) >= _MIN_BALANCED_ACCURACY)


def check_unlabeled_marker(features: np.ndarray, is_marked: np.ndarray) -> None:
    """Raise if the clouds labeled -1 look like a class; otherwise warn that they are not scored.

    Clouds whose labels were withheld resemble the labeled ones, whereas a class does not.

    Parameters
    ----------
    features : ndarray of shape (n_clouds, n_features)
        The embedding of the clouds to score.
    is_marked : ndarray of shape (n_clouds,)
        True where the label is -1.
    """
    summary = f"{is_marked.sum():,} of {len(is_marked):,} labels are -1, which means unlabelled"
    if _is_separable(features, is_marked):
        raise InputError(
            f"{summary}, but those clouds differ from all others, as a class would. {_REMEDY}"
        )
    warn_user(f"{summary}, so the score excludes them. {_REMEDY}")

"""The posterior mean of a Gaussian process with a flat prior on its intercept.

Sample i has the noise variance 1 / weights[i].
"""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.lapack import dtrtri

_RELATIVE_JITTER = 1e-14  # of the normal matrix's trace, which bounds its rounding errors


class Posterior(NamedTuple):
    """The posterior mean is gram @ dual_coef + intercept."""

    dual_coef: np.ndarray
    intercept: np.ndarray
    #: The posterior mean of each target given those of all other groups, if requested.
    held_out: np.ndarray | None = None


def solve_posterior(
    gram: np.ndarray, targets: np.ndarray, weights: np.ndarray, groups: np.ndarray | None = None
) -> Posterior:
    """Condition on `targets` exactly. Overwrites `gram`. `groups` requests `held_out`."""
    gram.flat[:: len(gram) + 1] += 1 / weights
    factorization = cho_factor(gram.T, overwrite_a=True, check_finite=False)
    right_sides = np.column_stack([targets, np.ones(len(targets))])
    solution = cho_solve(factorization, right_sides, check_finite=False)
    solved_targets, solved_ones = solution[:, :-1], solution[:, -1]
    intercept = solved_targets.sum(axis=0) / solved_ones.sum()
    dual_coef = solved_targets - np.outer(solved_ones, intercept)
    if groups is None:
        return Posterior(dual_coef, intercept)

    # A group's residuals are its dual coefficients times the inverse of its block of the precision.
    inverse_factor = np.triu(dtrtri(factorization[0], overwrite_c=True)[0])
    held_out = targets.copy()
    for members in _stack_groups_by_size(groups):
        factors, ones = inverse_factor[members], solved_ones[members, None]
        precisions = factors @ factors.transpose(0, 2, 1)
        precisions -= ones * ones.transpose(0, 2, 1) / solved_ones.sum()
        precisions += 1e-12 * np.eye(members.shape[1])
        held_out[members] -= np.linalg.solve(precisions, dual_coef[members])
    return Posterior(dual_coef, intercept, held_out)


def _stack_groups_by_size(groups: np.ndarray) -> Iterable[np.ndarray]:
    """Yield, for each size of a group, the `(n_groups, size)` indices of those groups' samples."""
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)[groups[order]]
    return (order[sizes == size].reshape(-1, size) for size in np.unique(sizes))


class LowRankSystem:
    """The normal equations of the Nyström approximation, in which landmarks span the posterior.

    Samples are added in chunks, so the memory is quadratic in the landmarks alone.
    """

    def __init__(self, landmark_gram: np.ndarray, output_count: int) -> None:
        # A constant offset of a column changes only the intercept; removing it limits rounding.
        self._offsets = landmark_gram.mean(axis=0)
        self._matrix = np.pad(landmark_gram, (0, 1))  # the last column is the intercept's
        self._right_sides = np.zeros((len(self._matrix), output_count))

    def add_samples(self, gram: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Self:
        """Add samples, given their `(n_samples, n_landmarks)` Gram matrix."""
        scales = np.sqrt(weights)[:, None]
        rows = np.hstack([(gram - self._offsets) * scales, scales])
        self._matrix += rows.T @ rows
        self._right_sides += rows.T @ (scales * targets)
        return self

    def solve_posterior(self) -> Posterior:
        """Condition on the samples added so far."""
        matrix = self._matrix.copy()
        matrix.flat[:: len(matrix) + 1] += _RELATIVE_JITTER * matrix.trace()
        solution = cho_solve(cho_factor(matrix.T, overwrite_a=True), self._right_sides)
        return Posterior(solution[:-1], solution[-1] - self._offsets @ solution[:-1])

"""Assignment by POT and SciPy, for benchmarks and tests.

Both solvers get centered clouds, which leaves the optimal permutation unchanged and is the fastest
way that we know to call them. Their times include computing the cost matrix.
"""

import numpy as np
import ot
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist


def solve_assignment_with_pot(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the optimal permutation of `target`, by POT's network simplex method."""
    costs = ot.dist(source - source.mean(axis=0), target - target.mean(axis=0))
    return ot.emd([], [], costs, numItermax=10**9).argmax(axis=1)


def solve_assignment_with_scipy(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the optimal permutation of `target`, by SciPy's shortest augmenting paths."""
    costs = cdist(source - source.mean(axis=0), target - target.mean(axis=0), "sqeuclidean")
    return linear_sum_assignment(costs)[1]


def compute_assignment_cost(
    source: np.ndarray, target: np.ndarray, permutation: np.ndarray
) -> float:
    """Return the mean squared distance from `source[i]` to `target[permutation[i]]`."""
    return float(((source - target[permutation]) ** 2).sum(axis=1).mean())

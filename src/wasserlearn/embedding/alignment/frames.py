"""A shape's canonical frame, which rotates with it and is unique up to a signed permutation."""

from itertools import combinations, permutations, product

import numpy as np

from wasserlearn._native.jit import jit_entry

#: The principal axes determine the frame only where the normals favor none.
_COVARIANCE_WEIGHT = 0.03
_SWEEP_COUNT = 12


def list_signed_permutations(dimension: int) -> np.ndarray:
    """Return the signed permutation matrices, 8 in 2-D and 48 in 3-D; the identity is first."""
    orders = permutations(range(dimension))
    sign_vectors = product((1, -1), repeat=dimension)
    identity = np.eye(dimension)
    return np.array(
        [np.diag(signs) @ identity[list(order)] for order, signs in product(orders, sign_vectors)]
    )


@jit_entry
def _run_jacobi_sweeps(moments: np.ndarray, frame: np.ndarray, axis_pairs: np.ndarray) -> None:
    """Rotate `frame` in place to maximize the sum, over its rows u, of moments(u, u, u, u).

    `moments` is a fourth-order tensor as a `(d * d, d * d)` matrix, `frame` is `(d, d)`, and
    `axis_pairs` is `(n_pairs, 2)`. Each Givens rotation is optimal for its pair of rows, and keeps
    `frame` orthogonal.
    """
    dimension = len(frame)
    for step in range(_SWEEP_COUNT * len(axis_pairs)):
        pair = step % len(axis_pairs)
        u = frame[axis_pairs[pair, 0]]
        v = frame[axis_pairs[pair, 1]]
        # Up to a constant and a factor, the objective is cos_term cos(4t) + sin_term sin(4t).
        cos_term = sin_term = 0.0
        for row in range(dimension * dimension):
            for column in range(dimension * dimension):
                i, j = row // dimension, row % dimension
                k, m = column // dimension, column % dimension
                difference_ij = u[i] * u[j] - v[i] * v[j]
                difference_km = u[k] * u[m] - v[k] * v[m]
                cross_ij = u[i] * v[j] + v[i] * u[j]
                cross_km = u[k] * v[m] + v[k] * u[m]
                moment = moments[row, column]
                cos_term += moment * (difference_ij * difference_km - cross_ij * cross_km)
                sin_term += moment * 2 * difference_ij * cross_km
        angle = np.arctan2(sin_term, cos_term) / 4
        for i in range(dimension):
            u[i], v[i] = (
                np.cos(angle) * u[i] + np.sin(angle) * v[i],
                np.cos(angle) * v[i] - np.sin(angle) * u[i],
            )


def estimate_canonical_frame(
    points: np.ndarray, weights: np.ndarray, normal_tensors: np.ndarray
) -> np.ndarray:
    """Return, as the rows of an orthogonal matrix, the axes along which most normals lie.

    The arguments are the fields of an `OrientedCloud`. The frame approximately diagonalizes all
    `normal_tensors` and the covariance jointly (Cardoso and Souloumiac, 1996).
    """
    covariance = (points.T * weights) @ points
    flat_tensors = normal_tensors.reshape(len(points), -1)
    normal_moments = (flat_tensors.T * weights) @ flat_tensors
    moments = normal_moments + _COVARIANCE_WEIGHT * np.outer(covariance, covariance)
    frame = np.linalg.eigh(covariance)[1].T.copy()
    _run_jacobi_sweeps(moments, frame, np.array(list(combinations(range(len(frame)), 2))))
    return frame

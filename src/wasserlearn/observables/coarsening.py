"""Coarse approximations of large spaces, on which the global search is affordable."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import triu
from scipy.sparse.csgraph import dijkstra

from wasserlearn.observables.spaces import (
    DenseSpace,
    GraphSpace,
    build_symmetric_graph,
    compute_balanced_extension,
)

_ANCHOR_DEPTH = 0.5  # in standard deviations from the mean


class CoarseSpace(NamedTuple):
    """A coarse space, its measure, and the map from its observables to the original space."""

    space: GraphSpace
    mass: np.ndarray
    interpolate: Callable[[np.ndarray], np.ndarray]  # its result is only approximately feasible


def _compute_signed_distance(space: GraphSpace, f: np.ndarray) -> np.ndarray:
    """Return the signed distance to the zero level set of `f`, interpolated along the edges."""
    edges = space.edges.tocoo()
    changes_sign = (f[edges.row] > 0) != (f[edges.col] > 0)
    tails, heads = edges.row[changes_sign], edges.col[changes_sign]
    tail_magnitudes, head_magnitudes = np.abs(f[tails]), np.abs(f[heads])
    tail_distances = (
        edges.data[changes_sign] * tail_magnitudes / (tail_magnitudes + head_magnitudes)
    )
    distances = np.full(len(f), np.inf)
    np.minimum.at(distances, tails, tail_distances)
    return np.where(f > 0, 1, -1) * space.compute_lipschitz_envelope(distances)


def refine_by_signed_distance(space: GraphSpace, mass: np.ndarray, f: np.ndarray) -> np.ndarray:
    """Return a centered observable of a graph with approximately the signs of the centered `f`.

    An irregular zero level set lowers the signed distance, and thus the variance, even far from
    it. To smooth the level set, the values on each side are replaced by their Lipschitz envelope
    given only the anchors: the nodes deep in the opposite side. The signed distance before or after
    smoothing is returned, whichever has the larger variance.
    """
    unsmoothed = _compute_signed_distance(space, f)
    anchor_depth = _ANCHOR_DEPTH * np.sqrt(mass @ (unsmoothed - mass @ unsmoothed) ** 2)
    smoothed = unsmoothed
    for sign in (1, -1):
        centered = sign * (smoothed - mass @ smoothed)
        is_anchor = centered <= max(-anchor_depth, centered.min())
        smoothed = sign * space.compute_lipschitz_envelope(np.where(is_anchor, centered, np.inf))
    smoothed = _compute_signed_distance(space, smoothed - mass @ smoothed)
    candidates = [g - mass @ g for g in (unsmoothed, smoothed)]
    return max(candidates, key=lambda g: mass @ g**2)


def _subsample_dense_space(
    space: DenseSpace, mass: np.ndarray, landmarks: list[int], size: int, rng: np.random.Generator
) -> CoarseSpace:
    # Systematic sampling in a random order repeats as few points as the masses allow.
    order = rng.permutation(len(mass))
    sample_indices = order[np.searchsorted(mass[order].cumsum(), (np.arange(size) + 0.5) / size)]
    weights = np.bincount(sample_indices, minlength=len(mass)) / size
    weights[landmarks] = mass[landmarks]
    selected_indices = np.flatnonzero(weights)

    def interpolate_values(coarse_f: np.ndarray) -> np.ndarray:
        f = np.zeros(len(mass))
        f[selected_indices] = coarse_f
        return compute_balanced_extension(space, f, selected_indices)

    coarse_mass = weights[selected_indices] / weights.sum()
    return CoarseSpace(space.extract_subspace(selected_indices), coarse_mass, interpolate_values)


def _contract_voronoi_cells(
    space: GraphSpace, mass: np.ndarray, landmarks: list[int], size: int, rng: np.random.Generator
) -> CoarseSpace:
    centers = np.union1d(landmarks, rng.choice(len(mass), size, replace=False))
    center_distances, _, nearest_centers = dijkstra(
        space.edges, indices=centers, min_only=True, return_predecessors=True
    )
    _, cell_indices = np.unique(nearest_centers, return_inverse=True)
    edges = triu(space.edges)
    lengths = center_distances[edges.row] + edges.data + center_distances[edges.col]
    coarse_edges = build_symmetric_graph(
        cell_indices.max() + 1, cell_indices[edges.row], cell_indices[edges.col], lengths
    )

    def interpolate_values(coarse_f: np.ndarray) -> np.ndarray:
        return refine_by_signed_distance(space, mass, coarse_f[cell_indices])

    return CoarseSpace(
        GraphSpace(coarse_edges), np.bincount(cell_indices, mass), interpolate_values
    )


def coarsen_space(
    space: GraphSpace, mass: np.ndarray, landmarks: list[int], size: int, rng: np.random.Generator
) -> CoarseSpace:
    """Approximate `space` by about `size` random points and the points at `landmarks`.

    A dense space is subsampled. In a graph, each selected node represents its Voronoi cell.
    """
    if isinstance(space, DenseSpace):
        return _subsample_dense_space(space, mass, landmarks, size, rng)
    return _contract_voronoi_cells(space, mass, landmarks, size, rng)

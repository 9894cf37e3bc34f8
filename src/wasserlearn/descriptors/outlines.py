"""Silhouettes: arc-length resampling of their contours, and per-point descriptors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull, Delaunay
from scipy.spatial.distance import cdist

from wasserlearn.descriptors.geodesics import compute_geodesic_descriptors
from wasserlearn.descriptors.meshes import Surface
from wasserlearn.descriptors.metric import (
    PointFeatures,
    compute_euclidean_descriptors,
    select_every_third,
)

_POINT_COUNT = 128
_MIN_POINTS_PER_RING = 8
_SPANS = (1, 2, 4, 8, 16, 32)  # offsets along a ring, in points to either side
_LOCAL_SPANS = _SPANS[:3]  # articulation at a few joints leaves these nearly unchanged
_TANGENT_SPAN = 2
_PARALLELISM_BANDWIDTHS = {"parallel nearby": 0.2, "parallel further": 0.6}  # in RMS radii
_REGULARIZATION = 1e-9  # prevents division by zero


class Outline(NamedTuple):
    """The partition of a cloud into consecutive closed contours, or rings.

    The interior lies to the left of a ring, so the ring of a hole runs clockwise. The field name is
    a key in stored files.
    """

    ring_sizes: np.ndarray  # (n_rings,): the number of points of each ring


def compute_cross_2d(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the scalar cross products of planar vectors of shape (..., 2)."""
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def resample_contours(rings: Sequence[np.ndarray]) -> tuple[np.ndarray, Outline]:
    """Resample closed polygons, whose last point repeats the first, at equal arc-length steps.

    The points are divided among the rings in proportion to their perimeters.
    """
    arc_lengths = [
        np.append(0, np.cumsum(np.linalg.norm(np.diff(ring, axis=0), axis=1))) for ring in rings
    ]
    perimeters = np.array([arc_length[-1] for arc_length in arc_lengths])
    ring_sizes = np.round(_POINT_COUNT * perimeters / perimeters.sum())
    ring_sizes = np.maximum(ring_sizes, _MIN_POINTS_PER_RING).astype(int)
    # The longest ring absorbs the rounding error of the total.
    corrected_size = ring_sizes.max() + _POINT_COUNT - ring_sizes.sum()
    ring_sizes[perimeters.argmax()] = max(corrected_size, _MIN_POINTS_PER_RING)
    points = [_resample_ring(*ring) for ring in zip(rings, arc_lengths, ring_sizes, strict=True)]
    return np.concatenate(points), Outline(ring_sizes)


def _resample_ring(ring: np.ndarray, arc_lengths: np.ndarray, point_count: int) -> np.ndarray:
    """Sample from the vertex farthest from the mean, so the first vertex's choice is irrelevant."""
    perimeter = arc_lengths[-1]
    start = arc_lengths[((ring - ring.mean(axis=0)) ** 2).sum(axis=1).argmax()]
    positions = (start + perimeter * np.arange(point_count) / point_count) % perimeter
    return np.column_stack([np.interp(positions, arc_lengths, values) for values in ring.T])


def _get_ring_neighbors(outline: Outline, span: int) -> np.ndarray:
    """Return the index of the point `span` steps along each point's ring.

    The signed `span` is limited to a third of the ring.
    """
    ring_sizes = np.repeat(outline.ring_sizes, outline.ring_sizes)
    ring_starts = np.repeat(np.cumsum(outline.ring_sizes) - outline.ring_sizes, outline.ring_sizes)
    steps = np.sign(span) * np.minimum(abs(span), ring_sizes // 3)
    return ring_starts + (np.arange(len(ring_sizes)) - ring_starts + steps) % ring_sizes


def _triangulate_interior(points: np.ndarray, outline: Outline) -> Surface:
    """Return the Delaunay triangles whose centroid is inside the outline, by the even-odd rule."""
    triangles = Delaunay(points, qhull_options="QJ Qbb").simplices
    a, b, c = points[triangles].transpose(1, 0, 2)
    # The contour's edges relative to each centroid, with shape (n_triangles, n_points, 2).
    edge_starts = points - (a + b + c)[:, None] / 3
    edge_ends = edge_starts[:, _get_ring_neighbors(outline, 1)]
    ends_above = edge_ends[..., 1] > 0
    crosses_x_axis = (edge_starts[..., 1] > 0) != ends_above
    crosses_at_positive_x = (compute_cross_2d(edge_starts, edge_ends) > 0) == ends_above
    is_inside = (crosses_x_axis & crosses_at_positive_x).sum(axis=1) % 2 == 1
    areas = np.abs(compute_cross_2d(b - a, c - a)) / 2
    return Surface(points, triangles[is_inside], areas[is_inside])


def compute_outline_descriptors(
    points: np.ndarray, outline: Outline, isometry_invariant: bool, is_scale_sensitive: bool
) -> PointFeatures:
    """Compute the descriptors at each point of a silhouette's contours.

    With `isometry_invariant`, only local curvature and interior geodesics are used. With
    `is_scale_sensitive`, the logarithm of the size is added.
    """
    weights = np.ones(len(points))
    spans = _LOCAL_SPANS if isometry_invariant else _SPANS
    features = _compute_curvature_descriptors(points, outline, spans)
    geodesic = compute_geodesic_descriptors(points, weights, _triangulate_interior(points, outline))
    features |= select_every_third(geodesic.features)
    if not isometry_invariant:
        features |= select_every_third(compute_euclidean_descriptors(points, weights).features)
        features |= _compute_extrinsic_descriptors(points, outline)
    if is_scale_sensitive:
        features["log size"] = np.full(len(points), np.log(geodesic.length_scale))
    return features


def _compute_curvature_descriptors(
    points: np.ndarray, outline: Outline, spans: Sequence[int]
) -> PointFeatures:
    """For each span, compute the turning angle and the two chords' lengths per arc length."""
    mean_spacing = np.linalg.norm(points[_get_ring_neighbors(outline, 1)] - points, axis=1).mean()
    features = {}
    for span in spans:
        incoming = points - points[_get_ring_neighbors(outline, -span)]
        outgoing = points[_get_ring_neighbors(outline, span)] - points
        chord_lengths = np.linalg.norm([incoming, outgoing], axis=2)
        shorter, longer = np.sort(chord_lengths, axis=0) / (span * mean_spacing)
        features[f"turn over {span}"] = np.arctan2(
            compute_cross_2d(incoming, outgoing), (incoming * outgoing).sum(axis=1)
        )
        features[f"short chord over {span}"] = shorter
        features[f"long chord over {span}"] = longer
    return features


def _compute_extrinsic_descriptors(points: np.ndarray, outline: Outline) -> PointFeatures:
    """Describe each point's position and tangent relative to the whole shape, at unit RMS size."""
    points = points - points.mean(axis=0)
    points /= np.sqrt((points**2).sum(axis=1).mean())
    successors = points[_get_ring_neighbors(outline, _TANGENT_SPAN)]
    predecessors = points[_get_ring_neighbors(outline, -_TANGENT_SPAN)]
    tangents = successors - predecessors
    tangents /= np.linalg.norm(tangents, axis=1, keepdims=True) + _REGULARIZATION
    radii = np.linalg.norm(points, axis=1)
    hull_equations = ConvexHull(points, qhull_options="QJ").equations
    signed_hull_distances = (points @ hull_equations[:, :2].T + hull_equations[:, 2]).max(axis=1)
    features = {
        "distance to centre": radii,
        "facing outward": compute_cross_2d(points, tangents) / (radii + _REGULARIZATION),
        "depth in the hull": np.sqrt(np.abs(signed_hull_distances)),
    }
    squared_distances = cdist(points, points, "sqeuclidean")
    squared_cosines = (tangents @ tangents.T) ** 2
    for name, bandwidth in _PARALLELISM_BANDWIDTHS.items():
        kernel = np.exp(-squared_distances / bandwidth**2)
        features[name] = (kernel * squared_cosines).sum(axis=1) / kernel.sum(axis=1)
    return features

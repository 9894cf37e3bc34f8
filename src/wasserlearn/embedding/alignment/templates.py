"""Rigid alignment of shapes to templates, and a test of whether shapes are already aligned.

In a shape's canonical frame, only a signed permutation of the axes remains to be chosen, and that
only reorders the entries of its surface histograms. One matrix product therefore compares a shape
with all templates in all such poses. The templates are training shapes, aligned with each other.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from wasserlearn._native.parallel import thread_map
from wasserlearn.data.clouds import Clouds
from wasserlearn.data.seeds import make_rng
from wasserlearn.data.state import Stateful
from wasserlearn.embedding.alignment.frames import (
    estimate_canonical_frame,
    list_signed_permutations,
)
from wasserlearn.embedding.alignment.histograms import OrientedCloud, get_column_permutation

_MAX_COMPONENTS = 256
_PCA_SAMPLES_PER_COMPONENT = 8
_KERNEL_BANDWIDTH = 0.8  # the histograms of unrelated shapes are about 1.2 apart
_TEMPLATE_NEIGHBORS = 5  # a shape is aligned with the mean of this many nearest templates
#: In each round, the fraction of the templates with which each one is aligned. Starting with all of
#: them keeps a class from splitting into groups that are aligned only internally.
_NEIGHBOR_FRACTIONS = (
    1,
    1,
    1,
    1,
    0.3,
    0.3,
    0.1,
    0.1,
    0.1,
    0.03,
    0.03,
    0.03,
    0.01,
    0.01,
    0.01,
    0,
    0,
)
_UPDATES_PER_ROUND = 4  # updating all poses simultaneously would oscillate
#: Multiplies the squared distance of a proper rotation, so that a symmetric shape is not reflected.
_PROPER_ROTATION_FACTOR = 0.8
_MIN_EIGENVALUE = 1e-3
_WHITENING_RIDGE = 0.005  # relative to the largest eigenvalue; it bounds the gain of small ones
_NORM_EPSILON = 1e-3

_MAX_TESTED_SHAPES = 256
_SHAPES_PER_TEST_NEIGHBOR = 32
_MISALIGNMENT_RATIO = 1.25
_MISALIGNMENT_MARGIN = 0.02
_MAX_MISALIGNED_FRACTION = 0.1  # above it, alignment corrects more errors than it introduces
_CHANCE_MISALIGNED_COUNT = 2


class AlignmentResult(NamedTuple):
    """The alignment of one shape."""

    #: The orthogonal matrix R that aligns the centered points x as `x @ R.T`.
    rotation: np.ndarray
    #: Kernel principal components that are invariant to rotation and reflection.
    features: np.ndarray


@cache
def _get_poses(dimension: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the signed permutation matrices, and each one's permutation of histogram entries."""
    matrices = list_signed_permutations(dimension)
    return matrices, np.array([get_column_permutation(matrix) for matrix in matrices])


def _compute_squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Compare vectors of shape (..., k) with vectors of shape (n, k), giving shape (..., n)."""
    products = first.reshape(-1, first.shape[-1]) @ second.T
    products = products.reshape(*first.shape[:-1], len(second))
    squared_norms = (first**2).sum(axis=-1)[..., None] + (second**2).sum(axis=-1)
    return np.maximum(squared_norms - 2 * products, 0)


def _compute_row_centered_kernel(squared_distances: np.ndarray) -> np.ndarray:
    kernel = np.exp(-squared_distances.astype(float) / _KERNEL_BANDWIDTH**2)
    return kernel - kernel.mean(axis=-1, keepdims=True)


def _map_shapes(
    function: Callable[[OrientedCloud], Sequence[np.ndarray]], clouds: Clouds, n_jobs: int | None
) -> list[np.ndarray]:
    """Apply `function` to each shape in parallel, and stack each of its outputs."""

    def process_shape(index: int) -> Sequence[np.ndarray]:
        return function(OrientedCloud.from_points(*clouds.get_weighted_points(index)))

    results = thread_map(process_shape, range(len(clouds)), n_jobs)
    return [np.array(outputs) for outputs in zip(*results, strict=True)]


def _compute_canonical_histograms(shape: OrientedCloud) -> tuple[np.ndarray, np.ndarray]:
    """Return the shape's canonical frame, and its float32 histograms in that frame."""
    frame = estimate_canonical_frame(*shape)
    return frame, shape.compute_histograms(frame).astype(np.float32)


def _compute_neighbor_distances(squared_distances: np.ndarray) -> np.ndarray:
    """Return each shape's RMS distance to its nearest other shapes."""
    neighbor_count = 1 + len(squared_distances) // _SHAPES_PER_TEST_NEIGHBOR
    return np.sqrt(np.sort(squared_distances, axis=1)[:, 1 : 1 + neighbor_count].mean(axis=1))


def are_shapes_aligned(sample: Clouds, n_jobs: int | None) -> bool:
    """Test, without labels, whether nearly every shape has neighbors in its given pose.

    A shape is misaligned if its nearest neighbors become much nearer once rotations are allowed. If
    classes differ only by their pose, no shape is misaligned.
    """
    identity = np.eye(sample.dimension)

    def compute_both_histograms(shape: OrientedCloud) -> list[np.ndarray]:
        _, canonical = _compute_canonical_histograms(shape)
        return [shape.compute_histograms(identity).astype(np.float32), canonical]

    unrotated, canonical = _map_shapes(compute_both_histograms, sample[:_MAX_TESTED_SHAPES], n_jobs)
    _, permutations = _get_poses(sample.dimension)
    squared_distances_by_pose = [
        _compute_squared_distances(canonical[:, permutation], canonical)
        for permutation in permutations
    ]
    best_distances = _compute_neighbor_distances(np.min(squared_distances_by_pose, axis=0))
    distances = _compute_neighbor_distances(_compute_squared_distances(unrotated, unrotated))
    is_misaligned = distances > _MISALIGNMENT_RATIO * best_distances + _MISALIGNMENT_MARGIN
    shape_count = len(canonical)
    chance_count = min(_CHANCE_MISALIGNED_COUNT, shape_count / 2)
    return bool(is_misaligned.sum() <= max(_MAX_MISALIGNED_FRACTION * shape_count, chance_count))


def _synchronize_poses(
    projections: np.ndarray, squared_distances: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Choose each shape's pose index by block coordinate ascent on its similarity to neighbors.

    `projections` is `(n_shapes, n_poses, n_components)`. `squared_distances`, of shape
    `(n_shapes, n_shapes)`, is minimized over the poses.
    """
    shape_count = len(projections)
    self_penalty = np.diag(np.full(shape_count, np.inf))
    neighbors = np.argsort(squared_distances + self_penalty, axis=1, kind="stable")
    medoid = squared_distances.sum(axis=1).argmin()
    pose_indices = (projections @ projections[medoid, 0]).argmax(axis=1)
    for fraction in _NEIGHBOR_FRACTIONS:
        neighbor_count = min(max(int(fraction * shape_count), _TEMPLATE_NEIGHBORS), shape_count - 1)
        adjacency = np.zeros((shape_count, shape_count), np.float32)
        np.put_along_axis(adjacency, neighbors[:, :neighbor_count], 1, axis=1)
        for subset in np.array_split(rng.permutation(shape_count), _UPDATES_PER_ROUND):
            neighbor_sums = adjacency[subset] @ projections[np.arange(shape_count), pose_indices]
            similarities = np.einsum("npk,nk->np", projections[subset], neighbor_sums)
            pose_indices[subset] = similarities.argmax(axis=1)
    return pose_indices


class TemplateAligner(Stateful):
    """Align 2-D or 3-D shapes with mutually aligned training shapes.

    Attributes
    ----------
    pca_basis_ : ndarray of shape (n_histogram_entries, n_components)
        The uncentered principal components of the histograms in all poses.
    templates_ : ndarray of shape (n_templates, n_components)
        The aligned training shapes, in that basis.
    kernel_mean_ : ndarray of shape (n_templates,)
    kernel_pca_basis_ : ndarray of shape (n_templates, n_features)
        With `kernel_mean_`, it maps kernel values to `AlignmentResult.features`.
    """

    state_keys = ("pca_basis_", "templates_", "kernel_mean_", "kernel_pca_basis_")

    def fit(self, sample: Clouds, n_jobs: int | None, seed: int) -> Self:
        """Align the shapes of `sample` with each other, in the pose that most of them have."""
        matrices, permutations = _get_poses(sample.dimension)
        frames, histograms = _map_shapes(_compute_canonical_histograms, sample, n_jobs)
        rng = make_rng(seed, "alignment")
        self._fit_pca(histograms, permutations, rng, seed)
        projections = np.stack(
            [histograms[:, permutation] @ self.pca_basis_ for permutation in permutations], axis=1
        )
        squared_distances = np.array(
            [
                _compute_squared_distances(poses, projections[:, 0]).min(axis=0)
                for poses in projections
            ]
        )
        self._fit_kernel_pca(squared_distances)
        pose_indices = _synchronize_poses(projections, squared_distances, rng)

        # Apply to all templates the pose that brings their rotations closest to the identity.
        rotation_sum = (matrices[pose_indices] @ frames).sum(axis=0)
        common_pose = np.einsum("pij,ji->p", matrices, rotation_sum).argmax()
        template_permutations = permutations[pose_indices][:, permutations[common_pose]]
        aligned_histograms = np.take_along_axis(histograms, template_permutations, axis=1)
        self.templates_ = aligned_histograms @ self.pca_basis_
        return self

    def _fit_pca(
        self, histograms: np.ndarray, permutations: np.ndarray, rng: np.random.Generator, seed: int
    ) -> None:
        """Fit `pca_basis_` to randomly drawn shapes in random poses."""
        from sklearn.utils.extmath import randomized_svd

        sample_size = _PCA_SAMPLES_PER_COMPONENT * _MAX_COMPONENTS
        indices = rng.integers(len(histograms), size=sample_size)
        augmented = np.take_along_axis(
            histograms[indices], rng.choice(permutations, sample_size), axis=1
        )
        _, _, components = randomized_svd(
            augmented, _MAX_COMPONENTS, n_iter=2, random_state=seed % 2**32
        )
        self.pca_basis_ = components.T.copy()

    def _fit_kernel_pca(self, squared_distances: np.ndarray) -> None:
        """Fit kernel PCA to squared distances that are minimized over all poses.

        That kernel is indefinite, so only its leading eigenvalues are kept. The components are
        partially whitened, so that finer similarities between shapes contribute too.
        """
        kernel = _compute_row_centered_kernel((squared_distances + squared_distances.T) / 2)
        self.kernel_mean_ = kernel.mean(axis=0)
        eigenvalues, eigenvectors = np.linalg.eigh(kernel - self.kernel_mean_)
        rank = np.clip(np.count_nonzero(eigenvalues > _MIN_EIGENVALUE), 1, _MAX_COMPONENTS)
        eigenvalues = np.maximum(eigenvalues[-rank:], _MIN_EIGENVALUE)
        whitening_scales = (eigenvalues / eigenvalues[-1] + _WHITENING_RIDGE) ** 0.25
        self.kernel_pca_basis_ = eigenvectors[:, -rank:] / np.sqrt(eigenvalues) / whitening_scales

    def align_shape(
        self, points: np.ndarray, weights: np.ndarray, prefer_proper_rotation: bool = False
    ) -> AlignmentResult:
        """Align one shape. With `prefer_proper_rotation`, a reflection must fit clearly better."""
        matrices, permutations = _get_poses(points.shape[1])
        frame, histograms = _compute_canonical_histograms(
            OrientedCloud.from_points(points, weights)
        )
        projections = histograms[permutations] @ self.pca_basis_
        squared_distances = _compute_squared_distances(projections, self.templates_).min(axis=0)

        nearest = np.argsort(squared_distances, kind="stable")[:_TEMPLATE_NEIGHBORS]
        pose_costs = ((projections - self.templates_[nearest].mean(axis=0)) ** 2).sum(axis=1)
        if prefer_proper_rotation:
            pose_costs[np.linalg.det(matrices @ frame) > 0] *= _PROPER_ROTATION_FACTOR
        rotation = matrices[pose_costs.argmin()] @ frame

        centered_kernel = _compute_row_centered_kernel(squared_distances) - self.kernel_mean_
        features = centered_kernel @ self.kernel_pca_basis_
        return AlignmentResult(rotation, features / (np.linalg.norm(features) + _NORM_EPSILON))

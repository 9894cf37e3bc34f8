"""Initial points for the local solvers: smooth functions, coarse solutions, and offspring."""

from functools import cached_property

import numpy as np
from sklearn.utils.extmath import randomized_svd

from wasserlearn._native.jit import jit_entry
from wasserlearn.graphs.csr import get_csr_arrays
from wasserlearn.observables.coarsening import refine_by_signed_distance
from wasserlearn.observables.local_solver import LocalSolver
from wasserlearn.observables.spaces import GraphSpace

_MIN_VARIANCE_RATIO = 0.9  # to the best candidate, in a space that has coarse solutions
_LEVEL_SET_ITERATIONS = 3
_CROSSOVER_PROBABILITY = 0.6
_NOISE_MUTATION_PROBABILITY = 0.2  # given that there is no crossover


@jit_entry
def _grow_region(
    indptr: np.ndarray,
    indices: np.ndarray,
    f: np.ndarray,
    center: int,
    max_size: int,
    direction: float,
) -> np.ndarray:
    """Return up to `max_size` distinct nodes, in breadth-first order from `center`.

    `indptr` and `indices` are the graph in CSR form, and `f` has shape (n_nodes,). An edge is
    followed only if `direction * f` does not decrease along it, so 0 allows every edge.
    """
    region = np.empty(max_size, np.int64)
    is_visited = np.full(len(f), False)
    region[0] = center
    is_visited[center] = True
    queue_head = 0
    size = 1
    while queue_head < size < max_size:
        node = region[queue_head]
        queue_head += 1
        for neighbor in indices[indptr[node] : indptr[node + 1]]:
            if size == max_size or is_visited[neighbor]:
                continue
            if direction * (f[neighbor] - f[node]) >= 0:
                region[size] = neighbor
                is_visited[neighbor] = True
                size += 1
    return region[:size]


class Initializer:
    """Generates initial points for the first `component_count` observables of one space.

    Attributes
    ----------
    support : the indices of the points with positive mass
    landmarks : indices selected by farthest-point sampling. Their distance functions approximately
        span the smooth functions on the space
    length_scale : an estimate of the diameter; the unit of all function values
    coarse_solutions : the interpolated observables of a coarse space, if the caller sets them
    """

    def __init__(
        self, space: GraphSpace, mass: np.ndarray, component_count: int, rng: np.random.Generator
    ) -> None:
        self.space = space
        self.mass = mass
        self.component_count = component_count
        self.rng = rng
        self.support = support = np.flatnonzero(mass)
        self.landmarks: list[int] = []
        self.coarse_solutions: list[np.ndarray] = []

        # The first point of the support only serves to find the first landmark.
        distance_rows = [space.compute_distances_from(support[0])]
        min_distances = distance_rows[0]
        for index in range(min(len(support), 2 * component_count + 10)):
            self.landmarks.append(support[min_distances[support].argmax()])
            distances = space.compute_distances_from(self.landmarks[-1])
            distance_rows.append(distances)
            min_distances = np.minimum(min_distances, distances) if index else distances
        self.length_scale = max(row[support].max() for row in distance_rows)
        self._landmark_distances = np.array(distance_rows[1:]) / self.length_scale

    def set_solver(self, solver: LocalSolver) -> None:
        """Generate later initial points for `solver` and its current orthogonality constraints."""
        self._solver = solver
        self._smooth_functions = solver.orthogonalize_values(self._landmark_distances)

    @cached_property
    def _pca_scores(self) -> np.ndarray:
        """The PCA scores of Euclidean points, with shape (n_scores, n_points).

        Only the primal-dual solver needs them, because it stays near its initial point.
        """
        points = self.space.coordinates
        if self._solver.is_exact or points is None:
            return np.empty((0, len(self.mass)))
        points = (points - self.mass @ points) / self.length_scale
        weighted_points = np.sqrt(self.mass)[:, None] * points
        _, _, axes = randomized_svd(
            weighted_points, self.component_count + 1, n_iter=20, random_state=0
        )
        return axes @ points.T

    def select_baseline(self) -> np.ndarray:
        """Return the orthogonalized landmark distance or PCA score of largest variance."""
        pca_scores = self._solver.orthogonalize_values(self._pca_scores)
        candidates = np.vstack([self._smooth_functions, pca_scores])
        return candidates[(candidates**2 @ self.mass).argmax()]

    def make_deterministic_points(self) -> list[np.ndarray]:
        """Return the initial points to try first: smooth functions of large variance."""
        functions = self._smooth_functions
        _, eigenvectors = np.linalg.eigh(functions * self.mass @ functions.T)
        leading_combination = eigenvectors[:, -1] @ functions
        if self.coarse_solutions:
            return self._select_multiscale_points(leading_combination)
        previous_count = len(self._solver.previous_components)
        initial_points = [leading_combination, *self._pca_scores[previous_count:][:2]]
        if not self._solver.is_exact:
            initial_points.append(self.select_baseline())
        return initial_points

    def _select_multiscale_points(self, leading_combination: np.ndarray) -> list[np.ndarray]:
        """Return only the candidates of nearly the largest variance, as each solve is expensive."""
        candidates = list(self.coarse_solutions)
        if not self.space.is_dense:
            candidates.append(self._refine_level_set(leading_combination))
        candidates.append(self.select_baseline())
        variances = self._solver.orthogonalize_values(np.array(candidates)) ** 2 @ self.mass
        min_variance = _MIN_VARIANCE_RATIO * variances.max()
        selected = [candidates[i] for i in np.argsort(-variances) if variances[i] >= min_variance]
        if self.space.is_dense:
            return selected
        return [self._orthogonalize_level_set(f) for f in selected]

    def _refine_level_set(self, f: np.ndarray) -> np.ndarray:
        return refine_by_signed_distance(self.space, self.mass, f) / self.length_scale

    def _orthogonalize_level_set(self, f: np.ndarray) -> np.ndarray:
        """Move the zero level set until the signed distance to it is approximately orthogonal.

        Unlike a linear projection off the previous components, this preserves the slope of `f`.
        """
        solver = self._solver
        if not len(solver.previous_components):
            return f
        level_set_function = solver.orthogonalize_values(f)
        for _ in range(_LEVEL_SET_ITERATIONS):
            f = self._refine_level_set(level_set_function)
            projection = solver.dual_basis @ f @ solver.previous_components
            level_set_function = level_set_function - projection
        return f

    def sample_noise(self, width: float) -> np.ndarray:
        """Draw a value for each point, uniformly from [-width / 2, width / 2)."""
        return width * (self.rng.random(len(self.mass)) - 0.5)

    def _sample_node(self) -> int:
        return self.support[self.rng.integers(len(self.support))]

    def sample_distance_function(self) -> np.ndarray:
        """Return the distances from a random point of the support."""
        return self.space.compute_distances_from(self._sample_node()) / self.length_scale

    def sample_smooth_function(self) -> np.ndarray:
        """Return a Gaussian random combination of the orthogonalized landmark distances."""
        return self.rng.normal(size=len(self._smooth_functions)) @ self._smooth_functions

    def sample_offspring(self, parent: np.ndarray, other_parent: np.ndarray) -> np.ndarray:
        """Combine two parents linearly, or mutate `parent` by noise or by negating a region."""
        rng = self.rng
        if other_parent is not parent and rng.random() < _CROSSOVER_PROBABILITY:
            correlation_sign = np.sign(self.mass @ (parent * other_parent))
            sign = rng.choice([-1, 1, correlation_sign])
            return parent + sign * rng.uniform(0.5, 1.5) * other_parent
        if rng.random() < _NOISE_MUTATION_PROBABILITY:
            std = np.sqrt(self.mass @ parent**2)
            return parent + self.sample_noise(std * 10 ** rng.uniform(0, 1.3))
        center = self._sample_node()
        max_size = int(len(parent) ** rng.uniform(0.3, 1))
        # With probability 1/2, the region grows only toward values of larger magnitude.
        direction = np.sign(parent[center]) * rng.integers(2)
        indptr, indices, _ = get_csr_arrays(self.space.edges)
        region = _grow_region(indptr, indices, parent, center, max_size, direction)
        offspring = parent.copy()
        offspring[region] *= -rng.uniform(1, 3)
        return offspring

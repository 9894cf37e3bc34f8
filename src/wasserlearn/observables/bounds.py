"""A certified upper bound on the variance of every 1-Lipschitz function.

For weights w >= 0 on pairs of points, that variance is at most Σ w d² / λ, where λ is the second
generalized eigenvalue of the weighted Laplacian and the mass matrix. The optimal weights solve the
dual of maximum variance unfolding, the semidefinite relaxation in which the function is
vector-valued. Triangle constraints tighten it: the squared sides of a triangle sum to at most twice
the largest on a line, but up to three times in higher dimensions.

Any weights give a valid bound, so their optimization simply stops when its budget is exhausted.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import minimize
from scipy.sparse import csr_array, diags_array, eye_array, hstack, sparray, triu
from scipy.sparse.csgraph import dijkstra

from wasserlearn.data.seeds import make_rng
from wasserlearn.graphs.inertia import certify_spectral_gap, factorize_symmetric
from wasserlearn.observables.spaces import DenseSpace, GraphSpace, build_symmetric_graph

ROUNDING_MARGIN = 1e-10  # relative; covers the rounding error of sums
_MAX_NON_TREE_EDGES = 6000  # with more, fill-in can make a factorization take minutes
_MAX_TRIANGLES = 20_000
_MAX_EIGENVECTORS = 24
_MIN_EIGENVECTORS = 4
_MAX_EIGENVECTOR_ENTRIES = 5_000_000  # so a very large space uses fewer eigenvectors
_MIN_EIGENVALUE_RATIO = 1e-12  # of the smallest tracked eigenvalue to the largest
_SOFTMIN_EXPONENTS = (4, 16, 64, 256, 2048)  # one continuation stage each
_MIN_SOFTMIN_WEIGHT = 1e-9
_OPERATION_BUDGET = 3e7  # entries of the eigenvectors and factors, summed over all evaluations
_MAX_EVALUATIONS = 400
_RESTART_LOSS_TOL = 1e-7
_LBFGS_OPTIONS = {"maxcor": 20, "ftol": 1e-10, "gtol": 0, "maxls": 10}
_CERTIFICATE_MARGINS = (1e-7, 1e-5, 1e-3, 0.03, 0.3)  # relative, below the estimated eigenvalue
_MASS_FLOOR = 1e-6  # relative to the uniform measure
_MIN_RELATIVE_LENGTH = 1e-30


class QuadraticConstraints(NamedTuple):
    """The constraints `coefficients.T @ (incidence @ f) ** 2 <= 1`: edges first, then triangles."""

    incidence: csr_array  # (n_edges, n_nodes), signed
    coefficients: csr_array  # (n_edges, n_constraints)

    def build_laplacian(self, weights: np.ndarray) -> sparray:
        """Return the graph Laplacian for one weight per constraint."""
        return self.incidence.T @ diags_array(self.coefficients @ weights) @ self.incidence


def _sparsify_graph(edges: csr_array, root: int) -> csr_array:
    """Keep the shortest-path tree from `root` and up to `_MAX_NON_TREE_EDGES` random edges."""
    node_count = edges.shape[0]
    pairs = triu(edges).tocoo()
    _, parents = dijkstra(edges, indices=root, return_predecessors=True)
    is_tree_edge = (parents[pairs.row] == pairs.col) | (parents[pairs.col] == pairs.row)
    sort_keys = make_rng(0, "cycles").random(pairs.nnz) - is_tree_edge
    selected_indices = np.argsort(sort_keys)[: node_count + _MAX_NON_TREE_EDGES]
    tails, heads = pairs.row[selected_indices], pairs.col[selected_indices]
    return build_symmetric_graph(node_count, tails, heads, pairs.data[selected_indices])


def _sample_triangles(tails: np.ndarray, heads: np.ndarray, node_count: int) -> np.ndarray:
    """Return the edge indices of up to `_MAX_TRIANGLES` triangles, with shape (n_triangles, 3)."""
    # Orienting each edge toward its endpoint of higher degree leaves few two-edge paths to test.
    degrees = np.bincount(np.append(tails, heads), minlength=node_count)
    sources, targets = np.where(degrees[tails] <= degrees[heads], [tails, heads], [heads, tails])
    # An edge's id is its index plus 1, so that 0 means no edge.
    edge_ids = csr_array(
        (np.arange(len(sources)) + 1, (sources, targets)), (node_count, node_count)
    )
    paths = edge_ids[targets].tocoo()  # row: the first edge; col: the end node; data: the second id
    closing_ids = edge_ids[sources[paths.row], paths.col] if paths.nnz else paths.data
    triangles = np.column_stack([paths.row, paths.data - 1, closing_ids - 1])[closing_ids > 0]
    return make_rng(0, "triangles").permutation(triangles)[:_MAX_TRIANGLES]


def build_quadratic_constraints(
    edges: csr_array, with_triangles: bool = True
) -> QuadraticConstraints:
    """Build the edge and triangle constraints of a graph whose lengths are all positive."""
    node_count = edges.shape[0]
    pairs = triu(edges).tocoo()
    if with_triangles:
        triangles = _sample_triangles(pairs.row, pairs.col, node_count)
    else:
        triangles = np.empty((0, 3), int)
    # On a line, the two extreme values differ by at most the longest side, and the sum of squared
    # differences is largest when the third value equals one of them.
    max_squared_sums = 2 * pairs.data[triangles].max(axis=1) ** 2
    entry_indices = triangles.ravel(), np.repeat(np.arange(len(triangles)), 3)
    triangle_coefficients = csr_array(
        (np.repeat(1 / max_squared_sums, 3), entry_indices), (pairs.nnz, len(triangles))
    )
    coefficients = hstack([diags_array(pairs.data**-2.0), triangle_coefficients], "csr")
    identity = eye_array(node_count, format="csr")
    return QuadraticConstraints(identity[pairs.row] - identity[pairs.col], coefficients)


def _compute_weights(parameters: np.ndarray, softmin_exponent: float) -> np.ndarray:
    """Map unconstrained `parameters` to constraint weights that sum to 1.

    A fraction 1 / `softmin_exponent` is uniform. Otherwise one step could nearly disconnect a node
    before the tracked eigenvectors reflect it.
    """
    uniform_fraction = 1 / softmin_exponent
    free_weights = (1 - uniform_fraction) * parameters**2 / (parameters @ parameters)
    return free_weights + uniform_fraction / len(parameters)


class _DualProblem:
    """Maximization of the Laplacian's second eigenvalue over the constraint weights."""

    def __init__(self, constraints: QuadraticConstraints, mass: np.ndarray) -> None:
        self.constraints = constraints
        self.mass = mass
        affordable_count = max(_MIN_EIGENVECTORS, _MAX_EIGENVECTOR_ENTRIES // len(mass))
        eigenvector_count = min(_MAX_EIGENVECTORS, len(mass) - 1, affordable_count)
        self.eigenvectors = make_rng(0, "modes").normal(size=(len(mass), eigenvector_count))

    def _update_eigenpairs(self, laplacian: sparray, iteration_count: int) -> np.ndarray:
        """Refine `eigenvectors` by inverse subspace iteration; return the eigenvalue estimates.

        These are the smallest nonzero eigenvalues. Fixing the last node's value at zero makes the
        Laplacian nonsingular.
        """
        mass = self.mass
        factorization = factorize_symmetric(laplacian[:-1, :-1])
        for _ in range(iteration_count):
            rhs = mass[:, None] * (self.eigenvectors - mass @ self.eigenvectors / mass.sum())
            subspace = np.vstack([factorization.solve(rhs[:-1]), np.zeros(rhs.shape[1])])
            subspace -= mass @ subspace / mass.sum()
            reciprocals, ritz_vectors = eigh(subspace.T * mass @ subspace, subspace.T @ rhs)
            reciprocals = np.maximum(reciprocals, _MIN_EIGENVALUE_RATIO * reciprocals[-1])
            self.eigenvectors = subspace @ ritz_vectors / np.sqrt(reciprocals)
        return 1 / reciprocals

    def compute_loss_and_gradient(
        self, parameters: np.ndarray, softmin_exponent: float
    ) -> tuple[float, np.ndarray]:
        """Return the logarithm of the bound, with a soft minimum over the eigenvalues."""
        weights = _compute_weights(parameters, softmin_exponent)
        eigenvalues = self._update_eigenpairs(self.constraints.build_laplacian(weights), 2)
        min_eigenvalue = eigenvalues.min()
        softmin_weights = (min_eigenvalue / eigenvalues) ** softmin_exponent
        loss = np.log(softmin_weights.sum()) / softmin_exponent - np.log(min_eigenvalue)

        # The chain rule: from the eigenvalues to the weights, then to the parameters.
        is_active = softmin_weights > _MIN_SOFTMIN_WEIGHT
        eigenvalue_gradient = (softmin_weights / softmin_weights.sum() / eigenvalues)[is_active]
        edge_differences = self.constraints.incidence @ self.eigenvectors[:, is_active]
        weight_gradient = edge_differences**2 @ eigenvalue_gradient @ self.constraints.coefficients
        squared_norm = parameters @ parameters
        mean_gradient = weight_gradient @ parameters**2 / squared_norm
        centered_gradient = (1 - 1 / softmin_exponent) * (weight_gradient - mean_gradient)
        return loss, -2 * parameters / squared_norm * centered_gradient

    def optimize_parameters(
        self, parameters: np.ndarray, softmin_exponent: float, max_evaluations: int
    ) -> np.ndarray:
        """Run L-BFGS from `parameters`, restarting it until the loss stops changing.

        The eigenvectors lag behind a long step, which can terminate a single run prematurely.
        """
        previous_loss = np.inf
        while max_evaluations > 2:
            result = minimize(
                self.compute_loss_and_gradient,
                parameters,
                args=(softmin_exponent,),
                method="L-BFGS-B",
                jac=True,
                options=_LBFGS_OPTIONS | {"maxfun": max_evaluations},
            )
            parameters = result.x
            max_evaluations -= result.nfev
            if not abs(previous_loss - result.fun) > _RESTART_LOSS_TOL:
                break
            previous_loss = result.fun
        return parameters

    def certify_bound(self, weights: np.ndarray) -> float:
        """Return the bound that `weights` prove, or infinity if no eigenvalue can be certified."""
        laplacian = self.constraints.build_laplacian(weights)
        estimate = self._update_eigenpairs(laplacian, 10).min()
        for relative_margin in _CERTIFICATE_MARGINS:
            eigenvalue = certify_spectral_gap(
                laplacian, self.mass, estimate * (1 - relative_margin)
            )
            if eigenvalue > 0:
                return weights.sum() / eigenvalue
        return np.inf


def compute_relaxation_bound(constraints: QuadraticConstraints, mass: np.ndarray) -> float:
    """Return the smallest bound certified within the budget; infinity if rounding prevents any."""
    # A fill-reducing ordering costs more than a factorization, and is the same for all weights.
    sparsity_pattern = abs(constraints.incidence.T @ constraints.incidence) + eye_array(len(mass))
    factorization = factorize_symmetric(sparsity_pattern, reorder=True)
    order = np.argsort(factorization.perm_c)
    reordered_constraints = constraints._replace(incidence=constraints.incidence[:, order])
    problem = _DualProblem(reordered_constraints, mass[order])

    lower_factor = factorization.L
    factorization_cost = (np.diff(lower_factor.indptr) ** 2.0).sum() / 200
    evaluation_cost = problem.eigenvectors.size + lower_factor.nnz + factorization_cost
    max_evaluations = min(_OPERATION_BUDGET / evaluation_cost, _MAX_EVALUATIONS)
    stage_evaluations = int(max_evaluations / len(_SOFTMIN_EXPONENTS))

    constraint_count = constraints.coefficients.shape[1]
    parameters = np.full(constraint_count, constraint_count**-0.5)
    bounds = [np.inf]
    with suppress(RuntimeError, np.linalg.LinAlgError):  # the lengths' range exceeds float64
        bounds.append(problem.certify_bound(parameters**2))
        if stage_evaluations > 2:
            for exponent in _SOFTMIN_EXPONENTS:
                parameters = problem.optimize_parameters(parameters, exponent, stage_evaluations)
                bounds.append(problem.certify_bound(_compute_weights(parameters, exponent)))
    return min(bounds)


def _estimate_center(space: GraphSpace, mass: np.ndarray) -> int:
    """Return the point that minimizes the larger distance to two peripheral points."""
    first_endpoint = int(space.compute_distances_from(int(mass.argmax())).argmax())
    first_distances = space.compute_distances_from(first_endpoint)
    second_distances = space.compute_distances_from(int(first_distances.argmax()))
    return int(np.maximum(first_distances, second_distances).argmin())


def _select_pairs(space: GraphSpace) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the tails, heads and lengths of all pairs of a small dense space; else the edges."""
    if space.is_dense and len(space) ** 2 < 2 * _MAX_NON_TREE_EDGES:
        tails, heads = np.triu_indices(len(space), 1)
        return tails, heads, space.matrix[tails, heads]
    pairs = triu(space.edges).tocoo()
    return pairs.row, pairs.col, pairs.data


def compute_upper_bound(space: GraphSpace, mass: np.ndarray) -> float:
    """Return the minimum of the relaxation's bound and the elementary bounds on the variance."""
    # The variance is at most the mean squared deviation from the value at any one point.
    center = _estimate_center(space, mass)
    squared_distances = space.compute_distances_from(center) ** 2
    center_bound = mass @ squared_distances
    bounds = [center_bound]
    if isinstance(space, DenseSpace):  # it also equals half the mean squared pairwise difference
        row_means = space.map_row_chunks(lambda distances, _: distances**2 @ mass)
        bounds.append(mass @ np.concatenate(row_means) / 2)

    duplicate_ids = space.compute_duplicate_ids()  # points at distance zero are merged
    if center_bound > 0 and duplicate_ids.max() > 0:
        # The certificate needs positive mass at every point. Adding mass cannot reduce a variance.
        mass = np.maximum(mass, _MASS_FLOOR / len(mass) / (1 + squared_distances / center_bound))
        tails, heads, lengths = _select_pairs(space)
        max_length = float(lengths.max())
        edges = build_symmetric_graph(
            duplicate_ids.max() + 1,
            duplicate_ids[tails],
            duplicate_ids[heads],
            lengths / max_length,
        )
        edges.data = np.maximum(edges.data, _MIN_RELATIVE_LENGTH)
        constraints = build_quadratic_constraints(_sparsify_graph(edges, duplicate_ids[center]))
        merged_mass = np.bincount(duplicate_ids, mass)
        bounds.append(max_length**2 * compute_relaxation_bound(constraints, merged_mass))
    return float(min(bounds) * (1 + ROUNDING_MARGIN))

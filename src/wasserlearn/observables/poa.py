"""The principal observable analysis estimator: sections 3 and 4 of [POA]."""

import warnings
from typing import Any, Self

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import pdist, squareform
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from wasserlearn.data.columns import select_columns
from wasserlearn.errors import InputError, SolverError, format_list
from wasserlearn.graphs.checks import check_features
from wasserlearn.observables.bounds import ROUNDING_MARGIN, compute_upper_bound
from wasserlearn.observables.deflation import (
    SearchOptions,
    compute_principal_observables,
    count_max_components,
)
from wasserlearn.observables.dense_kernels import compute_extension_bounds
from wasserlearn.observables.inputs import (
    build_graph_space,
    build_matrix_space,
    build_point_space,
    check_distances,
    check_matrix_size,
    compute_pairwise_distances,
)
from wasserlearn.observables.moments import normalize_weights
from wasserlearn.observables.spaces import GraphSpace, compute_balanced_extension

_CHUNK_ENTRIES = 2**22  # distances that `transform` holds in memory at a time
_SIGN_TIE_RTOL = 1e-9
_LIPSCHITZ_RTOL = 1e-9
_ORTHONORMALITY_TOL = 1e-8


class POA(TransformerMixin, BaseEstimator):
    """Principal observable analysis: PCA for metric measure spaces.

    The k-th principal observable maximizes the variance Σ_i μ_i f_i² over the centered functions
    with |f_i - f_j| <= d(i, j) that are orthogonal in L²(μ) to the previous ones. These are
    equations (13) and (14) of *Observable Covariance and Principal Observable Analysis*, arXiv
    2506.04003, to which the methods' equation numbers also refer. The problem is not convex, so
    the search can miss the global maximum; `upper_bound` bounds the error.

    A space is a networkx graph (rows are in `list(graph)` order, and an edge's `weight` is its
    length), a table of points, or, with `metric="precomputed"`, a distance matrix.

    Parameters
    ----------
    n_components : int, default=2
        The number of observables.
    metric : str or callable, default="euclidean"
        For a table of points, any metric of `scipy.spatial.distance.cdist`; or "precomputed".
        Ignored for a graph.
    n_init : int or "auto", default="auto"
        The number of local solves for each observable. "auto" uses a fixed operation count that
        depends on the size of the space.
    random_state : int, numpy.random.Generator or None, default=None
        The seed of the search. None is the seed 0, so results are reproducible by default.
    n_jobs : int or None, default=-1
        The number of threads; -1 uses all cores. The result does not depend on it.
    progress : bool, default=False
        Whether a long search shows a progress bar.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_points, n_components)
        The observables. In each column, the value of largest magnitude is positive.
    explained_variance_ : ndarray of shape (n_components,)
        The variance of each observable, in non-increasing order.
    basis_ : ndarray of shape (n_points, n_components + 1)
        The constant function, then the observables scaled to unit variance: equation (19).
    mass_ : ndarray of shape (n_points,)
        The probability measure μ.

    Examples
    --------
    >>> POA(1).fit_transform(nx.path_graph(3)).round(6).ravel().tolist()
    [1.0, 0.0, -1.0]
    """

    def __init__(
        self,
        n_components: int = 2,
        metric: Any = "euclidean",
        n_init: int | str = "auto",
        random_state: Any = None,
        n_jobs: int | None = -1,
        progress: bool = False,
    ) -> None:
        self.n_components = n_components
        self.metric = metric
        self.n_init = n_init
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "embedding_")  # a failed fit can leave other attributes set

    def _check_parameters(self) -> None:
        if not _is_positive_integer(self.n_components):
            raise InputError(f"n_components={self.n_components!r} must be a positive integer.")
        if self.n_init != "auto" and not _is_positive_integer(self.n_init):
            raise InputError(f"n_init={self.n_init!r} must be 'auto' or a positive integer.")

    def _check_table(self, table: Any, reset: bool) -> np.ndarray:
        """Validate points or distances. Unless `reset`, match named columns to those of the fit."""
        column_names = None if reset else getattr(self, "feature_names_in_", None)
        try:
            array = check_array(select_columns(table, column_names), dtype=float)
        except ValueError as error:
            raise InputError(str(error)) from error
        if reset:
            validate_data(self, table, skip_check_array=True)
        elif array.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {array.shape[1]} features, but POA is expecting {self.n_features_in_} "
                "features as input: one column per fitted coordinate, or per fitted point."
            )
        return array

    def _check_fit_input(self, space: Any) -> Any:
        """Validate `space`, and set the attributes that describe it."""
        if isinstance(space, nx.Graph):
            self.__dict__.pop("feature_names_in_", None)
            self.n_features_in_ = len(space)
            self.nodes_: list[Any] | None = list(space)
            self.points_: np.ndarray | None = None
            return space
        table = self._check_table(space, reset=True)
        self.nodes_ = None
        self.points_ = None if self.metric == "precomputed" else check_features(table).copy()
        return table

    def _build_space(self, space: Any) -> GraphSpace:
        if isinstance(space, nx.Graph):
            return build_graph_space(space)
        if self.metric == "precomputed":
            return build_matrix_space(space, self.n_jobs)
        return build_point_space(check_features(space), self.metric, self.n_jobs)

    def fit(self, space: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Compute the principal observables.

        Parameters
        ----------
        space : networkx.Graph or array-like of shape (n_points, n_features)
            A connected graph or points; with `metric="precomputed"`, a square distance matrix.
        y : None
            Ignored; present for scikit-learn's API.
        sample_weight : array-like of shape (n_points,), optional
            Non-negative masses. The default is a graph's node attribute `mass`, or else uniform.

        Returns
        -------
        self : POA
            The fitted estimator.

        Examples
        --------
        >>> POA(1).fit(nx.path_graph(5)).explained_variance_.round(6).tolist()
        [2.0]
        """
        self._check_parameters()
        if y is not None and sample_weight is None and np.asarray(y).dtype.kind == "f":
            warnings.warn("POA ignores y. Pass masses by keyword, as sample_weight=.", stacklevel=2)
        space = self._check_fit_input(space)
        metric_space = self._build_space(space)
        mass = _resolve_mass(space, sample_weight)
        max_components = count_max_components(metric_space, mass)
        if self.n_components > max_components:
            raise InputError(
                f"n_components={self.n_components} is more than the {max_components} available: "
                "the number of distinct points with positive mass, minus 1. The input has "
                f"{len(mass)} sample points."
            )

        rng = np.random.default_rng(0 if self.random_state is None else self.random_state)
        n_init = None if self.n_init == "auto" else int(self.n_init)
        options = SearchOptions(n_init, self.n_jobs, self.progress)
        # BLAS threads would slow these small products down and make their rounding vary.
        with threadpool_limits(1):
            observables = compute_principal_observables(
                metric_space, mass, self.n_components, options, rng
            )
        support = np.flatnonzero(mass)
        if len(support) < len(mass):  # the variance does not determine values at zero mass
            observables = np.array(
                [compute_balanced_extension(metric_space, f, support) for f in observables]
            )
        observables = _normalize_signs(observables, support)
        _check_observables(metric_space, mass, observables)

        self.embedding_ = observables.T
        self.mass_ = mass
        self.explained_variance_ = observables**2 @ mass
        self.basis_ = np.column_stack(
            [np.ones(len(mass)), self.embedding_ / np.sqrt(self.explained_variance_)]
        )
        return self

    def fit_transform(
        self, space: Any, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> np.ndarray:
        """Compute the principal observables and return their values at the fitted points.

        The embedding is 1-Lipschitz under the L-infinity distance, equation (16).

        Parameters
        ----------
        space : networkx.Graph or array-like of shape (n_points, n_features)
            A connected graph or points; with `metric="precomputed"`, a square distance matrix.
        y : None
            Ignored; present for scikit-learn's API.
        sample_weight : array-like of shape (n_points,), optional
            Non-negative masses. The default is a graph's node attribute `mass`, or else uniform.

        Returns
        -------
        embedding : ndarray of shape (n_points, n_components)
            The attribute `embedding_`.

        Examples
        --------
        >>> POA(1).fit_transform([[0], [1], [5]]).round(6).ravel().tolist()
        [-2.0, -1.0, 3.0]
        """
        return self.fit(space, y, sample_weight).embedding_

    def transform(self, new: Any) -> np.ndarray:
        """Extend the observables to new points.

        The value at x is the mean of the McShane-Whitney extensions min_i f_i + d(x, i) and
        max_i f_i - d(x, i), equation (18).

        Parameters
        ----------
        new : array-like or networkx.Graph
            After a fit to points, new points of shape (n_new, n_features). Otherwise, distances to
            the fitted points, of shape (n_new, n_points). After a fit to a graph, also a graph that
            contains the fitted nodes.

        Returns
        -------
        embedding : ndarray of shape (n_new, n_components)
            For a graph, one row for each of its nodes.

        Examples
        --------
        >>> POA(1).fit([[0], [1], [5]]).transform([[3]]).round(6).tolist()
        [[1.0]]
        """
        check_is_fitted(self)
        if isinstance(new, nx.Graph):
            return self._extend_to_graph(new)
        table = self._check_table(new, reset=False)
        table = check_distances(table) if self.points_ is None else check_features(table)
        observables = self.embedding_.T.copy()
        chunk_count = 1 + len(table) * len(self.embedding_) // _CHUNK_ENTRIES
        extensions = []
        for chunk in np.array_split(table, chunk_count):
            if self.points_ is None:
                distances = chunk
            else:
                distances = compute_pairwise_distances(chunk, self.points_, self.metric)
            extensions.append(
                [compute_extension_bounds(distances, f).mean(axis=0) for f in observables]
            )
        return np.hstack(extensions).T

    def _extend_to_graph(self, graph: nx.Graph) -> np.ndarray:
        if self.nodes_ is None:
            raise InputError("This POA was not fitted on a graph, so it cannot transform one.")
        node_indices = {node: index for index, node in enumerate(graph)}
        if missing_nodes := [node for node in self.nodes_ if node not in node_indices]:
            raise InputError(f"The graph lacks the fitted nodes {format_list(missing_nodes)}.")
        space = build_graph_space(graph)
        fitted_indices = np.array([node_indices[node] for node in self.nodes_])
        observables = np.zeros((self.n_components, len(graph)))
        observables[:, fitted_indices] = self.embedding_.T
        return np.column_stack(
            [compute_balanced_extension(space, f, fitted_indices) for f in observables]
        )

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the output columns.

        Parameters
        ----------
        input_features : None
            Ignored; present for scikit-learn's API.

        Returns
        -------
        names : ndarray of str objects, of shape (n_components,)
            "PO1", "PO2", and so on.

        Examples
        --------
        >>> POA(2, n_init=1).fit(nx.path_graph(3)).get_feature_names_out().tolist()
        ['PO1', 'PO2']
        """
        check_is_fitted(self)
        return np.array([f"PO{index + 1}" for index in range(self.embedding_.shape[1])], object)

    def upper_bound(self, space: Any, sample_weight: ArrayLike | None = None) -> float:
        """Compute a certified upper bound on the variance of PO1, and so of every observable.

        For any edge weights w >= 0 the variance is at most Σ w d² / λ, where λ is the second
        eigenvalue of the weighted Laplacian relative to the masses. Optimizing w takes seconds. For
        Euclidean points the bound is only their total variance, since the points themselves solve
        the relaxation. The estimator need not be fitted.

        Parameters
        ----------
        space : networkx.Graph or array-like
            A graph, points or a distance matrix, as in `fit`.
        sample_weight : array-like of shape (n_points,), optional
            Non-negative masses. The default is `mass_` if the estimator was fitted to a space of
            the same size, and otherwise the default of `fit`.

        Returns
        -------
        bound : float
            Valid in spite of floating-point rounding.

        Examples
        --------
        >>> round(POA().upper_bound(nx.path_graph(5)), 4)
        2.0
        """
        if not isinstance(space, nx.Graph):
            space = check_features(space)
        if sample_weight is None and len(getattr(self, "mass_", ())) == len(space):
            sample_weight = self.mass_
        mass = _resolve_mass(space, sample_weight)
        if self.metric == "euclidean" and not isinstance(space, nx.Graph):
            total_variance = mass @ ((space - mass @ space) ** 2).sum(axis=1)
            return float(total_variance * (1 + ROUNDING_MARGIN))
        with threadpool_limits(1):
            return compute_upper_bound(self._build_space(space), mass)

    def compute_distances(self, space: Any, indices: np.ndarray) -> np.ndarray:
        """Compute the distances from selected points of the fitted space to all of its points.

        Parameters
        ----------
        space : networkx.Graph or array-like
            The space that was passed to `fit`.
        indices : array-like of int, of shape (n_selected,)
            Row indices of `embedding_`.

        Returns
        -------
        distances : ndarray of shape (n_selected, n_points)
            Shortest-path distances for a graph, and direct distances otherwise.

        Examples
        --------
        >>> graph = nx.path_graph(3)
        >>> POA(1).fit(graph).compute_distances(graph, [0]).tolist()
        [[0.0, 1.0, 2.0]]
        """
        check_is_fitted(self)
        if isinstance(space, nx.Graph):
            return dijkstra(build_graph_space(space).edges, indices=indices)
        table = self._check_table(space, reset=False)
        if self.points_ is None:
            return table[indices]
        return compute_pairwise_distances(table[indices], table, self.metric)

    def distortion(self, space: Any) -> np.ndarray:
        """Compute the embedding's distortion |d(i, j) - max_k |f_k(i) - f_k(j)||, equation (17).

        Parameters
        ----------
        space : networkx.Graph or array-like
            The space that was passed to `fit`.

        Returns
        -------
        distortion : ndarray of shape (n_points * (n_points - 1) / 2,)
            One value for each pair, in the order of `scipy.spatial.distance.pdist`.

        Examples
        --------
        >>> graph = nx.path_graph(3)
        >>> POA(1).fit(graph).distortion(graph).round(6).tolist()
        [0.0, 0.0, 0.0]
        """
        check_is_fitted(self)
        check_matrix_size(len(self.embedding_))
        if not isinstance(space, nx.Graph):
            space = self._check_table(space, reset=False)
        distances = self._build_space(space).compute_distance_matrix()
        return compute_distortion(distances, self.embedding_)

    def to_observable_domain(self, signal: ArrayLike) -> np.ndarray:
        """Compute a signal's coefficients a_k = Σ_i μ_i signal_i basis_[i, k], equation (20).

        Parameters
        ----------
        signal : array-like of shape (n_points,) or (n_points, n_signals)
            A value at each fitted point.

        Returns
        -------
        coefficients : ndarray of shape (n_components + 1,) or (n_components + 1, n_signals)
            The first is that of the constant function, which is the signal's mean.

        Examples
        --------
        >>> POA(1).fit(nx.path_graph(3)).to_observable_domain([3, 2, 1]).round(4).tolist()
        [2.0, 0.8165]
        """
        check_is_fitted(self)
        signal = np.asarray(signal, float)
        if signal.shape[:1] != self.mass_.shape:
            raise InputError(
                f"The signal has shape {signal.shape}, but it needs one row for each of the "
                f"{len(self.mass_)} fitted points."
            )
        return (self.basis_.T * self.mass_) @ signal

    def from_observable_domain(self, coefficients: ArrayLike) -> np.ndarray:
        """Reconstruct the signal Σ_k a_k basis_[:, k] from its coefficients, equation (21).

        Parameters
        ----------
        coefficients : array-like of shape (n_terms,) or (n_terms, n_signals)
            The first n_terms <= n_components + 1 coefficients; the others are taken as zero.

        Returns
        -------
        signal : ndarray of shape (n_points,) or (n_points, n_signals)
            A value at each fitted point.

        Examples
        --------
        >>> poa = POA(1).fit(nx.path_graph(3))
        >>> poa.from_observable_domain(poa.to_observable_domain([3, 2, 1])).round(6).tolist()
        [3.0, 2.0, 1.0]
        """
        check_is_fitted(self)
        coefficients = np.asarray(coefficients, float)
        return self.basis_[:, : len(coefficients)] @ coefficients


def compute_distortion(
    distances: np.ndarray, embedding: np.ndarray, norm: Any = "chebyshev"
) -> np.ndarray:
    """Return |`distances` - the embedding's distances| in `pdist` order: (17) of [POA]."""
    return np.abs(squareform(distances, checks=False) - pdist(embedding, norm))


def _is_positive_integer(value: object) -> bool:
    return isinstance(value, int | np.integer) and bool(value >= 1)


def _resolve_mass(space: Any, sample_weight: Any) -> np.ndarray:
    """Normalize `sample_weight`, which defaults to a graph's node attribute `mass`."""
    if sample_weight is None and isinstance(space, nx.Graph):
        sample_weight = [mass for _, mass in space.nodes(data="mass", default=1)]
    return normalize_weights(sample_weight, len(space))


def _normalize_signs(observables: np.ndarray, support: np.ndarray) -> np.ndarray:
    """Negate rows so that the first value of largest magnitude on `support` is positive."""
    magnitudes = np.abs(observables[:, support])
    is_largest = magnitudes >= (1 - _SIGN_TIE_RTOL) * magnitudes.max(axis=1, keepdims=True)
    peak_indices = support[is_largest.argmax(axis=1)]
    signs = np.sign(observables[np.arange(len(observables)), peak_indices])
    return observables * signs[:, None] + 0.0  # adding 0.0 converts -0.0 to 0.0


def _check_observables(space: GraphSpace, mass: np.ndarray, observables: np.ndarray) -> None:
    """Raise SolverError unless the rows satisfy the constraints and are sorted by variance."""
    variances = observables**2 @ mass
    basis = np.vstack([np.ones(len(mass)), observables / np.sqrt(variances)[:, None]])
    orthonormality_error = np.abs(basis * mass @ basis.T - np.eye(len(basis))).max()
    checks = {
        "1-Lipschitz": all(
            space.compute_max_violation(f) <= _LIPSCHITZ_RTOL * np.abs(f).max() for f in observables
        ),
        "centred and orthogonal": orthonormality_error <= _ORTHONORMALITY_TOL,
        "sorted by variance": (np.diff(variances) <= 0).all(),
    }
    for requirement, is_satisfied in checks.items():
        if not is_satisfied:
            raise SolverError(
                f"The computed observables are not {requirement}. Request fewer components."
            )

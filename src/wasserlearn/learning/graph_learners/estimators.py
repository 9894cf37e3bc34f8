"""The scikit-learn estimators that propagate labels over a given graph."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from wasserlearn.data.outcomes.class_labels import (
    UNLABELED,
    decode_labels,
    encode_labels,
    select_best_classes,
)
from wasserlearn.data.outcomes.classification import Classification
from wasserlearn.errors import warn_user
from wasserlearn.graphs.checks import check_adjacency
from wasserlearn.learning.graph_learners.p_laplace import compute_laplace_scores
from wasserlearn.learning.graph_learners.poisson import compute_poisson_scores


class GraphLearner(BaseEstimator):
    """A transductive classifier of a graph's nodes. Subclasses compute the scores."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.sparse = tags.input_tags.positive_only = True
        tags.target_tags.required = True
        return tags

    def _compute_scores(
        self, graph: csr_array, outcome: Classification
    ) -> tuple[np.ndarray, float]:
        raise NotImplementedError

    def fit(self, graph: Any, y: Any) -> Self:
        """Label every node of a graph from partial labels.

        Parameters
        ----------
        graph : array-like or sparse matrix of shape (n_nodes, n_nodes)
            The symmetric, nonnegative edge weights W.
        y : array-like of shape (n_nodes,)
            Unlabeled is -1 among integers, and None, NaN or "" otherwise.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        graph = check_adjacency(graph)
        self.classes_, codes = encode_labels(y, graph.shape[0])
        outcome = Classification.from_codes(codes, len(self.classes_))
        self.label_distributions_, self.residual_ = self._compute_scores(graph, outcome)
        predicted_codes = select_best_classes(self.label_distributions_)
        self.transduction_ = decode_labels(self.classes_, predicted_codes)
        self.unreached_ = np.flatnonzero(predicted_codes == UNLABELED)
        if len(self.unreached_):
            warn_user(
                f"No path leads from a label to {len(self.unreached_)} items, which stay "
                "unlabelled. They are listed in unreached_."
            )
        return self


class LaplaceLearning(GraphLearner):
    """Semi-supervised classification by minimizing the graph p-Dirichlet energy.

    For each class, f minimizes sum_ij W_ij |f_i - f_j|^p and equals that class's indicator on the
    labeled nodes: problem (54) of "Laplace Learning on Wasserstein Space", arXiv 2511.13229.

    Parameters
    ----------
    p : float, default=2
        The exponent, above 1.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    transduction_ : ndarray of shape (n_nodes,)
        Each node's label.
    label_distributions_ : ndarray of shape (n_nodes, n_classes)
        The minimizers, with rows normalized to sum to 1; zero in a component without labels.
    unreached_ : int ndarray
        The nodes of such components, which stay unlabeled.
    residual_ : float
        For p=2, the largest |Laplacian of f| / degree over the unlabeled nodes. Otherwise the
        relative gap to the least energy, as estimated by Newton's method.

    Examples
    --------
    >>> path = np.eye(4, k=1) + np.eye(4, k=-1)
    >>> LaplaceLearning().fit(path, ["a", "", "", "b"]).transduction_.tolist()
    ['a', 'a', 'b', 'b']
    """

    def __init__(self, p: float = 2) -> None:
        self.p = p

    def _compute_scores(
        self, graph: csr_array, outcome: Classification
    ) -> tuple[np.ndarray, float]:
        return compute_laplace_scores(graph, outcome, self.p)


class PoissonLearning(GraphLearner):
    """Semi-supervised classification with sources at the labels instead of boundary values.

    It solves L u = sum_i (y_i - mean y) delta_i over the labeled nodes i, for the graph Laplacian L
    and one-hot labels y (Calder, Cook, Thorpe and Slepcev, 2020). With very few labels, Laplace
    learning becomes nearly constant; this does not.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    transduction_ : ndarray of shape (n_nodes,)
        Each node's label.
    label_distributions_ : ndarray of shape (n_nodes, n_classes)
        The softmax of u; zero in a component without labels.
    unreached_ : int ndarray
        The nodes of such components, which stay unlabeled.
    residual_ : float
        The largest residual of the linear system, divided by the node's degree.

    Examples
    --------
    >>> path = np.eye(4, k=1) + np.eye(4, k=-1)
    >>> PoissonLearning().fit(path, [0, -1, -1, 1]).transduction_.tolist()
    [0, 0, 1, 1]
    """

    def _compute_scores(
        self, graph: csr_array, outcome: Classification
    ) -> tuple[np.ndarray, float]:
        return compute_poisson_scores(graph, outcome)

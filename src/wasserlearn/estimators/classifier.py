"""Semi-supervised classification of clouds."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin

from wasserlearn.data.outcomes.class_labels import check_labels, decode_labels
from wasserlearn.data.outcomes.classification import Classification
from wasserlearn.errors import InputError
from wasserlearn.estimators.supervised import SupervisedEstimator
from wasserlearn.evaluation.unlabeled_marker import check_unlabeled_marker


class WassersteinClassifier(ClassifierMixin, SupervisedEstimator):
    """Classify clouds from the labels of some of them.

    `CloudEmbedding` embeds the clouds. A Gaussian process regresses the one-hot labels with
    the kernel sum_b w_b X_b D_b X_b' + w_G G + I, where X_b is a block's design matrix, D_b weights
    its columns, and G is the kernel of the neighbor graph; see the manual's Methods. Probabilities
    are calibrated on held-out labels. `predict` takes the class whose probability is highest
    relative to its proportion of the labels.

    In `y`, unlabeled is -1 among integers, and None, NaN or "" otherwise.

    Parameters
    ----------
    normalize, pose, arcsinh, standardize, transport, hk_scale : as for `CloudEmbedding`
    reference, reference_size, surface, blocks, n_jobs, progress : as for `CloudEmbedding`
    k : int or "auto", default="auto"
        The number of neighbors. "auto" is a third of the clouds, and at most 10.
    learner : str, default="auto"
        "gaussian_process", "kernel" (ridge regression with G), "laplace", "balanced_laplace" or
        "poisson". "auto" is "gaussian_process"; with one label a class it is "kernel", or "laplace"
        under 100 clouds; over 6,000 labels it is "balanced_laplace". With "kernel", "laplace" and
        "poisson", `predict` takes the most probable class.
    n_modes : int, default=64
        The number of Laplacian eigenvectors in G. More resolve smaller clusters.
    ridge : float, default=0.025
        The ridge penalty of the learner "kernel".
    random_state : int, NumPy random generator or None, default=None
        Seeds the embedding, subsampling, folds and permutations. None is seed 0.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    codes_ : int ndarray of shape (n_clouds,)
        The index in `classes_` of each given label, or -1.
    transduction_ : ndarray of shape (n_clouds,)
        Each fitted cloud's label, given or predicted.
    label_distributions_ : ndarray of shape (n_clouds, n_classes)
        The class probabilities; zero for an unreached cloud.
    unreached_ : int ndarray
        The clouds that stay unlabeled, because the learner propagates along the graph and no path
        joins them to a label. "gaussian_process" and "kernel" score every cloud.
    held_out_ : ndarray of shape (n_labeled, n_classes)
        The probabilities of each labeled cloud when its subject's labels are hidden.
    novel_ : bool ndarray of shape (n_clouds,)
        Whether each fitted cloud is unlike all the others.
    validation_ : dict or None
        The last result of `validate`.
    embedding_ : CloudEmbedding

    Examples
    --------
    >>> clouds = [[[0.0]], [[0.1]], [[0.2]], [[5.0]], [[5.1]], [[5.2]]]
    >>> model = WassersteinClassifier().fit(clouds, ["low", "", "", "high", "", ""])
    >>> model.transduction_.tolist()[2:5], model.predict([[[4.9]]]).tolist()
    (['low', 'high', 'high'], ['high'])
    """

    outcome_type = Classification
    outcome_: Classification

    def _set_predictions(self) -> None:
        super()._set_predictions()
        self.classes_, self.codes_ = self.outcome_.classes, self.outcome_.codes
        predicted_codes, self.label_distributions_ = self.prediction_
        self.transduction_ = decode_labels(self.classes_, predicted_codes)

    def predict_proba(self, clouds: Any, *, covariates: Any = None) -> np.ndarray:
        """Estimate the class probabilities of new clouds.

        Parameters
        ----------
        clouds : Clouds, array of shape (n_clouds, m, d), list of (m_i, d) arrays, or AnnData
        covariates : DataFrame, optional
            As for `examine`.

        Returns
        -------
        probabilities : ndarray of shape (n_clouds, n_classes)
            Zero for a cloud whose neighbors are all unreached.
        """
        return self._predict_outcome(clouds, covariates).uncertainty

    def predict(self, clouds: Any, *, covariates: Any = None) -> np.ndarray:
        """Classify new clouds, without refitting.

        Parameters
        ----------
        clouds : Clouds, array of shape (n_clouds, m, d), list of (m_i, d) arrays, or AnnData
        covariates : DataFrame, optional
            As for `examine`.

        Returns
        -------
        labels : ndarray of shape (n_clouds,)
        """
        predicted_codes = self._predict_outcome(clouds, covariates).estimates
        return decode_labels(self.classes_, predicted_codes)

    def score(
        self, clouds: Any, y: Any, sample_weight: ArrayLike | None = None, *, covariates: Any = None
    ) -> float:
        """Compute the accuracy on the clouds that have a label in `y`.

        Integer labels of -1 are excluded with a warning, or rejected if they look like a class.

        Parameters
        ----------
        clouds : Clouds, array of shape (n_clouds, m, d), list of (m_i, d) arrays, or AnnData
        y : array-like of shape (n_clouds,), or the name of a metadata column
        sample_weight : array-like of shape (n_clouds,), optional
        covariates : DataFrame, optional
            As for `examine`.

        Returns
        -------
        accuracy : float
        """
        clouds = self.embedding_.match_columns(clouds)
        y, is_labeled = check_labels(clouds.resolve_column(y), len(clouds))
        if not is_labeled.any():
            raise InputError("No item has a label, so there is nothing to score.")
        has_marker = y.dtype.kind == "i" and not is_labeled.all()
        details = self.examine(clouds, np.asarray if has_marker else None, covariates=covariates)
        if has_marker:
            check_unlabeled_marker(details.projection, ~is_labeled)
        codes = self.outcome_.predict(details.scores, details.inlier_scores, details.is_reachable)[
            0
        ]
        weights = None if sample_weight is None else np.asarray(sample_weight)[is_labeled]
        is_correct = decode_labels(self.classes_, codes[is_labeled]) == y[is_labeled]
        return float(np.average(is_correct, weights=weights))


def suggest_labels(
    clouds: Any, count: int, normalize: str | None = None, **options: Any
) -> np.ndarray:
    """Select the clouds to label first, before any has a label.

    Each selection most reduces the posterior variance of a Gaussian process with the graph kernel.

    Parameters
    ----------
    clouds : Clouds, array of shape (n_clouds, m, d), list of (m_i, d) arrays, or AnnData
    count : int
    normalize, **options : as for `WassersteinClassifier`

    Returns
    -------
    indices : int ndarray of shape (count,)
        The most informative first.

    Examples
    --------
    >>> clouds = [[[0.0]], [[0.1]], [[0.2]], [[5.0]], [[5.1]], [[5.2]]]
    >>> sorted((suggest_labels(clouds, 2) // 3).tolist())
    [0, 1]
    """
    return WassersteinClassifier(normalize, **options).fit_unsupervised(clouds).suggest(count)

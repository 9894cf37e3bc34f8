"""The linear optimal transport (LOT) embedding."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from wasserlearn.data.clouds import Clouds
from wasserlearn.data.seeds import resolve_seed
from wasserlearn.descriptors.items import as_clouds
from wasserlearn.embedding.base import LinearEmbedding
from wasserlearn.embedding.normalize import normalize_clouds
from wasserlearn.embedding.reference import build_reference
from wasserlearn.errors import InputError
from wasserlearn.transport.dispatch import compute_transport_maps


class LinearOT(LinearEmbedding):
    """Embed each cloud as the optimal transport map onto it from one reference cloud.

    With reference points x_k of normalized weights a_k, and the optimal map T_i onto cloud i, the
    feature vector is (sqrt(a_k) T_i(x_k))_k. The Euclidean distance between two vectors is then

        d_LOT(i, j) = (sum_k a_k |T_i(x_k) - T_j(x_k)|^2)^(1/2),

    equation (53) of [1]_. Where the optimal plan splits mass, as for a cloud of another size or
    with weights, T_i is its barycentric projection.

    Parameters
    ----------
    reference : int, str or array-like of shape (m, d), default=0
        The index or the name of a cloud passed to `fit`, the reference's points, or "barycenter".
    normalize : {None, "center", "sphere", "rms"}, default=None
        Center each cloud; "sphere" also scales it into the unit ball, and "rms" to unit RMS radius.
    n_jobs : int or None, default=-1
        The number of threads; -1 uses all cores.
    progress : bool, default=False
        Whether to show a progress bar.
    reference_size : int, optional
        The point count of the barycenter. By default the median size of the clouds.
    random_state : int, NumPy random generator or None, default=None
        Seeds the initialization of the barycenter. None is seed 0.

    Attributes
    ----------
    reference_ : ndarray of shape (m, d)
        The reference points, after normalization.
    reference_weights_ : ndarray of shape (m,)
        Their weights.
    n_features_in_ : int
        The dimension `d`.
    feature_names_in_ : ndarray of shape (d,)
        The coordinate names, if the clouds had any. `transform` matches coordinates by name.

    References
    ----------
    .. [1] "Laplace Learning on Wasserstein Space", arXiv:2511.13229.

    Examples
    --------
    >>> clouds = [[[0, 0], [1, 0]], [[4, 4], [3, 4]]]
    >>> features = LinearOT().fit_transform(clouds)
    >>> round(float(np.linalg.norm(features[0] - features[1])), 6)
    5.0
    """

    def __init__(
        self,
        reference: Any = 0,
        normalize: str | None = None,
        n_jobs: int | None = -1,
        progress: bool = False,
        reference_size: int | None = None,
        *,
        random_state: Any = None,
    ) -> None:
        self.reference = reference
        self.normalize = normalize
        self.n_jobs = n_jobs
        self.progress = progress
        self.reference_size = reference_size
        self.random_state = random_state

    def fit(self, clouds: Any, y: Any = None) -> Self:
        """Select or compute the reference.

        Parameters
        ----------
        clouds : Clouds, array of shape (n_clouds, m, d), list of (m_i, d) arrays, or AnnData
        y : ignored

        Returns
        -------
        self : LinearOT
        """
        clouds = as_clouds(clouds)
        reference_size = self.reference_size or int(np.median(clouds.sizes))
        seed = resolve_seed(self.random_state)
        self.reference_, self.reference_weights_ = build_reference(
            clouds, self.reference, self.normalize, reference_size, self.n_jobs, seed
        )
        self._record_input(clouds)
        return self

    def _get_column_scales(self) -> np.ndarray:
        """Return sqrt(a_k) for each output column."""
        weights = self.reference_weights_ / self.reference_weights_.sum()
        return np.repeat(np.sqrt(weights), self.reference_.shape[1])

    @property
    def _output_size(self) -> int:
        return self.reference_.size

    def transform_chunk(self, clouds: Clouds) -> np.ndarray:
        clouds = normalize_clouds(clouds, self.normalize)
        maps, _ = compute_transport_maps(self.reference_, self.reference_weights_, clouds)
        return maps.reshape(len(clouds), -1) * self._get_column_scales()

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the output columns: "CD3@7" is the coordinate CD3 of the image of point 7.

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        names : ndarray of shape (m * d,)
        """
        check_is_fitted(self)
        return np.array(self._name_per_point(self.coordinate_names), object)

    def inverse_transform(self, rows: ArrayLike) -> np.ndarray:
        """Map feature vectors back to clouds.

        The mean of two feature vectors gives the midpoint of their generalized geodesic.

        Parameters
        ----------
        rows : array-like of shape (n_clouds, m * d)
            Feature vectors.

        Returns
        -------
        clouds : ndarray of shape (n_clouds, m, d)
            The images of the reference points, which have `reference_weights_`. Normalization is
            not undone.
        """
        check_is_fitted(self)
        features = np.asarray(rows, float)
        if features.ndim != 2 or features.shape[1] != self._output_size:
            raise InputError(f"rows have shape {features.shape}, not (n, {self._output_size}).")
        maps = features / self._get_column_scales()
        return maps.reshape(len(features), *self.reference_.shape)

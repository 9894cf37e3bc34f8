"""The linearized Hellinger-Kantorovich (HK) embedding, for clouds whose total mass matters."""

from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.utils.validation import check_is_fitted

from wasserlearn.data.clouds import Clouds
from wasserlearn.data.seeds import resolve_seed
from wasserlearn.descriptors.items import as_clouds
from wasserlearn.embedding.base import LinearEmbedding
from wasserlearn.embedding.normalize import compute_cloud_means, normalize_clouds
from wasserlearn.embedding.reference import build_reference, is_barycenter
from wasserlearn.errors import InputError, SolverError
from wasserlearn.transport.unbalanced import solve_unbalanced_plan

MAX_PAIRS = 20_000_000  # a plan with more source-target pairs would take minutes
MAX_DEFAULT_REFERENCE_SIZE = 128  # the solver's time is quadratic in the reference size
_MAX_ANGLE = np.pi / 2 - 1e-6  # distance / scale, beyond which no mass is transported


def check_pair_count(source_count: int, target_count: int) -> None:
    """Reject an HK problem with more than `MAX_PAIRS` source-target pairs."""
    if source_count * target_count > MAX_PAIRS:
        raise InputError(
            f"{source_count:,} by {target_count:,} points is over {MAX_PAIRS:,} pairs. "
            "Set `max_points`."
        )


def compute_hk_logarithm(
    source_points: np.ndarray,
    source_weights: np.ndarray,
    target_points: np.ndarray,
    target_weights: np.ndarray,
    scale: float,
) -> np.ndarray:
    """Compute the HK logarithmic map of the target measure at the source measure.

    Returns a vector of length `m * (d + 1) + 1`: the velocity and the growth rate of each of the
    `m` source points, times the square root of its weight, and then the singular part, which is
    `scale` times the square root of the target mass that is out of range of every source.
    """
    source_count = len(source_points)
    check_pair_count(source_count, len(target_points))
    angles = cdist(source_points, target_points) / scale
    affinity = np.where(angles < _MAX_ANGLE, np.cos(angles) ** 2, 0)
    # The plan is a forest on the sources and then the targets; each node holds its parent arc.
    parents, flows, scalings, converged = solve_unbalanced_plan(
        affinity, np.append(source_weights, target_weights)
    )
    if not converged:
        raise SolverError("A Hellinger-Kantorovich plan did not converge. Try another `scale`.")
    children = np.flatnonzero(parents >= 0)
    sources = np.minimum(children, parents[children])
    targets = np.maximum(children, parents[children]) - source_count

    # An arc's velocity is its displacement times tan(angle) / angle. Split mass is averaged.
    arc_angles = angles[sources, targets]
    speed_factors = np.sinc(arc_angles / np.pi) / np.cos(arc_angles)
    arc_weights = flows[children] / source_weights[sources] * speed_factors
    displacements = target_points[targets] - source_points[sources]
    velocities = np.zeros(source_points.shape)
    np.add.at(velocities, sources, arc_weights[:, None] * displacements)

    growth_rates = scale * (scalings[:source_count] - 1)
    tangent = np.sqrt(source_weights)[:, None] * np.column_stack([velocities, growth_rates])
    singular_mass = target_weights[scalings[source_count:] == 0].sum()
    return np.append(tangent, scale * np.sqrt(singular_mass))


class LinearHK(LinearEmbedding):
    """Embed each cloud as its Hellinger-Kantorovich logarithmic map at one reference cloud.

    Mass can be transported, created or destroyed [1]_. A cloud's mass is the sum of its weights, or
    its point count, in units of the reference's mass. Each reference point k, of weight a_k, has a
    velocity v_k and a growth rate g_k, and s is the mass that is out of range of the reference. The
    feature vector is

        ((sqrt(a_k) v_k, sqrt(a_k) g_k)_k, scale * sqrt(s)).

    The Euclidean distance between two vectors approximates the HK distance. For equal masses it
    tends to the LOT distance as `scale` grows.

    Parameters
    ----------
    reference : int, str or array-like of shape (m, d), default="barycenter"
        The index or the name of a cloud passed to `fit`, the reference's points, or "barycenter",
        which has the median mass of the clouds.
    normalize : {None, "center", "sphere", "rms"}, default=None
        Center each cloud; "sphere" also scales it into the unit ball, and "rms" to unit RMS radius.
    n_jobs : int or None, default=-1
        The number of threads; -1 uses all cores.
    progress : bool, default=False
        Whether to show a progress bar.
    reference_size : int, optional
        The point count of the barycenter. By default the median size of the clouds, at most 128.
    scale : float, optional
        The length scale: no mass moves further than pi / 2 times it. By default twice the RMS
        radius of the data.
    random_state : int, NumPy random generator or None, default=None
        Seeds the initialization of the barycenter. None is seed 0.

    Attributes
    ----------
    reference_ : ndarray of shape (m, d)
        The reference points, after normalization.
    reference_weights_ : ndarray of shape (m,)
        Their weights.
    scale_ : float
        The length scale that is used.
    n_features_in_ : int
        The dimension `d`.
    feature_names_in_ : ndarray of shape (d,)
        The coordinate names, if the clouds had any. `transform` matches coordinates by name.

    References
    ----------
    .. [1] Cai, Cheng, Schmitzer and Thorpe, 2022.

    Examples
    --------
    >>> light, heavy = LinearHK(0, scale=1).fit_transform(Clouds([[[0]], [[0]]], [[1], [9]]))
    >>> round(float(np.linalg.norm(heavy - light)), 6)
    2.0
    """

    state_keys = (*LinearEmbedding.state_keys, "scale_")

    def __init__(
        self,
        reference: Any = "barycenter",
        normalize: str | None = None,
        n_jobs: int | None = -1,
        progress: bool = False,
        reference_size: int | None = None,
        scale: float | None = None,
        *,
        random_state: Any = None,
    ) -> None:
        self.reference = reference
        self.normalize = normalize
        self.n_jobs = n_jobs
        self.progress = progress
        self.reference_size = reference_size
        self.scale = scale
        self.random_state = random_state

    def fit(self, clouds: Any, y: Any = None) -> Self:
        """Select or compute the reference, and set the length scale.

        Parameters
        ----------
        clouds : Clouds, array of shape (n_clouds, m, d), list of (m_i, d) arrays, or AnnData
        y : ignored

        Returns
        -------
        self : LinearHK
        """
        clouds = as_clouds(clouds)
        if self.scale is not None and not 0 < self.scale < np.inf:
            raise InputError(f"scale={self.scale!r} must be positive, or None.")
        default_size = min(MAX_DEFAULT_REFERENCE_SIZE, int(np.median(clouds.sizes)))
        reference_size = self.reference_size or default_size
        if is_barycenter(self.reference):
            check_pair_count(reference_size, clouds.sizes.max())
        seed = resolve_seed(self.random_state)
        self.reference_, self.reference_weights_ = build_reference(
            clouds, self.reference, self.normalize, reference_size, self.n_jobs, seed
        )
        self._record_input(clouds)
        self.scale_ = self.scale or 2 * self._compute_rms_radius(clouds) or 1.0
        return self

    def _compute_rms_radius(self, clouds: Clouds) -> float:
        """Return the median, over clouds, of their RMS distance from the reference's centroid."""
        centroid = np.average(self.reference_, axis=0, weights=self.reference_weights_)
        mean_squares = []
        for chunk in clouds.get_chunks():
            normalized = normalize_clouds(clouds[chunk], self.normalize)
            squared_distances = ((normalized.points - centroid) ** 2).sum(axis=1)
            mean_squares.append(compute_cloud_means(normalized, squared_distances[:, None]))
        return float(np.sqrt(np.median(np.concatenate(mean_squares))))

    @property
    def _output_size(self) -> int:
        return self.reference_.size + len(self.reference_) + 1

    def transform_chunk(self, clouds: Clouds) -> np.ndarray:
        clouds = normalize_clouds(clouds, self.normalize)
        reference_mass = self.reference_weights_.sum()
        reference = self.reference_, self.reference_weights_ / reference_mass
        return np.array(
            [
                compute_hk_logarithm(*reference, points, weights / reference_mass, self.scale_)
                for points, weights in map(clouds.get_weighted_points, range(len(clouds)))
            ]
        )

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the output columns: each reference point's velocity and "growth", then "new mass".

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        names : ndarray of shape (m * (d + 1) + 1,)
        """
        check_is_fitted(self)
        tangent_names = self._name_per_point([*self.coordinate_names, "growth"])
        return np.array([*tangent_names, "new mass"], object)

"""The blocks of linearized optimal transport, of coordinates or of descriptors."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from wasserlearn._native.parallel import thread_map
from wasserlearn.data.clouds import Clouds
from wasserlearn.data.concat import concatenate_clouds
from wasserlearn.data.seeds import resolve_seed
from wasserlearn.data.state import State, Stateful
from wasserlearn.embedding.base import LinearEmbedding
from wasserlearn.embedding.blocks.base import Block, InputColumns
from wasserlearn.embedding.hk import MAX_DEFAULT_REFERENCE_SIZE, LinearHK, check_pair_count
from wasserlearn.embedding.lot import LinearOT
from wasserlearn.embedding.normalize import normalize_clouds
from wasserlearn.embedding.pose import PoseNormalizer
from wasserlearn.embedding.quantizer import Quantizer, needs_quantization
from wasserlearn.embedding.reference import is_barycenter
from wasserlearn.embedding.sampling import BARYCENTER_CLOUD_COUNT
from wasserlearn.transport.batching import split_into_batches

#: Up to this size, an assignment at full size is as fast as a weighted plan to a small reference.
_MAX_ASSIGNMENT_REFERENCE_SIZE = 4096
#: A weighted plan's time grows with the reference size; beyond this, accuracy hardly does.
_MAX_WEIGHTED_REFERENCE_SIZE = 512
_MAX_EXACT_HK_SIZE = 2048  # the HK solver's time is quadratic in the point count
_DESCRIPTOR_REFERENCE_SIZE = 64
_WHITENING_RIDGE = 1e-3
_UNRELIABLE_GEODESIC_WEIGHT = 0.3


class TransportBlock(Block):
    """The features of `LinearOT`, or of `LinearHK` if a cloud's total mass is informative.

    Parameters
    ----------
    transport, hk_scale, reference, reference_size, normalize, n_jobs, random_state
        As for `CloudEmbedding`.
    cloud_sizes : ndarray of shape (n_clouds,), optional
        The point counts before subsampling. By default those of the training sample.

    Attributes
    ----------
    is_quantized_ : bool
        Whether each cloud is vector-quantized before it is transported.
    """

    state_keys: ClassVar[tuple[str, ...]] = ("is_quantized_",)
    view_count = 1
    linear_transform = "values"
    input_columns: ClassVar[InputColumns] = "coordinates"

    #: Larger clouds are quantized. Smaller ones give slightly better predictions unquantized.
    max_exact_size: ClassVar[int] = 16_384
    #: The number of clusters of the quantizer, unless the reference needs more.
    min_cluster_count: ClassVar[int] = 2 * _MAX_WEIGHTED_REFERENCE_SIZE

    def __init__(
        self,
        transport: str = "lot",
        hk_scale: float | None = None,
        reference: Any = "barycenter",
        reference_size: int | None = None,
        normalize: str | None = None,
        cloud_sizes: np.ndarray | None = None,
        n_jobs: int | None = -1,
        random_state: int | None = None,
    ) -> None:
        self.transport = transport
        self.hk_scale = hk_scale
        self.reference = reference
        self.reference_size = reference_size
        self.normalize = normalize
        self.cloud_sizes = cloud_sizes
        self.n_jobs = n_jobs
        self.random_state = random_state

    @classmethod
    def from_embedding_params(
        cls, params: Mapping[str, Any], pose_normalizer: PoseNormalizer
    ) -> Block:
        """Construct the block. Items without coordinates have their descriptors transported."""
        if cls.input_columns == "coordinates" and not pose_normalizer.uses_coordinates_:
            return DescriptorTransportBlock.from_embedding_params(params, pose_normalizer)
        return super().from_embedding_params(params, pose_normalizer)

    def _get_components(self) -> dict[str, Stateful]:
        components: dict[str, Stateful] = {"linear": self.linear_embedding}
        return components | ({"quantizer": self._quantizer} if self.is_quantized_ else {})

    def _create_components(self, state: State) -> None:
        self._quantizer = Quantizer()
        self.linear_embedding = self._make_linear_embedding(self.reference_size)

    def _make_linear_embedding(self, reference_size: int | None) -> LinearEmbedding:
        params: dict[str, Any] = {
            "reference": self.reference,
            "reference_size": reference_size,
            # Quantization shrinks a cloud's radius, so normalization comes before it.
            "normalize": None if self.is_quantized_ else self.normalize,
            "n_jobs": self.n_jobs,
            "random_state": self.random_state,
        }
        if self.transport == "hk":
            return LinearHK(**params, scale=self.hk_scale)
        return LinearOT(**params)

    def get_weight(self, pose_normalizer: PoseNormalizer) -> float:
        # Alignment is sometimes wrong, so aligned coordinates are used only to measure size.
        return float(pose_normalizer.is_scale_sensitive or not pose_normalizer.uses_alignment_)

    def fit(self, sample: Clouds) -> Self:
        return self._fit(sample, self.reference_size)

    def _fit(self, sample: Clouds, reference_size: int | None) -> Self:
        is_hk = self.transport == "hk"
        cloud_sizes = sample.sizes if self.cloud_sizes is None else self.cloud_sizes
        max_exact_size = self.max_exact_size
        if is_hk:
            max_exact_size = min(max_exact_size, _MAX_EXACT_HK_SIZE)
        self.is_quantized_ = (
            is_barycenter(self.reference)
            and (is_hk or sample.dimension > 1)  # in 1-D, exact balanced transport is a sort
            and needs_quantization(sample, cloud_sizes, max_exact_size)
        )
        if self.is_quantized_:
            cluster_count = max(self.min_cluster_count, 2 * (reference_size or 0))
            sample = self._fit_quantizer(sample, cluster_count)
        reference_size = reference_size or self._get_default_reference_size(sample)
        self.linear_embedding = self._make_linear_embedding(reference_size)
        self.linear_embedding.fit(sample if is_hk else sample[:BARYCENTER_CLOUD_COUNT])
        if is_hk and not self.is_quantized_:
            check_pair_count(len(self.linear_embedding.reference_), cloud_sizes.max())
        return self

    def _fit_quantizer(self, sample: Clouds, cluster_count: int) -> Clouds:
        """Fit the quantizer, and return as many quantized clouds as a barycenter needs."""
        seed = resolve_seed(self.random_state)
        normalized = normalize_clouds(sample, self.normalize)
        self._quantizer = Quantizer().fit(normalized, cluster_count, seed)
        sample = sample[:BARYCENTER_CLOUD_COUNT]
        chunks = [sample[chunk] for chunk in split_into_batches(sample)]
        return concatenate_clouds(thread_map(self._quantize_clouds, chunks, self.n_jobs))

    def _get_default_reference_size(self, sample: Clouds) -> int:
        """Return the clouds' common size if the assignment solver applies; else a capped size."""
        median_size = int(np.median(sample.sizes))
        if self.transport == "hk":
            return min(median_size, MAX_DEFAULT_REFERENCE_SIZE)
        is_assignment = (sample.sizes == median_size).all() and sample.is_uniform().all()
        if is_assignment and median_size <= _MAX_ASSIGNMENT_REFERENCE_SIZE:
            return median_size
        return min(median_size, _MAX_WEIGHTED_REFERENCE_SIZE)

    def _quantize_clouds(self, clouds: Clouds) -> Clouds:
        return self._quantizer.transform(normalize_clouds(clouds, self.normalize))

    def transform(self, clouds: Clouds) -> np.ndarray:
        if self.is_quantized_:
            clouds = self._quantize_clouds(clouds)
        return self.linear_embedding.transform_chunk(clouds)

    def inverse_transform(self, features: np.ndarray) -> np.ndarray | None:
        """Map features back to `(n, m, d)` clouds; None for HK, whose weights vary as well."""
        if isinstance(self.linear_embedding, LinearOT):
            return self.linear_embedding.inverse_transform(features)
        return None

    def get_feature_names_out(self, input_features: list[str]) -> list[str]:
        return list(self.linear_embedding.get_feature_names_out())

    def get_column_attributions(self, dimension: int) -> np.ndarray:
        point_count = len(self.linear_embedding.reference_)
        if self.transport == "lot":
            return np.tile(np.eye(dimension), (point_count, 1))
        # The growth rates and the singular mass belong to no coordinate.
        tangent_attributions = np.tile(np.eye(dimension + 1, dimension), (point_count, 1))
        return np.vstack([tangent_attributions, np.zeros(dimension)])


class DescriptorTransportBlock(TransportBlock):
    """Transport of standardized descriptors, after partial whitening.

    Many descriptors are strongly correlated. Their covariance is raised to the power -1/4, not
    -1/2, because the directions of low variance are partly noise.

    Attributes
    ----------
    whitening_ : ndarray of shape (n_descriptors, n_descriptors)
    """

    state_keys = (*TransportBlock.state_keys, "whitening_")
    input_columns = "descriptors"
    max_exact_size = 1024
    min_cluster_count = _MAX_WEIGHTED_REFERENCE_SIZE

    def _whiten_clouds(self, clouds: Clouds) -> Clouds:
        # One product per cloud, so that rounding does not depend on the other clouds.
        return clouds.with_points(np.concatenate([points @ self.whitening_ for points in clouds]))

    def fit(self, sample: Clouds) -> Self:
        weights = np.repeat(1 / sample.sizes, sample.sizes)
        covariance = np.atleast_2d(np.cov(sample.points.T, aweights=weights, ddof=0))
        eigenvalues, eigenvectors = np.linalg.eigh(covariance)
        scales = (eigenvalues.clip(0) + _WHITENING_RIDGE) ** -0.25
        self.whitening_ = (eigenvectors * scales) @ eigenvectors.T
        requested_size = self.reference_size or _DESCRIPTOR_REFERENCE_SIZE
        return self._fit(
            self._whiten_clouds(sample), min(requested_size, int(np.median(sample.sizes)))
        )

    def transform(self, clouds: Clouds) -> np.ndarray:
        return super().transform(self._whiten_clouds(clouds))

    def inverse_transform(self, features: np.ndarray) -> np.ndarray | None:
        whitened = super().inverse_transform(features)
        return None if whitened is None else whitened @ np.linalg.inv(self.whitening_)


class IntrinsicBlock(DescriptorTransportBlock):
    """LOT of the descriptors of shapes whose coordinates are transported by `TransportBlock`.

    The embedding's transport parameters apply to the coordinates, so this block does not take them.
    """

    def __init__(
        self,
        cloud_sizes: np.ndarray | None = None,
        n_jobs: int | None = -1,
        random_state: int | None = None,
    ) -> None:
        super().__init__(cloud_sizes=cloud_sizes, n_jobs=n_jobs, random_state=random_state)

    def is_applicable(self, pose_normalizer: PoseNormalizer) -> bool:
        return pose_normalizer.uses_coordinates_ and pose_normalizer.uses_descriptors

    def get_weight(self, pose_normalizer: PoseNormalizer) -> float:
        if pose_normalizer.kind.has_reliable_geodesics or pose_normalizer.meshes_are_connected_:
            return 1.0
        return _UNRELIABLE_GEODESIC_WEIGHT

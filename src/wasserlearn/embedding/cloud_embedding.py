"""The embedding of the default model: preprocessing, then a union of feature blocks."""

from collections.abc import Sequence
from typing import Any, Self, cast

import numpy as np
from sklearn.utils.validation import check_is_fitted

from wasserlearn._native.parallel import thread_map
from wasserlearn.data.clouds import Clouds
from wasserlearn.data.concat import concatenate_clouds
from wasserlearn.data.disk_arrays import MAX_BYTES_IN_MEMORY, DiskArray
from wasserlearn.data.seeds import resolve_seed
from wasserlearn.data.state import State, Stateful, get_substate
from wasserlearn.descriptors.items import as_clouds
from wasserlearn.embedding.base import CloudTransformer, split_into_chunks
from wasserlearn.embedding.blocks.base import Block, Blocks, InputColumns
from wasserlearn.embedding.blocks.registry import BLOCKS, find_block
from wasserlearn.embedding.blocks.transport import TransportBlock
from wasserlearn.embedding.pose import PoseNormalizer
from wasserlearn.embedding.reference import resolve_reference_index
from wasserlearn.embedding.sampling import MAX_POINTS_PER_CLOUD, select_training_sample
from wasserlearn.embedding.scaling import compute_scale, compute_stds, warn_if_already_transformed
from wasserlearn.errors import InputError

_MAX_TRAINING_CLOUDS = 1024  # enough to estimate a standard deviation within a few percent
_MAX_POSE_NORMALIZED_CLOUDS = 128  # the limit where each cloud needs alignment or descriptors


def check_preprocessing(cofactor: float | None, standardize: bool | str) -> None:
    """Raise `InputError` for an invalid value of the parameter `arcsinh` or `standardize`."""
    if cofactor is not None and (isinstance(cofactor, bool) or not 0 < cofactor < np.inf):
        raise InputError(f"arcsinh={cofactor!r} must be a positive cofactor, such as 5 or 150.")
    if standardize not in ("auto", True, False, None):
        raise InputError(f"standardize={standardize!r} must be 'auto', True or False.")


class CloudEmbedding(CloudTransformer):
    """Embed each cloud as one feature vector, the concatenation of named blocks.

    Each cloud is transformed by arcsinh, pose-normalized and standardized, and then passed to every
    block. Fitting uses no labels, and only a bounded sample of the clouds, selected by a hash of
    their contents. Blocks are not rescaled: distances within "transport" are LOT distances,
    equation (53) of [1]_.

    Parameters
    ----------
    normalize : {None, "center", "sphere", "rms"}, default=None
        None if position is informative. "center" removes it. For shapes, "sphere" also scales each
        into the unit ball, and "rms" to unit RMS radius.
    pose : {"auto", "fixed", "any", "bent"}, default="auto"
        The invariance. "fixed" has none; "any" is invariant to rotation and reflection; "bent" is
        also invariant to bending. "auto" infers it for shapes, and is "fixed" for other clouds.
    arcsinh : float, optional
        A cofactor c; each coordinate x is replaced by arcsinh(x / c).
    standardize : bool or "auto", default="auto"
        Whether to divide each coordinate by its standard deviation over the fitted clouds. "auto"
        does so if two of those differ by a factor over 30, and never for shapes.
    transport : {"lot", "hk"}, default="lot"
        The transport embedding: `LinearOT`, or `LinearHK` if a cloud's total mass is informative.
    hk_scale : float, optional
        The `scale` of `LinearHK`.
    reference : int, str or array-like of shape (m, d), default="barycenter"
        As for `LinearOT`.
    reference_size : int, optional
        The point count of the barycenter. By default the common size of the clouds, if they are
        uniform and share one of at most 4,096; otherwise their median size, at most 512.
    surface : bool, default=True
        Whether 2-D and 3-D shapes of 256 points or more get the block "surface".
    blocks : "auto" or sequence of str, default="auto"
        A subset of "transport", "surface", "rigid" (for shapes in any pose), "intrinsic" (for
        shapes that may be bent), "subtrees" (for graphs), "quantiles" (15 of each coordinate) and
        "abundances" (proportions of k-means clusters); for points with types, "type_shares" and
        "type_markers" (each coordinate's mean within each type); and for tissue, "colocalization"
        (of each pair of types), "autocorrelation" (of each marker) and "intrinsic" (transport of
        the cells' neighborhoods). "auto" selects all that apply.
    n_jobs : int or None, default=-1
        The number of threads; -1 uses all cores.
    progress : bool, default=False
        Whether to show a progress bar.
    random_state : int, NumPy random generator or None, default=None
        Seeds point subsampling, the barycenter, k-means and the alignment. None is seed 0.

    Attributes
    ----------
    blocks_ : dict of str to slice
        The output columns of each block.
    block_names_, widths_ : ndarray of shape (n_blocks,)
        The name and the column count of each block.
    pose_ : {"fixed", "any", "bent"}
        The invariance that is used.
    spreads_ : ndarray of shape (n_preprocessed_columns,)
        The divisor of each coordinate, and then of each descriptor.
    n_features_in_ : int
        The dimension `d`.
    feature_names_in_ : ndarray of shape (d,)
        The coordinate names, if the clouds had any. `transform` matches coordinates by name.

    References
    ----------
    .. [1] "Laplace Learning on Wasserstein Space", arXiv:2511.13229.

    Examples
    --------
    >>> embedding = CloudEmbedding(blocks=["transport"]).fit([[[0, 0], [1, 0]], [[4, 4], [3, 4]]])
    >>> embedding.blocks_, embedding.transform([[[5, 5]]]).shape
    ({'transport': slice(0, 4, None)}, (1, 4))
    """

    state_keys = ("n_features_in_", "spreads_", "block_names_", "widths_")

    block_names_: np.ndarray
    spreads_: np.ndarray

    def __init__(
        self,
        normalize: str | None = None,
        pose: str = "auto",
        *,
        arcsinh: float | None = None,
        standardize: bool | str = "auto",
        transport: str = "lot",
        hk_scale: float | None = None,
        reference: Any = "barycenter",
        reference_size: int | None = None,
        surface: bool = True,
        blocks: str | Sequence[str] = "auto",
        n_jobs: int | None = -1,
        progress: bool = False,
        random_state: Any = None,
    ) -> None:
        self.normalize = normalize
        self.pose = pose
        self.arcsinh = arcsinh
        self.standardize = standardize
        self.transport = transport
        self.hk_scale = hk_scale
        self.reference = reference
        self.reference_size = reference_size
        self.surface = surface
        self.blocks = blocks
        self.n_jobs = n_jobs
        self.progress = progress
        self.random_state = random_state

    def _get_components(self) -> dict[str, Stateful]:
        return super()._get_components() | {"pose": self._pose_normalizer, **self._blocks}

    def _create_components(self, state: State) -> None:
        super()._create_components(state)
        # The pose normalizer is restored first, because it determines how blocks are constructed.
        pose_normalizer = PoseNormalizer(self.pose, self.normalize, self.n_jobs)
        self._pose_normalizer = pose_normalizer.set_state(get_substate("pose", state))
        self._blocks = {
            name: BLOCKS[name].from_embedding_params(self.get_params(), pose_normalizer)
            for name in self.block_names_
        }

    @property
    def pose_normalizer_(self) -> PoseNormalizer:
        """The fitted step that aligns the items or computes their descriptors."""
        return self._pose_normalizer

    @property
    def pose_(self) -> str:
        return self._pose_normalizer.invariance_

    @property
    def blocks_(self) -> dict[str, slice]:
        ends = np.cumsum(self.widths_).tolist()
        return dict(zip(self.block_names_, map(slice, [0, *ends], ends), strict=True))

    @property
    def block_weights(self) -> dict[str, float]:
        """Each fitted block's weight in the neighbor graph. Learners ignore a block of weight 0."""
        return {
            name: block.get_weight(self._pose_normalizer) for name, block in self._blocks.items()
        }

    @property
    def preprocessed_names(self) -> list[str]:
        """The column names of the result of `preprocess_clouds`: coordinates, then descriptors."""
        pose_normalizer = self._pose_normalizer
        coordinate_names = self.coordinate_names if pose_normalizer.uses_coordinates_ else []
        return [*coordinate_names, *pose_normalizer.descriptor_names_]

    def fit(self, clouds: Any, y: Any = None) -> Self:
        """Fit the preprocessing and each block on a sample of the clouds.

        Parameters
        ----------
        clouds : Clouds, array of shape (n_clouds, m, d), list of (m_i, d) arrays, or AnnData
        y : ignored

        Returns
        -------
        self : CloudEmbedding
        """
        clouds = as_clouds(clouds)
        self._check_params()
        seed = resolve_seed(self.random_state)
        block_params = self.get_params() | {"random_state": seed, "cloud_sizes": clouds.sizes}
        reference_index = resolve_reference_index(clouds, self.reference)
        if reference_index is not None:
            block_params["reference"] = 0  # that cloud is the first of the sample
        self._record_input(clouds)

        sample = select_training_sample(clouds, reference_index, self.n_jobs, seed)
        sample.preprocessor = None  # stored once, by this object and not by its blocks
        warn_if_already_transformed(clouds, self.arcsinh)
        pose_normalizer = PoseNormalizer(self.pose, self.normalize, self.n_jobs, seed)
        self._pose_normalizer = pose_normalizer.fit(sample)
        max_points = MAX_POINTS_PER_CLOUD if reference_index is None else None
        sample = self._normalize_training_poses(sample, max_points, seed)
        self.spreads_ = self._compute_scale(sample)
        self._blocks = self._fit_blocks(self._scale_columns(sample), block_params)
        self.block_names_ = np.array(list(self._blocks), object)
        self.widths_ = np.array([len(self._get_block_feature_names(name)) for name in self._blocks])
        return self

    def _check_params(self) -> None:
        check_preprocessing(self.arcsinh, self.standardize)
        if self.transport not in ("lot", "hk"):
            raise InputError(f"transport={self.transport!r} is not 'lot' or 'hk'.")
        if self.blocks != "auto" and not (len(self.blocks) and set(self.blocks) <= BLOCKS.keys()):
            raise InputError(
                f"blocks={self.blocks!r} must be 'auto' or a nonempty subset of {list(BLOCKS)}."
            )

    def _normalize_training_poses(
        self, sample: Clouds, max_points: int | None, seed: int
    ) -> Clouds:
        """Apply `_normalize_poses` to as many leading clouds of `sample` as the blocks need.

        An item whose descriptors need all its points is subsampled to `max_points` afterward.
        """
        if not (self._pose_normalizer.uses_alignment_ or self._pose_normalizer.uses_descriptors):
            return self._normalize_poses(sample[:_MAX_TRAINING_CLOUDS])
        sample = sample[:_MAX_POSE_NORMALIZED_CLOUDS]

        def normalize_chunk(chunk: slice) -> Clouds:
            normalized = self._normalize_poses(sample[chunk])
            return normalized.subsample_points(max_points, seed, seed_by_name=False)

        return concatenate_clouds(
            thread_map(normalize_chunk, split_into_chunks(sample), self.n_jobs)
        )

    def _compute_scale(self, sample: Clouds) -> np.ndarray:
        """Return each column's divisor. `standardize` applies to coordinates, not descriptors."""
        scale = np.ones(sample.dimension)
        if self._pose_normalizer.uses_descriptors:
            scale = np.nan_to_num(compute_stds(sample), nan=1)
        if self._pose_normalizer.uses_coordinates_:
            columns = self.get_column_slice("coordinates")
            coordinates = sample.with_points(sample.points[:, columns])
            scale[columns] = compute_scale(coordinates, self.standardize, self.normalize)
        return scale

    def _fit_blocks(self, sample: Clouds, params: dict[str, Any]) -> dict[str, Block]:
        pose_normalizer = self._pose_normalizer
        blocks = {}
        for name, block_class in BLOCKS.items():
            if self.blocks != "auto" and name not in self.blocks:
                continue
            block = block_class.from_embedding_params(params, pose_normalizer)
            if not block.is_applicable(pose_normalizer):
                if self.blocks == "auto":
                    continue
                raise InputError(
                    f"The block {name!r} does not apply to {pose_normalizer.kind_} whose pose is "
                    f"{self.pose_!r}. Remove it from `blocks`, or set `pose`."
                )
            block_input = self.select_block_input(block, sample)
            if self.blocks != "auto" or block.is_default(block_input, pose_normalizer):
                blocks[name] = block.fit(block_input)
        return blocks

    def get_block(self, name: str) -> Block:
        """Return a fitted block.

        Parameters
        ----------
        name : str
            One of `block_names_`.

        Returns
        -------
        block : Block
        """
        return self._blocks[name]

    def find_block(self, block_class: type[Block]) -> str | None:
        """Find the fitted block that is registered with a given class.

        Parameters
        ----------
        block_class : subclass of Block
            Such as `QuantileBlock`.

        Returns
        -------
        name : str or None
            One of `block_names_`; None if this embedding has no such block.
        """
        return find_block(block_class, self._blocks)

    def get_column_slice(self, input_columns: InputColumns) -> slice:
        """Locate a group of columns in the result of `preprocess_clouds`.

        Parameters
        ----------
        input_columns : {"all", "coordinates", "descriptors"}

        Returns
        -------
        columns : slice
        """
        coordinate_count = self.n_features_in_ if self._pose_normalizer.uses_coordinates_ else 0
        return {
            "all": slice(None),
            "coordinates": slice(0, coordinate_count),
            "descriptors": slice(coordinate_count, None),
        }[input_columns]

    def select_block_input(self, block: Block, preprocessed: Clouds) -> Clouds:
        """Select the columns that a block takes.

        Parameters
        ----------
        block : Block
        preprocessed : Clouds
            A result of `preprocess_clouds`.

        Returns
        -------
        block_input : Clouds
        """
        if not self._pose_normalizer.uses_descriptors:
            return preprocessed
        columns = self.get_column_slice(block.input_columns)
        return preprocessed.with_points(np.ascontiguousarray(preprocessed.points[:, columns]))

    def get_column_attributions(self, name: str) -> np.ndarray | None:
        """Attribute each output column of a block to the preprocessed columns.

        Parameters
        ----------
        name : str
            One of `block_names_`.

        Returns
        -------
        attributions : ndarray of shape (n_block_columns, n_preprocessed_columns), or None
            Fractions; None if the block defines no attribution.
        """
        block = self._blocks[name]
        selection = np.eye(len(self.spreads_))[self.get_column_slice(block.input_columns)]
        attributions = block.get_column_attributions(len(selection))
        return None if attributions is None else attributions @ selection

    def match_columns(self, clouds: Any) -> Clouds:
        check_is_fitted(self)
        clouds = as_clouds(clouds, self.preprocessor_)
        self._pose_normalizer.check_kind(clouds)
        return super().match_columns(clouds)

    def _normalize_poses(self, clouds: Clouds) -> Clouds:
        """Apply arcsinh, and then the pose normalizer."""
        if self.arcsinh:
            clouds = clouds.with_points(np.arcsinh(clouds.points / self.arcsinh))
        return self._pose_normalizer.transform(clouds)

    def _scale_columns(self, clouds: Clouds) -> Clouds:
        if (self.spreads_ == 1).all():
            return clouds
        return clouds.with_points(clouds.points / self.spreads_)

    def preprocess_clouds(self, clouds: Any) -> Clouds:
        """Apply the steps before the blocks: column matching, arcsinh, pose and scaling.

        Parameters
        ----------
        clouds : Clouds, array of shape (n_clouds, m, d), list of (m_i, d) arrays, or AnnData

        Returns
        -------
        preprocessed : Clouds
            In memory, with the columns `preprocessed_names`.
        """
        return self._scale_columns(self._normalize_poses(self.match_columns(clouds)[:]))

    def get_coordinates(self, clouds: Any) -> Clouds:
        """Preprocess clouds, and drop their descriptors.

        Parameters
        ----------
        clouds : Clouds, array of shape (n_clouds, m, d), list of (m_i, d) arrays, or AnnData

        Returns
        -------
        coordinates : Clouds
        """
        preprocessed = self.preprocess_clouds(clouds)
        columns = self.get_column_slice("coordinates")
        return preprocessed.with_points(preprocessed.points[:, columns])

    def inverse_transform_transport(
        self, features: np.ndarray
    ) -> tuple[np.ndarray | None, list[str]]:
        """Map feature vectors of the transport block, such as their mean, back to clouds.

        Parameters
        ----------
        features : ndarray of shape (n_clouds, n_block_columns)

        Returns
        -------
        clouds : ndarray of shape (n_clouds, m, n_columns), or None
            With the division by `spreads_` undone. None for `transport="hk"`.
        column_names : list of str
            The coordinates or the descriptors that are transported.
        """
        name = self.find_block(TransportBlock)
        if name is None:
            raise InputError(f"blocks={self.blocks!r} has no transport block to invert.")
        block = cast(TransportBlock, self._blocks[name])
        columns = self.get_column_slice(block.input_columns)
        clouds = block.inverse_transform(features)
        if clouds is not None:
            clouds = clouds * self.spreads_[columns]
        return clouds, self.preprocessed_names[columns]

    def rotations(self, clouds: Any) -> np.ndarray:
        """Compute the orthogonal matrices that align shapes. `pose_` must be "any".

        Parameters
        ----------
        clouds : Clouds, array of shape (n_clouds, m, d), or list of (m_i, d) arrays
            Shapes in 2-D or 3-D.

        Returns
        -------
        rotations : ndarray of shape (n_clouds, d, d)
            With the matrix R of a shape, its centered points x are aligned as `x @ R.T`. A
            determinant of -1 is a reflection.
        """
        clouds = self.match_columns(clouds)
        if not self._pose_normalizer.uses_alignment_:
            raise InputError("Only shapes in 2-D or 3-D are rotated, and only with pose='any'.")

        def compute_rotations(chunk: slice) -> list[np.ndarray]:
            alignments = self._pose_normalizer.align_clouds(
                clouds[chunk], prefer_proper_rotation=True
            )
            return [alignment.rotation for alignment in alignments]

        return np.concatenate(self._map_chunks(compute_rotations, clouds, "Rotations"))

    def transform_blocks(self, clouds: Any) -> Blocks:
        """Embed clouds, with a separate array for each block.

        Parameters
        ----------
        clouds : Clouds, array of shape (n_clouds, m, d), list of (m_i, d) arrays, or AnnData

        Returns
        -------
        blocks : dict of str to array of shape (n_clouds, n_block_columns)
            Very large results are backed by temporary files; slicing loads them.
        """
        clouds = self.match_columns(clouds)
        byte_count = np.dtype(float).itemsize * len(clouds) * self.widths_.sum()
        is_large = byte_count > 2 * MAX_BYTES_IN_MEMORY
        allocate: Any = DiskArray.create_temporary if is_large else np.empty
        features = {
            name: allocate((len(clouds), int(column_count)), float)
            for name, column_count in zip(self.block_names_, self.widths_, strict=True)
        }

        def embed_chunk(chunk: slice) -> None:
            preprocessed = self._scale_columns(self._normalize_poses(clouds[chunk]))
            for name, block in self._blocks.items():
                features[name][chunk] = block.transform(
                    self.select_block_input(block, preprocessed)
                )

        self._map_chunks(embed_chunk, clouds, "Embedding")
        return features

    def transform(self, clouds: Any) -> np.ndarray:
        """Embed clouds as the concatenation of all blocks.

        Parameters
        ----------
        clouds : Clouds, array of shape (n_clouds, m, d), list of (m_i, d) arrays, or AnnData
            Named coordinates are matched to the fitted ones by name.

        Returns
        -------
        features : ndarray of shape (n_clouds, n_features_out)
            `blocks_` gives the columns of each block.
        """
        return np.hstack([features[:] for features in self.transform_blocks(clouds).values()])

    def _get_block_feature_names(self, name: str) -> list[str]:
        block = self._blocks[name]
        input_names = self.preprocessed_names[self.get_column_slice(block.input_columns)]
        return block.get_feature_names_out(input_names)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the output columns as "<block>: <feature>".

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        names : ndarray of shape (n_features_out,)
        """
        check_is_fitted(self)
        names = [
            f"{block_name}: {feature_name}"
            for block_name in self._blocks
            for feature_name in self._get_block_feature_names(block_name)
        ]
        return np.array(names, object)

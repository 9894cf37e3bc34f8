"""The container for point clouds: ragged, weighted and named."""

import copy
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wasserlearn.data.columns import resolve_column
from wasserlearn.data.disk_arrays import CHUNK_SIZE, DiskArray, split_rows
from wasserlearn.data.frames import split_frames
from wasserlearn.data.point_roles import as_type_names
from wasserlearn.data.seeds import make_rng
from wasserlearn.errors import InputError, format_list

MAX_COORDINATE = 1e100  # sums of squared coordinates must stay finite


class ConcatenatedPoints(NamedTuple):
    """The `(n_points, d)` points of consecutive clouds, and each cloud's point count."""

    points: Any
    sizes: np.ndarray


class _TableColumn:
    """An attribute backed by one column of a table; None if the table lacks that column."""

    def __init__(self, table_name: str, column_name: str) -> None:
        self.table_name, self.column_name = table_name, column_name

    def __get__(self, clouds: Any, owner: type) -> Any:
        return self if clouds is None else getattr(clouds, self.table_name).get(self.column_name)

    def __set__(self, clouds: Any, values: Any) -> None:
        # Shallow copies of a Clouds share its tables, so a table is replaced, never modified.
        table = getattr(clouds, self.table_name) | {self.column_name: values}
        if values is None:
            del table[self.column_name]
        setattr(clouds, self.table_name, table)


class Clouds:
    """A sequence of weighted point clouds in one space of dimension `d`.

    Cloud `i` is the discrete measure sum_j w_ij delta(x_ij). An integer index gives its points; a
    slice, a mask or an index array gives a `Clouds`. Points read from large files stay on disk
    until they are indexed.

    Parameters
    ----------
    points : ndarray of shape (n_clouds, m, d), or list of (m_i, d) arrays or data frames
        The columns of data frames are matched by name. If the points have `types`, `d` may be 0.
    weights : list of (m_i,) arrays, optional
        The mass of each point, on any scale. Uniform by default.
    names : sequence of length n_clouds, optional
        Unique names, converted to strings. By default each cloud's index.
    feature_names : sequence of d str, optional
        The names of the coordinates. By default the columns of the first data frame.
    metadata : mapping from str to (n_clouds,) array-like, optional
        Further columns, such as labels or subjects, converted to strings.
    types : list of (m_i,) arrays, or str, optional
        A category for each point, such as its cell type, converted to strings. None, NaN, "NA" and
        "" are missing. For data frames, a column name or "none"; inferred as by `read_clouds`.
    positions : list of (m_i, 2) or (m_i, 3) arrays, or list of str, optional
        Each point's position in a tissue, which is not one of its `d` coordinates. For data
        frames, column names or "none"; inferred as by `read_clouds`.

    Attributes
    ----------
    points : ndarray of shape (n_points, d)
        The points of all clouds. Cloud `i` is `points[offsets[i]:offsets[i + 1]]`.
    offsets : ndarray of shape (n_clouds + 1,)
        The first row of each cloud, and then `n_points`.
    point_types : object ndarray of shape (n_points,), or None
        The type of each row of `points`, as a string; "" if it is missing.
    positions : ndarray of shape (n_points, 2) or (n_points, 3), or None
        The position of each row of `points`.
    point_table, cloud_table : dict of str to array
        Columns with one entry for each point, and for each cloud. Indexing, concatenation and
        storage carry every column along.
    provenance : tuple of str
        What the reader did, such as the sheet that it chose or whether it compensated.

    Examples
    --------
    >>> clouds = Clouds([[[0, 0], [1, 0]], [[2, 2]]], names=["pair", "single"])
    >>> len(clouds), clouds[0].shape, clouds[1:].names
    (2, (2, 2), ['single'])
    >>> cells = Clouds([[[0.5], [2.0]]], types=[["B", None]], positions=[[[10, 4], [12, 9]]])
    >>> cells.dimension, cells.point_types.tolist(), cells.positions.shape
    (1, ['B', ''], (2, 2))
    """

    point_weights: Any = _TableColumn("point_table", "weights")
    point_types: Any = _TableColumn("point_table", "types")
    positions: Any = _TableColumn("point_table", "positions")
    #: Each point's row in its source file or table, if that differs from its index in the cloud.
    source_rows: Any = _TableColumn("point_table", "source_rows")
    #: For each cloud, the structure beyond its points, such as a mesh's faces or a graph's edges.
    topologies: Any = _TableColumn("cloud_table", "topologies")

    #: The names of the source's rows, such as an AnnData's `obs_names`.
    source_names: Any = None
    #: The fitted transform that produced the coordinates, which new clouds must share.
    preprocessor: Any = None
    #: Alternative coordinate names, such as the detector of each cytometry marker.
    feature_aliases: list[str] | None = None
    #: The names of the columns that `positions` came from.
    position_names: tuple[str, ...] = ()
    provenance: tuple[str, ...] = ()

    def __init__(
        self,
        points: Any,
        weights: Any = None,
        names: Sequence[object] | np.ndarray | None = None,
        feature_names: Sequence[str] | None = None,
        metadata: Mapping[str, ArrayLike] | None = None,
        *,
        types: Any = None,
        positions: Any = None,
    ) -> None:
        if not isinstance(points, np.ndarray | DiskArray | ConcatenatedPoints):
            points, feature_names, types, positions, roles = split_frames(
                list(points), feature_names, types, positions
            )
            self.position_names, self.provenance = roles.position_columns, roles.provenance
        cloud_count = len(points.sizes if isinstance(points, ConcatenatedPoints) else points)
        if cloud_count == 0:
            raise InputError("There are no clouds: give at least one.")
        self.names = [str(name) for name in (range(cloud_count) if names is None else names)]
        _check_names(self.names, cloud_count)
        self.points, sizes = _concatenate_points(points, self.names, types is not None)
        self.offsets = np.concatenate([[0], np.cumsum(sizes)])
        self.point_table: dict[str, Any] = {}
        self.cloud_table: dict[str, Any] = {}
        if weights is not None:
            self.point_weights = self._concatenate_weights(weights)
        if types is not None:
            arrays = self._check_point_column(types, "types", object, [()])
            self.point_types = as_type_names(np.concatenate(arrays))
        if positions is not None:
            self.positions = self._concatenate_positions(positions)
        self.feature_names = None if feature_names is None else list(map(str, feature_names))
        self.metadata = {key: np.asarray(value, str) for key, value in (metadata or {}).items()}
        if self.feature_names is not None and len(self.feature_names) != self.dimension:
            raise InputError(f"feature_names must name all {self.dimension} coordinates.")
        if not isinstance(self.points, DiskArray):  # those are checked when they are indexed
            self._check_magnitudes(self.points, "coordinate")

    def _check_magnitudes(self, values: np.ndarray, noun: str) -> None:
        if not max(-float(values.min(initial=0)), float(values.max(initial=0))) <= MAX_COORDINATE:
            is_valid = np.abs(values.astype(float)).max(axis=1) <= MAX_COORDINATE
            self._reject_points(~is_valid, f"a {noun} that is NaN, infinite or beyond 1e100")

    def _check_point_column(
        self, column: Any, noun: str, dtype: type, row_shapes: list[tuple[int, ...]]
    ) -> list[np.ndarray]:
        """Return an array for each cloud, whose rows all have the same one of `row_shapes`."""
        if len(column) != len(self):
            raise InputError(f"There are {len(self)} clouds but {len(column)} arrays of {noun}.")
        try:
            arrays: list[np.ndarray] = [np.asarray(array, dtype) for array in column]
        except (TypeError, ValueError) as error:
            raise InputError(f"The {noun} are not arrays of real numbers: {error}") from error
        for name, size, array in zip(self.names, self.sizes, arrays, strict=True):
            if array.shape not in [(size, *shape) for shape in row_shapes]:
                raise InputError(
                    f"Cloud {name!r} has {size} points but {noun} of shape {array.shape}."
                )
            row_shapes = [array.shape[1:]]
        return arrays

    def _concatenate_positions(self, positions: Any) -> np.ndarray:
        arrays = self._check_point_column(positions, "positions", float, [(2,), (3,)])
        point_positions = np.concatenate(arrays)
        self._check_magnitudes(point_positions, "position")
        return point_positions

    def _concatenate_weights(self, weights: Any) -> np.ndarray:
        point_weights = np.concatenate(self._check_point_column(weights, "weights", float, [()]))
        is_valid = np.isfinite(point_weights) & (point_weights >= 0)
        self._reject_points(~is_valid, "a negative, NaN or infinite weight")
        massless = np.flatnonzero(np.add.reduceat(point_weights, self.offsets[:-1]) == 0)
        if len(massless):
            raise InputError(f"All the weights of cloud {self.names[massless[0]]!r} are zero.")
        return point_weights

    def _reject_points(self, is_invalid: np.ndarray, cause: str) -> None:
        if is_invalid.any():
            indices = np.searchsorted(self.offsets, np.flatnonzero(is_invalid), "right") - 1
            names = format_list(self.names[index] for index in np.unique(indices))
            raise InputError(f"Cloud {names} has {cause}. Fix or remove those points.")

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    @property
    def dimension(self) -> int:
        """The number of coordinates, `d`."""
        return self.points.shape[1]

    @property
    def sizes(self) -> np.ndarray:
        """The point count of each cloud, of shape (n_clouds,)."""
        return np.diff(self.offsets)

    @property
    def weights(self) -> list[np.ndarray] | None:
        """One array of weights for each cloud, as given; None if none were given."""
        if self.point_weights is None:
            return None
        return np.split(self.point_weights, self.offsets[1:-1])

    def get_weighted_points(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the support of one cloud and its weights.

        Parameters
        ----------
        index : int
            The cloud.

        Returns
        -------
        points : float64 ndarray of shape (m, d)
            The points whose weight is positive.
        weights : ndarray of shape (m,)
            Their weights, not normalized; ones if the clouds have none.
        """
        points = np.asarray(self[index], float)
        if self.point_weights is None:
            return points, np.ones(len(points))
        weights = self.point_weights[self.offsets[index] : self.offsets[index + 1]]
        return points[weights > 0], weights[weights > 0]

    def is_uniform(self) -> np.ndarray:
        """Test each cloud for equal weights.

        Returns
        -------
        is_uniform : bool ndarray of shape (n_clouds,)
        """
        if self.point_weights is None:
            return np.ones(len(self), bool)
        minima = np.minimum.reduceat(self.point_weights, self.offsets[:-1])
        return minima == np.maximum.reduceat(self.point_weights, self.offsets[:-1])

    def resolve_column(self, values: Any) -> Any:
        """Look up a metadata column if `values` is a string.

        Parameters
        ----------
        values : str or array-like of shape (n_clouds,)

        Returns
        -------
        column : array-like of shape (n_clouds,)
            The named column, or `values` itself.
        """
        return resolve_column(values, self.metadata)

    def subsample_points(
        self, max_points: int | None, seed: int, seed_by_name: bool = True
    ) -> "Clouds":
        """Subsample large clouds without replacement, preserving each cloud's total mass.

        Parameters
        ----------
        max_points : int or None
            The largest size of a returned cloud. None keeps every point.
        seed : int
            No cloud's draw depends on the other clouds.
        seed_by_name : bool, default=True
            Whether a cloud's draw depends on its name.

        Returns
        -------
        clouds : Clouds
        """
        if max_points is None or self.sizes.max() <= max_points:
            return self
        rows, weights = [], []
        for name, offset, cloud_weights in zip(
            self.names, self.offsets, self.weights or map(np.ones, self.sizes), strict=False
        ):
            selected = np.arange(len(cloud_weights))
            if len(cloud_weights) > max_points:
                rng = make_rng(seed, "cap", name if seed_by_name else "")
                selected = np.sort(rng.permutation(np.flatnonzero(cloud_weights))[:max_points])
            rows.append(offset + selected)
            scale = cloud_weights.sum() / cloud_weights[selected].sum()
            weights.append(cloud_weights[selected] * scale)
        result = copy.copy(self)
        result.source_rows = self.get_source_rows()
        result._select_points(np.concatenate(rows), np.cumsum([0, *map(len, rows)]))
        result.point_weights = np.concatenate(weights)
        return result

    def get_source_rows(self) -> np.ndarray:
        """Return each point's row in its source; by default, its index in its cloud.

        Returns
        -------
        rows : int ndarray of shape (n_points,)
        """
        if self.source_rows is not None:
            return np.asarray(self.source_rows)
        return np.arange(len(self.points)) - np.repeat(self.offsets[:-1], self.sizes)

    def get_chunks(self, chunk_size: int = CHUNK_SIZE) -> list[slice]:
        """Partition the clouds into consecutive chunks.

        Parameters
        ----------
        chunk_size : int
            The approximate number of coordinate values in a chunk. No cloud is split.

        Returns
        -------
        chunks : list of slice
        """
        rows = [chunk.start for chunk in split_rows(len(self.points), self.dimension, chunk_size)]
        bounds = np.unique(np.append(np.searchsorted(self.offsets, rows), len(self))).tolist()
        return list(map(slice, bounds, bounds[1:]))

    def with_points(self, points: Any) -> "Clouds":
        """Return a shallow copy with other coordinates.

        Parameters
        ----------
        points : ndarray of shape (n_points, any dimension)

        Returns
        -------
        clouds : Clouds
        """
        result = copy.copy(self)
        result.points = points
        return result

    def _select_points(self, rows: Any, offsets: np.ndarray) -> None:
        self.points, self.offsets = self.points[rows], offsets
        self.point_table = {name: column[rows] for name, column in self.point_table.items()}

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple) and key[1:] == (...,):  # scikit-learn indexes as X[key, ...]
            key = key[0]
        if isinstance(key, int | np.integer):
            index = range(len(self))[key]
            return self.points[self.offsets[index] : self.offsets[index + 1]]
        is_slice = isinstance(key, slice)
        indices = np.arange(*key.indices(len(self))) if is_slice else np.arange(len(self))[key]
        sizes = self.offsets[indices + 1] - self.offsets[indices]
        offsets = np.concatenate([[0], np.cumsum(sizes)])
        rows: Any
        if len(indices) and (np.diff(indices) == 1).all():  # consecutive clouds need no copy
            rows = slice(self.offsets[indices[0]], self.offsets[indices[-1] + 1])
        else:
            rows = np.repeat(self.offsets[indices] - offsets[:-1], sizes) + np.arange(sizes.sum())
        result = copy.copy(self)
        result._select_points(rows, offsets)
        result.names = _take_rows(self.names, indices)
        result.metadata = {
            name: _take_rows(column, indices) for name, column in self.metadata.items()
        }
        result.cloud_table = {
            name: _take_rows(column, indices) for name, column in self.cloud_table.items()
        }
        return result

    def __repr__(self) -> str:
        return f"Clouds({len(self)} clouds, {len(self.points)} points in {self.dimension}-D)"


def check_has_coordinates(clouds: Clouds) -> None:
    """Reject clouds whose points have only a type and a position."""
    if clouds.dimension == 0:
        raise InputError(
            "The points have types but no coordinates to transport or to normalize. To use their "
            "positions as coordinates, set `position_columns` to 'none'."
        )


def _take_rows(column: Any, indices: np.ndarray) -> Any:
    return [column[index] for index in indices] if isinstance(column, list) else column[indices]


def _check_names(names: list[str], cloud_count: int) -> None:
    if len(names) != cloud_count:
        raise InputError(f"There are {cloud_count} clouds but {len(names)} names.")
    if len(set(names)) < cloud_count:
        duplicates = format_list(name for name, count in Counter(names).items() if count > 1)
        raise InputError(f"Several clouds share the name {duplicates}. Names must be unique.")


def _as_float_array(points: Any, name: str) -> np.ndarray:
    try:
        array = np.asarray(points)
        if array.dtype == np.float32:
            return array
        return array.astype(float, casting="same_kind", copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"Cloud {name!r} is not a table of real numbers: {error}") from error


def _concatenate_points(clouds: Any, names: list[str], has_types: bool) -> ConcatenatedPoints:
    if isinstance(clouds, np.ndarray | DiskArray) and clouds.ndim == 3 and clouds.size:
        cloud_count, size, dimension = clouds.shape
        clouds = ConcatenatedPoints(clouds.reshape(-1, dimension), np.full(cloud_count, size))
    if isinstance(clouds, ConcatenatedPoints):
        points, sizes = clouds
        if points.ndim == 2 and sizes.min() > 0:
            if not isinstance(points, DiskArray):
                points = _as_float_array(points, names[0])
            return ConcatenatedPoints(points, sizes)
        clouds = np.split(np.asarray(points), np.cumsum(sizes)[:-1])  # to name the invalid cloud
    clouds = clouds[:] if isinstance(clouds, DiskArray) else clouds
    arrays = [_as_float_array(cloud, name) for cloud, name in zip(clouds, names, strict=True)]
    for name, array in zip(names, arrays, strict=True):
        if array.size == 0 and not (has_types and len(array)):
            raise InputError(f"Cloud {name!r} is empty. Remove it.")
        if array.ndim != 2:
            raise InputError(
                f"Cloud {name!r} has shape {array.shape}, not (points, coordinates). "
                "Points on a line need the shape (points, 1)."
            )
        if array.shape[1] != arrays[0].shape[1]:
            raise InputError(
                f"Cloud {name!r} has dimension {array.shape[1]}, but {names[0]!r} has dimension "
                f"{arrays[0].shape[1]}. All clouds must lie in one space."
            )
    return ConcatenatedPoints(np.concatenate(arrays), np.array([len(array) for array in arrays]))

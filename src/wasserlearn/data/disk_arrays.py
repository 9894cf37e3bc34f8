"""Arrays stored on disk, of which indexing reads only the requested rows."""

import os
from collections.abc import Sequence
from math import prod
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple, Self

import numpy as np

#: Points or features beyond this size are moved to a temporary file.
MAX_BYTES_IN_MEMORY = 1 << 29
#: The number of array entries that are processed at a time.
CHUNK_SIZE = 1 << 22


def split_rows(row_count: int, column_count: int, chunk_size: int = CHUNK_SIZE) -> list[slice]:
    """Partition the rows of a matrix into slices of about `chunk_size` entries."""
    step = max(1, chunk_size // max(column_count, 1))
    return [slice(start, min(start + step, row_count)) for start in range(0, row_count, step)]


def get_chunk_slice(item_count: int, chunk_index: int, chunk_count: int) -> slice:
    """Return one of `chunk_count` consecutive slices of nearly equal length."""
    return slice(
        item_count * chunk_index // chunk_count, item_count * (chunk_index + 1) // chunk_count
    )


class FileSegment(NamedTuple):
    """`size` values of `dtype`, starting at byte `offset` of an open file or a path."""

    file: Any
    offset: int
    size: int
    dtype: np.dtype

    def memory_map(self) -> np.ndarray:
        """Map the values copy-on-write. Pages stay resident until the array is released."""
        return np.asarray(np.memmap(self.file, self.dtype, "c", self.offset, (self.size,)))


class DiskArray:
    """The concatenation of file segments, as rows of `row_shape`. `numpy.asarray` reads it all.

    `columns` optionally selects and reorders the columns of one-dimensional rows.
    """

    def __init__(
        self, segments: Sequence[FileSegment], row_shape: tuple[int, ...], columns: Any = None
    ) -> None:
        self.segments, self._row_shape, self._columns = list(segments), row_shape, columns
        self._offsets = np.cumsum([0, *(segment.size // prod(row_shape) for segment in segments)])
        self.dtype = np.result_type(*{segment.dtype for segment in segments})
        self.shape = (int(self._offsets[-1]), *(row_shape if columns is None else [len(columns)]))
        self.size, self.ndim = prod(self.shape), len(self.shape)

    @classmethod
    def create_temporary(
        cls, shape: tuple[int, ...], dtype: Any, file: IO[bytes] | None = None
    ) -> Self:
        """Allocate a writable array at the end of `file`, by default a new temporary file."""
        file = file or TemporaryFile()  # noqa: SIM115  # closed with its last reference
        dtype, offset = np.dtype(dtype), os.fstat(file.fileno()).st_size
        file.truncate(offset + prod(shape) * dtype.itemsize)
        return cls([FileSegment(file, offset, prod(shape), dtype)], shape[1:])

    def __len__(self) -> int:
        return self.shape[0]

    def __setitem__(self, rows: slice, values: np.ndarray) -> None:
        (segment,) = self.segments
        buffer = np.ascontiguousarray(values, segment.dtype).reshape(-1).view(np.uint8)
        row_bytes = prod(self._row_shape) * segment.dtype.itemsize
        offset, written = segment.offset + rows.indices(len(self))[0] * row_bytes, 0
        while written < len(buffer):
            written += os.pwrite(segment.file.fileno(), buffer[written:].data, offset + written)

    def __getitem__(self, key: Any) -> Any:
        """Read a slice or an index array of rows. `[:, columns]` returns another DiskArray."""
        if isinstance(key, tuple):
            assert key[0] == slice(None)
            columns = np.arange(self._row_shape[0]) if self._columns is None else self._columns
            return DiskArray(self.segments, self._row_shape, columns[key[1]])
        if not isinstance(key, slice):
            return self._read_indices(np.asarray(key))
        if key.step is None:
            return self._read_range(*key.indices(len(self))[:2])
        return self._read_indices(np.arange(*key.indices(len(self))))

    def _read_range(self, start: int, stop: int) -> np.ndarray:
        bounds = self._offsets.clip(start, max(start, stop))
        result = np.empty((bounds[-1] - start, *self.shape[1:]), self.dtype)
        for index in np.flatnonzero(np.diff(bounds)):
            local_rows = slice(*(bounds[index : index + 2] - self._offsets[index]))
            result_rows = slice(bounds[index] - start, bounds[index + 1] - start)
            result[result_rows] = self._read_segment(index, local_rows)
        return result

    def _read_indices(self, rows: np.ndarray) -> np.ndarray:
        result = np.empty((len(rows), *self.shape[1:]), self.dtype)
        if not len(rows):
            return result
        segment_indices = np.searchsorted(self._offsets, rows, "right") - 1
        order = np.argsort(segment_indices, kind="stable")
        for group in np.split(order, 1 + np.flatnonzero(np.diff(segment_indices[order]))):
            index = segment_indices[group[0]]
            result[group] = self._read_segment(index, rows[group] - self._offsets[index])
        return result

    def _read_segment(self, index: Any, rows: Any) -> np.ndarray:
        values = self.segments[index].memory_map().reshape(-1, *self._row_shape)[rows]
        return values if self._columns is None else values[:, self._columns]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def __reduce__(self) -> Any:
        return self[:].__reduce__()

    def reshape(self, _: int, column_count: int) -> "DiskArray":
        """View the same values as a matrix with `column_count` columns."""
        return DiskArray(self.segments, (column_count,))


def concatenate_arrays(arrays: Sequence[Any]) -> Any:
    """Concatenate along the first axis. The result stays on disk if all `arrays` are."""
    if not all(isinstance(array, DiskArray) for array in arrays):
        return np.concatenate([np.asarray(array) for array in arrays])
    segments = [segment for array in arrays for segment in array.segments]
    return DiskArray(segments, arrays[0].shape[1:])

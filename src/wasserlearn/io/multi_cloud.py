"""Readers of files that contain many clouds: a long table, NPZ, 3-D NPY or H5AD."""

import io
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from wasserlearn.data.clouds import Clouds
from wasserlearn.data.column_roles import matches_role
from wasserlearn.data.concat import clouds_from_rows
from wasserlearn.io.cytometry.h5ad import read_h5ad_clouds
from wasserlearn.io.formats import MULTI_CLOUD_FORMATS, TABLE_FORMATS
from wasserlearn.io.read_options import ReadOptions
from wasserlearn.io.sources import SourceFile
from wasserlearn.io.store.arrays import load_array
from wasserlearn.io.store.clouds import clouds_from_arrays, get_point_arrays, load_cloud_arrays
from wasserlearn.io.store.memory_map import memory_map_npy
from wasserlearn.io.tables.array_table import ArrayTable
from wasserlearn.io.tables.column_schema import ColumnSchema
from wasserlearn.io.tables.long_table import parse_long_table
from wasserlearn.io.tables.table import Table

_BATCH_VALUE_COUNT = 1 << 24  # coordinate values that are loaded into memory at a time
_MAX_IN_MEMORY_NPZ_BYTES = 1 << 24  # the points of a larger NPZ file are memory-mapped


def read_multi_cloud_file(
    file: SourceFile, source_path: Path, options: ReadOptions, get_slice: Callable[[int], slice]
) -> Iterable[Clouds] | None:
    """Read a range of the clouds in one file.

    Parameters
    ----------
    file : SourceFile
    source_path : Path
        The source that contains `file`. If it is the uncompressed file itself, large arrays stay
        on disk.
    options : ReadOptions
    get_slice : callable
        Maps the number of clouds in the file to the slice of those to read.

    Returns
    -------
    batches : iterable of Clouds, or None
        The requested clouds in consecutive batches; None if the file is a single cloud.
    """
    is_plain_file = source_path.is_file() and source_path.name == file.path.name
    if file.format == ".npy":
        mapped_array = memory_map_npy(source_path) if is_plain_file else None
        array = mapped_array or load_array(io.BytesIO(file.read_bytes()))
        if array.ndim != 3:
            return None
        return _iter_batches(Clouds(array), {}, file.format, options, get_slice)

    clouds = None
    if file.format in TABLE_FORMATS:
        clouds = parse_long_table(Table(file.read_bytes()), options)
    elif file.format in MULTI_CLOUD_FORMATS:
        opens_by_path = is_plain_file and source_path.suffix in MULTI_CLOUD_FORMATS
        path_or_stream = source_path if opens_by_path else io.BytesIO(file.read_bytes())
        if file.format == ".npz":
            clouds, point_arrays = _load_npz(path_or_stream, options.type_column)
            return _iter_batches(clouds, point_arrays, file.format, options, get_slice)
        clouds = read_h5ad_clouds(path_or_stream, options)
    if clouds is None:
        return None
    selected = clouds[get_slice(len(clouds))]
    return [selected] if selected else []


def _load_npz(
    path_or_stream: Path | io.BytesIO, type_column: object
) -> tuple[Clouds, dict[str, np.ndarray]]:
    """Return the clouds, and the arrays that could be the points' types."""
    is_large = (
        isinstance(path_or_stream, Path)
        and path_or_stream.stat().st_size > _MAX_IN_MEMORY_NPZ_BYTES
    )
    arrays = load_cloud_arrays(path_or_stream, on_disk=lambda name: is_large and name == "points")
    clouds = clouds_from_arrays(arrays)
    candidates = {
        name: array
        for name, array in get_point_arrays(arrays, len(clouds)).items()
        if array.dtype.kind in "SU" or name == type_column or matches_role(name, "point type")
    }
    if clouds.point_types is not None:  # a chunk that the workflow stored
        candidates["cell_type"], clouds.point_types = clouds.point_types, None
    return clouds, candidates


def _iter_batches(
    clouds: Clouds,
    point_arrays: dict[str, np.ndarray],
    file_format: str,
    options: ReadOptions,
    get_slice: Callable[[int], slice],
) -> Iterator[Clouds]:
    """Yield the requested clouds in batches, with only the selected columns.

    The columns are selected on the file's first batch, so they do not depend on `get_slice`.
    """

    def load_batch(start: int, stop: int) -> tuple[Clouds, ArrayTable]:
        batch, rows = clouds[start:stop], slice(clouds.offsets[start], clouds.offsets[stop])
        text_columns = {name: array[rows] for name, array in point_arrays.items()}
        return batch, ArrayTable(batch.points, batch.feature_names, text_columns=text_columns)

    batch_slices = clouds.get_chunks(_BATCH_VALUE_COUNT)
    requested = get_slice(len(clouds))
    first_batch, first_table = load_batch(0, batch_slices[0].stop)
    cloud_indices = np.repeat(np.arange(len(first_batch)), first_batch.sizes)
    schema = ColumnSchema(first_table, file_format, options, cloud_indices=cloud_indices)
    for batch_slice in batch_slices:
        start = max(batch_slice.start, requested.start)
        stop = min(batch_slice.stop, requested.stop)
        if start >= stop:
            continue
        batch, table = load_batch(start, stop)
        # The constructor validates the selected columns.
        selected = clouds_from_rows(schema.extract_arrays(table), batch.sizes, batch.names)
        batch.points = selected.points
        batch.point_table = batch.point_table | selected.point_table
        schema.annotate_clouds(batch, table)
        yield batch

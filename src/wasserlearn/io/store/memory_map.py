"""Memory mapping of an NPY array, in its own file or inside an uncompressed NPZ file."""

import os
import struct
import zipfile
from contextlib import suppress
from math import prod

import numpy as np

from wasserlearn.data.disk_arrays import DiskArray, FileSegment
from wasserlearn.io.atomic import PathLike


def memory_map_npy(path: PathLike, offset: int = 0) -> DiskArray | None:
    """Map the NPY array at byte `offset`; None unless it is complete, numeric and row-major."""
    # For a malformed header, the caller's ordinary read reports the error.
    with open(path, "rb") as file, suppress(ValueError, EOFError):
        file.seek(offset)
        if np.lib.format.read_magic(file) == (1, 0):
            shape, is_fortran_order, dtype = np.lib.format.read_array_header_1_0(file)
            segment = FileSegment(os.path.abspath(path), file.tell(), prod(shape), dtype)
            is_complete = 0 < segment.size * dtype.itemsize <= os.path.getsize(path) - file.tell()
            if shape and is_complete and dtype in (np.float32, float, int) and not is_fortran_order:
                return DiskArray([segment], shape[1:])
    return None


def memory_map_zip_entry(path: PathLike, entry: zipfile.ZipInfo) -> DiskArray | None:
    """Map one array of an NPZ file; None if it is compressed."""
    if entry.compress_type != zipfile.ZIP_STORED:
        return None
    # A local file header has 30 bytes and ends with the lengths of the name and the extra field.
    with open(path, "rb") as file:
        file.seek(entry.header_offset + 26)
        field_lengths = struct.unpack("<HH", file.read(4))
    return memory_map_npy(path, entry.header_offset + 30 + sum(field_lengths))

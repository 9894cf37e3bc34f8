"""NPZ files of plain arrays with a format version. Nothing is pickled."""

import zipfile
import zlib
from collections.abc import Callable, Sequence
from typing import IO, Any, cast

import numpy as np

from wasserlearn.errors import InputError
from wasserlearn.io.atomic import PathLike, write_atomically
from wasserlearn.io.store.memory_map import memory_map_zip_entry

FORMAT_VERSION = 3
MAX_FILE_BYTES = 64 << 30


def save_arrays(path: PathLike, **arrays: Any) -> None:
    """Write the arrays that are not None, atomically."""
    arrays = {name: array for name, array in arrays.items() if array is not None}
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez(file, allow_pickle=False, format_version=FORMAT_VERSION, **arrays)


def load_arrays(path: PathLike | IO[bytes]) -> dict[str, np.ndarray]:
    """Read every array of an NPZ file but its format version."""
    return load_versioned(path)[1]


def load_versioned(
    path: Any, names: Sequence[str] = (), on_disk: Callable[[str], bool] = lambda name: False
) -> tuple[int, dict[str, Any]]:
    """Read the format version of an NPZ file and its other arrays, or only those in `names`.

    An uncompressed array whose name satisfies `on_disk` is returned as a `DiskArray`.
    """
    try:
        with np.lib.npyio.NpzFile(cast(IO[bytes], path), allow_pickle=False) as file:
            assert file.zip is not None
            if sum(entry.file_size for entry in file.zip.infolist()) > MAX_FILE_BYTES:
                raise ValueError(f"it expands past the limit of {MAX_FILE_BYTES >> 30} GiB")
            arrays: dict[str, Any] = {}
            for name, entry in zip(file.files, file.zip.infolist(), strict=True):
                if not names or name in ("format_version", *names):
                    disk_array = memory_map_zip_entry(path, entry) if on_disk(name) else None
                    arrays[name] = disk_array or file[name]
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path} is not an NPZ file of plain arrays ({error}). Save numbers and strings with "
            "numpy.savez; pickled objects are never loaded."
        ) from error
    version = int(arrays.pop("format_version", FORMAT_VERSION))
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, from a newer wasserlearn. Upgrade it.")
    return version, arrays


def load_array(file: IO[bytes]) -> np.ndarray:
    """Read the array of an NPY file."""
    try:
        return np.lib.format.read_array(file, allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise InputError(f"it is not an NPY file of plain numbers ({error}).") from error

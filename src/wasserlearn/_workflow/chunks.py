"""Sizing a study's jobs from the size of its source."""

import os
import zipfile
from contextlib import suppress
from functools import cache

from wasserlearn._workflow.hashing import list_files

# With less input per job, process start-up dominates the run time.
_BYTES_PER_CHUNK = 128 * 2**20
_FILES_PER_CHUNK = 2500
_MAX_CHUNKS = 200
_MIN_MULTITHREADED_BYTES = 8 * 2**20


@cache
def _get_file_sizes(source: str) -> list[int]:
    """Return the size in bytes of each file of `source`; for a zip archive, uncompressed."""
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(source) as archive:
        return [member.file_size for member in archive.infolist()]
    return [os.path.getsize(path) for path in list_files(source)]


def choose_chunk_count(source: str) -> int:
    """Resolve `chunks: auto` from the total size and the number of the files of `source`."""
    file_sizes = _get_file_sizes(source)
    full_chunk_count = max(sum(file_sizes) // _BYTES_PER_CHUNK, len(file_sizes) // _FILES_PER_CHUNK)
    return min(1 + full_chunk_count, _MAX_CHUNKS)


def is_small_source(source: str) -> bool:
    """Return whether `source` exists and is too small for a job to gain from several threads."""
    return 0 < sum(_get_file_sizes(source)) < _MIN_MULTITHREADED_BYTES

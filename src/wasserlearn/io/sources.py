"""Uniform access to the files of a source: a directory, an archive or a single file.

Archives and compressed files are read as streams. Nothing is extracted to disk.
"""

import bz2
import gzip
import io
import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from wasserlearn.errors import InputError, format_list
from wasserlearn.io.atomic import PathLike
from wasserlearn.io.formats import (
    ARCHIVE_FORMATS,
    KNOWN_SUFFIXES,
    SIGNATURE_BYTE_COUNT,
    UNKNOWN_SUFFIX,
    detect_format,
)

# Limits on the uncompressed size, against decompression bombs.
MAX_ENTRY_BYTES = 4 << 30
MAX_ARCHIVE_BYTES = 256 << 30
_READ_BLOCK_BYTES = 1 << 24
_ZIP_ENCRYPTED_FLAG = 0x1
_CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    NotImplementedError,
)
_DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}

#: Opens one file as a binary stream that is a context manager.
Opener = Callable[[], Any]


class SourceFile(NamedTuple):
    """One file of a source.

    Attributes
    ----------
    path : PurePosixPath
        The path relative to the source, without a compression suffix such as ".gz".
    format : str
        The canonical suffix of the format of the decompressed content.
    open : callable
        Opens the decompressed content.
    """

    path: PurePosixPath
    format: str
    open: Opener

    def read_bytes(self) -> bytes:
        """Return the decompressed content."""
        with self.open() as stream:
            if not isinstance(stream, gzip.GzipFile | bz2.BZ2File | lzma.LZMAFile):
                return stream.read()
            content = io.BytesIO()
            while block := stream.read(_READ_BLOCK_BYTES):
                content.write(block)
                if content.tell() > MAX_ENTRY_BYTES:
                    raise InputError(
                        f"the uncompressed size exceeds the limit of {MAX_ENTRY_BYTES >> 30} GiB."
                    )
            return content.getvalue()


@contextmanager
def open_source(path: PathLike) -> Iterator[list[SourceFile]]:
    """Yield the data files of a directory or an archive, sorted by path, or the file at `path`."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    try:
        with ExitStack() as stack:
            if path.is_dir():
                openers = _list_directory(path)
            else:
                file = _make_source_file(PurePosixPath(path.name), partial(path.open, "rb"))
                if file.format not in ARCHIVE_FORMATS:
                    yield [file]
                    return
                openers = _list_archive(path, file.format, stack)
            yield [
                _make_source_file(relative_path, openers[relative_path])
                for relative_path in sorted(openers)
                if not _is_ignored(relative_path)
            ]
    except _CORRUPTION_ERRORS as error:
        raise InputError(
            f"{path} is a corrupt archive ({error}). Download or copy it again."
        ) from error


def select_single_file(
    path: PathLike, files: list[SourceFile], *format_groups: tuple[str, ...]
) -> SourceFile:
    """Return the only candidate among the `files` of the source at `path`.

    The candidates are the files of the first of `format_groups` that has any, or else all `files`.
    """
    groups = ([file for file in files if file.format in formats] for formats in format_groups)
    candidates = next(filter(None, groups), files)
    if len(candidates) != 1:
        names = format_list(file.path for file in candidates) or "none"
        raise InputError(
            f"{path} must contain exactly one data file, but contains {names}. Give the path of "
            "the file."
        )
    return candidates[0]


def _make_source_file(path: PurePosixPath, opener: Opener) -> SourceFile:
    """Detect the format of a file, and add decompression to `opener` if it is compressed."""
    file_format = path.suffix.lower()
    if file_format not in KNOWN_SUFFIXES:
        with opener() as stream:
            file_format = detect_format(path, stream.read(SIGNATURE_BYTE_COUNT))
    if file_format not in _DECOMPRESSORS:
        return SourceFile(path, file_format, opener)

    @contextmanager
    def open_decompressed() -> Iterator[IO[bytes]]:
        with opener() as compressed, _DECOMPRESSORS[file_format](compressed) as decompressed:
            try:
                yield decompressed
            except (OSError, *_CORRUPTION_ERRORS) as error:
                raise InputError(
                    f"{path} is corrupt ({error}). Download or copy it again."
                ) from error

    inner_path = path if path.suffix == UNKNOWN_SUFFIX else path.with_suffix("")
    with open_decompressed() as stream:
        inner_format = detect_format(inner_path, stream.read(SIGNATURE_BYTE_COUNT))
    return SourceFile(inner_path, inner_format, open_decompressed)


def _list_directory(root: Path) -> dict[PurePosixPath, Opener]:
    """Map the relative path of each regular file below `root` to its opener."""
    paths = (
        Path(directory, name)
        for directory, _, names in os.walk(root, followlinks=True)
        for name in names
    )
    return {
        PurePosixPath(path.relative_to(root).as_posix()): partial(path.open, "rb")
        for path in paths
        if path.is_file()
    }


def _iter_archive_entries(
    path: Path, file_format: str, stack: ExitStack
) -> Iterator[tuple[str, int, Opener]]:
    """Yield each regular file's name, uncompressed size and opener. `stack` closes the archive."""
    if file_format == ".zip":
        zip_archive = stack.enter_context(zipfile.ZipFile(path))
        if any(entry.flag_bits & _ZIP_ENCRYPTED_FLAG for entry in zip_archive.infolist()):
            raise InputError(f"{path} is password-protected. Extract it, and give the directory.")
        for zip_entry in zip_archive.infolist():
            if not zip_entry.is_dir():
                yield zip_entry.filename, zip_entry.file_size, partial(zip_archive.open, zip_entry)
    else:
        tar_archive = stack.enter_context(tarfile.open(path))  # noqa: SIM115
        for tar_entry in tar_archive:
            if tar_entry.isfile():
                yield tar_entry.name, tar_entry.size, partial(tar_archive.extractfile, tar_entry)


def _list_archive(path: Path, file_format: str, stack: ExitStack) -> dict[PurePosixPath, Opener]:
    """Map each entry's path to its opener, after checking the paths and the size limits."""
    openers = {}
    total_bytes = 0
    for name, entry_bytes, opener in _iter_archive_entries(path, file_format, stack):
        entry_path = PurePosixPath(name.replace("\\", "/"))
        total_bytes += entry_bytes
        if entry_path.is_absolute() or ".." in entry_path.parts:
            raise InputError(
                f"{path} contains {name!r}, a path outside the archive. Create the archive again "
                "with relative paths."
            )
        if entry_bytes > MAX_ENTRY_BYTES or total_bytes > MAX_ARCHIVE_BYTES:
            raise InputError(
                f"{path} exceeds the uncompressed size limit ({MAX_ENTRY_BYTES >> 30} GiB per "
                f"file, {MAX_ARCHIVE_BYTES >> 30} GiB in total) at {name!r}. Extract it, and give "
                "the directory."
            )
        openers[entry_path] = opener
    return openers


def _is_ignored(path: PurePosixPath) -> bool:
    """Test for hidden files, Office lock files, macOS resource forks, READMEs and licenses."""
    is_hidden = any(part.startswith((".", "~$")) or part == "__MACOSX" for part in path.parts)
    return is_hidden or path.stem.lower() in ("readme", "license", "licence")

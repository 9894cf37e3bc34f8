"""Atomic writes: a file is either complete or absent."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

PathLike = str | os.PathLike[str]
#: Starts the name of every temporary file and directory, so that a later run can remove stale ones.
TEMPORARY_PREFIX = ".draft-"


@contextmanager
def write_atomically(path: PathLike) -> Iterator[Path]:
    """Yield a hidden temporary path, which is renamed to `path` unless the block raises."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f"{TEMPORARY_PREFIX}{os.getpid()}.{path.name}")
    try:
        yield temporary_path
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


@contextmanager
def create_directory(directory: Path) -> Iterator[None]:
    """Create `directory` and its parents, and on exit remove the new ones that are still empty."""
    new_directories = [path for path in (directory, *directory.parents) if not path.exists()]
    directory.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        for path in new_directories:
            with suppress(OSError):  # not empty
                path.rmdir()


@contextmanager
def create_staging_directory(directory: Path) -> Iterator[Path]:
    """Yield a hidden temporary directory inside `directory`, and so on the same file system."""
    with (
        create_directory(directory),
        TemporaryDirectory(prefix=TEMPORARY_PREFIX, dir=directory) as name,
    ):
        yield Path(name)


def remove_staging_directories(directory: Path) -> None:
    """Remove the staging directories that killed processes left in `directory`."""
    for path in directory.glob(TEMPORARY_PREFIX + "[a-z0-9_]" * 8):  # tempfile's random suffix
        if path.is_dir():
            shutil.rmtree(path)

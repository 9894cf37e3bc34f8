"""Locking and validating a command's output directory before the computation starts."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from wasserlearn.errors import InputError
from wasserlearn.io.atomic import create_directory, remove_staging_directories
from wasserlearn.io.manifest import (
    check_replaceable,
    read_manifest,
    read_verified_manifest,
    write_manifest,
)
from wasserlearn.io.results import DATA_DEPENDENT_FILES, OPTION_FILES, OUTPUT_FILES

LOCK_NAME = ".wasserlearn.lock"


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Create and lock `directory`, and remove the staging directories of killed commands.

    The operating system releases the lock however the process ends.
    """
    if directory.exists() and not directory.is_dir():
        raise InputError(f"{directory} is a file. Give a directory for the output.")
    with create_directory(directory), ExitStack() as stack:
        try:
            stack.enter_context(FileLock(directory / LOCK_NAME, blocking=False))
        except Timeout:
            raise InputError(
                f"Another wasserlearn command is writing to {directory}. Wait for it to finish, "
                "or give another output directory."
            ) from None
        try:
            remove_staging_directories(directory)
            yield
        finally:
            # Unlinked while still held: filelock rejects a lock on a file that has been unlinked.
            with suppress(OSError):
                (directory / LOCK_NAME).unlink()


def check_output_directory(
    directory: Path, command: str, options: Mapping[str, Any], input_paths: Collection[Path]
) -> None:
    """Raise `InputError` if `command` is expected to write over an input or a user's file.

    A data-dependent file is expected only if the previous run wrote it. `commit_files` checks the
    files that the command did write.
    """
    unrequested = {name for option, name in OPTION_FILES.items() if not options.get(option)}
    possible_names = set(OUTPUT_FILES[command]) - unrequested
    optional_names = DATA_DEPENDENT_FILES[command] - read_manifest(directory).sha256.keys()
    manifest = read_verified_manifest(directory, input_paths)
    check_replaceable(directory, manifest, command, possible_names - optional_names, optional_names)


@contextmanager
def reserve_output_directory(
    directory: Path, command: str, options: Mapping[str, Any], input_paths: Collection[Path]
) -> Iterator[None]:
    """Lock and check `directory`, and remove `input_paths` from its manifest to protect them."""
    with lock_directory(directory):
        check_output_directory(directory, command, options, input_paths)
        manifest = read_verified_manifest(directory, input_paths)
        if manifest != read_manifest(directory):
            write_manifest(directory, manifest)
        yield

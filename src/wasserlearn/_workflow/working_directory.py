"""Locking the working directory, and cleaning up after earlier runs in it."""

import fcntl
import os
import shutil
import sys
from pathlib import Path

from wasserlearn._workflow.job import clear_error_messages
from wasserlearn.io.atomic import TEMPORARY_PREFIX
from wasserlearn.io.manifest import MANIFEST_NAME, Manifest, compute_checksums, write_manifest

_LOCK_PATH = Path(".snakemake/run.lock")

# The tables that `explore` jobs wrote before manifests existed, except the rule's declared outputs.
_UNRECORDED_EXPLORE_FILES = {
    "associations.csv",
    "averages.csv",
    "distances.csv",
    "map_observables.csv",
    "modes.csv",
    "rotations.csv",
    "suggestions.csv",
}


def prepare_working_directory() -> None:
    """Lock the current directory for this run, then clean up after earlier runs."""
    _lock_working_directory()
    clear_error_messages()
    _remove_temporary_files()
    _create_missing_manifests()


def _lock_working_directory() -> None:
    """Take an exclusive lock, or exit if another run holds it.

    The descriptor stays open, so the kernel releases the lock however this process ends.
    """
    _LOCK_PATH.parent.mkdir(exist_ok=True)
    try:
        file_descriptor = os.open(_LOCK_PATH, os.O_CREAT | os.O_WRONLY)
        fcntl.lockf(file_descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        print("Another run has locked this directory. Wait for it, or stop it.", file=sys.stderr)
        sys.exit(1)
    except OSError:
        pass  # some cluster file systems do not support locks


def _remove_temporary_files() -> None:
    """Remove the temporary files and directories of killed jobs."""
    for directory in ("results", "downloads"):
        for path in list(Path(directory).rglob(f"{TEMPORARY_PREFIX}*")):
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink(missing_ok=True)


def _create_missing_manifests() -> None:
    """Write a manifest into each `explore` directory that lacks one, so that its job can rerun.

    The manifest lists the tables not modified since the job wrote its provenance record.
    """
    for record_path in Path("results/records").glob("*/explore.json"):
        directory = Path("results/explore", record_path.parent.name)
        if directory.is_dir() and not (directory / MANIFEST_NAME).exists():
            checksums = compute_checksums(
                path
                for path in directory.iterdir()
                if path.name in _UNRECORDED_EXPLORE_FILES
                and path.stat().st_mtime_ns <= record_path.stat().st_mtime_ns
            )
            write_manifest(directory, Manifest("explore", checksums))

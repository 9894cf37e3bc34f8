"""The manifest of an output directory, which decides the files that a command may replace.

A command owns a file while the file's SHA-256 is in the manifest. It replaces or deletes no other
file. Only the standard library is imported, because the Snakefile uses this module.
"""

import hashlib
import json
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from wasserlearn.errors import InputError, format_list
from wasserlearn.io.atomic import create_staging_directory

MANIFEST_NAME = ".wasserlearn-manifest.json"


class Manifest(NamedTuple):
    """The command that wrote a directory, and the checksums of its files by file name.

    During a commit a file has two checksums, that of its old and that of its new content.
    """

    command: str
    sha256: dict[str, list[str]]


def read_manifest(directory: Path) -> Manifest:
    """Return the manifest of `directory`, or an empty manifest if it has none."""
    path = directory / MANIFEST_NAME
    if not path.is_file():
        return Manifest("", {})
    try:
        content = json.loads(path.read_bytes())
        checksums = {name: list(values) for name, values in content["sha256"].items()}
        return Manifest(content["command"], checksums)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is not a valid manifest ({error!r}). Delete it and the results beside it."
        ) from error


def write_manifest(directory: Path, manifest: Manifest) -> None:
    """Replace the manifest of `directory` atomically."""
    with create_staging_directory(directory) as staging_directory:
        path = staging_directory / MANIFEST_NAME
        path.write_text(json.dumps(manifest._asdict(), indent=1, sort_keys=True), "utf-8")
        path.replace(directory / MANIFEST_NAME)


def compute_checksums(paths: Iterable[Path]) -> dict[str, list[str]]:
    """Return the `Manifest.sha256` entries of `paths`."""
    checksums = {}
    for path in paths:
        with path.open("rb") as file:
            checksums[path.name] = [hashlib.file_digest(file, "sha256").hexdigest()]
    return checksums


def read_verified_manifest(directory: Path, input_paths: Collection[Path] = ()) -> Manifest:
    """Return the manifest without the files that are missing, modified or among `input_paths`."""
    command, recorded = read_manifest(directory)
    current = compute_checksums(
        path
        for path in directory.glob("*")
        if path.name in recorded
        and path.is_file()
        and not path.is_symlink()
        and not any(map(path.samefile, input_paths))
    )
    return Manifest(
        command, {name: values for name, values in current.items() if values[0] in recorded[name]}
    )


def check_replaceable(
    directory: Path,
    manifest: Manifest,
    command: str,
    file_names: Iterable[str],
    optional_names: Iterable[str] = (),
) -> None:
    """Raise `InputError` unless each of `file_names` is absent or in the verified `manifest`.

    Conflicts among `optional_names` raise nothing by themselves, but the message lists them too.
    """
    if manifest.sha256 and manifest.command != command:
        raise InputError(
            f"{directory} holds results of wasserlearn {manifest.command}: "
            f"{format_list(sorted(manifest.sha256))}. Give another --out."
        )

    def find_conflicts(names: Iterable[str]) -> set[str]:
        paths = (directory / name for name in names if name not in manifest.sha256)
        return {path.name for path in paths if path.exists() or path.is_symlink()}

    if conflicts := find_conflicts(file_names):
        conflicts |= find_conflicts(optional_names)
        conflict_list = format_list(sorted(conflicts), len(conflicts))
        raise InputError(
            f"wasserlearn {command} will not overwrite {conflict_list} in {directory}: each is an "
            "input, was modified, or is not in the directory's manifest of results. Move them "
            "away, or give the command another --out."
        )


def commit_files(staging_directory: Path, directory: Path, command: str) -> None:
    """Move the staged files into `directory`, and delete the owned files that were not staged.

    The manifest lists the old and the new checksums until the last rename, so the command still
    owns every file if it is killed in between.
    """
    staged = compute_checksums(staging_directory.iterdir())
    manifest = read_verified_manifest(directory)
    check_replaceable(directory, manifest, command, staged)
    owned = manifest.sha256
    combined = {name: owned.get(name, []) + staged.get(name, []) for name in owned | staged}
    write_manifest(directory, Manifest(command, combined))
    for name in staged:
        (staging_directory / name).replace(directory / name)
    for name in owned.keys() - staged.keys():
        (directory / name).unlink(missing_ok=True)
    write_manifest(directory, Manifest(command, staged))

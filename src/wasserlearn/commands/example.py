"""`wasserlearn example`."""

import shlex
from pathlib import Path
from typing import Any

from wasserlearn.commands.output_directory import LOCK_NAME, lock_directory
from wasserlearn.datasets.examples import GENERATORS
from wasserlearn.errors import InputError
from wasserlearn.io.atomic import create_staging_directory

_SUGGESTED_ARGUMENTS = {
    "cohort": "classify samples --labels labels.csv --arcsinh 150",
    "shapes": "classify meshes --labels labels.csv --normalize sphere",
    "network": "poa network.csv --metadata nodes.csv --color valley",
}


def _check_no_other_files(directory: Path, contents: dict[str, bytes]) -> None:
    """Raise `InputError` unless `directory` holds only files of this example, as after a kill."""
    for path in directory.rglob("*"):
        name = path.relative_to(directory).as_posix()
        if path.is_dir():
            is_expected = any(file_name.startswith(f"{name}/") for file_name in contents)
        else:
            is_expected = name in contents and path.read_bytes() == contents[name]
        if not is_expected and name != LOCK_NAME:
            raise InputError(f"{directory} is not an empty directory. Give a new one.")


def _write_files(directory: Path, contents: dict[str, bytes]) -> None:
    """Stage all files before moving any, so that none is ever partially written."""
    with create_staging_directory(directory) as staging_directory:
        for name, content in contents.items():
            (staging_directory / name).parent.mkdir(exist_ok=True)
            (staging_directory / name).write_bytes(content)
        for name in contents:
            (directory / name).parent.mkdir(exist_ok=True)
            (staging_directory / name).replace(directory / name)


def run(options: dict[str, Any]) -> None:
    """Write a synthetic data set, and print a command to run on it."""
    directory = options["directory"]
    generate_files = GENERATORS[options["kind"]]
    description = generate_files.__doc__
    command_line = f"wasserlearn {_SUGGESTED_ARGUMENTS[options['kind']]} --out result"
    readme = (
        f"These data are synthetic, from wasserlearn example.\n{description}\n\n"
        f"Try: {command_line}\n"
    )
    files = generate_files() | {"README.txt": readme}
    contents = {name: string.encode() for name, string in files.items()}
    with lock_directory(directory):
        _check_no_other_files(directory, contents)
        _write_files(directory, contents)
    print(f"Wrote synthetic data. {description} Try:")
    print(f"  cd {shlex.quote(str(directory))}\n  {command_line}")

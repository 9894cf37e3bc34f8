"""Writing a command's results, so that they appear together and replace only its own files."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from wasserlearn.io.atomic import PathLike, create_staging_directory
from wasserlearn.io.manifest import commit_files
from wasserlearn.io.results import write_table


@contextmanager
def stage_results(directory: Path, command: str) -> Iterator[Path]:
    """Yield a staging directory, whose files replace the results in `directory` on success."""
    with create_staging_directory(directory) as staging_directory:
        yield staging_directory
        commit_files(staging_directory, directory, command)


def write_tables(directory: PathLike, tables: Mapping[str, pd.DataFrame]) -> None:
    """Write each of `tables` to `<directory>/<key>.csv`."""
    for name, table in tables.items():
        write_table(Path(directory, f"{name}.csv"), table)

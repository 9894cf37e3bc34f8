"""Builders of input files for the tests of the readers and of out-of-core data."""

import os
from pathlib import Path

import numpy as np

from wasserlearn.data.disk_arrays import DiskArray


def format_rows(rows, delimiter=" ", line_suffix=""):
    return "".join(delimiter.join(map(str, row)) + line_suffix + "\n" for row in rows)


POINTS = np.array([[0.5, 1.25, 2], [3.5, -4, 5], [6, 7.75, 8.5], [1, 1, 9.5], [2, 0.25, 1]])
POINTS_TEXT = format_rows(POINTS)
POINTS_CSV = "x,y,z\n" + format_rows(POINTS, ",")


def write_file(path, content):
    """Write a string or bytes without newline translation, and return `path`."""
    path.parent.mkdir(exist_ok=True, parents=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def write_files(directory, contents_by_name):
    for name, content in contents_by_name.items():
        write_file(directory / name, content)
    return directory


def copy_to_disk(array):
    disk_array = DiskArray.create_temporary(array.shape, array.dtype)
    disk_array[:] = array
    return disk_array


def get_collected_path(name):
    """Return `failing-inputs/<name>` beside the directory WASSERLEARN_DATA, or None if absent."""
    data_directory = os.environ.get("WASSERLEARN_DATA")
    if not data_directory:
        return None
    path = Path(data_directory).resolve().parent / "failing-inputs" / name
    return path if path.exists() else None


def write_case(directory, name, content):
    """Write a synthetic file. Return its path and that of any collected file of the same name."""
    paths = [write_file(directory / name, content), get_collected_path(name)]
    return [path for path in paths if path]


def get_case_id(value):
    """Identify a parametrized case by its file name or message, never by its content."""
    is_short_string = isinstance(value, str) and len(value) < 60 and "\n" not in value
    return value if is_short_string else ""

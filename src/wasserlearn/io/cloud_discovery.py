"""Selection of a source's cloud files, and the names and labels that their paths give."""

import re
from collections import Counter, defaultdict
from os.path import commonpath
from pathlib import Path, PurePosixPath

from wasserlearn.errors import InputError, format_list, warn_user
from wasserlearn.io.atomic import PathLike
from wasserlearn.io.error_context import prefix_errors
from wasserlearn.io.formats import (
    GRAPH_FORMATS,
    IMAGE_FORMATS,
    MULTI_CLOUD_FORMATS,
    SINGLE_CLOUD_FORMATS,
    TABLE_FORMATS,
    describe_unsupported_format,
)
from wasserlearn.io.manifest import read_manifest
from wasserlearn.io.results import OUTPUT_FILES, detect_output_command
from wasserlearn.io.sources import SourceFile
from wasserlearn.io.tables.table import Table

_POINT_FORMATS = SINGLE_CLOUD_FORMATS + MULTI_CLOUD_FORMATS
_MAX_METADATA_TABLES = 5  # beside graph files or images; more tables are themselves the clouds
_SPLIT_DIRECTORY_NAMES = frozenset(
    ("train", "test", "val", "valid", "validation", "unlabelled", "unlabeled", "unknown")
)


def select_cloud_files(path: PathLike, files: list[SourceFile]) -> list[SourceFile]:
    """Return the `files` of the source at `path` that contain clouds.

    Label tables and unrelated files are skipped with a warning, and earlier results without one.
    """
    files = _exclude_output_files(path, files)
    candidates = _select_by_format(path, files)
    if not candidates:
        cause = "it is empty."
        if files:
            commonest_format, _ = Counter(file.format for file in files).most_common(1)[0]
            supported_formats = _POINT_FORMATS + IMAGE_FORMATS + GRAPH_FORMATS
            cause = describe_unsupported_format(commonest_format, supported_formats)
        raise InputError(f"{path} contains no clouds: {cause}")
    cloud_files = _exclude_metadata_tables(candidates)
    skipped_paths = {file.path for file in files} - {file.path for file in cloud_files}
    if skipped_paths:
        warn_user(f"{format_list(sorted(skipped_paths))} is not read as a cloud.")
    if not cloud_files:
        raise InputError(f"{path} contains no clouds, only tables without coordinates.")
    return cloud_files


def get_cloud_names(files: list[SourceFile]) -> list[str]:
    """Return each file's name without its suffix, with its directories if it is not unique."""
    # A numeric suffix is part of the name: some cytometers write tube.001, tube.002, ...
    paths = [
        path if path.suffix[1:].isdecimal() else path.with_suffix("")
        for path in _remove_common_directory(files)
    ]
    name_counts = Counter(path.name for path in paths)
    return [path.name if name_counts[path.name] == 1 else str(path) for path in paths]


def get_directory_labels(files: list[SourceFile]) -> list[str]:
    """Return each file's outermost directory that is not a split such as "train", or else ""."""
    return [
        next((name for name in path.parent.parts if name.lower() not in _SPLIT_DIRECTORY_NAMES), "")
        for path in _remove_common_directory(files)
    ]


def _remove_common_directory(files: list[SourceFile]) -> list[PurePosixPath]:
    """Return each path relative to the deepest directory that contains all `files`."""
    depth = len(PurePosixPath(commonpath([file.path.parent for file in files])).parts)
    return [PurePosixPath(*file.path.parts[depth:]) for file in files]


def _exclude_output_files(path: PathLike, files: list[SourceFile]) -> list[SourceFile]:
    """Remove the results of earlier commands.

    After a killed command only the manifest identifies them, and in an archive only their names.
    """
    names_by_directory = defaultdict(set)
    for file in files:
        names_by_directory[file.path.parent].add(file.path.name)
    output_names = {
        directory: {
            *OUTPUT_FILES.get(detect_output_command(names) or "", []),
            *read_manifest(Path(path, directory)).sha256,
        }
        for directory, names in names_by_directory.items()
    }
    return [file for file in files if file.path.name not in output_names[file.path.parent]]


def _select_by_format(path: PathLike, files: list[SourceFile]) -> list[SourceFile]:
    """Return the files of one kind of data: neurons, graphs, images, or else points."""

    def filter_by_format(*formats: str) -> list[SourceFile]:
        return [file for file in files if file.format in formats]

    point_files = filter_by_format(*_POINT_FORMATS)
    table_count = len(filter_by_format(*TABLE_FORMATS))
    if neuron_files := filter_by_format(".swc"):
        if len(neuron_files) + table_count < len(point_files):
            raise InputError(
                f"{path} contains neurons among other data. Move them to a separate directory."
            )
        return neuron_files
    # A few tables beside graphs or images are their metadata. Graphs or images beside any other
    # point data only illustrate those data.
    if len(point_files) == table_count <= _MAX_METADATA_TABLES:
        for formats in (GRAPH_FORMATS, IMAGE_FORMATS):
            matching_files = filter_by_format(*formats)
            if len(matching_files) > 2 * table_count:
                return matching_files
    return point_files


def _exclude_metadata_tables(files: list[SourceFile]) -> list[SourceFile]:
    """Remove the tables that describe the other files.

    Tables whose names differ only in their digits are a series of clouds, and are not parsed here.
    """
    if len(files) == 1:
        return files
    stems = {file.path.stem.casefold() for file in files}
    series_names = [re.sub(r"\d+", "", file.path.stem) for file in files]
    series_sizes = Counter(series_names)
    return [
        file
        for file, series_name in zip(files, series_names, strict=True)
        if file.format not in TABLE_FORMATS
        or series_sizes[series_name] > 1
        or not _is_metadata_table(file, stems)
    ]


def _is_metadata_table(file: SourceFile, stems: set[str]) -> bool:
    """Test whether a table has a column that mostly lists file `stems`, or no numeric column."""
    with prefix_errors(file.path):
        table = Table(file.read_bytes())
        for column in table.columns:
            listed_stems = {
                re.sub(r"\.[a-z]\w*$", "", cell.casefold()) for cell in table.get_strings(column)
            }
            if len(listed_stems & stems) > min(len(table), len(stems)) / 2:
                return True
        return not any(map(table.is_numeric, table.columns))

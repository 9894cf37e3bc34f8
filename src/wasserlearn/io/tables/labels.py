"""Reading of the clouds' labels, from a table or from the clouds' metadata."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wasserlearn.data.clouds import Clouds
from wasserlearn.data.column_roles import (
    find_columns_by_role,
    is_design_column,
    matches_role,
    normalize_name,
    resolve_column_indices,
)
from wasserlearn.errors import InputError, format_list, warn_user
from wasserlearn.io.atomic import PathLike
from wasserlearn.io.error_context import prefix_errors
from wasserlearn.io.tables.name_matching import find_fuzzy_match
from wasserlearn.io.tables.sample_table import (
    SampleTable,
    clear_missing_markers,
    is_missing_marker,
)


class LabelTable(NamedTuple):
    """The labels of clouds, and the other columns that describe them.

    Attributes
    ----------
    labels : str ndarray of shape (n_clouds,)
        "" for an unlabeled cloud.
    columns : dict of str to str ndarray of shape (n_clouds,)
        The clouds' metadata and the table's other columns. A missing value is "".
    source : str
        Where the labels were read from, as a phrase for the user.
    column_name : str
        The name of the label column, or "" if it is uninformative, such as "label" or "2".
    """

    labels: np.ndarray
    columns: dict[str, np.ndarray]
    source: str
    column_name: str = ""


def read_labels(
    clouds: Clouds,
    path: PathLike | None = None,
    label_column: object = None,
    *,
    name_column: object = None,
    unlabelled: object = None,
) -> np.ndarray:
    """Read the label of each cloud.

    Parameters
    ----------
    clouds : Clouds
        The clouds, whose names are matched to the rows of the table.
    path : path-like, optional
        A CSV, TSV or XLSX table of names and labels, in any row order. A name may include a
        directory and a file suffix. By default the labels come from `clouds.metadata`, which has
        the class directories or the columns of the file that contained the clouds.
    label_column : str or int, optional
        The name or 1-based position of the column of labels. Inferred by default.
    name_column : str or int, optional
        The name or 1-based position of the column of names. Inferred by default.
    unlabelled : str or int, optional
        A label that marks an unlabeled cloud, in addition to an empty cell, NA, NaN and N/A. If -1
        could be either a class or such a marker, this must be "-1" or "none".

    Returns
    -------
    labels : str ndarray of shape (n_clouds,)
        The label of each cloud, or "" if it is unlabeled.

    Raises
    ------
    InputError
        If a column or the label -1 is ambiguous, or if the table's names do not match the clouds.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> clouds = Clouds([[[0.0]], [[1.0]], [[2.0]]], names=["a", "b", "c"])
    >>> with TemporaryDirectory() as directory:
    ...     path = Path(directory, "labels.csv")
    ...     _ = path.write_text("file,label\\nc.fcs,case\\na.fcs,control\\n")
    ...     read_labels(clouds, path).tolist()
    ['control', '', 'case']
    """
    return read_label_table(clouds, path, label_column, name_column, unlabelled).labels


def read_label_table(
    clouds: Clouds,
    path: PathLike | None,
    label_column: object,
    name_column: object,
    unlabelled: object,
    reserved_columns: Sequence[object] = (),
) -> LabelTable:
    """Read the labels as `read_labels` does, together with the other columns.

    `reserved_columns` have another role, such as the batch, so they are not inferred as the labels.
    """
    if path is not None:
        with prefix_errors(path):
            samples = SampleTable(path, clouds.names, name_column)
            labels, columns, source, column_name = _extract_labels(
                samples, clouds.names, label_column, reserved_columns
            )
        columns = clouds.metadata | columns
    else:
        columns = dict(clouds.metadata)
        candidates = [column for column in columns if column != "split" or label_column]
        if not candidates and label_column is None:
            return LabelTable(np.full(len(clouds), ""), columns, "no source")
        column_name = _select_label_column(candidates, candidates, label_column, reserved_columns)
        if label_column is None and not matches_role(column_name, "label"):
            warn_user(f"The labels are taken from column {column_name!r}.")
        labels = columns.pop(column_name)
        source = f"the clouds' metadata column {column_name!r}"
    columns = {name: clear_missing_markers(values) for name, values in columns.items()}
    if re.fullmatch(r"\d+|labels?", normalize_name(column_name)):
        column_name = ""
    return LabelTable(_clean_labels(labels, unlabelled), columns, source, column_name)


def _select_label_column(
    candidates: list[str],
    all_columns: list[str],
    requested: object,
    reserved_columns: Sequence[object],
) -> str:
    """Resolve `requested` among `all_columns`, or else infer the label among `candidates`."""
    if requested is not None:
        return all_columns[resolve_column_indices([requested], all_columns)[0]]
    reserved_keys = set(map(normalize_name, reserved_columns))
    candidates = [column for column in candidates if normalize_name(column) not in reserved_keys]
    candidates = [column for column in candidates if not is_design_column(column)] or candidates
    candidates = find_columns_by_role(candidates, "label") or candidates
    if not candidates:
        raise InputError("the table needs a column of labels in addition to the names.")
    if len(candidates) > 1:
        raise InputError(
            f"any of the columns {format_list(candidates)} could contain the labels. Set "
            "`label_column`."
        )
    return candidates[0]


def _extract_labels(
    samples: SampleTable, names: list[str], requested: object, reserved_columns: Sequence[object]
) -> LabelTable:
    """Align the columns of `samples` with the clouds. Missing-value markers are not yet cleared."""
    if samples.ambiguous_names:
        raise InputError(
            f"the cloud names {format_list(samples.ambiguous_names)} differ only in case or in "
            "Unicode normalization. Rename them."
        )
    label_column = _select_label_column(
        samples.value_columns, list(samples.columns), requested, reserved_columns
    )
    _check_row_names(samples, label_column, names)
    labels, conflicting_names = samples.align_column(label_column)
    if conflicting_names:
        raise InputError(
            f"the table assigns two different labels to {format_list(conflicting_names)}. Remove "
            "one."
        )
    other_columns = {
        column: samples.align_column(column)[0]
        for column in samples.columns
        if column != label_column and not samples.table.is_saved_index(column)
    }
    source_parts = [
        f"column {label_column!r}",
        *samples.table.provenance,
        f"matched by the names in {samples.name_column!r}",
    ]
    return LabelTable(labels, other_columns, ", ".join(source_parts), label_column)


def _check_row_names(samples: SampleTable, label_column: str, names: list[str]) -> None:
    """Raise an error if rows that match no cloud suggest a mistake; otherwise warn about them."""
    row_labels = samples.columns[label_column]
    is_labeled = (row_labels != "") & ~is_missing_marker(row_labels)
    is_unmatched = samples.item_indices < 0
    is_unnamed = samples.row_names == ""
    if 2 * np.count_nonzero(is_labeled & is_unmatched) > is_labeled.sum():
        examples = format_list(samples.row_names[is_labeled & is_unmatched], 3)
        raise InputError(
            f"most labeled rows match no cloud, such as {examples}; the clouds are "
            f"{format_list(names, 3)}. Fix the names, remove those rows, or set `name_column`."
        )
    unknown_names = samples.row_names[is_unmatched & ~is_unnamed].tolist()
    unlisted_indices = np.setdiff1d(np.arange(len(names)), samples.item_indices)
    if match := find_fuzzy_match(unknown_names, [names[index] for index in unlisted_indices]):
        row_name, cloud_name = match
        raise InputError(
            f"the name {row_name!r} matches no cloud, but is similar to the cloud {cloud_name!r}, "
            "which has no row. Fix the name, or add a row without a label for that cloud."
        )
    if (is_labeled & is_unnamed).any():
        line_number = samples.table.get_line_number((is_labeled & is_unnamed).argmax())
        raise InputError(f"line {line_number} has a label but no name.")
    if unknown_names:
        warn_user(
            f"The label table has rows for {format_list(unknown_names)}, which match no cloud. "
            "Those rows are ignored.",
            redacted="The label table has rows that match no cloud. Those rows are ignored.",
        )


def _clean_labels(labels: np.ndarray, unlabelled: object) -> np.ndarray:
    """Replace missing-value markers and `unlabelled` with "", and validate the other labels."""
    is_missing = is_missing_marker(labels)
    if is_missing.any():
        warn_user(
            f"{is_missing.sum():,} labels are {format_list(np.unique(labels[is_missing]))}, which "
            "is treated as unlabeled."
        )
    if unlabelled is not None and normalize_name(unlabelled) != "none":
        is_missing |= (labels == str(unlabelled)) | (labels == f"{unlabelled}.0")
    labels = np.where(is_missing, "", labels)
    unique_labels = {re.sub(r"\.0$", "", label) for label in set(labels.tolist())} - {""}
    if unlabelled is None and _is_minus_one_ambiguous(unique_labels):
        raise InputError(
            "The label -1 could be a class, or could mark an unlabeled cloud. Set `unlabelled` to "
            "-1 if it is a marker, or to none if it is a class."
        )
    _check_letter_case(unique_labels)
    return labels


def _is_minus_one_ambiguous(unique_labels: set[str]) -> bool:
    """Test whether -1 occurs, other than as the opposite of 1 or among real-valued measurements."""
    if "-1" not in unique_labels or unique_labels <= {"-1", "1", "+1"}:
        return False
    negative_or_decimal = r"-\d+|-?\d*[.,]\d+"
    return not any(re.fullmatch(negative_or_decimal, label) for label in unique_labels - {"-1"})


def _check_letter_case(unique_labels: set[str]) -> None:
    """Reject labels that differ only in case. Single letters, such as alleles A and a, may."""
    spellings_by_key = defaultdict(set)
    for label in unique_labels:
        spellings_by_key[label.casefold()].add(label)
    for key, spellings in spellings_by_key.items():
        if len(spellings) > 1 and len(key) > 1:
            raise InputError(
                f"The labels {format_list(sorted(spellings))} differ only in case. Use one "
                "spelling."
            )

"""Each cloud's label, subject and batch, as the options of a command or a study specify them."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from wasserlearn.data.clouds import Clouds
from wasserlearn.data.column_roles import (
    find_batch_column,
    find_subject_column,
    normalize_name,
    resolve_column_indices,
)
from wasserlearn.data.outcomes.base import Outcome
from wasserlearn.data.study_design import NO_GROUPS
from wasserlearn.errors import InputError, capture_warnings, format_list, warn_user
from wasserlearn.io.tables.labels import read_label_table
from wasserlearn.io.tables.metadata import read_metadata
from wasserlearn.summaries.columns import resolve_report_columns

Columns = dict[str, np.ndarray]


class SampleAnnotations(NamedTuple):
    """The labels and the metadata of a set of clouds.

    Attributes
    ----------
    labels : str ndarray of shape (n_clouds,)
        Empty for an unlabeled cloud.
    columns : dict of str to str ndarray of shape (n_clouds,)
        All columns other than the labels.
    source : str
        Where the labels were read from, as a phrase.
    label_column : str
        Empty if the column has no informative name.
    group_column, batch_column : str or None
        The keys in `columns` of the subjects and of the batches. `group_column` is `NO_GROUPS` if
        the user declared one cloud for each subject.
    """

    labels: np.ndarray
    columns: Columns
    source: str
    label_column: str
    group_column: str | None
    batch_column: str | None

    @property
    def column_names(self) -> list[str]:
        """The names of all columns, including the label column."""
        return [*self.columns, self.label_column or "label"]


def _resolve_design_column(
    columns: Columns, option_name: str, requested: object, detect: Callable[[Columns], str | None]
) -> str | None:
    """Return the column that the option's value `requested` names; by default, `detect` one.

    The value "none" removes every detectable column from `columns`, so that no later step uses it.
    """
    if requested is None:
        if detected := detect(columns):
            warn_user(
                f"Column {detected!r} is used as the {option_name}. If that is wrong, set "
                f"`{option_name}` to none."
            )
        return detected
    if normalize_name(requested) == "none":
        while detected := detect(columns):
            del columns[detected]
        return None
    if normalize_name(requested) not in map(normalize_name, columns):
        raise InputError(
            f"{option_name}={requested!r} is not a metadata column. Available columns: "
            f"{format_list(columns, 30) or 'none'}."
        )
    names = list(columns)
    return names[resolve_column_indices([requested], names)[0]]


def load_annotations(
    clouds: Clouds, options: Mapping[str, Any], outcome_type: type[Outcome]
) -> SampleAnnotations:
    """Read the label table, or else the clouds' own metadata. `Outcome` accepts any labels."""
    unlabeled_marker = options["unlabelled"]
    if unlabeled_marker is None:
        unlabeled_marker = outcome_type.default_unlabeled_marker
    reserved_columns = [options[name] for name in ("group", "batch") if options[name] is not None]
    reserved_columns += options.get("covariates") or []
    labels, columns, source, label_column = read_label_table(
        clouds,
        options["labels"],
        options["label_column"],
        options["name_column"],
        unlabeled_marker,
        reserved_columns,
    )
    outcome_type.check_file_labels(labels)
    group_column = _resolve_design_column(columns, "group", options["group"], find_subject_column)
    if options["group"] is not None:
        group_column = group_column or NO_GROUPS
    batch_column = _resolve_design_column(columns, "batch", options["batch"], find_batch_column)
    return SampleAnnotations(labels, columns, source, label_column, group_column, batch_column)


def check_has_labels(annotations: SampleAnnotations) -> None:
    """Raise `InputError` if no cloud has a label."""
    if not any(annotations.labels):
        raise InputError(
            "No cloud has a label. Give a table of labels, or use a directory for each class. To "
            "analyze the clouds without labels, use wasserlearn explore."
        )


def get_requested_columns(
    options: Mapping[str, Any], available: Iterable[str], clouds: Clouds
) -> list[str]:
    """Resolve the option `report_columns` against the `available` column names.

    A study with both `labels` and `metadata` has one list for two reports, so a column of either
    table is valid.
    """
    available = list(available)
    table_paths = [options.get("labels"), options.get("metadata")]
    if options["report_columns"] and all(table_paths) and table_paths[0] != table_paths[1]:
        with capture_warnings([]):  # the job that uses each table reports its warnings
            for path in filter(None, table_paths):
                available += read_metadata(path, clouds.names, options["name_column"])
    return resolve_report_columns(options["report_columns"], dict.fromkeys(available))


def summarize_input(clouds: Clouds, annotations: SampleAnnotations | None = None) -> str:
    """Describe the clouds, their coordinates and their labels in one line."""
    extreme_sizes = sorted({clouds.sizes.min(), clouds.sizes.max()})
    size_range = " to ".join(f"{size:,}" for size in extreme_sizes)
    coordinates = f"{clouds.dimension} without names" if clouds.dimension else "none"
    if clouds.feature_names:
        coordinates = format_list(clouds.feature_names, 50)
    clauses = [
        f"Read {len(clouds):,} clouds of {size_range} points",
        *clouds.provenance,
        f"coordinates {coordinates}",
    ]
    if annotations:
        label_count = np.count_nonzero(annotations.labels)
        clauses.append(f"{label_count:,} have a label, from {annotations.source}")
    return "; ".join(clauses) + "."

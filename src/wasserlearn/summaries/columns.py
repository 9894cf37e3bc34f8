"""Selection of the metadata columns that a report shows."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from wasserlearn.data.clouds import Clouds
from wasserlearn.data.codes import encode_groups
from wasserlearn.data.column_roles import find_subject_column, is_design_column
from wasserlearn.data.covariates import parse_numbers
from wasserlearn.data.privacy import Metadata, is_same_column, redact_metadata
from wasserlearn.errors import InputError, format_list
from wasserlearn.estimators.supervised import SupervisedEstimator


class ReportColumns(NamedTuple):
    """The columns that a report shows, as strings, and the names of the omitted ones."""

    shown: dict[str, np.ndarray]
    omitted: list[str]

    @property
    def notes(self) -> tuple[str, ...]:
        """The note that lists the omitted columns, if there are any."""
        if not self.omitted:
            return ()
        return (
            f"The report omits the columns {format_list(self.omitted, 100)}, whose values could "
            "identify a subject. To include any of them, set `report_columns`.",
        )

    def parse_numeric(self) -> dict[str, np.ndarray]:
        """Return `shown`, with the columns that hold measurements converted to floats."""
        columns = {}
        for name, strings in self.shown.items():
            numbers = None if is_design_column(name) else parse_numbers(strings.astype(str))
            columns[name] = strings if numbers is None else numbers
        return columns


def _find_column(name: str, available: Iterable[str]) -> str | None:
    """Return `name` if it is available, or else the first column with an equivalent name."""
    matches = [column for column in available if column == name or is_same_column(column, name)]
    return name if name in matches else next(iter(matches), None)


def resolve_report_columns(
    requested: str | Iterable[object] | None, available: Iterable[str]
) -> list[str]:
    """Return the names in `available` that `requested` refers to, or raise `InputError`."""
    if requested is None:
        return []
    available = list(available)
    resolved = []
    for name in [requested] if isinstance(requested, str) else requested:
        if (column := _find_column(str(name), available)) is None:
            raise InputError(
                f"`report_columns` contains {str(name)!r}, which is not a metadata column. "
                f"Available columns: {format_list(available, 30) or 'none'}."
            )
        resolved.append(column)
    return resolved


def _add_requested_columns(
    redacted: Metadata, metadata: Metadata, names: Sequence[object], requested: Sequence[str]
) -> ReportColumns:
    item_names = np.array(list(map(str, names)))
    columns = ReportColumns({}, [])
    for name, values in metadata.items():
        if name in requested:
            columns.shown[name] = values
        elif name in redacted:
            columns.shown[name] = redacted[name]
        elif ((values != "") & (values != item_names)).any():  # item names are always shown
            columns.omitted.append(name)
    return columns


def select_item_columns(
    metadata: Metadata, names: Sequence[object], requested: Sequence[str], subject_column: str = ""
) -> ReportColumns:
    """Select columns for items whose subjects are known only from `metadata`.

    `subject_column` is used if `metadata` has it; otherwise the column is detected.
    """
    column = _find_column(subject_column, metadata) or find_subject_column(metadata) or ""
    groups = np.arange(len(names))
    if column:
        groups = encode_groups(metadata[column], len(names), column)
    redacted = redact_metadata(metadata, groups, column)
    return _add_requested_columns(redacted, metadata, names, requested)


def select_model_columns(
    model: SupervisedEstimator, clouds: Clouds, requested: Sequence[str]
) -> ReportColumns:
    """Select columns for the `clouds` that `model` was fitted on, except the label column."""
    metadata = {
        name: values
        for name, values in clouds.metadata.items()
        if not is_same_column(name, model.label_column_)
    }
    batch_column = (model.validation_ or {}).get("batched_by") or ""
    redacted = redact_metadata(
        metadata, model.design_.groups, model.design_.group_column, batch_column
    )
    return _add_requested_columns(redacted, metadata, clouds.names, requested)

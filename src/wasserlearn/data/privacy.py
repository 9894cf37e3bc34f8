"""Which metadata values may be written to a report, a saved model or a pickle."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from wasserlearn.data.codes import (
    encode_groups,
    encode_rare_values,
    encode_values,
    find_rare_levels,
)
from wasserlearn.data.column_roles import is_design_column, matches_role, normalize_name

Metadata = Mapping[str, np.ndarray]

MAX_LEVEL_COUNT = 10
#: With unknown subjects, a column with more levels than this could be the subject ID.
MAX_LEVEL_COUNT_WITHOUT_SUBJECTS = 5


def _count_levels(values: np.ndarray) -> int:
    return len(pd.unique(values[values != ""]))


def _infer_subject_partitions(metadata: Metadata) -> list[np.ndarray]:
    """Return the subject indices implied by each column that could be a subject ID.

    Such a column has one level (one subject's samples), many levels, or at least three levels that
    map one-to-one to those of another column, as a name does to a record number.
    """
    partitions = [encode_groups(values, len(values), name) for name, values in metadata.items()]
    occurrences = Counter(partition.tobytes() for partition in partitions)
    return [
        partition
        for partition, level_count in zip(
            partitions, map(_count_levels, metadata.values()), strict=True
        )
        if level_count == 1
        or level_count > MAX_LEVEL_COUNT_WITHOUT_SUBJECTS
        or (level_count > 2 and occurrences[partition.tobytes()] > 1)
    ]


def find_shared_categories(
    metadata: Metadata, subjects: np.ndarray, subject_column: str
) -> list[str]:
    """Return the columns that have few levels, each of which several subjects share.

    `subjects` has a subject index per item, and `subject_column` names its source. If that is
    empty, or the column has empty cells, the levels must also be shared under every partition that
    `_infer_subject_partitions` returns.
    """
    inferred = []
    if not subject_column or any(
        (values == "").any()
        for name, values in metadata.items()
        if is_same_column(name, subject_column)
    ):
        inferred = _infer_subject_partitions(metadata)

    def is_shared_category(values: np.ndarray) -> bool:
        is_present = values != ""
        level_indices, levels = pd.factorize(values[is_present])
        return len(levels) <= MAX_LEVEL_COUNT and not any(
            find_rare_levels(level_indices, partition[is_present]).any()
            for partition in (subjects, *inferred)
        )

    return [name for name, values in metadata.items() if is_shared_category(values)]


def is_same_column(name: str, other_name: str) -> bool:
    """Return whether a non-empty `other_name` refers to the column `name`."""
    return bool(other_name) and normalize_name(name) == normalize_name(other_name)


def redact_metadata(
    metadata: Metadata, subjects: np.ndarray, subject_column: str, batch_column: str = ""
) -> dict[str, np.ndarray]:
    """Return the shared categories unchanged, the subjects as codes, and the batches.

    The rare levels of `batch_column` become codes. All other columns are omitted.
    """
    shared, redacted = find_shared_categories(metadata, subjects, subject_column), {}
    for name, values in metadata.items():
        if is_same_column(name, subject_column):
            redacted[name] = encode_values(values)
        elif is_same_column(name, batch_column):
            redacted[name] = encode_rare_values(values, subjects)
        elif name in shared:
            redacted[name] = values
    return redacted


def redact_model_metadata(
    metadata: Metadata, subjects: np.ndarray, subject_column: str, batch_column: str
) -> dict[str, np.ndarray]:
    """Return the columns that `validate` reads; as codes where `redact_metadata` omits them."""
    redacted = redact_metadata(metadata, subjects, subject_column, batch_column)
    return {
        name: redacted[name]
        if name in redacted and not matches_role(name, "subject")
        else encode_values(values)
        for name, values in metadata.items()
        if is_design_column(name)
    }

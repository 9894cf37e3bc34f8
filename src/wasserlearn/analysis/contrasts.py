"""The comparisons that an outcome implies: between classes, or along a number."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wasserlearn.data.codes import get_missing_mask
from wasserlearn.data.outcomes.base import Outcome
from wasserlearn.data.outcomes.class_labels import UNLABELED
from wasserlearn.data.outcomes.classification import Classification
from wasserlearn.data.outcomes.regression import Regression
from wasserlearn.errors import InputError, format_list, warn_user

_MAX_INTEGER_CLASSES = 4
_CONTROL_NAME = re.compile(
    r"(?i)(ref(erence)?|controls?|ctrl|healthy|normal|base ?line|before|pre|no|neg(ative)?|wt|"
    r"wild.?type|vehicle|placebo|mock|sham|naive|un(treated|stim(ulated)?|infected))([\W_].*)?|.+-"
)


class Contrast(NamedTuple):
    """The samples at `indices`, and their predictor: 0 or 1 for two classes, or else a number."""

    name: str
    indices: np.ndarray
    predictor: np.ndarray


def _is_measurement(y: Any) -> bool:
    """Test whether the labels are more than two distinct numbers, and not just a few integers."""
    values = np.asarray(y, object).ravel()
    numbers = pd.to_numeric(pd.unique(values[~get_missing_mask(values)]), errors="coerce")
    if np.isnan(numbers).any():
        return False
    level_count = int(np.count_nonzero(numbers != UNLABELED))
    return level_count > (2 if (numbers % 1).any() else _MAX_INTEGER_CLASSES)


def _find_reference(class_names: list[str], reference_level: object) -> int:
    """Return the index of `reference_level`; by default of a name like control, or else 0."""
    if reference_level is None:
        is_control = [bool(_CONTROL_NAME.fullmatch(name)) for name in class_names]
        reference = int(np.argmax(is_control))
        if not is_control[reference]:
            warn_user(
                f"Effects are relative to the class {class_names[reference]!r}. To choose another, "
                "set `reference_level`."
            )
        return reference
    numbers = pd.to_numeric(np.array([reference_level, *class_names], object), errors="coerce")
    for is_match in (np.array(class_names) == str(reference_level), numbers[1:] == numbers[0]):
        if is_match.any():
            return int(is_match.argmax())
    raise InputError(
        f"reference_level={reference_level!r} is not a label. The labels are "
        f"{format_list(class_names, 20)}."
    )


def encode_contrasts(
    y: Any, sample_count: int, reference_level: object, outcome_name: str
) -> tuple[Outcome, list[Contrast]]:
    """Encode `y`, and compare each class with the reference; or, for a number, fit a slope."""
    outcome: Outcome
    if reference_level is None and _is_measurement(y):
        outcome = Regression.parse_labels(y, sample_count)
        name = f"per unit of {outcome_name or outcome.default_name}"
        return outcome, [Contrast(name, outcome.labeled_indices, outcome.targets[:, 0])]
    outcome = Classification.parse_labels(y, sample_count)
    names, contrasts = outcome.output_names, []
    if len(names) > max(2, len(outcome) / 2):
        raise InputError(
            f"The {len(outcome)} labels have {len(names)} classes, too many to compare: "
            f"{format_list(names[::-1])}. If they are measurements, make every one a number or "
            "empty, and set no `reference_level`."
        )
    reference = _find_reference(names, reference_level)
    for column in np.delete(np.arange(len(names)), reference).tolist():
        rows = np.flatnonzero(outcome.targets[:, [reference, column]].any(axis=1))
        name = f"{names[column]} vs {names[reference]}"
        contrasts.append(
            Contrast(name, outcome.labeled_indices[rows], outcome.targets[rows, column])
        )
    return outcome, contrasts


def build_one_vs_rest_contrasts(outcome: Outcome) -> list[Contrast]:
    """Return a contrast for each target column, indexed within the labeled samples.

    Of two classes only the second gets one, since the first's is its opposite.
    """
    names = [f"{name} vs the rest" for name in outcome.output_names]
    if len(names) <= 2:
        names = [" vs ".join(outcome.output_names[::-1]) if names[1:] else "per unit"]
    predictors = outcome.targets.T[-len(names) :]
    return [
        Contrast(name, np.arange(len(outcome)), x)
        for name, x in zip(names, predictors, strict=True)
    ]

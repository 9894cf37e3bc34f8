"""Validation of the two arguments of a transport function, whose columns are matched by name."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wasserlearn.data.clouds import Clouds
from wasserlearn.data.columns import get_column_names, get_column_order
from wasserlearn.data.point_roles import NO_COLUMN
from wasserlearn.errors import InputError, format_list


def match_columns(
    first_names: Sequence[str] | None, second_names: Sequence[str] | None, arguments: Sequence[str]
) -> list[int] | None:
    """Return the indices that put the second argument's columns in the order of the first's.

    Returns None if the order is the same, or if either has no names. `arguments` names both.
    """
    if first_names is None or second_names is None or list(first_names) == list(second_names):
        return None
    pairs = (first_names, second_names), (second_names, first_names)
    for argument, (names, other_names) in zip(arguments, pairs, strict=True):
        if missing := [name for name in other_names if name not in names]:
            cause = f"lacks the columns {format_list(missing)}"
        elif len(set(names)) < len(names):
            cause = f"has duplicate column names among {format_list(names)}"
        else:
            continue
        raise InputError(
            f"The columns of {' and '.join(arguments)} are matched by name, but {argument} "
            f"{cause}. Pass the same columns in both, or arrays to match them by position."
        )
    return get_column_order(second_names, first_names)


def build_cloud_pair(x: Any, y: Any, x_weights: Any = None, y_weights: Any = None) -> Clouds:
    """Validate the point arrays or data frames `x` and `y`, and return them as two clouds."""
    match_columns(get_column_names(x), get_column_names(y), ("x", "y"))
    weights = None
    if x_weights is not None or y_weights is not None:
        weights = [
            np.ones(np.shape(x)[:1]) if x_weights is None else x_weights,
            np.ones(np.shape(y)[:1]) if y_weights is None else y_weights,
        ]
    return Clouds([x, y], weights, ["x", "y"], types=NO_COLUMN)  # reorders the columns of `y`

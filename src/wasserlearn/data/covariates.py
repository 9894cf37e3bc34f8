"""Conversion of a metadata column, given as strings, to numbers and to a design matrix."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from wasserlearn.data.codes import get_missing_mask
from wasserlearn.data.columns import resolve_column
from wasserlearn.errors import InputError

# A leading zero marks an identifier, such as 007, rather than a number.
_NUMBER_PATTERN = r"[+-]?((0|[1-9]\d*)([.,]\d*)?|\.\d+)([eE][+-]?\d{1,2})?"
_DATE_PATTERN = r"\d{1,4}[-/. ]\w{1,9}[-/. ]\d{1,4}([ T].*)?"
_MAX_LEVELS = 100
#: Numbers with at most this many distinct values may be codes, such as scanners 1 to 4.
MAX_CODE_LEVELS = 8
MIN_PARSED_FRACTION = 0.8  # the other cells hold markers such as "n.d."


def parse_numbers(strings: np.ndarray) -> np.ndarray | None:
    """Parse a column with more than two distinct numbers, with NaN for empty cells; else None."""
    values = pd.Series(strings[strings != ""], dtype=str)
    if not values.str.fullmatch(_NUMBER_PATTERN).all() or values.nunique() <= 2:
        return None
    strings = np.where(strings == "", "nan", strings).astype(str)
    return np.char.replace(strings, ",", ".").astype(float)


def convert_to_strings(values: Any) -> np.ndarray:
    """Convert a column to strings without surrounding spaces, and with "" where it is missing."""
    values = np.asarray(values, object)
    strings = np.char.strip(values.astype(str))
    return np.where(get_missing_mask(values) | (strings == "nan"), "", strings)


def coerce_numbers(strings: np.ndarray) -> np.ndarray:
    """Parse numbers with a decimal point or comma. Any other string, or infinity, gives NaN."""
    numbers = pd.to_numeric(np.char.replace(strings.astype(str), ",", "."), errors="coerce")
    return np.where(np.isfinite(numbers), numbers, np.nan)


def find_equal_column(
    metadata: Mapping[str, np.ndarray], values: np.ndarray, indices: np.ndarray
) -> str:
    """Return the name of a column that equals `values` at `indices`, or an empty string."""
    for name, strings in metadata.items():
        column = parse_numbers(strings[indices]) if values.dtype.kind in "iuf" else strings[indices]
        if column is not None and column.tolist() == values[indices].tolist():
            return name
    return ""


def parse_ordered_values(strings: np.ndarray) -> np.ndarray | None:
    """Parse a column of mostly numbers or dates, with NaN for the other cells; else None."""
    codes, levels = pd.factorize(strings)
    levels = pd.Series(levels, dtype=str)
    min_count = MIN_PARSED_FRACTION * np.count_nonzero(strings != "")
    is_number = levels.str.fullmatch(_NUMBER_PATTERN).to_numpy()[codes]
    if is_number.sum() >= min_count:
        return parse_numbers(np.where(is_number, strings, ""))
    is_date = levels.str.fullmatch(_DATE_PATTERN)
    if is_date.to_numpy()[codes].sum() < min_count:
        return None
    with warnings.catch_warnings(action="ignore"):  # pandas reports the format that it inferred
        readings = [
            pd.to_datetime(levels.where(is_date), errors="coerce", dayfirst=dayfirst, utc=True)
            for dayfirst in (False, True)
        ]
    return max(readings, key=pd.Series.count).rank().to_numpy()[codes]


def encode_numbers(numbers: np.ndarray) -> np.ndarray:
    """Return the linear and quadratic terms of the normal scores, and an indicator of NaN."""
    ranks = pd.Series(numbers).rank().to_numpy()
    is_missing = np.isnan(ranks)
    scores = ndtri(ranks / (np.count_nonzero(~is_missing) + 1))
    return np.column_stack([np.nan_to_num(scores), np.nan_to_num((scores**2 - 1) / 2), is_missing])


def encode_levels(codes: np.ndarray) -> np.ndarray:
    """Return the indicators of the most frequent levels among the integer `codes`."""
    frequent_levels = np.argsort(-np.bincount(codes), kind="stable")[:_MAX_LEVELS]
    return (codes[:, None] == frequent_levels).astype(np.float32)


def encode_covariate(strings: np.ndarray) -> np.ndarray | None:
    """Return the design matrix of a column, or None if it is constant or an identifier."""
    levels, codes = np.unique(strings, return_inverse=True)
    if len(levels) > MAX_CODE_LEVELS and (values := parse_ordered_values(strings)) is not None:
        return encode_numbers(values)
    return encode_levels(codes) if 1 < len(levels) <= 0.75 * len(strings) else None


def encode_adjustment(strings: np.ndarray) -> np.ndarray:
    """Return the columns by which a linear model adjusts for a covariate.

    Measurements enter linearly, with an indicator of missing values. Text, and a few numbers that
    each recur as codes do, enter as the indicators of their levels.
    """
    levels, codes = np.unique(strings, return_inverse=True)
    may_be_codes = len(levels) <= min(MAX_CODE_LEVELS, len(strings) / 4)
    if may_be_codes or (values := parse_ordered_values(strings)) is None:
        return np.eye(len(levels))[codes]
    return np.column_stack([np.nan_to_num(values), np.isnan(values)])


def resolve_covariates(
    covariates: Any, metadata: Mapping[str, np.ndarray], names: Sequence[str]
) -> dict[str, np.ndarray]:
    """Convert a data frame, or names of `metadata` columns, to strings with "" where missing.

    A data frame that is indexed by the clouds' `names` is matched by name, and any other by row.
    """
    if covariates is None:
        return {}
    if not isinstance(covariates, pd.DataFrame | Mapping):
        keys = [covariates] if isinstance(covariates, str) else list(covariates)
        if not all(isinstance(key, str) for key in keys):
            raise InputError("`covariates` must be a data frame, or names of metadata columns.")
        covariates = {key: resolve_column(key, metadata) for key in keys}
    elif isinstance(covariates, pd.DataFrame) and set(covariates.index) == set(names):
        covariates = covariates.loc[list(names)]
    columns = {}
    for key, column in covariates.items():
        values = convert_to_strings(column)
        if values.shape != (len(names),):
            raise InputError(
                f"Covariate {key!r} has shape {values.shape}, but there are {len(names)} clouds."
            )
        columns[str(key)] = values
    return columns

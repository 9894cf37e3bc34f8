"""Encoding of categorical values as integers, and as pseudonyms that reveal no identifier."""

from typing import Any

import numpy as np
import pandas as pd

from wasserlearn.data.seeds import make_rng
from wasserlearn.errors import InputError

MIN_SUBJECTS_PER_LEVEL = 3


def get_missing_mask(values: Any) -> np.ndarray:
    """Flag None, NaN and the empty string."""
    values = np.asarray(values, object)
    return np.where(pd.isna(values), "", values) == ""


def encode_groups(
    values: Any, sample_count: int, name: str, pool_missing: bool = False
) -> np.ndarray:
    """Number the distinct values from 0, in order of first occurrence.

    Each missing value gets its own number, or with `pool_missing` they share one. `name` is the
    argument's name, for the error message.
    """
    values = np.asarray(values, object)
    if values.shape != (sample_count,):
        raise InputError(f"{name} has shape {values.shape}, but there are {sample_count} clouds.")
    codes = pd.factorize(np.where(pd.isna(values), None, values))[0]
    is_missing = get_missing_mask(values)
    codes[is_missing] = sample_count + (0 if pool_missing else np.arange(is_missing.sum()))
    return pd.factorize(codes)[0]


def make_codes(level_count: int) -> np.ndarray:
    """Return one code per level index, shuffled because rows are often sorted by name."""
    numbers, width = make_rng(0, "codes").permutation(level_count) + 1, len(str(level_count))
    return np.array([f"(code {number:0{width}})" for number in numbers])


def find_rare_levels(level_indices: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """Return a mask of the levels that fewer than `MIN_SUBJECTS_PER_LEVEL` subjects have."""
    return pd.Series(subjects).groupby(level_indices).nunique().to_numpy() < MIN_SUBJECTS_PER_LEVEL


def encode_values(values: np.ndarray) -> np.ndarray:
    """Replace each non-empty value by a code that depends only on the rows where it occurs."""
    level_indices, levels = pd.factorize(values)
    return np.where(values == "", "", make_codes(len(levels))[level_indices])


def encode_rare_levels(
    levels: np.ndarray, level_indices: np.ndarray, subjects: np.ndarray
) -> np.ndarray:
    """Replace each non-empty level that few subjects share by its code."""
    is_rare = find_rare_levels(level_indices, subjects) & (levels != "")
    # The result is rebuilt from a list so that its dtype does not retain the longest name's length.
    return np.array(np.where(is_rare, make_codes(len(levels)), levels).tolist())


def encode_rare_values(values: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """Apply `encode_values` to the rare levels only."""
    level_indices, levels = pd.factorize(values)
    return encode_rare_levels(levels, level_indices, subjects)[level_indices]

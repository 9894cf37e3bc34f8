"""The design matrix of a model's covariates, for fitted and for new samples.

The linear model has a unit ridge, so a column's scale is the prior standard deviation of its
coefficient, in units of the noise.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from wasserlearn.data.covariates import MAX_CODE_LEVELS, MIN_PARSED_FRACTION, coerce_numbers
from wasserlearn.errors import InputError, format_list, warn_user

_LINEAR_SCALE = 3
_QUADRATIC_SCALE = 0.05
_MISSING_SCALE = 0.5
_CODE_SCALE = 0.25  # a few distinct numbers may be codes, such as scanners 1 to 4
_MAX_QUADRATIC_Z_SCORE = 3
_MAX_LEVELS = 200


def _normalize_levels(strings: np.ndarray) -> np.ndarray:
    return np.char.lower(np.char.strip(strings.astype(str)))


class _NumericTerms:
    """A linear term, a shrunken nonlinear one, and an indicator of missing values."""

    def __init__(self, numbers: np.ndarray) -> None:
        self._mean, self._std = np.nanmean(numbers), np.nanstd(numbers) or 1
        self._levels = np.unique(numbers[~np.isnan(numbers)])

    def find_missing(self, strings: np.ndarray) -> np.ndarray:
        return np.isnan(coerce_numbers(strings))

    def transform(self, strings: np.ndarray) -> np.ndarray:
        numbers = coerce_numbers(strings)
        z_scores = np.nan_to_num((numbers - self._mean) / self._std)
        if len(self._levels) <= MAX_CODE_LEVELS:
            nonlinear = _CODE_SCALE * (numbers[:, None] == self._levels)
        else:
            nonlinear = _QUADRATIC_SCALE * np.minimum(abs(z_scores), _MAX_QUADRATIC_Z_SCORE) ** 2
        return np.column_stack(
            [_LINEAR_SCALE * z_scores, nonlinear, _MISSING_SCALE * np.isnan(numbers)]
        )


class _CategoryTerms:
    """The centered indicators of the levels, so that an unseen level has the mean effect."""

    def __init__(self, strings: np.ndarray) -> None:
        self.levels, counts = np.unique(_normalize_levels(strings), return_counts=True)
        self._proportions = counts / counts.sum()

    def find_missing(self, strings: np.ndarray) -> np.ndarray:
        return (strings == "") | ~np.isin(_normalize_levels(strings), self.levels)

    def transform(self, strings: np.ndarray) -> np.ndarray:
        indicators = _normalize_levels(strings)[:, None] == self.levels
        return (indicators - self._proportions) * indicators.any(axis=1, keepdims=True)


def _fit_terms(name: str, strings: np.ndarray, is_batch: bool) -> _NumericTerms | _CategoryTerms:
    if not (value_count := np.count_nonzero(strings != "")):
        raise InputError(f"Covariate {name!r} is empty for every cloud.")
    numbers = coerce_numbers(strings)
    if not is_batch and np.isfinite(numbers).sum() >= MIN_PARSED_FRACTION * value_count:
        return _NumericTerms(numbers)
    terms = _CategoryTerms(strings)
    if len(terms.levels) > min(max(len(strings) / 2, 2), _MAX_LEVELS):
        raise InputError(
            f"Covariate {name!r} is not numeric, and has {len(terms.levels):,} levels among "
            f"{len(strings):,} clouds, too many for a category. Convert it to numbers, or omit it."
        )
    return terms


class CovariateEncoder:
    """Encodes columns of strings like the fitted `columns`. `batch_column` is always a category."""

    def __init__(self, columns: Mapping[str, np.ndarray], batch_column: str) -> None:
        self._terms = {
            name: _fit_terms(name, strings, name == batch_column)
            for name, strings in columns.items()
        }

    def transform(self, columns: Mapping[str, np.ndarray]) -> np.ndarray:
        """Return the `(n_samples, n_terms)` design matrix."""
        return np.hstack([terms.transform(columns[name]) for name, terms in self._terms.items()])

    def warn_missing_values(self, columns: Mapping[str, np.ndarray]) -> None:
        """Tell the user how many values of each covariate are missing or unusable."""
        for name, terms in self._terms.items():
            if not len(missing := columns[name][terms.find_missing(columns[name])]):
                continue
            message = (
                f"Covariate {name!r} is missing for {len(missing):,} of {len(columns[name]):,} "
                "clouds. They are kept, with the effect of a missing value or else the mean effect."
            )
            unusable = pd.unique(missing[missing != ""])
            details = f" That count includes {format_list(unusable)}." if len(unusable) else ""
            warn_user(message + details, redacted=message)

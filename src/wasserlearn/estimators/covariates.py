"""Checks of an estimator's argument `covariates`, when fitting and when predicting."""

from typing import Any

import numpy as np

from wasserlearn.data.clouds import Clouds
from wasserlearn.data.columns import resolve_column
from wasserlearn.data.covariate_encoder import CovariateEncoder
from wasserlearn.data.covariates import find_equal_column, resolve_covariates
from wasserlearn.data.outcomes.base import Columns, Outcome
from wasserlearn.errors import InputError, format_list


def check_covariates_are_not_labels(columns: Columns, y: Any, outcome: Outcome) -> None:
    """Raise `InputError` if one of `columns` equals the labels `y`, or a field of them."""
    names = outcome.find_label_columns(columns)
    names += filter(None, [find_equal_column(columns, np.asarray(y), outcome.labeled_indices)])
    if names:
        raise InputError(
            f"Covariate {names[0]!r} is the outcome itself. Omit it from `covariates`."
        )


def encode_new_covariates(
    fitted_columns: Columns, batch_column: str, clouds: Clouds, covariates: Any
) -> np.ndarray:
    """Return the design matrix of new clouds, from `covariates` or else from their metadata."""
    if not fitted_columns:
        if covariates is not None:
            raise InputError("The model was fitted without `covariates`, so it takes none.")
        return np.empty((len(clouds), 0))
    available = clouds.metadata | resolve_covariates(covariates, clouds.metadata, clouds.names)
    try:
        columns = {name: resolve_column(name, available) for name in fitted_columns}
    except InputError as error:
        raise InputError(
            f"The model needs the covariates {format_list(fitted_columns, 30)} of the new clouds, "
            f"from their `metadata` or, in Python, a data frame. {error}"
        ) from error
    encoder = CovariateEncoder(fitted_columns, batch_column)
    encoder.warn_missing_values(columns)
    return encoder.transform(columns)

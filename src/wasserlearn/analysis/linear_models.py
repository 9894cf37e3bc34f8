"""Linear models of per-sample values on a contrast, and p-values adjusted over many of them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import stdtr, stdtrit

from wasserlearn.analysis.contrasts import Contrast
from wasserlearn.data.covariates import encode_adjustment
from wasserlearn.data.seeds import make_rng
from wasserlearn.data.study_design import StudyDesign

_PERMUTATIONS = 999
_TOLERANCE = 1e-9  # relative to the norm of a column


class Estimates(NamedTuple):
    """The fits of several columns of values. Each is NaN if its effect cannot be estimated.

    Attributes
    ----------
    effects, lower, upper, p_values : ndarray of shape (n_columns,)
        The contrast's coefficient, its 95% confidence interval, and its two-sided t-test.
    correlations : ndarray of shape (n_columns,)
        The partial correlation with the predictor.
    scores : ndarray of shape (1 + n_permutations, n_columns)
        The squared z-scores of the observed contrast, and then of each permuted one.
    """

    effects: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    p_values: np.ndarray
    correlations: np.ndarray
    scores: np.ndarray


def _make_averaging_matrix(codes: np.ndarray) -> csr_array:
    """Return the matrix that averages the rows with equal `codes`, which count from 0."""
    return csr_array((1 / np.bincount(codes)[codes], (codes, np.arange(len(codes)))))


class _Residualizer:
    """Removes an intercept for each of `strata`, and the columns of `nuisance`."""

    def __init__(self, strata: np.ndarray, nuisance: np.ndarray) -> None:
        self._strata = pd.factorize(strata)[0]
        self._averaging = _make_averaging_matrix(self._strata)
        norms = np.linalg.norm(nuisance, axis=0)
        centered = self._center_strata(nuisance / np.where(norms > 0, norms, 1))
        basis, singular_values, _ = np.linalg.svd(centered, full_matrices=False)
        self._basis = basis[:, singular_values > _TOLERANCE]
        #: Those of the residuals, once a contrast is fitted too.
        self.degrees_of_freedom = len(strata) - self._averaging.shape[0] - self._basis.shape[1] - 1

    def _center_strata(self, matrix: np.ndarray) -> np.ndarray:
        return matrix - (self._averaging @ matrix)[self._strata]

    def compute_residuals(self, matrix: np.ndarray) -> np.ndarray:
        """Return the residuals of each column; exact zeros if they are only rounding errors."""
        residuals = self._center_strata(matrix)
        residuals -= self._basis @ (self._basis.T @ residuals)
        norms = np.linalg.norm(residuals, axis=0)
        return residuals * (norms > _TOLERANCE * np.linalg.norm(matrix, axis=0))


class _Layout(NamedTuple):
    """The independent units of a model, each of which is the mean of some samples."""

    averaging: csr_array
    strata: np.ndarray
    predictor: np.ndarray
    nuisance: np.ndarray

    def compute_predictor_residuals(self) -> np.ndarray:
        """Return the part of the predictor that carries information; zeros if it is untestable."""
        residualizer = _Residualizer(self.strata, self.nuisance)
        return residualizer.compute_residuals(self.predictor) * (
            residualizer.degrees_of_freedom > 0
        )


class ContrastModel:
    """Ordinary least squares of per-sample values on a contrast, the batches and the covariates.

    Replicates are averaged, so each subject counts once. If the predictor varies more within
    subjects than between them, as in a paired design, each subject has an intercept, and a unit is
    one subject at one value of the predictor.

    Attributes
    ----------
    contrast : Contrast
    is_paired : bool
    is_estimable : bool
        False if the batches and covariates determine the contrast, or leave no residual.
    """

    def __init__(self, contrast: Contrast, design: StudyDesign, rng: np.random.Generator) -> None:
        self.contrast, design = contrast, design.select_samples(contrast.indices)
        subjects = design.group_indices
        batches = pd.get_dummies(design.batch_indices, dtype=float).to_numpy()
        nuisance = np.column_stack([batches, *map(encode_adjustment, design.covariates.values())])

        def make_layout(units: np.ndarray, strata: np.ndarray) -> _Layout:
            averaging = _make_averaging_matrix(units)
            unit_strata = strata[np.unique(units, return_index=True)[1]]
            return _Layout(
                averaging, unit_strata, averaging @ contrast.predictor, averaging @ nuisance
            )

        cells = np.unique(np.c_[subjects, contrast.predictor], axis=0, return_inverse=True)[1]
        between = make_layout(subjects, np.zeros_like(subjects))
        within = make_layout(cells, subjects)
        between_residuals = between.compute_predictor_residuals()
        within_residuals = within.compute_predictor_residuals()
        self.is_paired = bool(np.linalg.norm(within_residuals) > np.linalg.norm(between_residuals))
        self._layout = layout = within if self.is_paired else between
        residuals = within_residuals if self.is_paired else between_residuals
        self.is_estimable = bool(residuals.any())

        # Permuting the predictor's residuals preserves its relation to the covariates.
        batch_patterns = layout.nuisance[:, : batches.shape[1]] > 0
        unit_design = StudyDesign(
            layout.strata if self.is_paired else np.arange(len(residuals)),
            np.unique(batch_patterns, axis=0, return_inverse=True)[1],
        )
        permuter = unit_design.make_permuter(layout.predictor)
        permuted = [residuals[permuter.sample_permutation(rng)] for _ in range(_PERMUTATIONS)]
        self._predictors = np.column_stack([layout.predictor, *permuted])

    def _iter_complete_blocks(
        self, values: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield the units and columns of each pattern of missing values, and their means."""
        values, averaging = values[self.contrast.indices], self._layout.averaging
        fractions = averaging @ np.isfinite(values).astype(float)
        means = averaging @ np.nan_to_num(values) / np.where(fractions > 0, fractions, 1)
        patterns, codes = np.unique(fractions.T > 0, axis=0, return_inverse=True)
        for code, pattern in enumerate(patterns):
            units, columns = np.flatnonzero(pattern), np.flatnonzero(codes == code)
            if len(units):
                yield units, columns, means[np.ix_(units, columns)]

    def fit(self, values: np.ndarray, with_permutations: bool = True) -> Estimates:
        """Fit each column of the `(n_samples, n_columns)` `values`, omitting its NaN entries."""
        all_predictors = self._predictors if with_permutations else self._predictors[:, :1]
        effects, errors, correlations, degrees_of_freedom = np.full((4, values.shape[1]), np.nan)
        scores = np.zeros((all_predictors.shape[1], values.shape[1]), np.float32)
        for units, columns, means in self._iter_complete_blocks(values):
            residualizer = _Residualizer(self._layout.strata[units], self._layout.nuisance[units])
            predictors = residualizer.compute_residuals(all_predictors[units])
            if residualizer.degrees_of_freedom < 1 or not predictors[:, 0].any():
                continue
            responses = residualizer.compute_residuals(means)
            predictor_squares = (predictors**2).sum(axis=0)[:, None]
            response_squares = (responses**2).sum(axis=0)
            products = predictors.T @ responses
            explained = products**2 / np.maximum(predictor_squares * response_squares, 1e-300)
            unexplained = np.maximum(1 - explained, _TOLERANCE)
            count = degrees_of_freedom[columns] = residualizer.degrees_of_freedom
            effects[columns] = products[0] / predictor_squares[0]
            correlations[columns] = np.sign(products[0]) * np.sqrt(explained[0])
            errors[columns] = np.sqrt(
                unexplained[0] * response_squares / predictor_squares[0] / count
            )
            # Wallace's approximation makes tests with different degrees of freedom comparable.
            scores[:, columns] = -(count - 0.5) * np.log(unexplained)
        margins = stdtrit(degrees_of_freedom, 0.975) * errors
        t_values = effects / np.where(errors > 0, errors, 1)  # a constant column has no effect
        p_values = 2 * stdtr(degrees_of_freedom, -np.abs(t_values))
        lower, upper = effects - margins, effects + margins
        return Estimates(effects, lower, upper, p_values, correlations, scores)


def build_models(
    contrasts: Sequence[Contrast], design: StudyDesign, seed: int
) -> list[ContrastModel]:
    """Return the model of each contrast."""
    return [
        ContrastModel(contrast, design, make_rng(seed, "contrast", index))
        for index, contrast in enumerate(contrasts)
    ]


def concatenate_estimates(estimates: Sequence[Estimates]) -> Estimates:
    """Join the columns of several fits."""
    return Estimates(*map(np.hstack, zip(*estimates, strict=True)))


def adjust_p_values(estimates: Estimates) -> np.ndarray:
    """Control the family-wise error rate by two step-down methods, and return the larger p.

    Holm's method needs normal errors, which skewed values in unequal classes are far from. The
    permutation maximum of Westfall and Young (1993) does not, but has too few permutations in a
    small study. So it counts only the permutations that strictly exceed the observed score.
    """
    p_values = estimates.p_values
    order = np.argsort(p_values, kind="stable")[: np.isfinite(p_values).sum()]
    holm = p_values[order] * np.arange(len(order), 0, -1)
    observed, permuted = estimates.scores[0, order], estimates.scores[1:, order]
    maxima = np.maximum.accumulate(permuted[:, ::-1], axis=1)[:, ::-1]
    exceedance_rates = (maxima > observed * (1 + 1e-5)).mean(axis=0)
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(np.maximum(holm, exceedance_rates)).clip(max=1)
    return adjusted

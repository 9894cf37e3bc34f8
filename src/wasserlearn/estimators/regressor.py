"""Semi-supervised regression on clouds."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from wasserlearn.data.outcomes.regression import DEFAULT_INTERVAL_LEVEL, Regression, parse_values
from wasserlearn.estimators.supervised import SupervisedEstimator


class WassersteinRegressor(RegressorMixin, SupervisedEstimator):
    """Estimate a number for each cloud from the values of some. In `y`, NaN is unlabeled.

    The model and the parameters are those of `WassersteinClassifier`, with the values as targets.

    Attributes
    ----------
    values_ : ndarray of shape (n_clouds,)
        The given values, or NaN.
    transduction_, transduction_std_ : ndarray of shape (n_clouds,)
        Each fitted cloud's value and predictive standard deviation. The latter is 0 for a given
        value, and both are NaN for an unreached cloud.
    held_out_ : ndarray of shape (n_labeled,)
        The estimate of each labeled cloud when its subject's labels are hidden.
    unreached_, novel_, validation_, embedding_ : as for `WassersteinClassifier`

    Examples
    --------
    >>> clouds = [[[x], [x + 1.0]] for x in range(20)]
    >>> model = WassersteinRegressor().fit(clouds, [x if x % 2 else np.nan for x in range(20)])
    >>> model.predict([[[10.0], [11.0]]]).round().tolist()
    [10.0]
    """

    outcome_type = Regression
    outcome_: Regression

    def _set_predictions(self) -> None:
        super()._set_predictions()
        self.values_ = self.outcome_.values
        self.transduction_, self.transduction_std_ = self.prediction_

    def predict(self, clouds: Any, return_std: bool = False, *, covariates: Any = None) -> Any:
        """Estimate the values of new clouds, without refitting.

        Parameters
        ----------
        clouds : Clouds, array of shape (n_clouds, m, d), list of (m_i, d) arrays, or AnnData
        return_std : bool, default=False
        covariates : DataFrame, optional
            As for `examine`.

        Returns
        -------
        values : ndarray of shape (n_clouds,)
        stds : ndarray of shape (n_clouds,)
            Only with `return_std`. They assume a constant variance; `predict_interval` does not.
        """
        values, stds = self._predict_outcome(clouds, covariates)
        return (values, stds) if return_std else values

    def predict_interval(
        self, clouds: Any, level: float = DEFAULT_INTERVAL_LEVEL, *, covariates: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return intervals for the values of new clouds, which follow a skewed target.

        They come from the held-out residuals of similar estimates. With too few subjects for that
        (19 at the default `level`), they are Student's symmetric intervals.

        Parameters
        ----------
        clouds : Clouds, array of shape (n_clouds, m, d), list of (m_i, d) arrays, or AnnData
        level : float, default=0.9
            The probability that an interval contains the true value.
        covariates : DataFrame, optional
            As for `examine`.

        Returns
        -------
        lower, upper : ndarray of shape (n_clouds,)
        """
        prediction = self._predict_outcome(clouds, covariates)
        lower, upper = self.outcome_.compute_intervals(
            prediction, self.held_out_scores_, self.labeled_design_, level
        ).T
        return lower, upper

    def score(
        self, clouds: Any, y: Any, sample_weight: ArrayLike | None = None, *, covariates: Any = None
    ) -> float:
        """Compute R² on the clouds that have a value in `y`. An unreached one predicts the mean.

        Parameters
        ----------
        clouds : Clouds, array of shape (n_clouds, m, d), list of (m_i, d) arrays, or AnnData
        y : array-like of shape (n_clouds,), or the name of a metadata column
        sample_weight : array-like of shape (n_clouds,), optional
        covariates : DataFrame, optional
            As for `examine`.

        Returns
        -------
        r2 : float
        """
        from sklearn.metrics import r2_score  # slow to import

        clouds = self.embedding_.match_columns(clouds)
        estimates = np.nan_to_num(
            self.predict(clouds, covariates=covariates), nan=self.outcome_.targets.mean()
        )
        values = parse_values(clouds.resolve_column(y), len(clouds))
        is_labeled = ~np.isnan(values)
        weights = None if sample_weight is None else np.asarray(sample_weight)[is_labeled]
        return float(r2_score(values[is_labeled], estimates[is_labeled], sample_weight=weights))

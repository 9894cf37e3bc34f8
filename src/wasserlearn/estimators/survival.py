"""Semi-supervised survival analysis on clouds."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from wasserlearn.data.outcomes.survival import Survival
from wasserlearn.estimators.supervised import SupervisedEstimator


@dataclass(frozen=True, eq=False)
class SurvivalFunction:
    """A right-continuous step function, which is 1 before `x[0]` and `y[i]` from `x[i]`."""

    x: np.ndarray
    y: np.ndarray

    def __call__(self, times: ArrayLike) -> np.ndarray:
        return np.append(1, self.y)[np.searchsorted(self.x, times, "right")]


class WassersteinSurvival(SupervisedEstimator):
    """Estimate each cloud's risk of an event from right-censored times, by proportional hazards.

    The kernels and the parameters are those of `WassersteinClassifier`. `y` is a structured array
    of an event indicator and a time, as in scikit-survival, or a data frame of those two columns.
    A NaN time is unlabeled.

    Attributes
    ----------
    transduction_ : ndarray of shape (n_clouds,)
        Each fitted cloud's risk score. For a labeled cloud it is optimistically biased.
    held_out_ : ndarray of shape (n_labeled,)
        The risk score of each labeled cloud when its subject's labels are hidden.
    unique_times_ : ndarray of shape (n_times,)
        The distinct labeled times, at which survival functions are estimated.
    horizon_ : float
        The time for which tables and reports give the probability of an event.
    unreached_, novel_, validation_, embedding_ : as for `WassersteinClassifier`

    Examples
    --------
    >>> clouds = [[[x], [x + 1.0]] for x in range(30)]
    >>> y = np.array([(x % 4 > 0, 40 - x) for x in range(30)], [("event", bool), ("time", float)])
    >>> model = WassersteinSurvival().fit(clouds, y)
    >>> late, early = model.predict_survival_function([clouds[3], clouds[26]])
    >>> bool(early(25) < 0.5 < late(25))
    True
    """

    outcome_type = Survival
    outcome_: Survival

    def _set_predictions(self) -> None:
        super()._set_predictions()
        self.transduction_ = self.prediction_.estimates
        self.unique_times_, self.horizon_ = self.outcome_.event_times, self.outcome_.horizon

    def set_horizon(self, horizon: float) -> Self:
        """Choose the time at which the report checks the calibration.

        Parameters
        ----------
        horizon : float
            In the unit of the times. `fit` sets it to about their median.

        Returns
        -------
        self : object
        """
        self._check_fitted()
        self.outcome_ = self.outcome_.with_horizon(horizon)
        self._set_predictions()
        return self

    def predict(self, clouds: Any, *, covariates: Any = None) -> np.ndarray:
        """Estimate the risk scores of new clouds, without refitting.

        Parameters
        ----------
        clouds : Clouds, array of shape (n_clouds, m, d), list of (m_i, d) arrays, or AnnData
        covariates : DataFrame, optional
            As for `examine`.

        Returns
        -------
        risks : ndarray of shape (n_clouds,)
            Larger for an earlier event.
        """
        return self._predict_outcome(clouds, covariates).estimates

    def predict_survival_function(
        self, clouds: Any, return_array: bool = False, *, covariates: Any = None
    ) -> np.ndarray:
        """Estimate the probability that each new cloud has no event until each time.

        It is exp(-H(t) exp(b r)) for the risk score r. The slope b and the cumulative baseline
        hazard H come from a Cox model of the held-out risk scores.

        Parameters
        ----------
        clouds : Clouds, array of shape (n_clouds, m, d), list of (m_i, d) arrays, or AnnData
        return_array : bool, default=False
        covariates : DataFrame, optional
            As for `examine`.

        Returns
        -------
        survival : ndarray of shape (n_clouds,), or (n_clouds, n_times) with `return_array`
            Callable step functions with the attributes `x` and `y`; or their values at
            `unique_times_`.
        """
        risks = self.predict(clouds, covariates=covariates)
        survival = self.outcome_.compute_survival(risks[:, None], self.unique_times_)
        if return_array:
            return survival
        return np.array([SurvivalFunction(self.unique_times_, row) for row in survival])

    def score(self, clouds: Any, y: Any, *, covariates: Any = None) -> float:
        """Compute Harrell's C-index on the clouds that have a time in `y`.

        Parameters
        ----------
        clouds : Clouds, array of shape (n_clouds, m, d), list of (m_i, d) arrays, or AnnData
        y : structured array of shape (n_clouds,)
        covariates : DataFrame, optional
            As for `examine`.

        Returns
        -------
        c_index : float
        """
        risks = np.nan_to_num(self.predict(clouds, covariates=covariates))
        outcome = Survival.parse_labels(y, len(risks))
        return outcome.compute_statistic(risks[outcome.labeled_indices, None])

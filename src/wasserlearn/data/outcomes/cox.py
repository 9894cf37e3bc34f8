"""The partial likelihood of Cox's model, with Efron's correction for tied times."""

import numpy as np


class RiskSets:
    """The distinct `times` of a censored sample, and who is at risk at each."""

    def __init__(self, times: np.ndarray, events: np.ndarray) -> None:
        self.times, self._codes = np.unique(times, return_inverse=True)
        self._events = events
        self._event_codes = np.sort(self._codes[events])
        # The k-th of d tied events sees the risk set less k / d of those events.
        ranks = np.arange(len(self._event_codes))
        ranks -= np.searchsorted(self._event_codes, self._event_codes)
        self._fractions = ranks / np.bincount(self._event_codes)[self._event_codes]

    def _sum_by_time(self, codes: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.bincount(codes, values, len(self.times))

    def _compute_increments(self, hazards: np.ndarray) -> np.ndarray:
        """Return each event's contribution to the baseline cumulative hazard."""
        at_risk = self._sum_by_time(self._codes, hazards)[::-1].cumsum()[::-1]
        tied = self._sum_by_time(self._codes, hazards * self._events)
        return 1 / (at_risk[self._event_codes] - self._fractions * tied[self._event_codes])

    def compute_baseline_hazard(self, log_hazards: np.ndarray) -> np.ndarray:
        """Return the cumulative hazard at `times` of a sample whose log hazard ratio is 0."""
        increments = self._compute_increments(np.exp(log_hazards))
        return self._sum_by_time(self._event_codes, increments).cumsum()

    def compute_expected_events(self, log_hazards: np.ndarray) -> np.ndarray:
        """Return each sample's cumulative hazard at its own time."""
        hazards = np.exp(log_hazards - log_hazards.max())
        increments = self._compute_increments(hazards)
        cumulative = self._sum_by_time(self._event_codes, increments).cumsum()
        excess = self._sum_by_time(self._event_codes, increments * self._fractions)
        return hazards * (cumulative[self._codes] - self._events * excess[self._codes])

"""Held-out performance on right-censored times: concordance, hazard ratio, Kaplan-Meier curves."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import orth
from scipy.special import expit, logit, ndtri, stdtrit

from wasserlearn.data.disk_arrays import split_rows
from wasserlearn.data.outcomes.intervals import HELD_OUT_VARIANCE_FACTOR
from wasserlearn.data.study_design import StudyDesign

_MAX_COMPARED_EVENTS = 5000  # each is compared with every sample
_RISK_GROUP_NAMES = ("low", "intermediate", "high")
_MAX_CURVE_TIMES = 500
_MAX_CALIBRATION_BINS = 10
_EVENTS_PER_CALIBRATION_BIN = 20
_MAX_LOG_HAZARD_RATIO = 20


def count_concordant_pairs(labels: np.ndarray, risks: np.ndarray) -> np.ndarray:
    """Return the `(2, n_samples)` counts of each sample's concordant and comparable pairs.

    A pair is comparable if one had its event while the other was still event-free, and concordant
    if that one has the higher risk. Equal risks count half (Harrell's definition).
    """
    times, events = labels["time"], labels["event"]
    event_indices = np.lexsort((risks, times, ~events))[: events.sum()]
    event_indices = event_indices[:: 1 + len(event_indices) // _MAX_COMPARED_EVENTS]
    counts = np.zeros((2, len(labels)))
    for chunk in split_rows(len(event_indices), len(labels)):
        rows = event_indices[chunk, None]
        is_comparable = (times > times[rows]) | ((times == times[rows]) & ~events)
        concordance = is_comparable * (1 + np.sign(risks[rows] - risks)) / 2
        for totals, pairs in zip(counts, (concordance, is_comparable), strict=True):
            totals += pairs.sum(axis=0)
            totals[rows[:, 0]] += pairs.sum(axis=1)
    return counts


def compute_c_index(pair_counts: np.ndarray) -> float:
    """Return the C-index from `count_concordant_pairs`; 0.5 if no pair is comparable."""
    concordant, comparable = pair_counts.sum(axis=1)
    return float(concordant / comparable) if comparable else 0.5


def compute_c_index_interval(
    pair_counts: np.ndarray, event_count: int, design: StudyDesign
) -> list[float]:
    """Return a 95% jackknife interval over the groups, on the logit scale."""
    # Each pair is counted for both of its samples.
    totals = pair_counts.sum(axis=1, keepdims=True) / 2
    concordant, comparable = design.compute_jackknife_sums(pair_counts) - totals
    degrees_of_freedom = max(min(design.group_count, event_count) - 1, 1)
    variance = (design.group_count - 1) * np.var(concordant / np.maximum(comparable, 1))
    # Half a discordant event keeps the interval of a perfect ranking from being a point.
    c_index, margin = compute_c_index(pair_counts), 0.5 / (event_count + 1)
    center = np.clip(c_index, margin, 1 - margin)
    std = np.sqrt(HELD_OUT_VARIANCE_FACTOR * max(variance, margin**2 / 4)) / (center - center**2)
    lower, upper = expit(logit(center) + stdtrit(degrees_of_freedom, [0.025, 0.975]) * std)
    return [min(lower, c_index), max(upper, c_index)]


def estimate_hazard_ratio(
    labels: np.ndarray, risks: np.ndarray, covariates: np.ndarray, design: StudyDesign
) -> dict[str, Any]:
    """Return the hazard ratio for a standard deviation of `risks`, adjusted for `covariates`.

    It comes from a Cox model of the subjects' means, so that replicates count once.
    """
    from statsmodels.duration.hazard_regression import PHReg  # slow to import

    units = np.unique(np.c_[design.groups, labels["time"]], axis=0, return_inverse=True)[1]
    labels = labels[np.unique(units, return_index=True)[1]]
    columns = pd.DataFrame(np.column_stack([risks, covariates])).groupby(units).mean().to_numpy()
    columns = columns - columns.mean(axis=0)
    adjustments = orth(columns[:, 1:]) * np.sqrt(len(columns))
    matrix = np.column_stack([columns[:, 0] / (columns[:, 0].std() or 1), adjustments])
    # Convergence is judged by the result, since a covariate's own coefficient may be infinite.
    with warnings.catch_warnings(action="ignore"):
        try:
            model = PHReg(labels["time"], matrix, labels["event"], ties="efron")
            result = model.fit(method="bfgs")  # its Newton steps have no line search, and diverge
            coefficient, std = result.params[0], result.bse[0]
        except np.linalg.LinAlgError:
            coefficient = std = np.nan
    margin = ndtri(0.975) * np.sqrt(HELD_OUT_VARIANCE_FACTOR) * std
    if not abs(coefficient) + margin < _MAX_LOG_HAZARD_RATIO:
        return {"estimate": None, "interval": None, "reason": "its Cox model does not converge"}
    interval = np.exp([coefficient - margin, coefficient + margin])
    return {"estimate": np.exp(coefficient), "interval": interval}


def _estimate_survival(labels: np.ndarray, times: np.ndarray) -> dict[str, np.ndarray]:
    """Return the Kaplan-Meier estimate at `times`, its 95% interval, and the numbers at risk."""
    from scipy.stats import CensoredData, ecdf  # slow to import

    survival = ecdf(CensoredData.right_censored(labels["time"], ~labels["event"])).sf
    with warnings.catch_warnings(action="ignore"):  # the interval is undefined at 0 and 1
        interval = survival.confidence_interval(method="log-log")
    return {
        "survival": survival.evaluate(times),
        "lower": interval.low.evaluate(times),
        "upper": interval.high.evaluate(times),
        "at_risk": len(labels) - np.searchsorted(np.sort(labels["time"]), times),
    }


def _iter_risk_bins(risks: np.ndarray, bin_count: int) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each nonempty quantile bin of `risks`, with its mask. Equal risks share a bin."""
    bins = np.searchsorted(np.quantile(risks, np.arange(1, bin_count) / bin_count), risks)
    return ((index, bins == index) for index in np.unique(bins))


def choose_round_times(last_time: float) -> np.ndarray:
    """Return about six evenly spaced round times from 0, at which to count those at risk."""
    step = float(f"{last_time / 6:.1g}") or 1
    return step * np.arange(last_time // step + 1)


def build_kaplan_meier_table(labels: np.ndarray, risks: np.ndarray) -> pd.DataFrame:
    """Return the survival curve of each third of `risks`, at times that are common to all."""
    ticks = choose_round_times(labels["time"].max())
    event_times = np.unique(labels["time"][labels["event"]])
    event_times = event_times[:: 1 + len(event_times) // _MAX_CURVE_TIMES]
    curves = []
    for index, is_member in _iter_risk_bins(risks, len(_RISK_GROUP_NAMES)):
        last_time = labels["time"][is_member].max()
        times = np.unique([*ticks, *event_times, last_time])
        times = times[times <= last_time]
        columns = {"risk_group": _RISK_GROUP_NAMES[index], "time": times}
        curves.append(pd.DataFrame(columns | _estimate_survival(labels[is_member], times)))
    return pd.concat(curves, ignore_index=True)


def build_calibration_table(
    labels: np.ndarray, probabilities: np.ndarray, horizon: float
) -> pd.DataFrame:
    """Return by bin the `predicted` and the `observed` probability of an event by `horizon`."""
    event_count = np.count_nonzero(labels["event"] & (labels["time"] <= horizon))
    bin_count = int(np.clip(event_count // _EVENTS_PER_CALIBRATION_BIN, 2, _MAX_CALIBRATION_BINS))
    records = []
    for _, is_member in _iter_risk_bins(probabilities, bin_count):
        curve = _estimate_survival(labels[is_member], np.array([horizon]))
        observed = [1 - curve[name][0] for name in ("survival", "upper", "lower")]
        records.append([horizon, is_member.sum(), probabilities[is_member].mean(), *observed])
    return pd.DataFrame(
        records, columns=["time", "count", "predicted", "observed", "lower", "upper"]
    )

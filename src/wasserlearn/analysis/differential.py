"""Tests of differential abundance, differential state and colocalization."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from wasserlearn.analysis.linear_models import (
    ContrastModel,
    Estimates,
    adjust_p_values,
    concatenate_estimates,
)
from wasserlearn.analysis.population_stats import PopulationStats
from wasserlearn.evaluation.permutation import ALPHA

#: The columns that follow the effect in a table of results.
STATISTIC_NAMES = ["lower", "upper", "p_value", "p_adjusted"]
_PSEUDOCOUNT = 0.5
_MIN_STATE_COUNT = 3
#: Below this fraction of its mean share, a population may be mostly the tails of its neighbors.
_MIN_STATE_SHARE_RATIO = 0.1


class DifferentialTests(NamedTuple):
    """The tests of population statistics, and the values that were tested.

    Attributes
    ----------
    abundance, state, colocalization : DataFrame
        A row for each test, except of unchanged gates; the most significant first.
        `row` indexes the counted populations,
        `column` its markers or the second population of a pair, and `model` the models. The other
        columns are `effect`, `lower`, `upper`, `p_value`, `correlation` and `p_adjusted`.
    log_ratios : ndarray of shape (n_models, n_clouds, n_populations + n_gates)
        The base 2 logarithm of each count over its reference.
    medians : ndarray of shape (n_clouds, n_populations, d)
        NaN where a cloud has too few points of the population.
    """

    abundance: pd.DataFrame
    state: pd.DataFrame
    colocalization: pd.DataFrame
    log_ratios: np.ndarray
    medians: np.ndarray


def _compute_log_ratios(log_counts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Subtract from each column the weighted mean of the others. Zero if no other has weight."""
    other_weights = weights * (1 - np.eye(len(weights)))
    totals = other_weights.sum(axis=1)
    return np.where(totals > 0, log_counts - log_counts @ other_weights.T / (totals + 1e-300), 0)


def _compare_with_reference(model: ContrastModel, counts: np.ndarray, level: float) -> np.ndarray:
    """Return the log ratio of each part of a composition to the parts that do not change.

    The reference is a geometric mean, weighted by precision. It starts with all parts. The one with
    the largest effect that is significant at `level` is removed, until none is or half remain.
    """
    log_counts = np.log2(counts + _PSEUDOCOUNT)
    log_counts[counts.sum(axis=1) == 0] = np.nan
    centered = (log_counts - log_counts.mean(axis=1, keepdims=True))[counts.any(axis=1)]
    weights = 1 / (centered.var(axis=0) + 1e-6)
    # Two parts have opposite effects. The tie goes to the rarer one, whose share changes more.
    tie_breakers = 1 - 1e-6 * counts.sum(axis=0) / counts.sum()
    for _ in range(len(weights) // 2):
        estimates = model.fit(_compute_log_ratios(log_counts, weights), with_permutations=False)
        is_changed = (estimates.p_values <= level) & (weights > 0)
        if not is_changed.any():
            break
        weights[np.where(is_changed, np.abs(estimates.effects) * tie_breakers, 0).argmax()] = 0
    return _compute_log_ratios(log_counts, weights)


def _compute_nested_log_ratios(
    models: Sequence[ContrastModel], counts: np.ndarray, parents: np.ndarray, family_count: int
) -> np.ndarray:
    """Compare each population with the other populations, and each gate with its siblings."""
    log_ratios = np.empty((len(models), *counts.shape))
    for parent in np.unique(parents):
        is_part = parents == parent
        test_count = len(models) * np.count_nonzero((parents < 0) == (parent < 0))
        level = ALPHA / family_count / test_count
        for index, model in enumerate(models):
            log_ratios[index][:, is_part] = _compare_with_reference(
                model, counts[:, is_part], level
            )
    return log_ratios


def _fit_models(models: Sequence[ContrastModel], values: Iterable[np.ndarray]) -> Estimates:
    """Fit each model to its own matrix in `values`."""
    return concatenate_estimates(list(map(ContrastModel.fit, models, values)))


def _tabulate_estimates(
    estimates: Estimates, rows: np.ndarray, columns: np.ndarray, model_count: int
) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "row": np.tile(rows, model_count),
            "column": np.tile(columns, model_count),
            "model": np.repeat(np.arange(model_count), len(rows)),
            "effect": estimates.effects,
            "lower": estimates.lower,
            "upper": estimates.upper,
            "p_value": estimates.p_values,
            "correlation": estimates.correlations,
            "p_adjusted": adjust_p_values(estimates),
        }
    )


def _test_entries(
    models: Sequence[ContrastModel], values: np.ndarray, is_tested: np.ndarray
) -> pd.DataFrame:
    """Test the entries `is_tested` of the clouds' matrices `values`, as one family."""
    estimates = _fit_models(models, [values[:, is_tested]] * len(models))
    rows, columns = np.nonzero(is_tested)
    return _tabulate_estimates(estimates, rows, columns, len(models))


def _test_log_ratios(
    models: Sequence[ContrastModel], log_ratios: np.ndarray, is_tested: np.ndarray
) -> pd.DataFrame:
    rows = np.flatnonzero(is_tested)
    return _tabulate_estimates(_fit_models(models, log_ratios[..., rows]), rows, rows, len(models))


def _select_changed_gates(tests: pd.DataFrame, aligned: pd.DataFrame, level: float) -> pd.DataFrame:
    """Return the `tests` that are significant among the gates, and persist in `aligned` counts.

    A shift of a whole population changes its gates too, but not once they follow its median.
    """
    is_significant = tests.p_adjusted <= ALPHA
    persists = aligned.p_value * is_significant.sum() <= level
    return tests[is_significant & persists & (aligned.effect / tests.effect > 0.5)]


def _mask_unreliable_medians(stats: PopulationStats) -> np.ndarray:
    columns = slice(stats.populations.population_count)
    shares = stats.shares[:, columns]
    is_reliable = (stats.counts[:, columns] >= _MIN_STATE_COUNT) & (
        shares >= _MIN_STATE_SHARE_RATIO * shares.mean(axis=0)
    )
    return np.where(is_reliable[..., None], stats.medians, np.nan)


def run_differential_tests(
    stats: PopulationStats, models: Sequence[ContrastModel], enrichment: np.ndarray | None = None
) -> DifferentialTests:
    """Test `stats`, and the `(n_clouds, n_populations, n_populations)` `enrichment` if given.

    The populations, gates, states and pairs are each a family of tests. The adjusted p-values are
    multiplied by the number of families, so they bound the probability of any false positive.
    """
    parents, medians = np.array(stats.populations.parents), _mask_unreliable_medians(stats)
    is_gate, population_count = parents >= 0, stats.populations.population_count
    is_pair = np.triu(np.full((population_count, population_count), enrichment is not None))
    if enrichment is None:
        enrichment = np.empty((len(medians), *is_pair.shape))
    has_tests = [population_count > 1, is_gate.any(), np.isfinite(medians).any(), is_pair.any()]
    family_count = max(sum(map(bool, has_tests)), 1)

    log_ratios, aligned_log_ratios = (
        _compute_nested_log_ratios(models, counts, parents, family_count)
        for counts in (stats.counts, stats.aligned_counts)
    )
    gates = _select_changed_gates(
        _test_log_ratios(models, log_ratios, is_gate),
        _test_log_ratios(models, aligned_log_ratios, is_gate),
        ALPHA / family_count,
    )
    tables = [
        pd.concat([_test_log_ratios(models, log_ratios, ~is_gate), gates]),
        _test_entries(models, medians, np.ones(medians.shape[1:], bool)),
        _test_entries(models, enrichment, is_pair),
    ]
    abundance, state, colocalization = (
        table.assign(p_adjusted=(table.p_adjusted * family_count).clip(upper=1)).sort_values(
            ["p_adjusted", "p_value"], ignore_index=True
        )
        for table in tables
    )
    # Among significant changes of state, the size says more than the p-value.
    sizes = (state.effect.abs() / stats.populations.scale[state.column]).to_numpy()
    state = state.iloc[np.argsort(-np.where(state.p_adjusted <= ALPHA, sizes, 0), kind="stable")]
    return DifferentialTests(abundance, state, colocalization, log_ratios, medians)

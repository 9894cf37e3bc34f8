import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, KaplanMeierFitter
from lifelines.utils import concordance_index

import wasserlearn as wl
from wasserlearn.data.outcomes.survival import Survival
from wasserlearn.data.outcomes.survival_labels import make_survival_labels
from wasserlearn.data.study_design import StudyDesign


@pytest.fixture
def table(rng):
    """Two predictors and censored times, which have only ten distinct values."""
    table = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"])
    times, limits = rng.exponential(np.exp(table.b / 2 - table.a)), rng.uniform(0, 2, 300)
    return table.assign(time=np.ceil(5 * np.minimum(times, limits)), event=times < limits)


def encode_outcome(table):
    return Survival.parse_labels(table[["event", "time"]], len(table))


def test_linear_model_with_tied_times_matches_lifelines(table):
    expected = CoxPHFitter().fit(table, "time", "event").params_

    # Large columns make the unit ridge negligible.
    coef = encode_outcome(table).fit_linear_model(100 * table[["a", "b"]].to_numpy())

    assert np.allclose(100 * coef[1:, 0], expected, atol=1e-3)


def test_c_index_with_tied_times_and_risks_matches_lifelines(table):
    risks = table[["a"]].round().to_numpy()
    expected = concordance_index(table.time, -risks, table.event)

    metrics = encode_outcome(table).compute_metrics(risks, StudyDesign.make_independent(300))

    assert metrics["c_index"] == pytest.approx(expected)
    assert metrics["c_index_interval"][0] < expected < metrics["c_index_interval"][1]


def test_adjusted_hazard_ratio_matches_lifelines_and_counts_replicates_once(table):
    standardized = table.assign(a=table.a / table.a.std(ddof=0))
    expected = CoxPHFitter().fit(standardized, "time", "event").hazard_ratios_["a"]
    ratios = []
    for groups in (np.arange(300), np.arange(600) // 2):
        rows = table.iloc[groups]
        metrics = encode_outcome(rows).compute_adjusted_metrics(
            rows[["a"]].to_numpy(), rows[["b"]].to_numpy(), StudyDesign(groups)
        )
        ratios.append(metrics["hazard_ratio"])

    assert ratios[0]["estimate"] == pytest.approx(expected, rel=1e-3)
    assert np.allclose(ratios[0]["interval"], ratios[1]["interval"])


def test_kaplan_meier_table_matches_lifelines(table):
    risks = table[["a"]].to_numpy()
    outcome = encode_outcome(table).fit_calibration(risks, StudyDesign.make_independent(300), False)
    highest = table.nlargest(100, "a")
    with np.errstate():  # lifelines changes NumPy's error handling, and this restores it
        expected = KaplanMeierFitter().fit(highest.time, highest.event)

    tables = outcome.build_diagnostic_tables(risks)

    curve = tables["kaplan_meier"].query("risk_group == 'high'")
    assert np.allclose(curve.survival, expected.survival_function_at_times(curve.time))
    assert curve.at_risk.tolist() == [(highest.time >= time).sum() for time in curve.time]
    assert np.allclose(tables["calibration"].predicted, tables["calibration"].observed, atol=0.12)


def test_labels_are_read_in_either_field_order_and_any_usual_coding():
    frame = pd.DataFrame({"days": ["3,5", "", "7", "9"], "status": ["Dead", "1", "0.0", None]})

    outcome = Survival.parse_labels(frame, 4)

    assert outcome.labeled_indices.tolist() == [0, 2]
    assert outcome.labels.tolist() == [(True, 3.5), (False, 7.0)]


@pytest.mark.parametrize(
    ("events", "times", "name", "message"),
    [
        ([1, 2], [3, 4], "status", "has the values '2'"),
        ([1, 0], [-3, 4], "event", "times '-3'"),
        ([1, 0], [">3", 4], "event", "times '>3'"),
        ([1, 0], [3, 4], "Censored", "1 means no event"),
    ],
)
def test_ambiguous_or_invalid_labels_are_rejected(events, times, name, message):
    with pytest.raises(wl.InputError, match=message):
        make_survival_labels(events, times, name)


def test_hazard_ratio_is_estimable_beside_strong_and_skewed_covariates(rng):
    for _ in range(20):
        risks, age = rng.normal(size=(2, 60))
        times = rng.exponential(np.exp(-risks - age - age**2 / 2))
        outcome = encode_outcome(pd.DataFrame({"event": times < 1, "time": times.clip(max=1)}))

        metrics = outcome.compute_adjusted_metrics(
            risks[:, None], np.c_[age, age**2], StudyDesign.make_independent(60)
        )

        assert 1 < metrics["hazard_ratio"]["estimate"] < 10

import numpy as np
import pytest
from builders import make_shifted_clouds
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import balanced_accuracy_score, r2_score, roc_auc_score
from support import read_doc_blocks

import wasserlearn as wl
from wasserlearn.data.outcomes.calibration import fit_inverse_temperatures
from wasserlearn.data.outcomes.classification import Classification
from wasserlearn.data.outcomes.intervals import HELD_OUT_VARIANCE_FACTOR
from wasserlearn.data.outcomes.regression import Regression
from wasserlearn.data.study_design import StudyDesign
from wasserlearn.estimators.prediction_tables import build_fitted_table
from wasserlearn.estimators.registry import ESTIMATORS, load_model


@given(st.integers(0, 10**6))
def test_class_metrics_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    codes, scores = np.arange(30) % 3, rng.integers(4, size=(30, 3)) + np.arange(3) / 10

    metrics = Classification.from_codes(codes, 3).compute_metrics(
        scores, StudyDesign.make_independent(30)
    )

    assert metrics["auc"] == pytest.approx(roc_auc_score(np.eye(3)[codes], scores))
    expected = 100 * balanced_accuracy_score(codes, scores.argmax(axis=1))
    assert metrics["balanced_accuracy"] == pytest.approx(expected)
    assert metrics["auc_interval"][0] < metrics["auc"] < metrics["auc_interval"][1]


def test_class_intervals_cover_the_true_values(rng):
    codes, design = (np.arange(40) % 4 == 0).astype(int), StudyDesign.make_independent(40)
    expected = {"balanced_accuracy": 84.13, "auc": 0.9214}  # for unit normals at -1 and 1
    is_covered = {name: [] for name in expected}
    for _ in range(200):
        scores = np.outer(rng.normal(size=40) + 2 * codes - 1, [-1, 1])
        metrics = Classification.from_codes(codes, 2).compute_metrics(scores, design)
        for name, value in expected.items():
            lower, upper = metrics[f"{name}_interval"]
            is_covered[name].append(lower <= value <= upper)
    assert all(np.mean(flags) > 0.92 for flags in is_covered.values())


def test_r2_matches_scikit_learn(rng):
    values, design = rng.normal(size=40), StudyDesign.make_independent(40)
    metrics = Regression.from_values(values).compute_metrics(values[:, None] / 2, design)
    assert metrics["r2"] == pytest.approx(r2_score(values, values / 2))


def test_r2_interval_matches_an_explicit_jackknife_over_subjects(rng):
    values, groups = rng.normal(size=30), np.arange(30) // 3
    scores = values + 0.5 * rng.normal(size=30)
    log_ratios = [np.log(1 - r2_score(values[groups != g], scores[groups != g])) for g in range(10)]
    margin = stats.t.ppf(0.975, 9) * np.sqrt(HELD_OUT_VARIANCE_FACTOR * 9 * np.var(log_ratios))

    metrics = Regression.from_values(values).compute_metrics(scores[:, None], StudyDesign(groups))

    expected = 1 - (1 - r2_score(values, scores)) * np.exp([margin, -margin])
    assert metrics["r2_interval"] == pytest.approx(expected)


def test_temperature_posterior_narrows_around_the_true_value(rng):
    scores = rng.normal(size=(5000, 3))
    codes = (2 * scores + rng.gumbel(size=scores.shape)).argmax(axis=1)  # softmax(2 * scores)

    few, many = (fit_inverse_temperatures(scores[:n], codes[:n], np.zeros(3)) for n in (12, 5000))

    assert many == pytest.approx(2, rel=0.08)
    assert few.max() > 2 * few.min()


def test_documented_outcome_needs_only_one_registration(rng, tmp_path, monkeypatch):
    (example,) = (
        code for code in read_doc_blocks("contributing.md", "python") if "outcome_type" in code
    )
    exec(example, namespace := {})
    monkeypatch.setitem(ESTIMATORS, "counts", namespace["CountRegressor"])
    log_rates = np.linspace(1, 5, 30)
    clouds, counts = make_shifted_clouds(rng, 5 * log_rates), rng.poisson(np.exp(log_rates))

    model = ESTIMATORS["counts"]().fit(clouds, np.where(np.arange(30) % 3, counts, np.nan))
    assert model.validate(permutations=19)["verdict"] == "worked"
    model.save(tmp_path / "model.npz")
    loaded = load_model(tmp_path / "model.npz")

    table = build_fitted_table(loaded)
    assert np.abs(np.log(table["count"]) - log_rates)[~table.given].mean() < 0.4
    assert len(wl.report(loaded, clouds).tables["map"]) == 30

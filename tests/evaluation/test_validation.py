"""The verdict on data whose truth is known."""

import numpy as np
import pytest
from builders import keep_first_labels, make_shifted_clouds

import wasserlearn as wl
from wasserlearn.data.outcomes.classification import Classification
from wasserlearn.data.outcomes.regression import Regression
from wasserlearn.estimators.prediction_tables import build_fitted_table
from wasserlearn.evaluation.verdict import decide_verdict
from wasserlearn.reports.verdict import describe_validation

pytestmark = pytest.mark.filterwarnings("ignore:No path leads")


@pytest.mark.slow
def test_shuffled_labels_are_seldom_significant(rng):
    clouds = make_shifted_clouds(rng, np.zeros(24))
    model = wl.WassersteinClassifier().fit_unsupervised(clouds)
    worked_count = population_count = 0
    for _ in range(30):
        validation = model.relabel(rng.permutation(24) % 2).validate(permutations=19)
        worked_count += validation["verdict"] == "worked"
        population_count += len(model.explain(clouds[:1]).populations) > 0
    assert worked_count <= 4 and population_count <= 4


@pytest.mark.slow
def test_replicates_give_false_positives_only_if_their_subjects_are_unknown(rng):
    subjects = np.repeat(np.arange(20), 3)
    points = 3 * rng.normal(size=(20, 1, 8))[subjects] + rng.normal(size=(60, 40, 8))
    clouds = wl.Clouds(points, metadata={"Patient ID": subjects})
    model = wl.WassersteinClassifier(k=12).fit_unsupervised(clouds)

    results = [
        model.relabel(rng.permutation(20)[subjects] % 2).validate(None, 19) for _ in range(8)
    ]
    ungrouped = wl.WassersteinClassifier(k=12).fit(points, subjects % 2).validate(permutations=19)

    assert sum(validation["verdict"] == "worked" for validation in results) <= 1
    assert results[0]["grouped_by"] == "Patient ID" and results[0]["subjects"] == 20
    assert ungrouped["verdict"] == "worked" and ungrouped["grouped_by"] is None


@pytest.mark.parametrize("control_count", [26, 200])
def test_perfectly_separated_rare_class_is_significant_with_a_wide_interval(rng, control_count):
    y = np.arange(control_count + 4) < 4
    model = wl.WassersteinClassifier().fit(make_shifted_clouds(rng, 12 * y), y)

    validation = model.validate(permutations=39)

    assert validation["verdict"] == "worked" and validation["recall"]["True"] == 100
    assert validation["balanced_accuracy"] > 95 and validation["balanced_accuracy_interval"][0] < 85
    assert validation["auc"] == 1 and validation["auc_interval"][0] < 0.9


def test_point_count_is_named_as_a_confounder(rng):
    y = np.arange(40) % 2
    clouds = [rng.normal(size=(rng.integers(20, 30) + 200 * label, 2)) for label in y]
    validation = wl.WassersteinClassifier().fit(clouds, y).validate(permutations=19)
    assert validation["confounders"] == ["number of points"]


def test_batch_effect_is_not_significant_once_batches_are_given(rng):
    y = np.arange(40) % 2
    batches = np.where(rng.random(40) < 0.9, y, 1 - y)
    clouds = make_shifted_clouds(rng, 9 * batches)
    model = wl.WassersteinClassifier().fit(clouds, y)
    assert model.validate(permutations=19)["verdict"] == "worked"

    validation = model.validate(batches)

    assert validation["verdict"] != "worked" and validation["confounders"] == ["batch"]
    assert validation["other_predictors"]["batch"]["balanced_accuracy"] > 75
    assert wl.WassersteinClassifier().fit(clouds, y, batches=batches).validate() == validation


def test_leave_one_batch_out_auc_is_high_without_batch_effect(rng):
    y, expected_batches = np.arange(60) % 2, ["a", "b", "c"]
    model = wl.WassersteinClassifier().fit(make_shifted_clouds(rng, 6 * y), y)

    validation = model.validate(np.repeat(expected_batches, 20), permutations=19)

    assert validation["verdict"] == "worked" and validation["confounders"] == []
    assert validation["batches_left_out"]["auc"] > 0.95
    assert list(validation["by_batch"]) == expected_batches


def test_crossed_batches_are_not_estimable(rng):
    subjects = np.arange(40) // 2
    model = wl.WassersteinClassifier().fit(
        make_shifted_clouds(rng, 8 * (subjects % 2)), subjects % 2, subjects
    )

    validation = model.validate(np.arange(40) % 2, permutations=19)

    assert validation["verdict"] == "worked" and validation["by_batch"] == {}
    assert validation["batches_left_out"]["auc"] is None
    assert "not estimable" in " ".join(describe_validation(validation, model.outcome_))


def test_effect_that_reverses_between_batches_is_not_a_success(rng):
    y, batches = np.arange(60) % 2, np.arange(60) // 30
    clouds = make_shifted_clouds(rng, 4 * (y != batches), center_std=0.2)
    clouds[..., 1] += 4 * batches[:, None]
    model = wl.WassersteinClassifier().fit(clouds, y, batches=batches)

    validation = model.validate(permutations=19)

    assert validation["p_value"] <= 0.05 and validation["verdict"] == "unsure"
    assert "vanishes" in describe_validation(validation, model.outcome_)[0]


@pytest.mark.parametrize(
    "format_cause",
    [
        lambda cause, rng: np.where(cause, "F", "M"),
        lambda cause, rng: (30 + 30 * cause + rng.uniform(0, 20, 40)).round(1),
        lambda cause, rng: [
            f"{day + 1}/{3 + 4 * c}/2024"
            for c, day in zip(cause, rng.integers(28, size=40), strict=True)
        ],
    ],
    ids=["category", "number", "date"],
)
def test_verdict_sentence_names_a_confounder_under_any_column_name(rng, format_cause):
    y = np.arange(40) % 2
    cause = np.where(np.arange(40) < 4, 1 - y, y)
    noise = {f"noise {index}": rng.normal(size=40).round(2) for index in range(10)}
    metadata = noise | {"column 7": format_cause(cause, rng)}
    clouds = wl.Clouds(make_shifted_clouds(rng, 3 * cause, center_std=0), metadata=metadata)
    model = wl.WassersteinClassifier().fit(clouds, y)

    validation = model.validate(permutations=19)

    assert validation["confounders"] == ["column 7"]
    assert "'column 7' is a possible cause" in describe_validation(validation, model.outcome_)[0]


def test_negligible_effect_and_missed_class_qualify_the_verdict():
    significant = {"p_value": 0.01, "subjects": 5000, "confounders": []}
    values = Regression.from_values(np.arange(3.0))
    decision = decide_verdict(significant | {"r2": 0.004}, values)
    assert decision["verdict"] == "unsure" and "too small" in decision["doubt"]
    assert decide_verdict(significant | {"r2": 0.1}, values) == {"verdict": "worked", "doubt": None}

    counts = np.array([[9, 1, 0, 0], [1, 9, 0, 0], [5, 4, 1, 0]])
    metrics = {"auc": 0.8, "chance": 100 / 3, "counts": counts}
    decision = decide_verdict(significant | metrics, Classification.parse_labels(list("abc"), 3))
    assert "'c' is found less often than by chance" in decision["doubt"]


def test_validation_does_not_depend_on_row_order_or_class_names(rng):
    subjects = np.arange(30) // 2
    y, batches, order = subjects % 2, subjects % 3, rng.permutation(30)
    clouds = make_shifted_clouds(rng, 0.5 * y)

    expected = (
        wl.WassersteinClassifier().fit(clouds, y, subjects, batches=batches).validate(None, 19)
    )
    model = wl.WassersteinClassifier().fit(
        clouds[order], 1 - y[order], subjects[order], batches=batches[order]
    )
    validation = model.validate(None, 19)

    assert expected["p_value"] > 0.05  # so it is not merely the smallest possible value
    for key in ("verdict", "p_value", "auc", "balanced_accuracy"):
        assert validation[key] == pytest.approx(expected[key])


def test_baseline_detects_a_mean_shift_but_not_a_change_of_variance(rng):
    y = np.arange(40) % 2
    shifted = make_shifted_clouds(rng, 5 * y)
    scaled = rng.normal(size=(40, 1, 2)) + rng.normal(size=(40, 100, 2)) * (
        1 + 2 * y[:, None, None]
    )
    results = [wl.WassersteinClassifier().fit(x, y).validate(None, 19) for x in (shifted, scaled)]
    assert results[0]["baseline"]["auc"] > 0.95
    assert results[1]["baseline"]["auc"] < 0.75 < results[1]["auc"]


def test_prediction_table_has_held_out_probabilities(rng):
    y = np.arange(24) % 2
    model = wl.WassersteinClassifier().fit(make_shifted_clouds(rng, y), keep_first_labels(y, 20))
    table = build_fitted_table(model)
    assert np.allclose(table[["held_out_p_0", "held_out_p_1"]][:20], model.held_out_, atol=1e-4)
    assert (
        table.held_out_p_1[20:].isna().all() and table.held_out_p_1[:20].between(0.001, 0.999).all()
    )


def test_paired_design_can_be_significant(rng):
    subjects, y = np.arange(24) // 2, np.arange(24) % 2
    model = wl.WassersteinClassifier().fit(make_shifted_clouds(rng, 6 * y), y, groups=subjects)
    assert model.validate(permutations=39)["verdict"] == "worked"


def test_too_few_labels_are_inconclusive_and_validation_is_saved(rng, tmp_path):
    y = np.arange(12) % 2
    model = wl.WassersteinClassifier().fit(make_shifted_clouds(rng, 9 * y), keep_first_labels(y, 2))
    validation = model.validate()
    assert (validation["verdict"], validation["auc"], validation["p_value"]) == (
        "unsure",
        None,
        None,
    )

    expected = model.relabel(y).validate()
    model.save(tmp_path / "model.npz")

    assert wl.WassersteinClassifier.load(tmp_path / "model.npz").validation_ == expected
    assert model.relabel(y).validation_ is None


@pytest.mark.parametrize("estimator", [wl.WassersteinClassifier, wl.WassersteinRegressor])
def test_source_column_of_a_label_array_is_not_its_confounder(rng, estimator):
    y = np.arange(24) % 3
    metadata = {"grade": y, "scanner": np.array(["a", "b", "c"])[y]}
    clouds = wl.Clouds(y[:, None, None] + rng.normal(size=(24, 20, 2)), metadata=metadata)

    assert estimator().fit(clouds, y).validate(permutations=19)["confounders"] == ["scanner"]

import numpy as np
import pandas as pd
import pytest
from builders import draw_censored_times, make_aging_cohort
from sklearn.linear_model import LinearRegression

import wasserlearn as wl

pytestmark = pytest.mark.filterwarnings("ignore:No path leads")
OUTCOMES = [
    (wl.WassersteinClassifier, "auc", lambda rng, x: 2 * x + rng.logistic(size=len(x)) > 0),
    (wl.WassersteinRegressor, "r2", lambda rng, x: x + rng.normal(size=len(x))),
    (wl.WassersteinSurvival, "c_index", draw_censored_times),
]


@pytest.mark.parametrize(("estimator", "metric", "draw_labels"), OUTCOMES)
def test_only_an_effect_beyond_the_covariates_adds_value(rng, estimator, metric, draw_labels):
    validations = []
    for effect in (0, 1):
        clouds, predictor = make_aging_cohort(rng, 90, effect)
        model = estimator().fit(clouds, draw_labels(rng, predictor), covariates=["age", "sex"])
        validations.append(model.validate())
    null, planted = validations

    assert (null["verdict"], planted["verdict"]) == ("failed", "worked")
    assert null["clouds_only"][metric] == pytest.approx(null["covariates_only"][metric], abs=0.15)
    assert null[metric] == pytest.approx(null["covariates_only"][metric], abs=0.03)
    assert planted["added_value"]["difference"] == pytest.approx(
        planted[metric] - planted["covariates_only"][metric]
    )
    assert planted["confounders"] == []


def test_nonlinear_effect_of_a_covariate_is_not_added_value(rng):
    clouds, age = make_aging_cohort(rng, 60, effect=0)
    model = wl.WassersteinRegressor().fit_unsupervised(clouds)

    p_values = [
        model.relabel(age**2 + rng.normal(size=60), covariates=["age"]).validate()["p_value"]
        for _ in range(10)
    ]

    assert np.median(p_values) > 0.2


def test_covariates_are_fixed_effects_in_a_saved_model(rng, tmp_path):
    clouds = rng.normal(size=(120, 10, 2))
    frame = pd.DataFrame({"dose": rng.uniform(0, 9, 120), "arm": rng.choice(["a", "b", "c"], 120)})
    columns = pd.get_dummies(frame, dtype=float)
    y = columns @ [2, 0, 3, -3] + rng.normal(size=120)
    expected = LinearRegression().fit(columns[:90], y[:90]).predict(columns[90:])
    wl.WassersteinRegressor().fit(clouds[:90], y[:90], covariates=frame[:90]).save(tmp_path / "m")
    model = wl.WassersteinRegressor.load(tmp_path / "m")

    predictions = model.predict(clouds[90:], covariates=frame[90:][["arm", "dose"]])

    assert np.abs(predictions - expected).mean() < 0.3
    assert model.validate()["covariates"] == ["dose", "arm"]
    with pytest.raises(wl.InputError, match="needs the covariates 'dose', 'arm'"):
        model.predict(clouds[90:])


def test_missing_values_and_unseen_levels_are_kept_and_reported(rng):
    clouds, y = make_aging_cohort(rng, 30, effect=0)
    frame = pd.DataFrame(clouds.metadata)
    frame.loc[:1, "age"] = [None, "n.d."]

    with pytest.warns(UserWarning, match="'age' is missing for 2 of 30 clouds.*'n.d.'"):
        model = wl.WassersteinRegressor().fit(clouds, y, covariates=frame)
    with pytest.warns(UserWarning, match="'sex' is missing for 1 of 1 clouds.*'X'"):
        prediction = model.predict(clouds[5:6], covariates=frame[5:6].assign(sex="X"))

    assert len(model.held_out_) == 30
    assert prediction == pytest.approx(y[5], abs=0.3)


@pytest.mark.parametrize(
    ("name", "learner", "message"),
    [
        ("id", "auto", "too many for a category"),
        ("label", "auto", "is the outcome itself"),
        ("weight", "auto", "No column 'weight'"),
        ("age", "laplace", "takes no `covariates`"),
    ],
)
def test_unusable_covariates_are_rejected(rng, name, learner, message):
    clouds, _ = make_aging_cohort(rng, 12, effect=0)
    clouds.metadata |= {"id": np.array(list("abcdefghijkl")), "label": np.array(["x", "y"] * 6)}

    with pytest.raises(wl.InputError, match=message):
        wl.WassersteinClassifier(learner=learner).fit(clouds, "label", covariates=[name])

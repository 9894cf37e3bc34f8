import numpy as np
import pytest
from builders import draw_censored_times, make_aging_cohort
from lifelines.utils import concordance_index

import wasserlearn as wl

pytestmark = pytest.mark.filterwarnings("ignore:No path leads")


def test_risks_and_curves_of_new_clouds_follow_the_true_hazard(rng, tmp_path):
    clouds, log_hazards = make_aging_cohort(rng, 300, effect=0.5)
    y = draw_censored_times(rng, log_hazards)
    training = y[:200].copy()
    training.time[:10] = np.nan
    wl.WassersteinSurvival().fit(clouds[:200], training).save(tmp_path / "model.npz")
    model, new = wl.WassersteinSurvival.load(tmp_path / "model.npz"), slice(200, None)

    risks, curves = model.predict(clouds[new]), model.predict_survival_function(clouds[new])

    c_index = concordance_index(y.time[new], -risks, y.event[new])
    assert c_index > concordance_index(y.time[new], -log_hazards[new], y.event[new]) - 0.04
    assert model.score(clouds[new], y[new]) == pytest.approx(c_index)
    errors = [curve(0.5) for curve in curves] - np.exp(-0.5 * np.exp(log_hazards[new]))
    assert np.abs(errors).mean() < 0.08
    assert len(model.held_out_) == 190


def test_outcome_columns_are_no_confounders_and_explain_ranks_the_causal_coordinate(rng):
    clouds, log_hazards = make_aging_cohort(rng, 60, effect=0)
    y = draw_censored_times(rng, 2 * log_hazards)
    clouds.metadata |= {"days": y.time.astype(str), "died": y.event.astype(int).astype(str)}
    model = wl.WassersteinSurvival().fit(clouds, y)

    validation = model.validate(permutations=19)

    assert (validation["verdict"], validation["confounders"]) == ("worked", ["age"])
    assert model.explain(clouds).features.feature[0] == "x1"


@pytest.mark.parametrize("event_count", [1, 2, 12])
def test_few_events_are_inconclusive_even_if_perfectly_ranked(rng, event_count):
    clouds, log_hazards = make_aging_cohort(rng, 40, effect=0)
    times = 1.0 + np.argsort(np.argsort(-log_hazards))
    model = wl.WassersteinSurvival().fit(clouds, np.rec.fromarrays([times <= event_count, times]))

    assert model.validate(permutations=19)["verdict"] == "unsure"
    assert "nan" not in wl.report(model, clouds).html.partition("<script")[0]


def test_replicates_with_random_times_do_not_work(rng):
    subjects = np.arange(90) // 3
    clouds = rng.normal(size=(30, 1, 4))[subjects] + rng.normal(size=(90, 20, 4))
    y = draw_censored_times(rng, np.ones(30))[subjects]

    validation = wl.WassersteinSurvival().fit(clouds, y, subjects).validate(permutations=19)

    assert validation["verdict"] != "worked"
    assert validation["events"] == y.event.sum() // 3


def test_labels_that_are_not_censored_times_are_rejected(rng):
    with pytest.raises(wl.InputError, match="structured array"):
        wl.WassersteinSurvival().fit(rng.normal(size=(9, 5, 2)), np.arange(9.0))

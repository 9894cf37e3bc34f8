"""`wasserlearn survival`, and covariates in `predict`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from builders import draw_censored_times, make_aging_cohort

import wasserlearn as wl

ARGUMENTS = ["clouds.npz", "--labels", "clinic.csv", "--out", "out"]


@pytest.fixture
def study(rng, run_main):
    clouds, log_hazards = make_aging_cohort(rng, 60, effect=1.5)
    y, names = draw_censored_times(rng, log_hazards), [f"s{index}" for index in range(60)]
    np.savez("clouds.npz", points=np.array(list(clouds)), names=names)
    table = pd.DataFrame({"name": names, "OS months": y.time, "Death": y.event} | clouds.metadata)
    table[::-1].to_csv("clinic.csv", sep=";", index=False)
    return clouds, y


def test_command_matches_the_library_and_predict_reads_covariates(run_main, study):
    clouds, y = study
    expected = wl.WassersteinSurvival().fit(clouds, y, covariates=["age", "sex"])
    outcome = ["--time", "os_months", "--event", "death", "--horizon", "1"]

    output = run_main("survival", *ARGUMENTS, *outcome, "--covariates", "Age,sex")
    run_main("predict", "out", "clouds.npz", "--metadata", "clinic.csv", "--out", "new")

    assert "the clouds add information beyond 'age', 'sex'" in output
    assert json.loads(Path("out/validation.json").read_text())["confounders"] == []
    assert np.allclose(pd.read_csv("out/predictions.csv").held_out, expected.held_out_, atol=1e-4)
    assert np.allclose(pd.read_csv("new/predictions.csv").risk, expected.predict(clouds), atol=1e-4)
    assert set(pd.read_csv("out/calibration.csv").time) == {1}
    with pytest.raises(SystemExit, match=r"needs the covariates .* --metadata"):
        run_main("predict", "out", "clouds.npz", "--out", "other")


@pytest.mark.usefixtures("study")
def test_regress_rejects_follow_up_times_beside_events(run_main):
    with pytest.raises(SystemExit, match="use wasserlearn survival with --time and --event"):
        run_main("regress", *ARGUMENTS, "--label-column", "OS months")

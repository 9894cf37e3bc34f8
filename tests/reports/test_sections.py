"""A page has the sections for which its outcome and its data provide a table."""

import re

import numpy as np
import pytest
from builders import make_blobs, make_shifted_clouds

import wasserlearn as wl
from wasserlearn.data.outcomes.regression import Regression
from wasserlearn.estimators.supervised import SupervisedEstimator


class Dose(Regression):
    default_name = "dose"
    uncertainty_name = "Dose error"

    def get_prediction_columns(self, prediction):
        return {"dose": prediction.estimates, "error": prediction.uncertainty}, {}


class DoseRegressor(SupervisedEstimator):
    outcome_type = Dose


def get_body(report):
    return report.html.split("<script")[0]


def get_text(report):
    return " ".join(re.sub("<.*?>", " ", get_body(report)).split())


def get_figure_names(report):
    return re.findall('data-figure="(.*?)"', get_body(report))


def test_outcome_with_other_column_names_gets_figures_and_predictions(rng):
    doses = np.linspace(0, 30, 30)
    clouds = make_shifted_clouds(rng, doses, point_count=20)
    model = DoseRegressor().fit(clouds, np.where(np.arange(30) % 3, doses, np.nan))
    model.validate(permutations=19)

    fitted_report = wl.report(model, clouds)
    query_report = wl.report(model, clouds[:3], new=True)

    assert "Predicting dose from 30 samples" in get_text(fitted_report)
    assert {"held_out", "proportions P1"} <= set(get_figure_names(fitted_report))
    assert "confusion" not in get_figure_names(fitted_report)
    row = query_report.tables["predictions"].iloc[0]
    assert "Name Predicted Dose error" in get_text(query_report)
    assert f" 0 {row.dose:.4g} {row.error:.2g} " in get_text(query_report)


def test_unreached_clouds_are_listed_and_too_few_labels_give_no_performance(rng):
    clouds, _ = make_blobs(rng, 24, separation=100, class_count=3)
    model = wl.WassersteinClassifier(k=3)
    with pytest.warns(UserWarning, match="No path"):
        model.fit(clouds, [0, 1] + [-1] * 22)

    query_text = get_text(wl.report(model, clouds[:3], new=True))
    fitted_report = wl.report(model, clouds)

    assert "was not validated" in query_text
    assert "No prediction: 1 of 3 (33%)" in query_text
    assert " 2 (no prediction) " in query_text
    fitted_text = get_text(fitted_report)
    assert "Too few labels" in fitted_text
    assert "stay unlabeled: 2 , 5 , 8 , 11 , 14 , 17 , 20 , 23 ." in fitted_text
    assert "confusion" not in fitted_report.tables
    assert "Performance" not in fitted_text


def test_report_rejects_missing_or_different_clouds(rng):
    clouds, y = make_blobs(rng, 8)
    model = wl.WassersteinClassifier().fit(clouds, y)

    with pytest.raises(wl.InputError, match="needs its data"):
        wl.report(model)
    with pytest.raises(wl.InputError, match="new=True"):
        wl.report(model, clouds[:4])

import numpy as np
import pytest
from builders import keep_first_labels, make_blobs
from support import read_doc_blocks

import wasserlearn as wl
from wasserlearn.data.outcomes.regression import Regression
from wasserlearn.learning.kernel_ridge import KernelRidge
from wasserlearn.learning.learner import LearnerOptions
from wasserlearn.learning.registry import LEARNERS

pytestmark = pytest.mark.filterwarnings("ignore:No path leads")


def test_kernel_ridge_leave_one_out_matches_refitting(rng):
    clouds, y = make_blobs(rng, 120, separation=2)
    model = wl.WassersteinClassifier().fit(clouds, keep_first_labels(y, 15))
    learner = KernelRidge(model.features_, model.design_, LearnerOptions()).fit(model.outcome_)

    expected = learner.cross_validate(model.outcome_, np.arange(15)[:, None])

    assert np.allclose(learner.score_held_out(), expected)


def test_kernel_ridge_fits_continuous_targets(rng):
    values = rng.uniform(100, 110, 200)
    model = wl.WassersteinRegressor().fit_unsupervised(values[:, None, None])
    outcome = Regression.from_values(np.where(np.arange(200) < 80, values, np.nan))

    learner = KernelRidge(model.features_, model.design_, LearnerOptions()).fit(outcome)
    scores = learner.score_fitted(np.arange(80, 200))

    assert np.abs(scores[:, 0] - values[80:]).mean() < 0.2


@pytest.mark.slow
def test_rare_class_is_recalled_with_8000_labels(rng):
    y = (np.arange(10_000) % 30 == 0).astype(int)
    clouds = rng.normal(size=(10_000, 1, 2)) + 2.5 * np.outer(y, [1, 0])[:, None]
    model = wl.WassersteinClassifier().fit(clouds, keep_first_labels(y, 8000))
    assert model.learner_name_ == "gaussian_process"
    assert model.transduction_[8000:][y[8000:] == 1].mean() > 0.6


def test_documented_learner_needs_only_one_registration(rng, tmp_path, monkeypatch):
    (example,) = (
        code for code in read_doc_blocks("contributing.md", "python") if "(Learner)" in code
    )
    exec(example, namespace := {})
    monkeypatch.setitem(LEARNERS, "least_squares", namespace["LeastSquares"])
    clouds, y = make_blobs(rng, 40, separation=20)

    wl.WassersteinClassifier(learner="least_squares").fit(clouds, y).save(tmp_path / "model.npz")

    assert (wl.WassersteinClassifier.load(tmp_path / "model.npz").predict(clouds) == y).all()

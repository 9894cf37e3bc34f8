import numpy as np
import pytest
from scipy import stats

import wasserlearn as wl
from wasserlearn.data.outcomes.intervals import compute_residual_bounds
from wasserlearn.estimators.prediction_tables import build_fitted_table


def make_skewed_study(rng, cloud_count):
    latent = rng.uniform(0, 1, cloud_count)
    clouds = np.outer(latent, [4.0, 0])[:, None] + rng.normal(size=(cloud_count, 30, 2))
    return clouds, np.exp(5 * latent + 0.3 * rng.normal(size=cloud_count))


def test_intervals_cover_a_skewed_target_in_every_tenth_of_the_predictions(rng):
    coverages = []
    for _ in range(8):
        clouds, y = make_skewed_study(rng, 300)
        model = wl.WassersteinRegressor(n_jobs=1).fit(clouds[:100], y[:100])
        lower, upper = model.predict_interval(clouds[100:])
        is_covered = (lower <= y[100:]) & (y[100:] <= upper)
        order = np.argsort(model.predict(clouds[100:]))
        coverages.append(is_covered[order].reshape(10, -1).mean(axis=1))

    assert np.mean(coverages, axis=0).min() >= 0.8 and np.mean(coverages) < 0.97


@pytest.mark.parametrize(("group_count", "replicate_count"), [(19, 1), (19, 3), (400, 1)])
def test_bounds_have_the_stated_coverage_of_exponential_residuals(
    rng, group_count, replicate_count
):
    coverages = []
    for _ in range(400):
        estimates = rng.normal(size=group_count).repeat(replicate_count)
        residuals = rng.exponential(size=group_count).repeat(replicate_count)
        bounds = compute_residual_bounds(np.zeros(1), estimates, residuals, group_count, 0.9)
        coverages.append(np.diff(stats.expon.cdf(bounds)))

    assert np.mean(coverages) == pytest.approx(0.9, abs=0.012)


def test_few_subjects_get_students_interval(rng):
    clouds, y = make_skewed_study(rng, 8)
    model = wl.WassersteinRegressor().fit(clouds, y)
    scale = np.sqrt(np.mean((y - model.held_out_) ** 2))
    is_typical = model.examine(clouds).inlier_scores == 1

    expected = stats.t.interval(0.95, 7, model.predict(clouds[is_typical]), scale)
    assert np.allclose(model.predict_interval(clouds[is_typical], 0.95), expected)
    with pytest.raises(wl.InputError, match="level=90"):
        model.predict_interval(clouds, 90)


def test_novel_cloud_gets_a_wider_interval_and_a_given_value_none(rng):
    clouds, y = make_skewed_study(rng, 40)
    model = wl.WassersteinRegressor().fit(clouds, np.where(np.arange(40) < 30, y, np.nan))
    table = build_fitted_table(model)

    widths = np.diff(model.predict_interval([clouds[0], clouds[0] + [0, 50]]), axis=0)[0]
    assert widths[1] > widths[0]
    assert ((table.upper > table.lower) == ~table.given).all()

import numpy as np
import pytest
from builders import make_shifted_clouds
from sklearn.metrics import r2_score

import wasserlearn as wl


@pytest.mark.slow
def test_predictions_and_intervals_hold_on_new_clouds(rng, tmp_path):
    latent = rng.normal(size=700)
    clouds = rng.normal(size=(700, 40, 2)) * np.exp(latent / 2)[:, None, None]
    y = 1e6 + 10 * latent + 4 * rng.normal(size=700)

    model = wl.WassersteinRegressor().fit(
        clouds[:200], np.where(np.arange(200) < 120, y[:200], np.nan)
    )

    assert (model.transduction_[:120] == y[:120]).all()
    assert r2_score(y[120:200], model.transduction_[120:]) > 0.65
    values, stds = model.predict(clouds[200:], return_std=True)
    assert model.score(clouds[200:], y[200:]) == r2_score(y[200:], values) > 0.7
    assert 0.84 < np.mean(np.abs(values - y[200:]) < 1.645 * stds) < 0.96
    assert model.predict(clouds[:1] + 1e3, return_std=True)[1] > y[:120].std()
    assert model.explain(clouds[:1]).point_scores[0].shape == (40, 1)
    assert model.validate(permutations=19)["verdict"] == "worked" and model.suggest(3).min() >= 120
    model.save(tmp_path / "model.npz")
    assert np.allclose(
        wl.WassersteinRegressor.load(tmp_path / "model.npz").predict(clouds[200:]), values
    )
    with pytest.raises(wl.InputError, match="holds a WassersteinRegressor"):
        wl.WassersteinClassifier.load(tmp_path / "model.npz")


def test_extrapolation_is_monotone(rng):
    doses, new_doses = rng.uniform(0, 10, 100), np.arange(-4, 15, 0.5)
    clouds, new_clouds = (make_shifted_clouds(rng, x, 2, 100, 0, 0.3) for x in (doses, new_doses))

    values, stds = wl.WassersteinRegressor().fit(clouds, doses).predict(new_clouds, True)

    assert (np.diff(values) > 0).all()
    assert values[new_doses == 11.5] == pytest.approx(11.5, abs=0.5)
    assert (np.abs(values - new_doses) < 4 * stds).all()
    assert stds[-1] > 10 * stds[new_doses == 5]


def test_intervals_cover_clouds_in_other_units(rng):
    doses = rng.uniform(0, 10, 40)
    clouds = make_shifted_clouds(rng, doses, 2, 30, center_std=0)
    model = wl.WassersteinRegressor().fit(clouds, doses)

    values, stds = model.predict(1000 * clouds, return_std=True)

    assert model.examine(1000 * clouds).novel.all()
    assert (np.abs(values - doses) < 1.645 * stds).all()


@pytest.mark.parametrize(
    ("y", "message"),
    [([1, 1, np.nan], "two different"), (["1", "b", ""], "'b'"), ([1, 2, np.inf], "finite")],
)
def test_invalid_values_are_rejected(y, message):
    with pytest.raises(wl.InputError, match=message):
        wl.WassersteinRegressor().fit(np.eye(3)[..., None], y)

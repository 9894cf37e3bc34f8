"""An unfitted estimator raises scikit-learn's error from every method that needs a fit."""

import pickle

import numpy as np
import pytest
from builders import make_shifted_clouds
from sklearn.exceptions import NotFittedError

import wasserlearn as wl


@pytest.mark.parametrize("estimator", [wl.WassersteinClassifier(), wl.WassersteinRegressor()])
def test_unfitted_estimator_raises_not_fitted_error(estimator, rng, tmp_path):
    y = np.arange(6) % 2
    clouds = make_shifted_clouds(rng, y)
    calls = {
        "predict": [clouds],
        "score": [clouds, y],
        "examine": [clouds],
        "explain": [clouds],
        "batch_shift": [None],
        "relabel": [y],
        "validate": [],
        "suggest": [1],
        "get_state": [],
        "save": [tmp_path / "model.npz"],
    }
    if isinstance(estimator, wl.WassersteinClassifier):
        calls["predict_proba"] = [clouds]

    for method, arguments in calls.items():
        with pytest.raises(NotFittedError):
            getattr(estimator, method)(*arguments)
    for attribute in ("embedding_", "n_features_in_", "unreached_", "novel_", "validation_"):
        with pytest.raises(NotFittedError):
            getattr(estimator, attribute)
    assert pickle.loads(pickle.dumps(estimator)).get_params() == estimator.get_params()

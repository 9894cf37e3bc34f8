import numpy as np
import pytest
from builders import keep_first_labels, make_blobs

import wasserlearn as wl

pytestmark = pytest.mark.filterwarnings("ignore:No path leads")


@pytest.mark.parametrize("cloud_count", [20, 120])
@pytest.mark.parametrize(
    "options", [{}, {"transport": "hk", "standardize": True}, {"reference": np.eye(2)}]
)
def test_loaded_model_gives_the_same_predictions(rng, tmp_path, cloud_count, options):
    clouds, y = make_blobs(rng, cloud_count, separation=3)
    labels = np.array(["007", "NA", None])[keep_first_labels(y, 6)]
    model = wl.WassersteinClassifier(**options).fit(clouds, labels)

    model.save(tmp_path / "model")
    loaded = wl.WassersteinClassifier.load(tmp_path / "model")

    assert (loaded.transduction_ == model.transduction_).all()
    assert np.allclose(loaded.predict_proba(clouds + 0.1), model.predict_proba(clouds + 0.1))
    assert (loaded.suggest(3) == model.suggest(3)).all()
    arrays = np.load(tmp_path / "model")
    assert all(array.dtype != object for array in arrays.values())
    assert {"model", "names_", "classes_", "codes_", "scores_", "held_out_"} <= set(arrays)


def test_every_missing_required_key_and_any_unknown_key_is_an_error(rng):
    clouds, y = make_blobs(rng, 12)
    state = wl.WassersteinClassifier().fit(clouds, y).get_state()
    optional_keys = {"held_out_"}
    for key in state.keys() - optional_keys:
        with pytest.raises(ValueError, match="lacks"):
            wl.WassersteinClassifier().set_state({k: v for k, v in state.items() if k != key})
    for key in ("extra_", "learner.extra_", "items.graph.extra_", "design.extra"):
        with pytest.raises(ValueError, match="unknown"):
            wl.WassersteinClassifier().set_state(state | {key: np.zeros(1)})


def test_generator_as_random_state_can_be_saved(rng, tmp_path):
    clouds, y = make_blobs(rng, 20, separation=2)
    model = wl.WassersteinClassifier(random_state=np.random.default_rng(5)).fit(clouds, y)
    model.save(tmp_path / "model.npz")
    loaded = wl.WassersteinClassifier.load(tmp_path / "model.npz")
    assert np.allclose(loaded.relabel(y).held_out_, model.held_out_)

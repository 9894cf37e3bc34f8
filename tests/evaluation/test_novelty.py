import numpy as np
import pytest
from builders import make_shifted_clouds

import wasserlearn as wl


@pytest.mark.parametrize("scale", [10, np.arange(30) != 7], ids=["other units", "dead channel"])
def test_corrupted_clouds_are_novel_and_get_low_confidence(rng, scale):
    y = np.arange(80) % 2
    clouds = make_shifted_clouds(rng, 3 * y, dimension=30, point_count=200, center_std=0.3) + 2
    model = wl.WassersteinClassifier().fit(clouds[:40], y[:40])
    corrupted = clouds[40:] * scale
    assert not model.examine(clouds[40:]).novel.any() and not model.novel_.any()
    assert model.examine(corrupted).novel.all() and model.predict_proba(corrupted).max() < 0.6


def test_shifted_batch_differs_but_a_batch_of_cases_does_not(rng):
    y = np.arange(120) % 2
    clouds = make_shifted_clouds(rng, 6 * y, dimension=8)
    model = wl.WassersteinClassifier().fit(clouds[:60], y[:60])
    assert not model.batch_shift(model.examine(clouds[61::2]))["differs"]

    details = model.examine(clouds[60:] + 1.2 * np.eye(8)[5])
    shift = model.batch_shift(details)

    assert shift["differs"] and shift["coordinates"][0] == "x6" and not details.novel.any()


@pytest.mark.parametrize("names_new_subjects", [False, True])
def test_replicates_do_not_make_a_new_batch_differ(rng, names_new_subjects):
    subjects, differs = np.arange(80) // 4, []
    for _ in range(6):
        points = rng.normal(size=(20, 1, 5))[subjects] + rng.normal(size=(80, 30, 5))
        points[..., 0] += 6 * (subjects % 2)[:, None]
        clouds = wl.Clouds(points, metadata={"donor": subjects})
        model = wl.WassersteinClassifier().fit(clouds[:60], subjects[:60] % 2)
        new_clouds = clouds[60:] if names_new_subjects else points[60:]
        differs.append(model.batch_shift(model.examine(new_clouds))["differs"])
    assert not any(differs)
    assert model.batch_shift(model.examine(points[40:] + np.array([0, 3, 3, 3, 3])))["differs"]

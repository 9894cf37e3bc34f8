import numpy as np
import pytest
from builders import make_cohort, make_shifted_clouds

import wasserlearn as wl


@pytest.mark.slow
def test_rare_population_is_found_and_named(rng):
    y = np.arange(50) % 2
    clouds, rare_masks = make_cohort(rng, 0.002 + 0.025 * y)
    model = wl.WassersteinClassifier().fit(clouds[:30], np.array(["well", "ill"])[y[:30]])
    assert np.mean((model.predict(clouds[30:]) == "ill") == y[30:]) >= 0.9

    explanation = model.explain(clouds[30:])

    assert set(explanation.features.feature[:2]) == {"m2", "m5"}
    assert [scores.shape for scores in explanation.point_scores] == [(600, 2)] * 20
    is_rare, scores = (
        np.concatenate(rare_masks[30:]),
        np.concatenate(explanation.point_scores)[:, 0],
    )
    assert is_rare[np.argsort(-scores)[:100]].mean() > 0.85 and scores[is_rare].mean() > 0
    top = explanation.populations.iloc[0]
    assert top["class"] == "ill" and top.p_adjusted < 0.01 and top.effect_size > 0.8
    assert "m2 high" in top.markers and top.median_m5 == pytest.approx(4, abs=0.7)
    assert explanation.shares.P1[y[:30] == 1].median() == top.share_ill


def test_batch_effect_lists_no_population_before_or_after_validate(rng):
    batches = np.arange(60) % 2
    y = np.where(rng.random(60) < 0.85, batches, 1 - batches)
    points = make_shifted_clouds(rng, 2 * batches, 4, 100, center_std=0)
    model = wl.WassersteinClassifier().fit(wl.Clouds(points, metadata={"batch": batches}), y)

    assert model.explain(points).populations.empty
    model.validate(np.zeros(60), permutations=19)
    assert model.explain(points).populations.empty
    assert not model.relabel(y, batches=np.zeros(60)).explain(points).populations.empty

import numpy as np
import pandas as pd
import pytest

import wasserlearn as wl
from wasserlearn._workflow.trial_design import load_trial_design


def test_label_sets_follow_the_subjects_that_the_model_inferred(rng, tmp_path):
    subjects, items = np.arange(36) // 3, pd.DataFrame({"subject": np.arange(36)})
    points = rng.normal(size=(12, 1, 5))[subjects] + rng.normal(size=(36, 30, 5))
    clouds = wl.Clouds(points, metadata={"MRN": rng.random(12)[subjects]})
    with pytest.warns(UserWarning, match="'MRN'"):
        wl.WassersteinClassifier().fit(clouds, subjects % 2).save(tmp_path / "model.npz")

    assert np.array_equal(
        load_trial_design(items, [tmp_path / "model.npz"]).group_indices, subjects
    )
    assert load_trial_design(items, []).group_count == 36

"""Subjects are found from the data, whatever their column is called."""

import numpy as np
import pytest
from builders import make_shifted_clouds
from sklearn import config_context
from sklearn.model_selection import GridSearchCV, GroupKFold

import wasserlearn as wl

SUBJECTS = np.arange(45) // 3


def make_replicates(rng, **metadata):
    points = rng.normal(size=(15, 1, 5))[SUBJECTS] + rng.normal(size=(45, 30, 5))
    return wl.Clouds(points, metadata=metadata), rng.permutation(15)[SUBJECTS] % 2


@pytest.mark.parametrize("identifiers", [SUBJECTS + 101, np.char.add("x", SUBJECTS.astype(str))])
def test_unrecognized_subject_column_is_inferred_and_reported(rng, identifiers):
    clouds, y = make_replicates(rng, sex=SUBJECTS % 2, age=SUBJECTS // 2, USUBJID=identifiers)

    with pytest.warns(UserWarning, match="'USUBJID' is taken to name the subjects"):
        model = wl.WassersteinClassifier().fit(clouds, y)

    expected = wl.WassersteinClassifier().fit(clouds, y, groups=SUBJECTS)
    assert model.design_.group_column == "USUBJID"
    assert np.array_equal(model.held_out_, expected.held_out_)


def test_groups_none_turns_inference_off(rng):
    clouds, y = make_replicates(rng, patient=SUBJECTS, MRN=SUBJECTS)
    model = wl.WassersteinClassifier().fit(clouds, y, groups="none")
    assert model.relabel(y).design_.group_count == 45


@pytest.mark.parametrize("column_name", ["patient", "MRN"])
def test_merged_subject_cells_are_rejected(rng, column_name):
    cells = np.where(np.arange(45) % 3, "", SUBJECTS.astype(str))
    clouds, y = make_replicates(rng, **{column_name: cells})
    with pytest.raises(wl.InputError, match=f"'{column_name}' names the subjects, but is empty"):
        wl.WassersteinClassifier().fit(clouds, y)


def test_unlabeled_clouds_need_no_subject(rng):
    clouds, y = make_replicates(rng, patient=np.where(SUBJECTS < 12, SUBJECTS.astype(str), ""))
    model = wl.WassersteinClassifier().fit(clouds, np.where(SUBJECTS < 12, y, -1))
    assert model.labeled_design_.group_count == 12


def test_subtypes_sites_and_ages_are_not_subjects(rng):
    y, ages = np.arange(80) % 2, rng.integers(30, 55, 80)
    stages, sites = y * rng.integers(1, 5, 80), rng.integers(5, size=80)
    ages += 10 * y
    points = make_shifted_clouds(rng, 2 * stages)
    points[..., 1] += sites[:, None]
    points[..., 2] += ages[:, None] / 5
    metadata = {"stage": stages, "grade": np.where(y, stages, ""), "clinic": sites, "age": ages}
    model = wl.WassersteinClassifier().fit(wl.Clouds(points, metadata=metadata), y)
    assert model.design_.group_column == ""


def test_exact_copies_are_one_subject(rng):
    points, y = make_shifted_clouds(rng, np.zeros(15))[SUBJECTS], SUBJECTS % 2
    model = wl.WassersteinClassifier().fit(points, y, groups="none")
    assert np.array_equal(model.design_.groups, SUBJECTS)
    assert model.relabel(y, groups=np.arange(45) // 2).design_.group_count == 8


def test_number_with_one_value_per_subject_is_tested_across_subjects(rng):
    p_values = []
    for _ in range(5):
        clouds, _ = make_replicates(rng)
        metadata = {"patient": SUBJECTS, "bmi": 20.5 + rng.permutation(15)[SUBJECTS]}
        table = wl.explore(clouds, metadata).associations.set_index("column")
        assert table.p_adjusted["patient"] < 0.01
        p_values.append(table.p_adjusted["bmi"])
    assert np.count_nonzero(np.array(p_values) <= 0.05) <= 1


def test_unrecognized_column_of_pairs_is_inferred(rng):
    subjects, y = np.arange(24) // 2, np.arange(24) % 2
    points = 3 * rng.normal(size=(12, 1, 3))[subjects] + rng.normal(size=(24, 30, 3))
    clouds = wl.Clouds(points + 1.5 * y[:, None, None], metadata={"MRN": rng.random(12)[subjects]})

    with pytest.warns(UserWarning, match="'MRN' is taken to name the subjects"):
        model = wl.WassersteinClassifier().fit(clouds, y)

    assert model.validate(permutations=19)["verdict"] == "worked"


@pytest.mark.parametrize("uses_routing", [False, True])
def test_every_fit_of_a_grid_search_knows_the_subjects(rng, uses_routing):
    subjects = np.arange(24) // 2
    metadata = {} if uses_routing else {"patient": subjects}
    clouds = wl.Clouds(rng.normal(size=(24, 10, 2)), metadata=metadata)
    search = GridSearchCV(
        wl.WassersteinClassifier(),
        {"k": [3]},
        scoring=lambda model, *_: model.design_.group_count,
        cv=GroupKFold(2),
    )

    with config_context(enable_metadata_routing=uses_routing):
        search.fit(clouds, subjects // 2 % 2, groups=subjects)

    assert search.best_score_ == 6
    assert search.best_estimator_.design_.group_count == 12

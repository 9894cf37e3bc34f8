import numpy as np
import pytest
from builders import (
    keep_first_labels,
    make_blobs,
    make_data_frames,
    make_expression_data,
    make_shifted_clouds,
)
from sklearn.metrics import accuracy_score
from support import CUBE_VERTICES

import wasserlearn as wl
from wasserlearn.evaluation.trial_tables import compute_calibration_error

pytestmark = pytest.mark.filterwarnings("ignore:No path leads")


@pytest.mark.parametrize("cloud_count", [4, 20, 300])
def test_one_label_per_class_suffices(rng, cloud_count):
    clouds, y = make_blobs(rng, cloud_count)
    model = wl.WassersteinClassifier().fit(clouds, keep_first_labels(y, 2))
    assert (model.transduction_ == y).all()
    assert np.allclose(model.label_distributions_.sum(axis=1), 1)
    new_clouds, expected = make_blobs(rng, 10)
    assert (model.predict(new_clouds) == expected).all()


@pytest.mark.parametrize("cloud_count", [40, 300])
def test_row_order_and_an_outlying_first_cloud_do_not_change_predictions(rng, cloud_count):
    clouds, y = make_blobs(rng, cloud_count, separation=4)
    clouds[0] *= 1000
    labels = np.where(np.arange(cloud_count) >= cloud_count - 8, y, -1)
    order = rng.permutation(cloud_count)

    model = wl.WassersteinClassifier().fit(clouds, labels)
    shuffled_model = wl.WassersteinClassifier().fit(clouds[order], labels[order])

    assert (model.transduction_[order] == shuffled_model.transduction_).all()
    assert (model.transduction_ == y).mean() > 0.85
    assert model.label_distributions_[0].max() < 0.55


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["kernel", "laplace"])
def test_probabilities_are_calibrated(rng, learner):
    clouds, y = make_blobs(rng, 3000, separation=2, class_count=3)
    model = wl.WassersteinClassifier(learner=learner).fit(clouds, keep_first_labels(y, 600))
    is_correct = (model.transduction_ == y)[600:]
    assert 0.6 < is_correct.mean() < 0.85
    assert (
        compute_calibration_error(model.label_distributions_.max(axis=1)[600:], is_correct) < 0.06
    )
    outlier_probabilities = model.predict_proba(clouds[:1] + 1e4)
    assert np.isfinite(outlier_probabilities).all() and outlier_probabilities.max() < 0.4


def test_rare_class_is_recalled_and_probabilities_keep_its_prior(rng):
    y = np.arange(1260) % 6 == 0
    clouds = make_shifted_clouds(rng, 2.33 * y)  # the optimal AUC is 0.95
    model = wl.WassersteinClassifier().fit(clouds[:60], y[:60])
    predictions = model.predict(clouds[60:])
    assert predictions[y[60:]].mean() > 0.7 and predictions[~y[60:]].mean() < 0.25
    assert model.predict_proba(clouds[60:])[:, 1].mean() == pytest.approx(1 / 6, abs=0.05)


def test_new_clouds_get_the_fitted_scaling_and_column_order(rng):
    points, y = make_blobs(rng, 60)
    clouds = wl.Clouds(points * [1, 1e4] + [20, 0], feature_names=["a", "b"])
    model = wl.WassersteinClassifier(standardize=True, arcsinh=1e6).fit(
        clouds, keep_first_labels(y, 10)
    )
    assert (model.predict(clouds[y == 1]) == 1).all()
    swapped = wl.Clouds([cloud[:, ::-1] for cloud in clouds], feature_names=["b", "a"])
    assert np.allclose(model.predict_proba(swapped), model.predict_proba(clouds))
    with pytest.raises(wl.InputError, match="lack the columns 'b'"):
        model.predict(wl.Clouds(list(clouds), feature_names=["a", "c"]))


@pytest.mark.parametrize("label_count", [2, 12])
def test_default_matches_explicit_standardization_on_mixed_scales(rng, label_count):
    y = np.arange(60) % 2
    clouds = make_shifted_clouds(rng, 7 * y, point_count=30) * [1e-3, 1, 1e4]
    default_accuracy, standardized_accuracy = (
        np.mean(
            wl.WassersteinClassifier(standardize=standardize)
            .fit(clouds, keep_first_labels(y, label_count))
            .transduction_
            == y
        )
        for standardize in ("auto", True)
    )
    assert default_accuracy >= standardized_accuracy > 0.9


@pytest.mark.parametrize("cloud_count", [45, 300])
def test_unreached_clouds_stay_unlabeled_and_are_suggested(rng, cloud_count):
    clouds, y = make_blobs(rng, cloud_count, separation=100, class_count=3)
    model = wl.WassersteinClassifier(learner="laplace")
    model.fit(clouds, ["a", "b"] + [None] * (cloud_count - 2))
    assert model.transduction_.tolist() == [["a", "b", None][code] for code in y]
    assert model.predict(clouds[:3]).tolist() == ["a", "b", None]
    assert y[model.suggest(1)] == 2
    assert sorted(y[wl.suggest_labels(clouds, 3)]) == [0, 1, 2]
    assert sorted(model.suggest(cloud_count - 2)) == list(range(2, cloud_count))


def test_default_learner_extrapolates_to_clouds_without_a_path_to_a_label(rng):
    y, is_shifted = np.arange(60) % 2, np.arange(60) >= 40
    clouds = np.c_[y, 3.0 * is_shifted, np.zeros(60)][:, None] + rng.normal(size=(60, 50, 3))

    with pytest.warns(UserWarning, match="20 clouds, which are extrapolated"):
        model = wl.WassersteinClassifier().fit(clouds, np.where(is_shifted, -1, y))

    assert (model.transduction_ == y).mean() > 0.95 and not len(model.unreached_)
    assert is_shifted[model.suggest(1)]


@pytest.mark.slow
def test_twelve_labels_give_calibrated_confidences_and_no_certainty(rng):
    y, confidences, is_correct = np.arange(112) % 2, [], []
    for _ in range(50):
        centers = rng.normal(size=(112, 3)) + np.outer(y, [1.5, 0, 0])
        clouds = centers[:, None] + rng.normal(size=(112, 30, 3))
        model = wl.WassersteinClassifier(n_jobs=1).fit(clouds[:12], y[:12])
        probabilities = model.predict_proba(clouds[12:])
        confidences.extend(probabilities.max(axis=1))
        is_correct.extend(probabilities.argmax(axis=1) == y[12:])

    # Too few exceed 90% to test those here; benchmarks/study_designs.py does, on 400 studies.
    assert np.mean(confidences) == pytest.approx(np.mean(is_correct), abs=0.05)
    assert np.max(np.array(confidences)[~np.array(is_correct)]) < 0.99


def test_surface_block_separates_solid_from_hollow_boxes(rng):
    points, y = rng.random((30, 300, 3)), np.arange(30) // 15
    axes, sides = rng.integers(3, size=(15, 300, 1)), rng.integers(2, size=(15, 300, 1))
    np.put_along_axis(points[15:], axes, sides, 2)
    clouds = points * rng.uniform(1, 9, (30, 1, 1))

    model = wl.WassersteinClassifier("sphere").fit(clouds, np.where(np.arange(30) % 15, -1, y))

    assert "surface" in model.embedding_.blocks_ and (model.transduction_ == y).all()
    assert np.isfinite(model.predict_proba([CUBE_VERTICES, CUBE_VERTICES[:1]])).all()


def test_identical_clouds_give_finite_probabilities():
    labels = keep_first_labels(np.arange(150) % 2, 4)
    model = wl.WassersteinClassifier().fit(np.ones((150, 3, 2)), labels)
    assert np.isfinite(model.label_distributions_).all()


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"k": 4}, [0, 1, -1, -1], "k=4"),
        ({}, [0, 0, -1, -1], "two classes"),
        ({"arcsinh": True}, [0, 1, 0, 1], "cofactor"),
        ({"random_state": "x"}, [0, 1, 0, 1], "random_state='x'"),
    ],
)
def test_invalid_input_is_rejected(rng, options, y, message):
    with pytest.raises(wl.InputError, match=message):
        wl.WassersteinClassifier(**options).fit(make_blobs(rng, 4)[0], y)


@pytest.mark.filterwarnings("ignore:.*labels are -1")
@pytest.mark.parametrize("labels", [[0, 1, None], [0, 1, -1], ["a", "b", ""], [0.0, 1.0, np.nan]])
def test_score_excludes_unlabeled_clouds(rng, labels):
    clouds, expected = make_data_frames(rng), labels[:2] * 6
    y = expected[:8] + labels[2:] * 4
    model = wl.WassersteinClassifier().fit(clouds, y)
    assert model.score(clouds, y) == accuracy_score(expected, model.predict(clouds)) == 1
    y_with_error = [labels[1], *y[1:]]
    assert model.score(clouds, y_with_error) == 7 / 8
    assert model.score(clouds, y_with_error, sample_weight=[7] + [1] * 11) == 1 / 2


@pytest.mark.parametrize("classes", [[-1, 0, 1], [0, -1, 1]])
def test_score_rejects_a_class_named_minus_one(rng, classes):
    codes = np.arange(45) % 3
    clouds, y = make_shifted_clouds(rng, 2 * codes, 2, 30, center_std=0), np.array(classes)[codes]

    with pytest.raises(wl.InputError, match=r"15 of 45 labels are -1.*as strings"):
        wl.WassersteinClassifier().fit(clouds, y).score(clouds, y)
    strings = y.astype(str)
    assert wl.WassersteinClassifier().fit(clouds, strings).score(clouds, strings) == 1


def test_score_reports_and_excludes_randomly_withheld_labels(rng):
    classes = np.arange(60) % 2
    clouds = make_shifted_clouds(rng, 2 * classes, 2, 30, center_std=0)
    model = wl.WassersteinClassifier().fit(clouds, classes)
    for withheld_count in (3, 10, 30, 50, 57):
        y = np.where(rng.permutation(60) < withheld_count, -1, classes)
        with pytest.warns(UserWarning, match=f"{withheld_count} of 60 labels are -1"):
            assert model.score(clouds, y) == 1


def test_anndata_is_reduced_once_and_point_scores_join_obs(rng, tmp_path):
    cells, new_cells = make_expression_data(rng), make_expression_data(rng)
    with pytest.warns(match="400 variables are reduced to 1 "):
        model = wl.WassersteinClassifier().fit(cells, "state")
    assert model.design_.group_column == "donor"
    model.save(tmp_path / "model.npz")
    model = wl.WassersteinClassifier.load(tmp_path / "model.npz")

    assert model.score(new_cells[:, ::-1], "state") == 1
    obs = new_cells.obs.join(model.explain(new_cells).obs)
    assert obs.score_ill[obs.active].mean() > 0 > obs.score_ill[~obs.active].mean()
    with pytest.warns(match="reduced"), pytest.raises(wl.InputError, match="separately fitted"):
        model.predict(wl.read_clouds(new_cells))

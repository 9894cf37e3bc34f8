"""The diagnostics of a fitted model, on translations, for which they have closed forms."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import wasserlearn as wl
from wasserlearn.summaries.columns import ReportColumns
from wasserlearn.summaries.models import summarize_model

MISLABELED_INDEX = 4


def build_summary(model, clouds):
    model.validate(permutations=19)
    return summarize_model(model, clouds, None, ReportColumns({}, []))


@pytest.fixture(scope="module")
def clouds():
    """Return 60 translations of one cloud, in two alternating classes. 3 and 59 duplicate 1."""
    rng = np.random.default_rng(0)
    shifts = rng.normal(size=(60, 2)) + 10 * (np.arange(60) % 2)[:, None]
    shifts[[3, 59]] = shifts[1]
    return wl.Clouds(shifts[:, None] + rng.normal(size=(20, 2)))


@pytest.fixture(scope="module")
def summary(clouds):
    labels = np.array(["a", "b"] * 25 + [""] * 10)
    labels[MISLABELED_INDEX] = "b"
    return build_summary(wl.WassersteinClassifier().fit(clouds, labels), clouds)


def test_only_the_mislabeled_cloud_is_suspect(summary):
    assert summary.suspect_labels.predicted.to_dict() == {MISLABELED_INDEX: "a"}


def test_duplicates_are_grouped(summary):
    assert [indices.tolist() for indices in summary.duplicates] == [[1, 3, 59]]


def test_class_counts_separate_given_from_predicted_labels(summary):
    expected = {"given": {"a": 24, "b": 26}, "predicted": {"a": 5, "b": 5}}
    assert summary.class_counts.to_dict() == expected


def test_lot_equals_w2_for_translations(summary):
    error = summary.linearization_error
    assert error.edge_count == 6  # a tenth of the 60 solves of the embedding
    assert [error.minimum, error.median, error.maximum] == pytest.approx([1, 1, 1], rel=1e-4)


def test_preview_boxes_have_the_medians_of_the_clouds(summary, clouds):
    medians = summary.overview.previews.quantiles[..., 2]
    expected = np.median(clouds.points.reshape(60, 20, 2), axis=1)
    assert np.allclose(medians, expected, atol=0.1)


def test_class_means_of_identical_shapes_are_those_shapes(rng):
    shapes = rng.normal(size=(2, 20, 2)) * [[[3, 1]], [[1, 3]]]
    y = np.arange(8) % 2
    clouds = wl.Clouds(shapes[y])
    model = wl.WassersteinClassifier(pose="any").fit(clouds, y)

    averages = build_summary(model, clouds).tables["averages"].set_index("class")

    for name, expected in zip("01", shapes, strict=True):
        distances = np.sort(pdist(averages.loc[name]))  # invariant to rotation and point order
        assert np.allclose(distances, np.sort(pdist(expected)), atol=1e-4)

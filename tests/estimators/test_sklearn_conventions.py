"""scikit-learn's conventions, and declarations that must agree with each other."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from builders import make_blobs, make_data_frames
from scipy.spatial.distance import pdist, squareform
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from support import ROOT

import wasserlearn as wl
from wasserlearn import options

TRANSFORMERS = [wl.LinearOT(), wl.LinearHK(), wl.CloudEmbedding(standardize=True)]
ESTIMATORS = [wl.WassersteinClassifier(), wl.WassersteinRegressor()]


@pytest.mark.slow
@estimator_checks.parametrize_with_checks(
    [wl.POA(1, n_init=20), wl.POA(1, "precomputed", n_init=20)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "the search may end at another maximum"
    },
)
@pytest.mark.filterwarnings("ignore:POA ignores y")
def test_poa_passes_the_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "estimator", [*TRANSFORMERS, *ESTIMATORS, wl.LaplaceLearning(), wl.PoissonLearning()], ids=repr
)
@pytest.mark.parametrize(
    "check",
    [
        "estimator_cloneable",
        "estimator_repr",
        "no_attributes_set_in_init",
        "parameters_default_constructible",
        "do_not_raise_errors_in_init_or_set_params",
        "get_params_invariance",
        "set_params",
        "valid_tag_types",
        "mixin_order",
    ],
)
def test_estimator_checks_that_need_no_data(estimator, check):
    getattr(estimator_checks, f"check_{check}")(type(estimator).__name__, estimator)


@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=repr)
def test_transformers_name_their_output_and_match_input_columns(rng, transformer):
    clouds = make_data_frames(rng)
    fitted = clone(transformer).set_output(transform="pandas").fit(clouds)
    expected = fitted.transform(clouds)
    assert fitted.feature_names_in_.tolist() == ["a", "b"] and fitted.n_features_in_ == 2
    assert expected.columns.is_unique and list(expected) == list(fitted.get_feature_names_out())
    assert fitted.transform([cloud.assign(c=1)[["c", "b", "a"]] for cloud in clouds]).equals(
        expected
    )
    assert pickle.loads(pickle.dumps(fitted)).transform(clouds).equals(expected)
    restored = clone(transformer).set_state(fitted.get_state())
    assert np.array_equal(restored.transform(clouds), expected)
    with pytest.raises(wl.InputError, match="lack the columns 'b'"):
        fitted.transform([cloud.rename(columns={"b": "c"}) for cloud in clouds])


def test_poa_matches_input_columns(rng):
    table = pd.DataFrame(rng.normal(size=(20, 3)) * [1, 2, 9], columns=list("abc"))
    poa = wl.POA(n_init=2).set_output(transform="pandas").fit(table)
    assert np.allclose(poa.transform(table[list("cab")])[["PO1", "PO2"]], poa.embedding_)


def test_cross_validation_splits_both_axes_of_a_distance_matrix(rng):
    y = np.arange(30) % 2
    distances = squareform(pdist(rng.normal(size=(30, 2)) + 9 * y[:, None]))
    pipeline = make_pipeline(wl.POA(1, "precomputed", n_init=2), LogisticRegression())
    assert cross_val_score(pipeline, distances, y, cv=3).min() == 1


@pytest.mark.parametrize(
    "estimator",
    [
        wl.WassersteinClassifier(k=4),
        make_pipeline(wl.LinearOT(), wl.POA(n_init=1), LogisticRegression()),
    ],
    ids=["classifier", "pipeline"],
)
def test_cross_validation_accepts_weighted_clouds(rng, estimator):
    points, y = make_blobs(rng, 40)
    assert cross_val_score(estimator, wl.Clouds(points, rng.random((40, 12))), y, cv=2).min() > 0.9


def test_random_state_determines_the_fit(rng):
    clouds, y = make_blobs(rng, 24, separation=2)
    default, zero, one, one_again = (
        wl.WassersteinClassifier(random_state=seed).fit(clouds, y).held_out_
        for seed in (None, 0, 1, 1)
    )
    assert np.array_equal(default, zero) and np.array_equal(one, one_again)
    assert not np.allclose(zero, one)


def test_each_option_has_one_default_and_is_documented():
    embedding_params = wl.CloudEmbedding().get_params()
    for estimator in ESTIMATORS:
        params = estimator.get_params()
        assert embedding_params.items() <= params.items()
        for option in options.EMBEDDING_OPTIONS + options.GRAPH_OPTIONS:
            assert params[option.name] == option.default
    reader_defaults = wl.read_clouds.__kwdefaults__
    assert all(reader_defaults[option.name] == option.default for option in options.READ_OPTIONS)
    pages = "own-data", "files", "networks", "compare", "survival"
    manual = "".join((ROOT / f"docs/{page}.md").read_text() for page in pages)
    flags = {option.flag for option in options.STUDY_OPTIONS + options.POA_OPTIONS}
    assert flags <= set(re.findall(r"--[a-z-]+", manual))

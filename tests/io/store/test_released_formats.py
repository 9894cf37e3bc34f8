"""Files written by each released format must open and give the predictions that they gave then."""

import json
import tarfile
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import run_cli

import wasserlearn as wl
from wasserlearn.descriptors.kinds.registry import get_kind_name
from wasserlearn.io.results import read_result
from wasserlearn.io.store.clouds import load_clouds
from wasserlearn.io.store.models import read_description
from wasserlearn.io.store.study import (
    load_blocks,
    load_embedding_state,
    load_graph,
    load_reference_state,
)

TESTS = Path(__file__).parents[2]
FORMAT_1 = TESTS / "format_1"
FORMAT_1_MODELS = ["laplace", "laplace_many_labels", "kernel", "poisson", "hk", "surface"]
FORMAT_2_MODELS = [
    *("points", "standardized", "graph_kernel", "hk", "quantized", "compressed", "regressor"),
    *("kernel", "laplace", "balanced_laplace", "poisson", "anndata", "anndata_pca"),
    *("meshes_auto", "meshes_fixed", "meshes_any", "meshes_bent"),
    *("neurons", "silhouettes", "graphs"),
]


@pytest.fixture(scope="module")
def format_2(tmp_path_factory):
    directory = tmp_path_factory.mktemp("format_2")
    with tarfile.open(TESTS / "format_2/files.tar.xz") as archive:
        archive.extractall(directory, filter="data")
    return directory


def save_and_load(model, directory):
    model.save(directory / "model.npz")
    return type(model).load(directory / "model.npz")


@pytest.mark.parametrize("name", FORMAT_1_MODELS)
def test_format_1_model_reproduces_its_predictions(tmp_path, name):
    expected = np.load(FORMAT_1 / f"{name}_answers.npz")
    migrated = wl.WassersteinClassifier.load(FORMAT_1 / f"{name}.npz")

    for model in (migrated, save_and_load(migrated, tmp_path)):
        assert_allclose(model.predict_proba(expected["new"]), expected["probabilities"], 1e-5, 1e-9)
        assert_allclose(model.label_distributions_, expected["label_distributions"], 1e-5, 1e-9)
        assert_allclose(model.held_out_, expected["held_out"], 1e-5, 1e-8)
        assert_array_equal(model.transduction_.astype(str), expected["transduction"])
        assert_array_equal(model.suggest(2), expected["suggestions"])
        y = np.append(np.arange(len(model.names_) - 2) % 2, [-1, -1])
        assert set(model.relabel(y).transduction_) == {0, 1}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", FORMAT_2_MODELS)
def test_format_2_model_reproduces_its_predictions(format_2, tmp_path, name):
    path, expected = format_2 / f"{name}_model.npz", np.load(format_2 / f"{name}_expected.npz")
    source = format_2 / str(expected["source"])
    if source.suffix == ".h5ad":
        clouds = anndata.read_h5ad(source)
    else:
        clouds = wl.read_clouds(source, **read_description(path)["reading"])
    migrated = (wl.WassersteinRegressor if name == "regressor" else wl.WassersteinClassifier).load(
        path
    )

    for model in (migrated, save_and_load(migrated, tmp_path)):
        if name == "regressor":
            values, stds = model.predict(clouds, return_std=True)
            assert_allclose(values, expected["predictions"], rtol=1e-6)
            assert_allclose(stds, expected["stds"], rtol=1e-6)
            assert_allclose(model.transduction_, expected["transduction"], rtol=1e-6)
        else:
            assert_allclose(model.predict_proba(clouds), expected["probabilities"], atol=1e-5)
            assert_array_equal(model.predict(clouds), expected["predictions"])
            assert_array_equal(model.transduction_, expected["transduction"])
        assert_array_equal(model.examine(clouds).novel, expected["novel"])
        assert_allclose(model.held_out_, expected["held_out"], atol=1e-9)
        assert_array_equal(model.suggest(2), expected["suggestions"])
        assert_allclose(model.explain(clouds).point_scores[0], expected["point_scores"], atol=1e-6)
        assert model.validation_["p_value"] == expected["p_value"]


def test_format_2_model_keeps_its_subjects_and_batches(format_2):
    model = wl.WassersteinClassifier.load(format_2 / "points_model.npz")
    expected = model.validation_

    validation = model.validate(permutations=19)

    for key in ("grouped_by", "batched_by", "subjects", "balanced_accuracy"):
        assert validation[key] == expected[key]
    assert validation["subjects"] == 12 and list(validation["by_batch"]) == ["b0", "b1"]


def test_format_2_model_loses_its_identifiers_when_saved_again(format_2, tmp_path):
    arrays = dict(np.load(format_2 / "points_model.npz"))
    arrays["metadata.patient"] = np.char.add("Surname ", arrays["metadata.patient"])
    arrays["batches_"] = (arrays["subjects_"] < 2).astype(int)
    validation = json.loads(str(arrays["validation_json_"]))
    by_batch = dict(zip(["main", "Surname's batch"], validation["by_batch"].values(), strict=True))
    arrays["validation_json_"] = json.dumps(validation | {"by_batch": by_batch})
    np.savez(tmp_path / "old.npz", **arrays)

    model = wl.WassersteinClassifier.load(tmp_path / "old.npz")
    model.save(tmp_path / "new.npz")

    assert list(model.validation_["by_batch"]) in (["main", "(code 1)"], ["main", "(code 2)"])
    assert not any("Surname" in str(a.tolist()) for a in np.load(tmp_path / "new.npz").values())


@pytest.mark.slow
def test_predict_command_accepts_format_1_model(tmp_path):
    run_cli("predict", FORMAT_1 / "study/model.npz", FORMAT_1 / "cells.csv", "--out", tmp_path)
    expected = pd.read_csv(FORMAT_1 / "study_answers.csv")
    assert pd.read_csv(tmp_path / "predictions.csv")[expected.columns].equals(expected)


@pytest.mark.slow
def test_predict_command_accepts_format_2_model(format_2, tmp_path):
    model_path = format_2 / "studies/cells/model.npz"
    run_cli("predict", model_path, format_2 / "anndata_pca_new.h5ad", "--out", tmp_path)
    expected = pd.read_csv(format_2 / "cells_expected.csv")
    assert pd.read_csv(tmp_path / "predictions.csv")[expected.columns].equals(expected)


def test_format_1_study_files_open():
    directory = FORMAT_1 / "study"
    clouds = load_clouds([directory / "clouds/0.npz"])
    expected = wl.read_clouds(FORMAT_1 / "cells.csv", columns=["CD3", "CD19"])
    assert (clouds.points == expected.points).all() and clouds.feature_names == ["CD3", "CD19"]
    assert clouds.names == read_result(directory / "items.csv").name.tolist()
    features = load_blocks([directory / "embedding/0.npz"])["transport"]
    lot = wl.LinearOT().set_state(load_reference_state(directory / "reference.npz"))
    assert np.allclose(lot.transform(clouds), features)
    graph, k = load_graph(directory / "graph_kauto.npz")
    assert (graph != wl.knn_graph(features, k)).nnz == 0


@pytest.mark.parametrize(("study", "kind"), [("cells", "points"), ("worms", "meshes")])
def test_format_2_study_files_open(format_2, study, kind):
    directory = format_2 / "studies" / study
    clouds = load_clouds(sorted(directory.glob("clouds/*.npz")))
    assert get_kind_name(clouds) == kind and (clouds.preprocessor is not None) == (study == "cells")
    assert clouds.provenance and "facts" not in clouds.metadata
    expected = load_blocks(sorted(directory.glob("embedding/*.npz")))

    embedding = wl.CloudEmbedding().set_state(load_embedding_state(directory / "embedding.npz"))
    lot = wl.LinearOT().set_state(load_reference_state(directory / "reference.npz"))

    features = embedding.transform(clouds)
    assert list(embedding.blocks_) == list(expected)
    for name, columns in embedding.blocks_.items():
        assert_allclose(features[:, columns], expected[name][:], atol=1e-9)
    assert_allclose(lot.transform(clouds), expected["transport"][:], atol=1e-9)
    graph, k = load_graph(directory / "graph_kauto.npz")
    assert (graph != wl.knn_graph(expected["transport"], k)).nnz == 0


def test_newer_format_and_other_files_are_rejected(tmp_path):
    np.savez(tmp_path / "new.npz", format_version=99)
    with pytest.raises(wl.InputError, match="newer wasserlearn"):
        wl.WassersteinClassifier.load(tmp_path / "new.npz")
    with pytest.raises(wl.InputError, match="not a wasserlearn model"):
        wl.WassersteinClassifier.load(FORMAT_1 / "study/reference.npz")

"""The block and the kind of item in docs/contributing.md each need only one registration."""

import numpy as np
from numpy.testing import assert_array_equal
from support import read_doc_blocks

import wasserlearn as wl
from wasserlearn.descriptors.kinds.registry import KINDS
from wasserlearn.embedding.blocks.registry import BLOCKS
from wasserlearn.io.store.clouds import load_clouds, save_clouds


def run_documented_example(base_class_name):
    """Execute the example that subclasses `base_class_name`, and return its namespace."""
    examples = read_doc_blocks("contributing.md", "python")
    (example,) = (code for code in examples if f"({base_class_name}):" in code)
    exec(example, namespace := {})
    return namespace


def fit_save_and_load(clouds, y, directory):
    wl.WassersteinClassifier().fit(clouds, y).save(directory / "model.npz")
    return wl.WassersteinClassifier.load(directory / "model.npz")


def test_registered_block_is_fitted_stored_and_used_for_prediction(rng, monkeypatch, tmp_path):
    block_class = run_documented_example("Block")["SizeBlock"]
    monkeypatch.setitem(BLOCKS, "sizes", block_class)
    y = np.arange(20) % 2
    # Every cloud is the same measure, so only the new block distinguishes the classes.
    points = rng.normal(size=(8, 2))
    clouds = [np.tile(points, (1 + label, 1)) for label in y]

    model = fit_save_and_load(clouds, y, tmp_path)

    assert model.embedding_.find_block(block_class) == "sizes"
    assert model.embedding_.get_block("sizes").median_size_ == 12
    assert model.embedding_.get_feature_names_out()[-1] == "sizes: size"
    assert_array_equal(model.predict(clouds), y)


def test_block_receives_the_embedding_parameters_that_its_constructor_names(rng, monkeypatch):
    class ConfigurableBlock(run_documented_example("Block")["SizeBlock"]):
        def __init__(self, normalize=None, random_state=None, exponent=2):
            self.normalize = normalize
            self.random_state = random_state
            self.exponent = exponent

    monkeypatch.setitem(BLOCKS, "sizes", ConfigurableBlock)
    embedding = wl.CloudEmbedding("center", blocks=["sizes"], random_state=7)

    block = embedding.fit(rng.normal(size=(3, 4, 2))).get_block("sizes")

    assert block.get_params() == {"normalize": "center", "random_state": 7, "exponent": 2}


def test_registered_kind_is_stored_embedded_and_named(rng, monkeypatch, tmp_path):
    example = run_documented_example("ItemKind")
    monkeypatch.setitem(KINDS, "trajectories", example["TrajectoryKind"]())
    y = np.arange(24) % 2
    # The classes differ only in their time steps, which only the new kind reads.
    clouds = wl.Clouds(rng.normal(size=(24, 30, 2)).cumsum(axis=1))
    clouds.topologies = [example["Timestamps"](np.arange(30.0) * (1 + 3 * label)) for label in y]
    save_clouds(tmp_path / "clouds.npz", clouds, [])

    model = fit_save_and_load(clouds[:16], y[:16], tmp_path)

    assert_array_equal(model.predict(load_clouds([tmp_path / "clouds.npz"])[16:]), y[16:])
    assert model.embedding_.preprocessed_names == ["speed"]
    assert model.embedding_.pose_normalizer_.display_names.items == "trajectories"

"""PointNet's layers, training and workflow rule. These tests are skipped without PyTorch."""

from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from support import run_workflow, write_box_archive

import wasserlearn as wl
from wasserlearn.embedding.normalize import normalize_clouds

torch = pytest.importorskip("torch", exc_type=ModuleNotFoundError)

from wasserlearn.learning.pointnet import MaxPooledMLP  # noqa: E402
from wasserlearn.papers.pointnet_training import fit_predict_pointnet  # noqa: E402


def make_training_settings(epochs, batch_size=4):
    return {"epochs": epochs, "batch_size": batch_size, "learning_rate": 0.001}


def load_checkpoint_parameters(directory):
    (path,) = directory.iterdir()
    return torch.load(path)["model"]


def test_max_pooled_mlp_matches_plain_layers_in_outputs_and_gradients():
    torch.manual_seed(0)
    model = MaxPooledMLP(3, 5, 7).double()
    model.norm.weight.data.normal_()  # a negative scale turns the maximum into a minimum
    reference = deepcopy(model)
    clouds = torch.randn(4, 9, 3).double()

    for is_training in (True, False):
        model.train(is_training)
        reference.train(is_training)
        actual = model(clouds)
        activations = reference.norm(reference.wide(reference.narrow(clouds.flatten(0, 1)))).relu()
        expected = activations.view(4, 9, 7).amax(1)
        torch.testing.assert_close(actual, expected)

        actual.square().sum().backward()
        expected.square().sum().backward()
        for parameter, expected_parameter in zip(
            model.parameters(), reference.parameters(), strict=True
        ):
            torch.testing.assert_close(parameter.grad, expected_parameter.grad)


@pytest.mark.slow
def test_resumed_training_matches_uninterrupted_training(rng, tmp_path):
    points = rng.normal(size=(9, 8, 3))
    y = np.arange(9) % 2

    for name, epochs in (("uninterrupted", 2), ("resumed", 1), ("resumed", 2)):
        fit_predict_pointnet(points, y, 2, make_training_settings(epochs), 0, tmp_path / name)

    expected = load_checkpoint_parameters(tmp_path / "uninterrupted")
    resumed = load_checkpoint_parameters(tmp_path / "resumed")
    assert all(torch.equal(resumed[key], expected[key]) for key in expected)


@pytest.mark.slow
def test_workflow_writes_a_pointnet_accuracy_row(tmp_path):
    study = {
        "source": str(write_box_archive(tmp_path / "boxes.zip")),
        "mesh_points": 16,
        "chunks": 1,
        "methods": ["pointnet"],
        "pointnet": {"epochs": 2},
        "label_rates": [0.8],
    }

    run_workflow(tmp_path, {"studies": {"boxes": study}}, "results/figures/boxes_accuracy.png")

    table = pd.read_csv(tmp_path / "results/tables/boxes_accuracy.csv")
    assert table[["method", "trials"]].to_numpy().tolist() == [["pointnet", 1]]


@pytest.mark.slow
def test_accuracy_on_modelnet10_is_well_above_chance(data, tmp_path):
    clouds = wl.read_clouds(data / "modelnet10/ModelNet10-sample.zip", mesh_points=64)
    points = normalize_clouds(clouds, "sphere").points.reshape(500, 64, 3)
    _, y = np.unique(wl.read_labels(clouds), return_inverse=True)
    is_held_out = np.arange(500) % 5 == 0
    settings = make_training_settings(epochs=10, batch_size=32)

    probabilities = fit_predict_pointnet(
        points, np.where(is_held_out, -1, y), 10, settings, 0, tmp_path
    )

    assert (probabilities.argmax(axis=1) == y)[is_held_out].mean() > 0.4  # chance is 0.1

"""Pose invariance of meshes, points, neurons, silhouettes and graphs, from files to labels."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.spatial import KDTree
from support import read_result_tables, run_cli, run_workflow
from synthetic_shapes import (
    apply_random_isometry,
    encode_image,
    format_mesh,
    format_swc,
    make_furniture,
    make_graph,
    make_neuron,
    make_star_image,
    make_tube_mesh,
    permute_nodes,
    write_numbered_files,
)

import wasserlearn as wl

FURNITURE_LABELS = ["chair", "table", "bench"] * 6
TUBE_LABELS = ["end_bulge", "middle_bulge", "no_bulge"] * 6
LABELED_COUNT = 6


def mask_labels(labels):
    return [label if index < LABELED_COUNT else "" for index, label in enumerate(labels)]


def sample_meshes(directory, meshes, rng=None, point_count=500):
    """Write meshes to files, in random poses if `rng` is given, and read them as clouds."""
    contents = [format_mesh(*mesh, rng) for mesh in meshes]
    return wl.read_clouds(
        write_numbered_files(directory, contents, ".off"), mesh_points=point_count
    )


# Each builder returns items in random poses, the same items in other poses and point orders, and
# their labels. Files are written to the subdirectories "a" and "b".


def make_mesh_pair(make_mesh, labels, directory, rng, point_count=500):
    meshes = [make_mesh(label, rng) for label in labels]
    first, second = (sample_meshes(directory / name, meshes, rng, point_count) for name in "ab")
    return first, second, labels


make_furniture_pair = partial(make_mesh_pair, make_furniture, FURNITURE_LABELS)
make_tube_pair = partial(make_mesh_pair, make_tube_mesh, TUBE_LABELS)


def make_tube_points_pair(directory, rng):
    first, second, labels = make_tube_pair(directory, rng, point_count=2000)
    return list(first), list(second), labels


def make_neuron_pair(directory, rng):
    labels = ["bushy", "sparse"] * 8
    trees = [make_neuron(label, rng) for label in labels]
    directories = [
        write_numbered_files(directory / name, [format_swc(tree, rng) for tree in trees], ".swc")
        for name in "ab"
    ]
    return *map(wl.read_clouds, directories), labels


def make_silhouette_pair(directory, rng):
    labels = ["3", "4", "6"] * 5
    images = [make_star_image(int(label), rng) for label in labels]
    transformed_images = [
        image.transpose(Image.FLIP_LEFT_RIGHT).rotate(rng.uniform(0, 360)) for image in images
    ]
    directories = [
        write_numbered_files(directory / "a", map(encode_image, images), ".png"),
        write_numbered_files(directory / "b", map(encode_image, transformed_images), ".png"),
    ]
    return *map(wl.read_clouds, directories), labels


def make_graph_pair(directory, rng):
    labels = ["hubs", "ring"] * 8
    graphs = [make_graph(label, rng) for label in labels]
    return graphs, [permute_nodes(graph, rng) for graph in graphs], labels


PAIR_BUILDERS = {
    "furniture": make_furniture_pair,
    "tubes": make_tube_pair,
    "tube_points": make_tube_points_pair,
    "neurons": make_neuron_pair,
    "silhouettes": make_silhouette_pair,
    "graphs": make_graph_pair,
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dataset", "pose"),
    [
        ("furniture", "auto"),
        ("furniture", "any"),
        ("tubes", "auto"),
        ("tubes", "bent"),
        ("tube_points", "bent"),
        ("neurons", "any"),
        ("neurons", "bent"),
        ("silhouettes", "any"),
        ("silhouettes", "bent"),
        ("graphs", "auto"),
    ],
)
def test_predictions_are_invariant_to_isometry_and_point_order(dataset, pose, rng, tmp_path):
    original, transformed, labels = PAIR_BUILDERS[dataset](tmp_path, rng)
    model = wl.WassersteinClassifier("sphere", pose=pose).fit(original, mask_labels(labels))
    model.save(tmp_path / "model.npz")
    loaded = wl.WassersteinClassifier.load(tmp_path / "model.npz")

    assert model.transduction_.tolist() == loaded.predict(transformed).tolist() == labels
    assert np.abs(model.predict_proba(original) - loaded.predict_proba(transformed)).mean() < 0.1
    explanation = loaded.explain(transformed)
    assert list(map(len, explanation.point_scores)) == list(map(len, transformed))
    assert sorted(explanation.features.feature) == sorted(model.embedding_.preprocessed_names)


@pytest.mark.parametrize("dimension", [2, pytest.param(3, marks=pytest.mark.slow), 5])
@pytest.mark.parametrize(
    "seed", [0, pytest.param(1, marks=pytest.mark.slow), pytest.param(2, marks=pytest.mark.slow)]
)
def test_features_of_points_are_invariant_to_isometry(dimension, seed):
    rng = np.random.default_rng(seed)
    clouds = rng.exponential(size=(8, 80, dimension)) * rng.uniform(1, 3, (8, 1, dimension))
    transformed = [rng.permutation(apply_random_isometry(cloud, rng)) for cloud in clouds]
    for pose in ("any", "bent"):
        # Abundances are omitted: rounding can move a point across a cluster boundary.
        blocks = ["transport", "quantiles", *(["rigid"] if pose == "any" and dimension < 4 else [])]
        embedding = wl.CloudEmbedding(pose=pose, blocks=blocks).fit(clouds)
        assert np.allclose(embedding.transform(clouds), embedding.transform(transformed), atol=1e-3)


@pytest.mark.slow
def test_auto_pose_detects_rotated_shapes_but_not_classes_that_differ_by_pose(rng, tmp_path):
    meshes = [make_furniture(label, rng) for label in FURNITURE_LABELS]
    aligned = np.array(list(sample_meshes(tmp_path / "a", meshes)))
    partly_rotated = [
        apply_random_isometry(points, rng) if index % 4 == 0 else points
        for index, points in enumerate(aligned)
    ]
    chairs = aligned[::3]
    upright_or_inverted = [points * [1, 1, (-1) ** index] for index, points in enumerate(chairs)]

    def infer_pose(clouds, normalize="sphere"):
        return wl.CloudEmbedding(normalize, blocks=["quantiles"]).fit(clouds).pose_

    assert infer_pose(aligned) == "fixed"
    assert infer_pose(partly_rotated) == "any"
    assert infer_pose(upright_or_inverted) == "fixed"
    assert infer_pose(partly_rotated, normalize=None) == "fixed"


@pytest.mark.slow
def test_rotations_are_orthogonal_and_align_shapes_of_one_class(rng, tmp_path):
    meshes = [make_furniture(label, rng) for label in FURNITURE_LABELS]
    clouds = sample_meshes(tmp_path / "a", meshes, rng)

    rotations = wl.CloudEmbedding("sphere", "any", blocks=["rigid"]).fit(clouds).rotations(clouds)

    assert np.allclose(rotations @ rotations.transpose(0, 2, 1), np.eye(3))
    aligned = [
        (points - points.mean(axis=0)) @ rotation.T
        for points, rotation in zip(clouds, rotations, strict=True)
    ]
    for index in range(3, len(aligned)):
        distances, _ = KDTree(aligned[index % 3]).query(aligned[index])
        assert distances.mean() < 0.2


@pytest.mark.slow
@pytest.mark.parametrize("pose", ["any", "bent"])
def test_size_is_predictable_unless_normalization_removes_it(pose, rng, tmp_path):
    sizes = rng.uniform(1, 3, 24)
    unit_meshes = [make_tube_mesh("end_bulge", rng, bend=1) for _ in sizes]
    meshes = [
        (vertices * size, faces) for (vertices, faces), size in zip(unit_meshes, sizes, strict=True)
    ]
    clouds = sample_meshes(tmp_path / "a", meshes, rng)
    is_labeled = np.arange(24) < 14

    def compute_error(normalize):
        model = wl.WassersteinRegressor(normalize, pose=pose)
        model.fit(clouds, np.where(is_labeled, sizes, np.nan))
        return np.std((model.transduction_ - sizes)[~is_labeled])

    assert compute_error(None) < 0.2
    assert compute_error("sphere") > 0.35


def test_other_kind_unknown_pose_and_inapplicable_block_are_rejected(rng, tmp_path):
    neurons, _, _ = make_neuron_pair(tmp_path, rng)
    with pytest.raises(wl.InputError, match="These are points, but the fitted ones were neurons"):
        wl.CloudEmbedding(blocks=["quantiles"]).fit(neurons).transform(list(neurons))
    with pytest.raises(wl.InputError, match="pose='rotated' is not one of"):
        wl.CloudEmbedding(pose="rotated").fit(neurons)
    with pytest.raises(wl.InputError, match="'rigid' does not apply to neurons"):
        wl.CloudEmbedding(blocks=["rigid"]).fit(neurons)


@pytest.mark.slow
def test_cli_reports_the_pose_and_workflow_predictions_match(rng, tmp_path):
    _, _, labels = make_tube_pair(tmp_path, rng)
    names = [f"{index:02}" for index in range(len(labels))]
    label_table = pd.DataFrame({"name": names, "label": mask_labels(labels)})
    label_table.to_csv(tmp_path / "labels.csv", index=False)
    options = "--labels labels.csv --normalize sphere --mesh-points 300 --point-scores --out out"

    output = run_cli("classify", "a", *options.split(), "--permutations", 19, cwd=tmp_path)

    assert "The pose is 'any'" in output
    assert "not aligned" in (tmp_path / "out/report.html").read_text()
    assert {"x", "y", "z", "score_end_bulge"} <= set(pd.read_csv(tmp_path / "out/point_scores.csv"))

    assert "'any'" in run_cli("predict", "out", "b", "--out", "new", cwd=tmp_path)
    assert pd.read_csv(tmp_path / "new/predictions.csv").label.tolist() == labels
    assert pd.read_csv(tmp_path / "new/rotations.csv").shape == (18, 11)

    study = {"source": "a", "labels": "labels.csv", "normalize": "sphere", "mesh_points": 300}
    config = {"studies": {"tubes": study | {"chunks": 2}}}
    run_workflow(tmp_path, config, "results/tables/tubes_predictions.csv")
    expected = (tmp_path / "out/predictions.csv").read_bytes()
    assert read_result_tables(tmp_path)["tubes_predictions.csv"] == expected

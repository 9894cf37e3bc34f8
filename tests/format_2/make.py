"""Write files.tar.xz: models and studies of format 2, with their inputs and predictions.

It runs with commit dc91292 installed, and with no later one.
"""

import subprocess
import sys
import tarfile
import tempfile
import warnings
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

import anndata
import networkx as nx
import numpy as np
import pandas as pd
import yaml
from made_shapes import folder_of, mesh_text, network, neuron, picture_bytes, star, swc_text, worm

import wasserlearn as wl

ARCHIVE = Path(__file__).resolve().with_name("files.tar.xz")
COMMAND = [sys.executable, "-c", "from wasserlearn.cli import main; main()"]
NEW_COUNT = 4
rng = np.random.default_rng(2)


def write_points(name, count, point_count=6, scale=(1, 1)):
    points = rng.normal(size=(count, 1, 2)) + rng.normal(size=(count, point_count, 2))
    points += 2 * (np.arange(count) % 2)[:, None, None]
    np.savez(
        f"{name}.npz",
        points=(points * scale).round(1),
        feature_names=["CD3", "CD19"],
        patient=[f"p{index // 4 * 2 + index % 2}" for index in range(count)],
        batch=[f"b{index // 4 % 2}" for index in range(count)],
    )
    return f"{name}.npz"


def write_meshes(name, count, is_rotated=True):
    meshes = (worm(["head", "belly"][i % 2], rng, 1.0, 10, 4) for i in range(count))
    texts = [mesh_text(*mesh, rng if is_rotated else None) for mesh in meshes]
    return str(folder_of(Path(name), texts, ".off"))


def write_neurons(name, count):
    texts = [swc_text(neuron(["bushy", "sparse"][i % 2], rng)[:40]) for i in range(count)]
    return str(folder_of(Path(name), texts, ".swc"))


def write_silhouettes(name, count):
    images = [picture_bytes(star(3 + 2 * (i % 2), rng)) for i in range(count)]
    return str(folder_of(Path(name), images, ".png"))


def write_graphs(name, count):
    graphs = [network(["hubs", "ring"][i % 2], rng) for i in range(count)]
    for graph in graphs:
        nx.set_node_attributes(graph, {node: "CNO"[node % 3] for node in graph}, "element")
    texts = ["\n".join(nx.generate_graphml(graph)) for graph in graphs]
    return str(folder_of(Path(name), texts, ".graphml"))


def write_anndata(name, count, gene_count):
    samples = np.repeat(np.arange(count), 12)
    rates = 1 + 4 * np.outer(samples % 2, np.arange(gene_count) % 3 == 0)
    obs = {"sample": [f"s{i:02}" for i in samples], "label": np.where(samples % 2, "b", "a")}
    obs = pd.DataFrame(obs, [f"c{i}" for i in range(len(samples))])
    var = pd.DataFrame(index=[f"gene{i}" for i in range(gene_count)])
    anndata.AnnData(rng.poisson(rates).astype("f4"), obs, var).write_h5ad(f"{name}.h5ad")
    return f"{name}.h5ad"


def write_model(name, write, count, options=None, reading=None, is_regressor=False, **arguments):
    source, new_source = (
        write(name, count, **arguments),
        write(f"{name}_new", NEW_COUNT, **arguments),
    )
    clouds = wl.read_clouds(source, **reading or {})
    is_labeled = np.arange(count) < count - 2
    if is_regressor:
        y = np.where(is_labeled, [cloud.mean() for cloud in clouds], np.nan)
        model = wl.WassersteinRegressor(**options or {}).fit(clouds, y)
    else:
        y = np.where(is_labeled, np.array(["a", "b"])[np.arange(count) % 2], "")
        model = wl.WassersteinClassifier(**options or {}).fit(clouds, y)
    model.validate(permutations=19)
    model.save(f"{name}_model.npz", reading)
    is_anndata = new_source.endswith(".h5ad")
    new = (
        anndata.read_h5ad(new_source) if is_anndata else wl.read_clouds(new_source, **reading or {})
    )
    expected = {
        "source": new_source,
        "predictions": model.predict(new),
        "novel": model.examine(new).novel,
        "transduction": model.transduction_,
        "held_out": model.held_out_,
        "suggestions": model.suggest(2),
        "point_scores": model.explain(new).point_scores[0],
        "p_value": model.validation_["p_value"],
    }
    if is_regressor:
        expected["stds"] = model.predict(new, return_std=True)[1]
    else:
        expected["probabilities"] = model.predict_proba(new)
    np.savez(f"{name}_expected.npz", **expected)


# These constants set only the sizes of arrays; lower values keep the archive small.
@patch("wasserlearn.embedding.abundances.POOLED", 100)
@patch("wasserlearn.embedding.abundances._MOST_SUBSETS", 6)
@patch("wasserlearn.embedding.alignment._COMPONENTS", 4)
@patch("wasserlearn.embedding.transport_block._DESCRIPTOR_REFERENCE", 8)
def write_models():
    write_model("points", write_points, 24, {"arcsinh": 5})
    write_model("standardized", write_points, 12, scale=(1, 1000))
    write_model("graph_kernel", write_points, 104, {"n_modes": 8})
    write_model("hk", write_points, 12, {"transport": "hk"})
    with patch("wasserlearn.embedding.transport_block.TransportBlock._MOST_EXACT", 4):
        write_model("quantized", write_points, 8, {"reference_size": 8}, point_count=40)
    with patch("wasserlearn.learning.items.MOST_WHOLE", 100):
        write_model("compressed", write_points, 40, point_count=20)
    for learner in ("kernel", "laplace", "balanced_laplace", "poisson"):
        write_model(learner, write_points, 16, {"learner": learner})
    write_model("regressor", write_points, 24, is_regressor=True)
    for pose in ("auto", "fixed", "any", "bent"):
        options = {"normalize": "sphere", "pose": pose, "reference_size": 16}
        reading = {"mesh_points": 256 if pose == "fixed" else 40}
        write_model(f"meshes_{pose}", write_meshes, 8, options, reading, is_rotated=pose != "fixed")
    write_model("neurons", write_neurons, 8, {"reference_size": 8})
    write_model("silhouettes", write_silhouettes, 8, {"pose": "bent", "reference_size": 8})
    write_model("graphs", write_graphs, 8, {"reference_size": 8})
    write_model("anndata", write_anndata, 8, gene_count=3)
    write_model("anndata_pca", write_anndata, 8, gene_count=310)


def write_studies():
    labels = {"name": [f"{i:02}" for i in range(8)], "label": ["a", "b"] * 4}
    pd.DataFrame(labels).to_csv("labels.csv", index=False)
    common = {"pose": "fixed", "chunks": 2, "label_rates": [0.8], "trials": 2}
    studies = {
        "cells": {"source": "anndata_pca.h5ad"} | common,
        "worms": {"source": "meshes_bent", "labels": "labels.csv", "mesh_points": 20} | common,
    }
    Path("config.yaml").write_text(yaml.dump({"studies": studies}))
    targets = [f"results/tables/{name}_accuracy.csv" for name in studies]
    subprocess.run([*COMMAND, "run", *targets, "--cores", "1"], check=True)
    for name, source in {"cells": "anndata_pca_new.h5ad", "worms": "meshes_bent_new"}.items():
        model = f"results/studies/{name}/model.npz"
        subprocess.run([*COMMAND, "predict", model, source, "--out", "predicted"], check=True)
        Path("predicted/predictions.csv").rename(f"{name}_expected.csv")
        subprocess.run(["rm", "-r", "predicted"], check=True)
    Path("results/studies").rename("studies")
    subprocess.run(["rm", "-r", "results", ".snakemake"], check=True)


warnings.simplefilter("ignore")
with tempfile.TemporaryDirectory() as directory, chdir(directory):
    write_models()
    write_studies()
    with tarfile.open(ARCHIVE, "w:xz") as archive:
        for path in sorted(Path().iterdir()):
            archive.add(path)

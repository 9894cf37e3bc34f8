"""Rotated shapes, silhouettes and neurons: accuracy, and the contribution of each block."""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.stats import special_ortho_group

import wasserlearn as wl
from benchmarks.ablation import (
    print_ablation_header,
    print_ablation_row,
    split_by_rate,
    split_into_folds,
    split_per_class,
)
from benchmarks.real_data import read_modelnet
from benchmarks.tables import format_duration
from benchmarks.timing import CLI_PATH, measure_command


def _read_shapes(data_directory: Path, name: str) -> tuple[wl.Clouds, np.ndarray]:
    """Read the archive `shapes/<data set>[-<variant>].zip`, and the labels of its data set."""
    clouds = wl.read_clouds(data_directory / f"shapes/{name}.zip")
    labels_path = data_directory / f"shapes/{name.split('-')[0]}-labels.csv"
    return clouds, wl.read_labels(clouds, labels_path, "label")


def _time_classify_command(
    title: str, source: Path, names: list[str], labels: np.ndarray, *options: str
) -> None:
    with TemporaryDirectory() as directory:
        table = pd.DataFrame({"name": names, "label": labels})
        table.to_csv(Path(directory, "labels.csv"), index=False)
        command = [CLI_PATH, "classify", source, "--labels", "labels.csv", "--out", "out", *options]
        seconds, gigabytes = measure_command(command, cwd=directory)
    print(f"\n`classify`, {title}: {format_duration(seconds)}, {gigabytes:.1f} GB", flush=True)


def _print_shrec_rows(data_directory: Path) -> None:
    meshes, labels = _read_shapes(data_directory, "shrec11-rotated")
    for name, clouds, pose in (
        ("SHREC11 rotated, `bent`", meshes, "bent"),
        ("The same, `auto`", meshes, "auto"),
        ("The same without faces, `bent`", wl.Clouds(list(meshes)), "bent"),
    ):
        title = f"{name}; 1, 10 per class"
        print_ablation_row(
            title, clouds, labels, split_per_class, (1, 10), pose=pose, normalize="sphere"
        )


def run_benchmark(data_directory: Path) -> None:
    warnings.simplefilter("ignore", UserWarning)
    print_ablation_header()

    modelnet = read_modelnet(data_directory)
    modelnet_labels = modelnet.metadata["labels"]
    rotations = special_ortho_group.rvs(3, len(modelnet), random_state=2027).astype(np.float32)
    rotated_points = np.array(list(modelnet)) @ rotations
    print_ablation_row(
        "ModelNet10 rotated; 1%, 20%",
        wl.Clouds(rotated_points),
        modelnet_labels,
        split_by_rate,
        (0.01, 0.2),
        normalize="sphere",
    )
    _print_shrec_rows(data_directory)
    silhouettes, labels = _read_shapes(data_directory, "mpeg7")
    print_ablation_row(
        "MPEG-7; 1, 10 per class", silhouettes, labels, split_per_class, (1, 10), normalize="sphere"
    )
    neurons, neuron_labels = _read_shapes(data_directory, "allen-neurons")
    print_ablation_row("Allen neurons; 7 folds", neurons, neuron_labels, split_into_folds, [7])

    neuron_labels[::7] = ""
    neuron_archive = data_directory / "shapes/allen-neurons.zip"
    _time_classify_command("neurons", neuron_archive, neurons.names, neuron_labels)
    with TemporaryDirectory() as directory:
        source = Path(directory, "rotated.npz")
        np.savez(source, points=rotated_points, names=modelnet.names)
        partial_labels = np.where(np.arange(len(modelnet)) % 5 == 0, modelnet_labels, "")
        _time_classify_command(
            "ModelNet10 rotated, 20%",
            source,
            modelnet.names,
            partial_labels,
            "--normalize",
            "sphere",
        )

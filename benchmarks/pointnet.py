"""PointNet on ModelNet10 with the paper's settings, for 100 epochs or 40 minutes of one core."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

import wasserlearn as wl
from benchmarks.real_data import read_modelnet
from benchmarks.tables import print_header, print_row
from wasserlearn.embedding.normalize import normalize_clouds
from wasserlearn.evaluation.learning_curves import sample_label_set
from wasserlearn.papers.pointnet_training import fit_predict_pointnet, select_device

_SETTINGS = {"epochs": 100, "batch_size": 32, "learning_rate": 0.001}
_MAX_CPU_SECONDS = 40 * 60
_CLASS_COUNT = 10


def _train_within_time_limit(
    points: np.ndarray, partial_y: np.ndarray
) -> tuple[np.ndarray, int, float]:
    """Return the predicted classes, the number of completed epochs, and their CPU minutes."""
    epoch_start_times: list[float] = []

    def has_time_for_epoch(completed_epochs: int) -> bool:
        epoch_start_times.append(time.process_time())
        if completed_epochs == 0:
            return True
        seconds_per_epoch = (epoch_start_times[-1] - epoch_start_times[0]) / completed_epochs
        return seconds_per_epoch * (completed_epochs + 1) <= _MAX_CPU_SECONDS

    with TemporaryDirectory() as directory:
        probabilities = fit_predict_pointnet(
            points, partial_y, _CLASS_COUNT, _SETTINGS, 0, Path(directory), has_time_for_epoch
        )
        (checkpoint_path,) = Path(directory).iterdir()
        epoch_count = torch.load(checkpoint_path)["epochs"]
    minutes = float(np.diff(epoch_start_times).mean() * epoch_count / 60)
    return probabilities.argmax(axis=1), epoch_count, minutes


def run_benchmark(data_directory: Path) -> None:
    torch.set_num_threads(1)
    clouds = normalize_clouds(read_modelnet(data_directory), "sphere")
    points = clouds.points.reshape(len(clouds), -1, 3)
    _, y = np.unique(wl.read_labels(clouds), return_inverse=True)
    print_header("Labels", "Accuracy", "Epochs", "Minutes", "Device")
    for label_rate in (0.2, 0.8):
        partial_y = sample_label_set(y, label_rate, 0, 0)
        predicted, epoch_count, minutes = _train_within_time_limit(points, partial_y)
        accuracy = 100 * np.mean((predicted == y)[partial_y < 0])
        print_row(
            f"{label_rate:.0%}", f"{accuracy:.1f}", epoch_count, f"{minutes:.0f}", select_device()
        )

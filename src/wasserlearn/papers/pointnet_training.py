"""Resumable training of the PointNet baseline. Requires PyTorch."""

import hashlib
import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from wasserlearn._native.parallel import make_progress_bar
from wasserlearn.data.outcomes.class_labels import UNLABELED
from wasserlearn.data.seeds import make_rng
from wasserlearn.errors import InputError
from wasserlearn.io.atomic import write_atomically
from wasserlearn.learning.pointnet import PointNet

_ORTHOGONALITY_WEIGHT = 0.001  # of the penalty on the feature transform, as in Qi et al. (2017)
_MIN_BATCH_SIZE = 2  # batch normalization needs two samples


def select_device() -> str:
    """Return "cuda" if a GPU is available, and otherwise "cpu"."""
    return "cuda" if torch.cuda.is_available() else "cpu"


def _seed_torch(rng: np.random.Generator) -> None:
    torch.manual_seed(int(rng.integers(2**62)))


def _get_checkpoint_name(
    points: np.ndarray, y: np.ndarray, settings: Mapping[str, Any], seed: int
) -> str:
    """Return a file name that changes with the data, the hyperparameters and the source code.

    The number of epochs is excluded, so that a longer run resumes from a shorter one.
    """
    hyperparameters = repr((settings["batch_size"], settings["learning_rate"], seed)).encode()
    source_code = Path(__file__).read_bytes() + Path(inspect.getfile(PointNet)).read_bytes()
    digest = hashlib.sha256(points.tobytes() + y.tobytes() + hyperparameters + source_code)
    return f"{digest.hexdigest()[:16]}.pt"


def _restore_checkpoint(
    path: Path, model: PointNet, optimizer: torch.optim.Optimizer, max_epochs: int, device: str
) -> int:
    """Load the checkpoint unless it is missing or past `max_epochs`; return the epochs restored."""
    if not path.exists():
        return 0
    checkpoint = torch.load(path, device, weights_only=True)
    if checkpoint["epochs"] > max_epochs:
        return 0
    model.load_state_dict(checkpoint["model"])
    optimizer.load_state_dict(checkpoint["optimiser"])
    return checkpoint["epochs"]


def _save_checkpoint(
    path: Path, model: PointNet, optimizer: torch.optim.Optimizer, completed_epochs: int
) -> None:
    checkpoint = {
        "epochs": completed_epochs,
        "model": model.state_dict(),
        "optimiser": optimizer.state_dict(),
    }
    with write_atomically(path) as temporary_path:
        torch.save(checkpoint, temporary_path)


def _train_batch(
    model: PointNet, optimizer: torch.optim.Optimizer, inputs: torch.Tensor, targets: torch.Tensor
) -> None:
    logits, penalty = model(inputs)
    loss = nn.functional.cross_entropy(logits, targets) + _ORTHOGONALITY_WEIGHT * penalty
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def _predict_probabilities(model: PointNet, inputs: torch.Tensor, batch_size: int) -> np.ndarray:
    model.eval()
    with torch.no_grad():
        probabilities = [model(batch)[0].double().softmax(1) for batch in inputs.split(batch_size)]
    return torch.cat(probabilities).cpu().numpy()


def fit_predict_pointnet(
    points: np.ndarray,
    y: np.ndarray,
    class_count: int,
    settings: Mapping[str, Any],
    seed: int,
    checkpoint_directory: Path,
    should_continue: Callable[[int], bool] = lambda completed_epochs: True,
) -> np.ndarray:
    """Train PointNet on the labeled clouds, and predict the class probabilities of all clouds.

    Parameters
    ----------
    points : ndarray of shape (n_clouds, n_points, dimension)
    y : ndarray of shape (n_clouds,)
        Class indices; -1 for an unlabeled cloud.
    class_count : int
    settings : mapping
        `epochs`, `batch_size` and `learning_rate`.
    seed : int
    checkpoint_directory : Path
        Receives a checkpoint after each epoch. A call with the same data and settings resumes
        from it, with the same result as an uninterrupted run.
    should_continue : callable, optional
        Called before each epoch with the number of completed epochs. False stops the training.

    Returns
    -------
    ndarray of shape (n_clouds, class_count)
    """
    labeled_indices = np.flatnonzero(y != UNLABELED)
    batch_size = settings["batch_size"]
    if min(len(labeled_indices), batch_size) < _MIN_BATCH_SIZE:
        raise InputError(
            f"PointNet needs at least {_MIN_BATCH_SIZE} labelled clouds and a batch_size of at "
            f"least {_MIN_BATCH_SIZE}; got {len(labeled_indices)} and {batch_size}."
        )
    device = select_device()
    inputs = torch.tensor(points, dtype=torch.float32, device=device).mT
    targets = torch.tensor(y, device=device)
    _seed_torch(make_rng(seed, "pointnet"))
    model = PointNet(points.shape[2], class_count).to(device)
    optimizer = torch.optim.Adam(model.parameters(), settings["learning_rate"])

    checkpoint_path = checkpoint_directory / _get_checkpoint_name(points, y, settings, seed)
    first_epoch = _restore_checkpoint(checkpoint_path, model, optimizer, settings["epochs"], device)
    for epoch in make_progress_bar(range(first_epoch, settings["epochs"]), desc="PointNet"):
        if not should_continue(epoch):
            break
        rng = make_rng(seed, "pointnet", epoch)  # seeded per epoch, so resuming changes nothing
        _seed_torch(rng)
        for batch_indices in torch.tensor(rng.permutation(labeled_indices)).split(batch_size):
            if len(batch_indices) >= _MIN_BATCH_SIZE:
                _train_batch(model, optimizer, inputs[batch_indices], targets[batch_indices])
        _save_checkpoint(checkpoint_path, model, optimizer, epoch + 1)
    return _predict_probabilities(model, inputs, batch_size)

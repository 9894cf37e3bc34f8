"""Balanced accuracy of the default classifier, of the paper's method and of a 1-NN baseline."""

import warnings
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier

import wasserlearn as wl
from benchmarks.real_data import MODELNET_CLOUDS, MODELNET_MESHES
from benchmarks.tables import print_header, print_row
from wasserlearn.datasets.gaussians import gaussian_clouds
from wasserlearn.embedding.normalize import normalize_clouds
from wasserlearn.evaluation.learning_curves import (
    get_paper_k,
    make_laplace_method,
    run_trial,
    sample_label_set,
)
from wasserlearn.evaluation.methods import make_classifier_method
from wasserlearn.evaluation.trial_tables import summarize_trials

_LABEL_RATE = 0.2
_TRIAL_COUNT = 20


def _compute_moments(clouds: wl.Clouds) -> np.ndarray:
    """Return a row for each cloud: its mean, followed by its flattened covariance."""
    moments = []
    for index in range(len(clouds)):
        points, weights = clouds.get_weighted_points(index)
        mean = weights @ points / weights.sum()
        moments.append([*mean, *np.cov(points.T, aweights=weights).ravel()])
    return np.array(moments)


def _compare_methods(
    name: str,
    clouds: wl.Clouds,
    labels: np.ndarray,
    normalize: str | None = None,
    trials: list[np.ndarray] | None = None,
) -> None:
    """Print each method's balanced accuracy over `trials`, which are partial label vectors.

    By default the trials are random subsets at `_LABEL_RATE`.
    """
    classes, y = np.unique(labels, return_inverse=True)
    if trials is None:
        trials = [sample_label_set(y, _LABEL_RATE, 2026, trial) for trial in range(_TRIAL_COUNT)]
    model = wl.WassersteinClassifier(normalize).fit_unsupervised(clouds)
    graph = wl.knn_graph(wl.LinearOT(0, normalize).fit_transform(clouds), get_paper_k(len(clouds)))
    moments = _compute_moments(normalize_clouds(clouds, normalize))

    def predict_by_moments(partial_y: np.ndarray) -> np.ndarray:
        is_labeled = partial_y >= 0
        baseline = KNeighborsClassifier(1).fit(moments[is_labeled], partial_y[is_labeled])
        return np.eye(len(classes))[baseline.predict(moments)]

    methods = (
        make_classifier_method(model.features_, model.design_, len(classes), model.get_params()),
        make_laplace_method(graph, len(classes)),
        predict_by_moments,
    )
    cells = []
    for method in methods:
        confusions = np.array([run_trial(method, y, partial_y) for partial_y in trials])
        cells.append(f"{summarize_trials(confusions)['balanced_accuracy']:.1f}")
    print_row(name, *cells)


def _compare_on_cytometry(directory: Path) -> None:
    clouds = wl.read_clouds(directory)
    y = (wl.read_labels(clouds, directory / "fcs_info.csv") == "aml").astype(int)
    trials = [
        np.where(np.isin(np.arange(len(y)), (case_index, control_index)), y, -1)
        for case_index in np.flatnonzero(y == 1)
        for control_index in np.flatnonzero(y == 0)
    ]
    _compare_methods("Cytometry, every pair of one label per class", clouds, y, trials=trials)


def run_benchmark(data_directory: Path) -> None:
    warnings.simplefilter("ignore", UserWarning)
    print_header("Data", "Classifier", "The paper's method", "1-NN on mean and covariance")
    _compare_on_cytometry(data_directory / "cytometry")

    points, labels, _ = gaussian_clouds(3200, np.random.default_rng(2026))
    _compare_methods("3,200 Gaussians, 20%", wl.Clouds(points), labels)

    digits = load_digits()
    pixel_grid = np.indices((8, 8)).reshape(2, -1).T
    digit_clouds = wl.Clouds([pixel_grid] * len(digits.data), digits.data)
    _compare_methods("Digits as weighted clouds, 20%", digit_clouds, digits.target)

    for name, path, normalize in (
        ("Protein bags", "bags/protein.csv", None),
        ("500 ModelNet10 meshes", MODELNET_MESHES, "sphere"),
        ("ModelNet10", MODELNET_CLOUDS, "sphere"),
    ):
        clouds = wl.read_clouds(data_directory / path)
        _compare_methods(f"{name}, 20%", clouds, wl.read_labels(clouds), normalize)

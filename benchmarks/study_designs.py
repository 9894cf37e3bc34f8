"""False positive rates, coverage and calibration, on simulated studies whose truth is known."""

import copy
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from sklearn.metrics import balanced_accuracy_score, r2_score, roc_auc_score
from threadpoolctl import threadpool_limits

import wasserlearn as wl
from benchmarks.tables import print_header, print_row

_CLOUD_DRAWS = 20
_LABEL_DRAWS = 20  # for each draw of the clouds
_NOISE_COLUMNS = 6
_DIMENSION = 4
_STUDY_COUNT = _CLOUD_DRAWS * _LABEL_DRAWS
_TEST_STUDY_COUNT = 10  # their clouds measure the true performance of a fitted model
_MAX_EFFECT = 2.5  # in standard deviations between subjects


class _Design(NamedTuple):
    """Each sample's subject and batch, and a function that draws labels under the null."""

    subjects: np.ndarray
    batches: np.ndarray
    draw_labels: Callable[[np.random.Generator], np.ndarray]
    estimator: type = wl.WassersteinClassifier


def _make_designs() -> dict[str, _Design]:
    samples, one_batch = np.arange(36), np.zeros(36, int)
    triples, pairs, batches = samples // 3, samples // 2, samples // 18
    return {
        "Independent": _Design(samples, one_batch, lambda rng: rng.permutation(36) % 2),
        "Unbalanced, 6 cases": _Design(samples, one_batch, lambda rng: rng.permutation(36) < 6),
        "12 subjects, 3 samples each": _Design(
            triples, one_batch, lambda rng: rng.permutation(12)[triples] % 2
        ),
        "The same, a number that varies within subjects": _Design(
            triples,
            one_batch,
            lambda rng: rng.normal(size=12)[triples] + rng.normal(size=36),
            wl.WassersteinRegressor,
        ),
        "Paired": _Design(
            pairs, one_batch, lambda rng: (rng.integers(2, size=18)[pairs] + samples) % 2
        ),
        "Two batches, 80% confounded": _Design(
            samples, batches, lambda rng: np.where(rng.random(36) < 0.8, batches, 1 - batches)
        ),
    }


def _draw_clouds(design: _Design, rng: np.random.Generator) -> wl.Clouds:
    """Draw clouds with subject and batch effects. The subject column has no recognized name."""
    centers = rng.normal(size=(36, _DIMENSION))[design.subjects]
    centers[:, 0] += 3 * design.batches
    metadata = {"MRN": rng.choice(10**6, 36, replace=False)[design.subjects]}
    if design.batches.any():
        metadata["batch"] = design.batches
    for index in range(_NOISE_COLUMNS):  # one value for each subject: numbers and categories
        values = rng.normal(size=36).round(3) if index % 2 else rng.integers(3, size=36)
        metadata[f"noise {index}"] = values[design.subjects]
    return wl.Clouds(centers[:, None] + rng.normal(size=(36, 30, _DIMENSION)), metadata=metadata)


# With 19 permutations one exceedance already rules out "worked", so stopping there only saves time.
@patch("wasserlearn.evaluation.permutation._MIN_EXCEEDANCES", 1)
def _count_false_positives(design: _Design, rng: np.random.Generator) -> Counter[str]:
    counts: Counter[str] = Counter()
    for _ in range(_CLOUD_DRAWS):
        clouds = _draw_clouds(design, rng)
        embedded = design.estimator(n_jobs=1).fit_unsupervised(clouds)
        for _ in range(_LABEL_DRAWS):
            model = copy.copy(embedded).relabel(design.draw_labels(rng))
            validation = model.validate(permutations=19)
            counts["worked"] += validation["verdict"] == "worked"
            counts["confounder"] += any("noise" in name for name in validation["confounders"])
            counts["population"] += len(model.explain(clouds[:1]).populations) > 0
    return counts


def _draw_study(
    design: _Design, effect: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw clouds and labels, where the label shifts a cloud by `effect`."""
    labels, centers = design.draw_labels(rng), rng.normal(size=(36, _DIMENSION))[design.subjects]
    centers[:, 0] += 3 * design.batches
    centers[:, 1] += effect * labels / (2 if labels.dtype == float else 1)
    return centers[:, None] + rng.normal(size=(36, 20, _DIMENSION)), labels


def _measure_coverage(design: _Design, rng: np.random.Generator) -> dict[str, float]:
    """Return how often each 95% interval contains the fitted model's metric on new studies."""
    counts: Counter[str] = Counter()
    for effect in rng.uniform(0, _MAX_EFFECT, _STUDY_COUNT):
        model = design.estimator(n_jobs=1).fit(*_draw_study(design, effect, rng), design.subjects)
        metrics = model.outcome_.compute_metrics(model.held_out_scores_, model.labeled_design_)
        studies = [_draw_study(design, effect, rng) for _ in range(_TEST_STUDY_COUNT)]
        clouds, labels = map(np.concatenate, zip(*studies, strict=True))
        scores = model.examine(clouds).scores
        if "r2" in metrics:
            truths = {"r2": r2_score(labels, scores[:, 0])}
        else:
            truths = {
                "auc": roc_auc_score(labels, scores[:, 1]),
                "balanced_accuracy": 100 * balanced_accuracy_score(labels, scores.argmax(axis=1)),
            }
        for name, truth in truths.items():
            lower, upper = metrics[f"{name}_interval"]
            counts[name] += lower <= truth <= upper
    return {name: count / _STUDY_COUNT for name, count in counts.items()}


def _measure_overconfidence(effect: float, rng: np.random.Generator) -> tuple[float, float]:
    """Return the fraction of predictions over 90%, and their mean confidence minus accuracy."""
    labels, confidences, is_correct = np.arange(112) % 2, [], []
    for _ in range(_STUDY_COUNT):
        centers = rng.normal(size=(112, 3)) + np.outer(labels, [effect, 0, 0])
        clouds = centers[:, None] + rng.normal(size=(112, 30, 3))
        model = wl.WassersteinClassifier(n_jobs=1).fit(clouds[:12], labels[:12])
        probabilities = model.predict_proba(clouds[12:])
        confidences.extend(probabilities.max(axis=1))
        is_correct.extend(probabilities.argmax(axis=1) == labels[12:])
    is_confident = np.array(confidences) > 0.9
    return is_confident.mean(), np.subtract(confidences, is_correct)[is_confident].mean()


@threadpool_limits.wrap(limits=1)  # BLAS threads slow down matrix products this small
def run_benchmark(data_directory: Path) -> None:
    warnings.simplefilter("ignore", UserWarning)
    print_header("Design", '"Worked"', "Noise as a confounder", "A population", "95% intervals")
    for seed, (name, design) in enumerate(_make_designs().items()):
        counts = _count_false_positives(design, np.random.default_rng(seed))
        rates = [counts[key] / _STUDY_COUNT for key in ("worked", "confounder", "population")]
        coverages = _measure_coverage(design, np.random.default_rng(seed))
        coverage_text = "; ".join(f"{key} {value:.1%}" for key, value in coverages.items())
        print_row(name, *(f"{rate:.1%}" for rate in rates), coverage_text)
    print_header("Effect, with 12 labels", "Predictions over 90%", "Confidence minus accuracy")
    for effect in (0.75, 1.5, 3):
        fraction, excess = _measure_overconfidence(effect, np.random.default_rng(0))
        print_row(str(effect), f"{fraction:.1%}", f"{excess:+.3f}")

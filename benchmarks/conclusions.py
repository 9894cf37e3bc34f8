"""The statistical validity of verdicts, explanations and intervals, on real cohorts."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits

import wasserlearn as wl
from benchmarks.real_data import read_cohort
from benchmarks.tables import print_header, print_row
from wasserlearn.estimators.prediction_tables import build_fitted_table

_PERMUTATION_COUNT = 200


def _format_validation(validation: dict[str, Any]) -> str:
    metric = f"AUC {validation['auc']:.2f}" if "auc" in validation else f"R² {validation['r2']:.2f}"
    confounders = ", ".join(validation["confounders"]) or "none"
    p_value = validation["p_value"]
    return f"{validation['verdict']}; {metric}, p {p_value:.2g}; confounders: {confounders}"


def _count_false_positives(name: str, clouds: wl.Clouds, groups: np.ndarray) -> None:
    """Print how often random labels, constant within each group, give a significant result."""
    model = wl.WassersteinClassifier().fit_unsupervised(clouds)
    rng = np.random.default_rng(2026)
    verdict_count = population_count = 0
    for _ in range(_PERMUTATION_COUNT):
        model.relabel(rng.permutation(groups.max() + 1)[groups] % 2, groups)
        verdict_count += model.validate()["verdict"] == "worked"
        population_count += len(model.explain(clouds[:1]).populations) > 0
    print_row(
        f"{name}, {_PERMUTATION_COUNT} permutations",
        f"{verdict_count} worked; {population_count} list a population",
    )


def _check_nk_explanation(clouds: wl.Clouds) -> None:
    """Print how many of the highest-scoring cells are in the known NKG2C+ CD57+ gate."""
    model = wl.WassersteinClassifier().fit(clouds, "labels")
    explanation = model.explain(clouds)
    markers = pd.DataFrame(clouds.points, columns=clouds.feature_names)
    scores = np.concatenate(explanation.point_scores)[:, list(model.classes_).index("CMV+")]
    is_in_gate = ((markers.NKG2C > 1.5) & (markers.CD57 > 0.5)).to_numpy()
    top_indices = np.argsort(-scores)[: len(scores) // 100]
    print_row(
        "NK: top 1% of cells in the gate",
        f"{is_in_gate[top_indices].mean():.1%}; first coordinate {explanation.features.feature[0]}",
    )
    print_row("NK: populations listed", "; ".join(explanation.populations.markers))


def _check_interval_coverage(name: str, clouds: wl.Clouds, y: np.ndarray) -> None:
    """Print the out-of-fold R² and the coverage of 90% intervals, over three fold seeds."""
    model = wl.WassersteinRegressor().fit_unsupervised(clouds)
    r2_scores, coverages = [], []
    for seed in range(3):
        predictions, lower, upper = np.empty((3, len(y)))
        for _, test in KFold(5, shuffle=True, random_state=seed).split(y):
            partial_y = y.copy()
            partial_y[test] = np.nan
            model.relabel(partial_y)
            table = build_fitted_table(model).iloc[test]
            predictions[test], lower[test], upper[test] = (
                table.value,
                table.lower,
                table.upper,
            )
        r2_scores.append(r2_score(y, predictions))
        coverages.append(np.mean((lower <= y) & (y <= upper)))
    print_row(name, f"R² {np.mean(r2_scores):.2f}; 90% intervals cover {np.mean(coverages):.0%}")


def _check_batch_effects(clouds: wl.Clouds) -> None:
    """Validate on the B-ALL cohort, and test each hospital for a shift from the others."""
    model = wl.WassersteinClassifier().fit(clouds, "labels")
    print_row("B-ALL, relapse", _format_validation(model.validate()))
    print_row("B-ALL, hospital", _format_validation(model.relabel("batch").validate()))
    hospitals = clouds.metadata["batch"]
    for hospital in np.unique(hospitals):
        other_hospitals = clouds[hospitals != hospital]
        model = wl.WassersteinClassifier().fit(other_hospitals[::2], "labels")
        cells = []
        for new_clouds in (clouds[hospitals == hospital], other_hospitals[1::2]):
            details = model.examine(new_clouds)
            shift: Any = model.batch_shift(details)
            cells.append(f"p {shift['p_value']:.3f}, {details.novel.sum()} novel")
        print_row(f"B-ALL, {hospital} as a new batch; the fitted hospitals", "; ".join(cells))


@threadpool_limits.wrap(limits=1)  # BLAS threads slow down matrix products this small
def run_benchmark(data_directory: Path) -> None:
    warnings.simplefilter("ignore", UserWarning)
    print_header("Check", "Result")
    _check_nk_explanation(read_cohort(data_directory, "nk_cmv"))

    crohn = read_cohort(data_directory, "crohn_microbiota")
    cell_counts = crohn.metadata["target"].astype(float)
    for seed in range(5):
        name = f"Crohn's cell count, 500 events, subsample {seed}"
        _check_interval_coverage(name, crohn.subsample_points(500, seed), cell_counts)
    validation = wl.WassersteinRegressor().fit(crohn, cell_counts).validate()
    print_row("The same, all events", _format_validation(validation))

    kidney = read_cohort(data_directory, "kidney_tubules")
    _check_interval_coverage("Kidney, age", kidney, kidney.metadata["target"].astype(float))
    validation = wl.WassersteinClassifier().fit(kidney, "labels").validate()
    print_row("Kidney, band", _format_validation(validation))

    _check_batch_effects(read_cohort(data_directory, "ball_relapse"))

    _count_false_positives("40 kidney samples", kidney[np.arange(40)], np.arange(40))
    replicates = [part[:300] for cloud in crohn[np.arange(20)] for part in np.array_split(cloud, 3)]
    _count_false_positives(
        "20 Crohn subjects with 3 samples each", wl.Clouds(replicates), np.arange(60) // 3
    )

"""The test of added value and the survival intervals, on simulated studies and on real cohorts."""

import copy
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri
from threadpoolctl import threadpool_limits

import wasserlearn as wl
from benchmarks.tables import format_duration, print_header, print_row
from benchmarks.timing import measure_time
from wasserlearn.data.covariate_encoder import CovariateEncoder
from wasserlearn.data.outcomes.survival_labels import make_survival_labels
from wasserlearn.evaluation.added_value import run_added_value_test
from wasserlearn.learning.covariate_model import CovariateModel
from wasserlearn.learning.learner import LearnerOptions

_CLOUD_DRAWS = 20
_LABEL_DRAWS = 20  # for each draw of the clouds
_POWER_LABEL_DRAWS = 5
_DIMENSION = 5
_COVARIATES = ["age", "sex"]
_COHORTS = {
    "wearables/nhanes_activity": ["age", "sex", "bmi", "diabetes", "smoking"],
    "cohorts/ki67_breast": ["age", "node", "t_stage", "grade", "her2"],
    "cohorts/lung_vectra": ["age", "sex", "stage"],
    "cohorts/ovarian_vectra": ["age", "stage", "brca"],
    "wearables/colas_cgm": ["age", "sex", "bmi"],
}


class _Study(NamedTuple):
    """Clouds, and for each subject its linear predictor and a feature beyond the covariates."""

    clouds: wl.Clouds
    subjects: np.ndarray
    predictor: np.ndarray
    feature: np.ndarray


def _draw_times(predictor: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw times in whole months, of which about half are censored."""
    times, limits = rng.exponential(np.exp(-predictor)), rng.uniform(0, 2, len(predictor))
    return make_survival_labels(times < limits, np.ceil(24 * np.minimum(times, limits)))


_OUTCOMES: dict[str, tuple[type, Callable[[np.ndarray, np.random.Generator], np.ndarray]]] = {
    "Classes": (wl.WassersteinClassifier, lambda x, rng: 2 * x + rng.logistic(size=len(x)) > 1),
    "A number": (
        wl.WassersteinRegressor,
        lambda x, rng: x + np.exp(x / 2) * rng.normal(size=len(x)),
    ),
    "A censored time": (wl.WassersteinSurvival, _draw_times),
}


def _draw_study(subject_count: int, replicate_count: int, rng: np.random.Generator) -> _Study:
    """Draw clouds that reflect age and sex. The outcome depends on both, nonlinearly on age."""
    subjects = np.repeat(np.arange(subject_count), replicate_count)
    age, sex = rng.normal(size=subject_count), rng.integers(2, size=subject_count)
    centers = rng.normal(size=(subject_count, _DIMENSION))
    feature = centers[:, -1].copy()
    centers[:, 0] = centers[:, 0] / 10 + 2 * age
    centers[:, 1] += 2 * sex
    points = centers[subjects, None] + rng.normal(size=(len(subjects), 30, _DIMENSION))
    metadata = {"age": (60 + 10 * age).round(), "sex": np.where(sex, "F", "M")}
    metadata = {name: values[subjects] for name, values in metadata.items()}
    predictor = 0.7 * age + 0.2 * (age**2 - 1) + 0.5 * (sex - 0.5)
    return _Study(
        wl.Clouds(points, metadata=metadata | {"patient": subjects}), subjects, predictor, feature
    )


def _measure_false_positives(subject_count: int, replicate_count: int) -> list[float]:
    """Return for each outcome how often the test alone is significant."""
    rng, counts = np.random.default_rng(subject_count), np.zeros(len(_OUTCOMES))
    for _ in range(_CLOUD_DRAWS):
        study = _draw_study(subject_count, replicate_count, rng)
        model = wl.WassersteinClassifier(n_jobs=1).fit_unsupervised(study.clouds)
        columns = {name: study.clouds.metadata[name] for name in _COVARIATES}
        features = model.features_.with_covariates(CovariateEncoder(columns, "").transform(columns))
        learner = CovariateModel(features, model.design_, LearnerOptions())
        for index, (estimator, draw_labels) in enumerate(_OUTCOMES.values()):
            for _ in range(_LABEL_DRAWS):
                y = draw_labels(study.predictor, rng)[study.subjects]
                learner.fit(estimator.outcome_type.parse_labels(y, len(y)))
                counts[index] += run_added_value_test(learner, 999).p_value <= 0.05
    return list(counts / (_CLOUD_DRAWS * _LABEL_DRAWS))


def _measure_power(subject_count: int) -> dict[str, float]:
    """Plant the effect that a Cox model of the true feature finds in 99% of studies."""
    from statsmodels.duration.hazard_regression import PHReg

    rng, counts = np.random.default_rng(subject_count), Counter[str]()
    effect = (ndtri(0.975) + ndtri(0.99)) / np.sqrt(0.55 * subject_count)  # Schoenfeld's formula
    for _ in range(_CLOUD_DRAWS):
        study = _draw_study(subject_count, 1, rng)
        embedded = wl.WassersteinSurvival(n_jobs=1).fit_unsupervised(study.clouds)
        for _ in range(_POWER_LABEL_DRAWS):
            y = _draw_times(study.predictor + effect * study.feature, rng)
            oracle = PHReg(
                y["time"], np.c_[study.feature, study.predictor], y["event"], ties="efron"
            )
            validation = copy.copy(embedded).relabel(y, covariates=_COVARIATES).validate()
            counts["Cox, told the feature"] += oracle.fit().pvalues[0] <= 0.05
            counts["p at most 0.05"] += validation["added_value"]["p_value"] <= 0.05
            counts['"Worked"'] += validation["verdict"] == "worked"
    return {name: count / (_CLOUD_DRAWS * _POWER_LABEL_DRAWS) for name, count in counts.items()}


def _measure_coverage(subject_count: int) -> dict[str, float]:
    """Return how often each 95% interval contains the fitted model's value on new subjects."""
    rng, counts = np.random.default_rng(subject_count), Counter[str]()
    test = _draw_study(1000, 1, rng)
    for _ in range(_CLOUD_DRAWS):
        study = _draw_study(subject_count, 1, rng)
        embedded = wl.WassersteinSurvival(n_jobs=1).fit_unsupervised(study.clouds)
        columns = {name: study.clouds.metadata[name] for name in _COVARIATES}
        covariates = CovariateEncoder(columns, "").transform(test.clouds.metadata)
        queries = embedded.features_.transform(
            embedded.embedding_.transform_blocks(test.clouds), covariates
        )
        for effect in rng.uniform(0, 1, _LABEL_DRAWS) * (np.arange(_LABEL_DRAWS) % 2):
            y, test_y = (_draw_times(s.predictor + effect * s.feature, rng) for s in (study, test))
            model = copy.copy(embedded).relabel(y, covariates=_COVARIATES)
            validation, truth = model.validate(), model.outcome_.parse_labels(test_y, len(test_y))
            reference = CovariateModel(model.learner_.features, model.design_, LearnerOptions())
            c_index, reference_c_index = (
                truth.compute_statistic(learner.score_queries(queries))
                for learner in (model.learner_, reference.fit(model.outcome_))
            )
            checks = {
                "C-index": (c_index, validation["c_index_interval"]),
                "Its gain": (c_index - reference_c_index, validation["added_value"]["interval"]),
            }
            for name, (value, (lower, upper)) in checks.items():
                counts[name] += lower <= value <= upper
            if not effect:
                lower, upper = validation["hazard_ratio"]["interval"]
                counts["A hazard ratio of 1"] += 2 * (lower <= 1 <= upper)
    return {name: count / (_CLOUD_DRAWS * _LABEL_DRAWS) for name, count in counts.items()}


def _print_cohort_row(path: Path, covariates: list[str]) -> None:
    clouds = wl.read_clouds(path)
    y = make_survival_labels(clouds.metadata["event"], clouds.metadata["time"])
    groups = "group" if "group" in clouds.metadata else None
    seconds, validation = measure_time(
        lambda: wl.WassersteinSurvival().fit(clouds, y, groups, covariates=covariates).validate(),
        repeat_seconds=0,
    )
    models = [validation[key] for key in ("covariates_only", "clouds_only", "baseline")]
    print_row(
        f"{path.stem} ({validation['events']})",
        *(f"{100 * metrics['c_index']:.1f}" for metrics in (*models, validation)),
        f"{validation['p_value']:.3f}",
        validation["verdict"],
        format_duration(seconds),
    )


def print_cohorts(data_directory: Path) -> None:
    print_header(
        "Cohort (events)",
        "Covariates",
        "Clouds",
        "Covariates and means",
        "Covariates and clouds",
        "p",
        "Verdict",
        "Time",
    )
    for name, covariates in _COHORTS.items():
        _print_cohort_row(data_directory / f"{name}.npz", covariates)


def print_false_positives() -> None:
    print_header("Subjects, and samples of each", *_OUTCOMES)
    for design in ((40, 1), (20, 3), (200, 1)):
        print_row(str(design), *(f"{rate:.1%}" for rate in _measure_false_positives(*design)))


def print_rates(title: str, rates: dict[str, float]) -> None:
    print_header("", *rates)
    print_row(title, *(f"{rate:.1%}" for rate in rates.values()))


def run_benchmark(data_directory: Path) -> None:
    warnings.simplefilter("ignore", UserWarning)
    print_cohorts(data_directory)
    with threadpool_limits(1):  # BLAS threads slow down matrix products this small
        print_false_positives()
        print_rates("Power, 200 subjects", _measure_power(200))
        print_rates("Coverage, 90 subjects", _measure_coverage(90))
        print_rates("Coverage, 90 subjects", _measure_coverage(90))

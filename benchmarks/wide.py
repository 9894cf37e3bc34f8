"""The default model on real cohorts, wearables and bags, compared with seven simple baselines.

The five folds are stratified and keep a subject's samples together. Each method trains on four and
is tested on the fifth; with "few labels" it trains on one and is tested on the others. Every method
sees all the clouds, but only the training labels. Each metric is a mean over the splits.

If the environment variable WASSERLEARN_BENCHMARK_CACHE names a directory, the embeddings and the
metrics are cached there, keyed on the data and the source code, so an interrupted run resumes.
"""

import inspect
import os
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Memory
from scipy import stats
from sklearn.base import clone
from threadpoolctl import threadpool_limits

import wasserlearn as wl
from benchmarks import baselines, wide_tasks
from benchmarks.tables import print_header, print_row
from benchmarks.wide_tasks import (
    FOLD_COUNT,
    Dataset,
    SplitMetrics,
    Task,
    cross_validate_method,
    read_dataset,
)
from wasserlearn._native.source_digest import compute_source_digest
from wasserlearn.embedding.blocks.base import Blocks

_SECTIONS = {
    "Classification, AUC": wide_tasks.CLASSIFICATION_TASKS,
    "Regression, R²": wide_tasks.REGRESSION_TASKS,
    "Tuning cohorts, AUC": wide_tasks.TUNING_TASKS,
}
_DEFAULT = "**The default**"


def _get_cache(*dependencies: Any) -> Memory:
    """Return the cache for results that depend on the source of these modules or classes."""
    directory = os.environ.get("WASSERLEARN_BENCHMARK_CACHE")
    digests = [compute_source_digest(Path(inspect.getfile(item))) for item in dependencies]
    return Memory(Path(directory, "-".join(digests)) if directory else None, verbose=0)


@_get_cache(wl.CloudEmbedding).cache
def embed_clouds(clouds: wl.Clouds) -> tuple[wl.CloudEmbedding, Blocks]:
    """Return the default embedding, fitted to `clouds`, and their blocks."""
    embedding = wl.WassersteinClassifier().make_embedding().fit(clouds)
    return embedding, embedding.transform_blocks(clouds)


@_get_cache(wide_tasks, wl.WassersteinClassifier, wl.WassersteinRegressor).cache
def _evaluate_default(dataset: Dataset) -> SplitMetrics:
    model = wl.WassersteinClassifier() if dataset.has_classes else wl.WassersteinRegressor()
    model.fit_precomputed(*embed_clouds(dataset.clouds), dataset.clouds)

    def fit_predict(train_indices: np.ndarray) -> np.ndarray:
        is_labeled = np.isin(np.arange(len(dataset.y)), train_indices)
        unlabeled = -1 if dataset.has_classes else np.nan
        model.relabel(np.where(is_labeled, dataset.y, unlabeled), dataset.groups)
        return model.label_distributions_ if dataset.has_classes else model.transduction_

    return cross_validate_method(fit_predict, dataset)


@_get_cache(wide_tasks, baselines).cache
def evaluate_baselines(dataset: Dataset) -> dict[str, SplitMetrics]:
    """Return the metrics of each baseline."""
    features = baselines.compute_features(dataset.clouds)
    estimators = baselines.CLASSIFIERS if dataset.has_classes else baselines.REGRESSORS

    def fit_predict(feature_key: str, estimator_key: str, train_indices: np.ndarray) -> np.ndarray:
        x, estimator = features[feature_key], clone(estimators[estimator_key])
        return baselines.compute_scores(
            estimator.fit(x[train_indices], dataset.y[train_indices]), x
        )

    return {
        name: cross_validate_method(partial(fit_predict, *keys), dataset)
        for name, keys in baselines.BASELINES.items()
    }


def _evaluate_task(data_directory: Path, task: Task) -> dict[str, SplitMetrics]:
    dataset = read_dataset(data_directory, task)
    return {_DEFAULT: _evaluate_default(dataset), **evaluate_baselines(dataset)}


def _format_difference(differences: np.ndarray, test_train_ratio: float = 0) -> str:
    """Format the mean of paired `differences`, with Student's 95% interval.

    For splits with overlapping training sets, `test_train_ratio` is the ratio of the sizes of the
    test set and the training set, in the corrected variance of Nadeau and Bengio.
    """
    count, mean = len(differences), differences.mean()
    variance = differences.var(ddof=1) * (1 / count + test_train_ratio)
    margin = stats.t.ppf(0.975, count - 1) * np.sqrt(variance)
    return f"{mean:+.1f} ({mean - margin:+.1f} to {mean + margin:+.1f})"


def _average_splits(results: dict[str, dict[str, SplitMetrics]], few_labels: bool) -> pd.DataFrame:
    """Return the mean metrics, with a row for each method and a column for each task."""
    return pd.DataFrame(
        {
            task: {method: metrics[few_labels].mean() for method, metrics in by_method.items()}
            for task, by_method in results.items()
        }
    )


def _print_tasks(title: str, results: dict[str, dict[str, SplitMetrics]]) -> None:
    """Compare the default with the best baseline of each task. The intervals are over splits."""
    means = _average_splits(results, few_labels=False)
    print_header(title, "Default", "Best baseline", "Which", "Difference (95% interval)")
    for task, best in means.drop(_DEFAULT).idxmax().items():
        default, baseline = (results[task][method][False] for method in (_DEFAULT, best))
        difference = _format_difference(default - baseline, 1 / (FOLD_COUNT - 1))
        print_row(task, f"{default.mean():.1f}", f"{baseline.mean():.1f}", best, difference)
    print()


def _print_methods(title: str, results: dict[str, dict[str, SplitMetrics]]) -> None:
    """Compare the default with each baseline on average. The intervals are over tasks."""
    print_header(title, "Mean", "The default's lead", "Mean, few labels", "The default's lead")
    columns = []
    for few_labels in False, True:
        means = _average_splits(results, few_labels)
        means.loc["The best for each set, picked afterwards"] = means.drop(_DEFAULT).max()
        leads = (means.loc[_DEFAULT] - means.drop(_DEFAULT)).apply(_format_difference, axis=1)
        columns += [means.mean(axis=1).map("{:.1f}".format), leads]
    for row in pd.concat(columns, axis=1).fillna("").itertuples():
        print_row(*row)
    print()


@threadpool_limits.wrap(limits=1)  # BLAS threads slow down matrix products this small
def run_benchmark(data_directory: Path) -> None:
    warnings.simplefilter("ignore", UserWarning)
    for title, tasks in _SECTIONS.items():
        results = {name: _evaluate_task(data_directory, task) for name, task in tasks.items()}
        _print_tasks(title, results)
        _print_methods(title, results)

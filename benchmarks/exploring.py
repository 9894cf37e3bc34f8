"""`explore` on real data, and the load time of a large report."""

import shutil
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

import wasserlearn as wl
from benchmarks.tables import format_duration, print_header, print_row
from benchmarks.timing import measure_time

_OFFLINE_BROWSER_FLAGS = [
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]
_KIDNEY_BANDS = [">60", "30-60", "<30"]  # the cohort's ordinal labels, in order


def _measure_report_loading(report: wl.Report) -> tuple[float, float]:
    """Return the seconds until the report is ready in Chromium, and its size in MB."""
    from playwright.sync_api import sync_playwright

    with TemporaryDirectory() as directory, sync_playwright() as playwright:
        path = Path(directory, "report.html")
        report.save(path)
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=_OFFLINE_BROWSER_FLAGS
        )
        page = browser.new_context(offline=True).new_page()
        start_time = time.perf_counter()
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")
        return time.perf_counter() - start_time, path.stat().st_size / 1e6


def _explore_and_print(
    data_directory: Path, path: str, metadata: pd.DataFrame | None = None
) -> wl.Exploration:
    exploration = wl.explore(wl.read_clouds(data_directory / path), metadata)
    column, explained_fraction, p_value = exploration.associations.iloc[0, :3]
    print_row(
        path,
        exploration.map.cluster.max(),
        len(exploration.outliers),
        f"{exploration.kept:.0%}",
        column,
        f"{explained_fraction:.0%}",
        p_value,
    )
    return exploration


def _print_band_correlations(kidney: wl.Exploration) -> None:
    """Print the rank correlation of the kidney cohort's bands with three unsupervised scores."""
    bands = [_KIDNEY_BANDS.index(band) for band in kidney.clouds.metadata["labels"]]

    def correlate_with_bands(values: np.ndarray) -> float:
        return abs(spearmanr(values, bands)[0])

    means = np.array([cloud.mean(axis=0) for cloud in kidney.clouds])
    print(
        f"\nKidney band, rank correlation: order {correlate_with_bands(kidney.map['order']):.2f}, "
        f"x {correlate_with_bands(kidney.map['x']):.2f}, "
        f"best mean {max(map(correlate_with_bands, means.T)):.2f}"
    )


def _print_batch_correction(uncorrected: wl.Exploration) -> None:
    """Print the variance that `batches` removes, and how well the batches then mix."""
    corrected = wl.Exploration(uncorrected.estimator, uncorrected.clouds, "batch")
    batches, effects = corrected.design.batches, corrected.batch_effects
    before, after = (
        np.mean(batches[exploration.graph.neighbor_indices_] == batches[:, None])
        for exploration in (uncorrected, corrected)
    )
    chance = np.mean((np.bincount(batches)[batches] - 1) / (len(batches) - 1))
    print(
        f"\nBatch correction: {effects.removed.sum():.1%} of the variance removed, "
        f"{effects.expected.sum():.1%} by chance; neighbors in the same batch: {before:.0%} "
        f"before, {after:.0%} after, {chance:.0%} by chance"
    )


def _time_large_report(cloud_count: int) -> None:
    rng = np.random.default_rng(2027)
    clouds = rng.normal(size=(cloud_count, 30, 4)) + 2 * rng.normal(size=(cloud_count, 1, 4))
    seconds, report = measure_time(lambda: wl.report(wl.explore(clouds)), repeat_seconds=0)
    load_seconds, megabytes = _measure_report_loading(report)
    print(
        f"\n{cloud_count:,} clouds: explored in {format_duration(seconds)}; "
        f"{megabytes:.0f} MB, opens in {format_duration(load_seconds)}"
    )


def run_benchmark(data_directory: Path) -> None:
    warnings.simplefilter("ignore", UserWarning)
    print_header(
        "Data",
        "Clusters",
        "Outliers",
        "Variance in the map",
        "First column",
        "Variance it explains",
        "Adjusted p",
    )
    kidney = _explore_and_print(data_directory, "cohorts/kidney_tubules.npz")
    ball = _explore_and_print(data_directory, "cohorts/ball_relapse.npz")
    neuron_metadata = pd.read_csv(data_directory / "shapes/allen-labels.csv", dtype=str)
    _explore_and_print(data_directory, "shapes/allen-neurons.zip", neuron_metadata)
    _print_band_correlations(kidney)
    _print_batch_correction(ball)
    _time_large_report(100_000)

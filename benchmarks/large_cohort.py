"""`classify` with default options on 64 synthetic FCS files of 500,000 events in 40 channels.

Each sample has twelve populations, whose proportions and centers vary between samples. The cases
also have a rare population, 0.1% of cells, that expresses both M3 and M7. Each of these markers is
common, but no other population expresses both.
"""

import json
from array import array
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from flowio import create_fcs

from benchmarks.tables import format_duration, print_header, print_row
from benchmarks.timing import CLI_PATH, measure_command

_CHANNEL_COUNT = 40
_MARKERS = [f"M{index}" for index in range(_CHANNEL_COUNT)]
_COMMON_POPULATION_COUNT = 12
_RARE_PROPORTION = 0.001
_EXPRESSED_LEVEL = 3.0


def _sample_population_centers(rng: np.random.Generator) -> np.ndarray:
    """Return a row of marker levels for each population. The last row is the rare population."""
    population_indices = np.arange(_COMMON_POPULATION_COUNT + 1)
    is_expressed = rng.random((len(population_indices), _CHANNEL_COUNT)) < 0.3
    is_expressed[:, 3] = population_indices % 3 == 0
    is_expressed[:, 7] = population_indices % 3 == 1
    is_expressed[-1] = is_expressed[0]
    is_expressed[-1, 7] = True
    return _EXPRESSED_LEVEL * is_expressed


def _sample_events(
    centers: np.ndarray, event_count: int, is_case: bool, rng: np.random.Generator
) -> np.ndarray:
    common_proportions = rng.dirichlet(np.full(_COMMON_POPULATION_COUNT, 5))
    proportions = np.append(
        (1 - _RARE_PROPORTION) * common_proportions, _RARE_PROPORTION if is_case else 0
    )
    channel_shifts = 0.1 * rng.normal(size=_CHANNEL_COUNT)
    shifted_centers = centers + channel_shifts + 0.05 * rng.normal(size=centers.shape)
    population_indices = rng.choice(len(centers), event_count, p=proportions / proportions.sum())
    events = shifted_centers.astype(np.float32)[population_indices]
    events += 0.4 * rng.standard_normal(events.shape, np.float32)
    return events


def write_cohort(directory: Path, sample_count: int = 64, event_count: int = 500_000) -> None:
    """Write `samples/s<index>.fcs` and `labels.csv`. Samples with an odd index are cases."""
    rng = np.random.default_rng(2026)
    centers = _sample_population_centers(rng)
    (directory / "samples").mkdir()
    labels = {}
    for index in range(sample_count):
        is_case = index % 2 == 1
        events = _sample_events(centers, event_count, is_case, rng)
        with (directory / f"samples/s{index}.fcs").open("wb") as file:
            create_fcs(file, array("f", events.tobytes()), _MARKERS)
        labels[f"s{index}"] = "case" if is_case else "control"
    pd.Series(labels, name="status").rename_axis("name").to_csv(directory / "labels.csv")


def _format_first_population(populations: pd.DataFrame) -> str:
    if populations.empty:
        return "none"
    population = populations.iloc[0]
    return (
        f"{population.share_case:.3%} of cases' cells, "
        f"{population.share_control:.3%} of controls'; "
        f"M3 at {population.median_M3:.1f}, M7 at {population.median_M7:.1f}"
    )


def _classify_cohort(directory: Path, transport: str) -> None:
    """Print the command's time and memory, its held-out AUC, and the first population it lists."""
    command = [CLI_PATH, "classify", "samples", "--labels", "labels.csv", "--out", "out"]
    seconds, gigabytes = measure_command([*command, "--transport", transport], cwd=directory)
    validation = json.loads((directory / "out/validation.json").read_text())
    print_row(
        transport,
        format_duration(seconds),
        f"{gigabytes:.1f} GB",
        f"{validation['auc']:.2f}",
        _format_first_population(pd.read_csv(directory / "out/populations.csv")),
    )


def run_benchmark(data_directory: Path) -> None:
    with TemporaryDirectory() as directory:
        write_cohort(Path(directory))
        print_header("Transport", "Time", "Memory", "AUC", "First population")
        for transport in ("lot", "hk"):
            _classify_cohort(Path(directory), transport)

"""Default studies of a million small clouds, and of 50,000 shapes on a one-node SLURM cluster.

The small clouds are the paper's Gaussians. The shapes are randomly stretched and jittered copies of
ModelNet10's, about ten of each, so their accuracy is meaningless.
"""

import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import wasserlearn as wl
from benchmarks.real_data import read_modelnet
from benchmarks.tables import format_duration, print_header, print_row
from benchmarks.timing import measure_command
from wasserlearn.datasets.gaussians import gaussian_clouds

ROOT = Path(__file__).parents[1]


def write_gaussians(path: Path, cloud_count: int) -> None:
    points, labels, _ = gaussian_clouds(cloud_count, np.random.default_rng(2026))
    np.savez(path, points=points, labels=labels.astype(np.int32))


def write_augmented_shapes(path: Path, cloud_count: int, shapes: wl.Clouds) -> None:
    """Write `cloud_count` stretched and jittered copies of random `shapes`."""
    rng = np.random.default_rng(2026)
    indices = rng.integers(len(shapes), size=cloud_count)
    points = shapes.points.reshape(len(shapes), -1, 3).astype(np.float32)[indices]
    points /= np.abs(points).max(axis=(1, 2), keepdims=True)
    points *= np.exp(0.1 * rng.normal(size=(cloud_count, 1, 3)))
    points += 0.005 * rng.standard_normal(points.shape, np.float32)
    np.savez(path, points=points, labels=wl.read_labels(shapes)[indices].astype(str))


def _wrap_for_slurm(snakemake_command: list[object]) -> list[object]:
    """Return a command that submits the jobs to a temporary SLURM cluster on this machine."""
    options = {
        "--workflow-profile": ROOT / "profiles/slurm",
        "--jobs": os.cpu_count(),  # no more concurrent jobs than this machine has cores
        "--cores": os.cpu_count(),
        "--slurm-init-seconds-before-status-checks": 5,
        "--slurm-status-command": "squeue",
    }
    arguments = [argument for option in options.items() for argument in option]
    return [ROOT / "scripts/local_slurm.sh", *snakemake_command, "--slurm-no-account", *arguments]


def _time_study(
    name: str, directory: Path, settings: dict[str, object], use_slurm: bool = False
) -> None:
    """Run a study of `clouds.npz`; print its time, its largest job and its slowest rules."""
    config = {"studies": {"modelnet10": None, "large": {"source": "clouds.npz", **settings}}}
    (directory / "large.json").write_text(json.dumps(config))
    command: list[object] = [sys.executable, "-m", "snakemake", "study_large"]
    command += ["--snakefile", ROOT / "Snakefile", "--configfile", "large.json"]
    seconds, _ = measure_command(_wrap_for_slurm(command) if use_slurm else command, cwd=directory)

    record_paths = (directory / "results/records").rglob("*.json")
    jobs = pd.DataFrame([json.loads(path.read_text()) for path in record_paths])
    largest_job = jobs.loc[jobs.peak_gigabytes.idxmax()]
    seconds_by_rule = jobs.groupby("rule").seconds.sum().nlargest(5)
    print_row(
        name,
        format_duration(seconds),
        f"{largest_job.peak_gigabytes:.1f} GB, {largest_job.rule}",
        ", ".join(f"{rule} {rule_seconds:.0f}" for rule, rule_seconds in seconds_by_rule.items()),
    )


def run_benchmark(data_directory: Path) -> None:
    print_header(
        "Study", "Time", "Largest job", "Seconds in the slowest rules, over all their jobs"
    )
    with TemporaryDirectory() as directory:
        write_gaussians(Path(directory, "clouds.npz"), 1_000_000)
        _time_study("A million clouds of 100 points", Path(directory), {})
    with TemporaryDirectory() as directory:
        write_augmented_shapes(Path(directory, "clouds.npz"), 50_000, read_modelnet(data_directory))
        name = "50,000 shapes of 2,048, on SLURM"
        _time_study(name, Path(directory), {"normalize": "sphere"}, use_slurm=True)

"""The assignment solver compiled for this processor, for AVX2 only, and for a generic processor.

numba reads its target from the environment at import, so each target runs in a subprocess.
"""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import wasserlearn as wl
from benchmarks.hard_clouds import make_hard_pairs
from benchmarks.real_data import read_modelnet
from benchmarks.tables import format_duration, print_header, print_row
from benchmarks.timing import measure_warm_time

_NATIVE_TARGET = "This processor"  # first below, because the others are relative to it
_TARGET_ENVIRONMENTS: dict[str, dict[str, str]] = {
    _NATIVE_TARGET: {},
    "AVX2": {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"},
    "Generic": {"NUMBA_CPU_NAME": "generic"},
}


def _measure_current_target(data_directory: Path) -> tuple[list[float], str]:
    """Return the seconds per large and per small cloud, and a hash of all results."""
    large_clouds = read_modelnet(data_directory)[::120]
    small_clouds = np.random.default_rng(2026).normal(size=(1000, 100, 2))
    seconds_per_cloud = []
    digest = hashlib.sha256()
    for clouds in (large_clouds, small_clouds):
        lot = wl.LinearOT(0, "sphere", n_jobs=1)
        seconds, features = measure_warm_time(lot.fit_transform, clouds)
        seconds_per_cloud.append(seconds / len(features))
        digest.update(features.tobytes())
    # These inputs have many optimal permutations, so they test that ties break identically.
    for point_count in (90, 900):
        for source, target in make_hard_pairs(point_count, 3, 0).values():
            digest.update(wl.optimal_assignment(source, target).permutation.tobytes())
    return seconds_per_cloud, digest.hexdigest()


def run_benchmark(data_directory: Path) -> None:
    print_header(
        "Compiled for", "2,048 points in 3-D", "100 points in 2-D", "Results, ties included"
    )
    command = [sys.executable, "-m", "benchmarks.processors", str(data_directory)]
    results = {}
    for target, environment in _TARGET_ENVIRONMENTS.items():
        results[target] = json.loads(subprocess.check_output(command, env=os.environ | environment))
        durations, digest = results[target]
        native_durations, native_digest = results[_NATIVE_TARGET]
        cells = (
            f"{format_duration(seconds)} ({seconds / native_seconds:.1f} ×)"
            for seconds, native_seconds in zip(durations, native_durations, strict=True)
        )
        print_row(target, *cells, "the same" if digest == native_digest else "DIFFERENT")


if __name__ == "__main__":
    print(json.dumps(_measure_current_target(Path(sys.argv[1]))))

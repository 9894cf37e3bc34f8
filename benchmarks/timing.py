"""Measure the wall time of functions, and the wall time and peak memory of commands."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

Result = TypeVar("Result")

CLI_PATH = Path(sys.executable).with_name("wasserlearn")

# A forked child inherits its parent's peak memory, so a small intermediate process measures it.
_MEASURE_PROGRAM = """
import resource, subprocess, sys, time
start_time = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
print(time.perf_counter() - start_time, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure_time(
    function: Callable[..., Result], *arguments: Any, repeat_seconds: float = 0.3
) -> tuple[float, Result]:
    """Call `function` repeatedly for `repeat_seconds`, and at least once.

    Returns the seconds of the fastest call, and the result of the last.
    """
    min_seconds = float("inf")
    deadline = time.perf_counter() + repeat_seconds
    while True:
        start_time = time.perf_counter()
        result = function(*arguments)
        min_seconds = min(min_seconds, time.perf_counter() - start_time)
        if time.perf_counter() > deadline:
            return min_seconds, result


def measure_warm_time(
    function: Callable[..., Result], *arguments: Any, repeat_seconds: float = 0.3
) -> tuple[float, Result]:
    """Run `measure_time` after one untimed call, which loads the compiled code."""
    function(*arguments)
    return measure_time(function, *arguments, repeat_seconds=repeat_seconds)


def measure_command(command: Sequence[object], **run_options: Any) -> tuple[float, float]:
    """Run `command`; return its seconds, and the peak memory of its largest process in GB."""
    wrapped_command = [sys.executable, "-c", _MEASURE_PROGRAM, *map(str, command)]
    process = subprocess.run(wrapped_command, capture_output=True, text=True, **run_options)
    if process.returncode:
        raise RuntimeError(process.stderr)
    seconds, kibibytes = map(float, process.stdout.split())
    return seconds, kibibytes * 1024 / 1e9

"""Ctrl-C during compiled code. Each solve would take far longer than the timeout."""

import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import wasserlearn as wl
from wasserlearn._native.parallel import thread_map

PROGRAM = """
import signal
import numpy as np
import wasserlearn as wl
from wasserlearn._native.parallel import thread_map
from wasserlearn.transport.simplex.general import solve_by_general_simplex

def solve(x, y):
    {statement}

signal.signal(signal.SIGINT, signal.default_int_handler)
x, y = np.random.default_rng(0).normal(size=(2, 90_000, 40))
solve(x[:800], y[:800])  # loads or compiles the kernels
try:
    print("solving", flush=True)
    solve(x, y)
except KeyboardInterrupt:
    print("interrupted", wl.optimal_assignment([[0, 0], [1, 0]], [[1, 1], [0, 1]]).cost)
"""
STATEMENTS = {
    "assignment": "wl.optimal_assignment(x, y)",
    "plan": "wl.optimal_plan(x, y[1:])",
    "distances_in_threads": "wl.wasserstein_distances([x], [y, y[1:]], n_jobs=2)",
    "nested_threads": (
        "thread_map(lambda _: thread_map(lambda y: wl.optimal_plan(x, y), [y, y], 2), [0, 1], 2)"
    ),
    "general_solver": (
        "weights = np.full(len(x), 1 / len(x)); solve_by_general_simplex(x, weights, y, weights)"
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("statement", STATEMENTS.values(), ids=STATEMENTS)
def test_sigint_stops_a_long_solve(statement):
    wl.optimal_assignment([[0, 0], [1, 0]], [[1, 1], [0, 1]])  # fills the cache for the child
    command = [sys.executable, "-c", PROGRAM.format(statement=statement)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "solving\n"
            time.sleep(1.5)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=8)[0] == "interrupted 1.0\n"
        finally:
            process.kill()


@pytest.mark.slow
def test_signal_handler_that_returns_does_not_change_the_result(rng):
    x, y = rng.normal(size=(2, 8000, 10))
    expected = wl.optimal_assignment(x, y)
    signals = []
    previous_handler = signal.signal(signal.SIGUSR1, lambda number, _: signals.append(number))
    timer = threading.Timer(0.05, signal.raise_signal, [signal.SIGUSR1])
    try:
        timer.start()
        result = wl.optimal_assignment(x, y)
    finally:
        timer.join()
        signal.signal(signal.SIGUSR1, previous_handler)

    assert signals == [signal.SIGUSR1]
    assert np.array_equal(result.permutation, expected.permutation)


def test_failed_pool_does_not_cancel_another_pool():
    def solve_after_failed_pool(offset):
        with pytest.raises(ZeroDivisionError):
            thread_map(lambda divisor: 1 / divisor, [0, 1], 2)
        return wl.optimal_plan([[0, 0]], [[offset, 0]]).cost

    assert thread_map(solve_after_failed_pool, [1, 2], 2) == [1, 4]


def test_interrupt_while_a_result_is_boxed_is_no_system_error(monkeypatch):
    def fail_like_numba(*_):
        raise SystemError("returned a result with an exception set") from KeyboardInterrupt()

    monkeypatch.setattr("wasserlearn._native.jit._call_compiled", fail_like_numba)

    with pytest.raises(KeyboardInterrupt):
        wl.optimal_assignment([[0, 0], [1, 0], [0, 2]], [[1, 1], [0, 1], [3, 0]])

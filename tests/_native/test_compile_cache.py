"""A failing compile cache costs a compilation, never the result."""

import errno
import os
import runpy

import numpy as np
import pytest

SOURCE = """
from wasserlearn._native.jit import jit_entry

@jit_entry
def double_first(values):
    return 2 * values[0]
"""
INTEGERS, FLOATS = np.array([3]), np.array([0.25])


@pytest.fixture
def load_kernel(tmp_path, monkeypatch):
    """Return a function that defines the kernel anew, as a new process would."""
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    path = tmp_path / "kernels.py"
    path.write_text(SOURCE)
    return lambda: runpy.run_path(str(path), run_name=__name__)["double_first"]


def list_cache_files(tmp_path):
    return [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def count_cache_hits(kernel):
    return sum(kernel.stats.cache_hits.values())


def flip_middle_bit(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


@pytest.mark.parametrize(
    "corrupt",
    [lambda _: b"", lambda content: content[:-20], lambda _: b"\xff" * 99, flip_middle_bit],
    ids=["empty", "truncated", "overwritten", "bit_flip"],
)
def test_corrupt_files_are_compiled_again_and_replaced(load_kernel, tmp_path, corrupt):
    load_kernel()(INTEGERS)
    for path in list_cache_files(tmp_path):
        path.write_bytes(corrupt(path.read_bytes()))

    for expected_hits in (0, 1):
        kernel = load_kernel()
        assert kernel(INTEGERS) == 6
        assert count_cache_hits(kernel) == expected_hits


def test_full_disk_gives_the_result_and_leaves_no_file(load_kernel, tmp_path, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "replace", raise_disk_full)

    assert load_kernel()(INTEGERS) == 6
    assert list_cache_files(tmp_path) == []


def test_concurrent_first_runs_keep_both_signatures(load_kernel, monkeypatch):
    first_kernel, second_kernel = load_kernel(), load_kernel()
    replace = os.replace

    def replace_after_second_run(source, destination):
        """Complete the second run between the first run's reads and its first write."""
        monkeypatch.setattr(os, "replace", replace)
        assert second_kernel(FLOATS) == 0.5
        replace(source, destination)

    monkeypatch.setattr(os, "replace", replace_after_second_run)
    assert first_kernel(INTEGERS) == 6

    kernel = load_kernel()
    assert (kernel(INTEGERS), kernel(FLOATS)) == (6, 0.5)
    assert count_cache_hits(kernel) == 2

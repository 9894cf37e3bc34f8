"""The two-cloud solvers load no third-party code beyond what numba itself needs."""

import subprocess
import sys

import pytest

PROGRAM = """
import sys
import numba
numba.njit(lambda: 0)()  # loads all that numba needs to run a kernel
numba_modules = set(sys.modules)
import wasserlearn as wl
wl.optimal_assignment([[0, 0], [1, 0]], [[1, 1], [0, 1]])
wl.optimal_plan([[0, 0], [1, 0], [0, 2]], [[1, 1], [0, 1], [3, 4]], [1, 2, 3])
print(*{name.partition(".")[0] for name in set(sys.modules) - numba_modules})
"""


@pytest.mark.slow
def test_solvers_import_only_numpy_and_numba():
    output = subprocess.check_output([sys.executable, "-c", PROGRAM], text=True)
    packages = set(output.split()) - sys.stdlib_module_names
    assert packages - {"numpy", "numba", "llvmlite"} == {"wasserlearn"}

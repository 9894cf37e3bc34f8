"""The compile cache's key changes with every file that a kernel can depend on, and no other."""

import inspect
from importlib import import_module
from itertools import count
from pathlib import Path

import pytest
from numba.extending import is_jitted

import wasserlearn
from wasserlearn._native.source_digest import compute_source_digest, find_source_files

SOURCES = {
    "solver/kernel.py": (
        "from wasserlearn.solver.steps.inner import run_step\n"
        "from wasserlearn.native import (\n    LANES,\n    vectors,\n)\n"
    ),
    "solver/steps/inner.py": "from wasserlearn.constants import TOLERANCE\n",
    "solver/unrelated.py": "from wasserlearn.solver.kernel import solve\n",
    "solver/notes.txt": "",
    "native/__init__.py": "LANES = 16\n",
    "native/vectors.py": "from wasserlearn.solver.kernel import solve  # an import cycle\n",
    "constants.py": "TOLERANCE = 1e-9\n",
}


@pytest.fixture
def compute_digest_after_edit(tmp_path):
    """Return a function that hashes a new copy of `SOURCES`, in which one file is edited."""
    directories = (tmp_path / str(index) for index in count())

    def compute_digest(edited_name):
        directory = next(directories)
        for name, source in SOURCES.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text(
                source + "EDITED = 1\n" if name == edited_name else source
            )
        return compute_source_digest(directory / "solver/kernel.py", directory)

    return compute_digest


@pytest.mark.parametrize("name", SOURCES)
def test_digest_changes_only_with_the_imported_files(compute_digest_after_edit, name):
    has_changed = compute_digest_after_edit(name) != compute_digest_after_edit(None)
    assert has_changed == (name not in ("solver/unrelated.py", "solver/notes.txt"))


def iter_referenced_objects(function):
    """Yield the global objects that `function` and its compiled callees refer to."""
    for name in function.__code__.co_names:
        value = function.__globals__.get(name)
        if is_jitted(value):
            yield value.py_func
            yield from iter_referenced_objects(value.py_func)
        elif inspect.ismodule(value) or inspect.isclass(value) or inspect.isfunction(value):
            yield value


def test_digest_of_each_kernel_covers_its_callees():
    package_directory = Path(wasserlearn.__file__).parent
    checked_files = set()
    for path in package_directory.rglob("*.py"):
        if "\n@jit_entry" not in path.read_text():
            continue
        module_parts = path.relative_to(package_directory.parent).with_suffix("").parts
        hashed_files = find_source_files(path)
        for kernel in filter(is_jitted, vars(import_module(".".join(module_parts))).values()):
            for value in iter_referenced_objects(kernel.py_func):
                module = inspect.getmodule(value)
                if module and module.__name__.startswith("wasserlearn"):
                    assert Path(module.__file__) in hashed_files, kernel
                    checked_files.add(module.__name__)
    assert {"wasserlearn.transport.kd_order", "wasserlearn._native.simd"} <= checked_files

"""The code hash that decides reruns covers every module and template that a job uses."""

import ast

import pytest
from support import ROOT

from wasserlearn._workflow.hashing import compute_code_hash, find_dependencies

SOURCE_DIRECTORY = ROOT / "src"
PACKAGE_FILES = {
    "__init__.py": "",
    "unused.py": "",
    "io/__init__.py": "",
    "io/store/__init__.py": "",
    "io/store/format_1.py": "",
    "io/store/format_2.py": "",
    "io/store/unused.py": "",
    "outcomes/__init__.py": "from wasserlearn.outcomes.classes import Classes",
    "outcomes/classes.py": "from wasserlearn.outcomes import Outcome",  # an import cycle
}
STORE_INITS = {"io/__init__.py", "io/store/__init__.py"}
FORMAT_1 = STORE_INITS | {"io/store/format_1.py"}
BOTH_FORMATS = FORMAT_1 | {"io/store/format_2.py"}


@pytest.mark.parametrize(
    ("source_code", "expected"),
    [
        ("from wasserlearn.io.store.format_1 import migrate", FORMAT_1),
        ("import wasserlearn.io.store.format_1 as format_1", FORMAT_1),
        ("def load():\n    from wasserlearn.io.store import format_1", FORMAT_1),
        ("from wasserlearn.io import store", STORE_INITS),
        ("from wasserlearn.io.store import format_1, format_2", BOTH_FORMATS),
        ("from wasserlearn.io.store import format_1 as first, format_2 as second", BOTH_FORMATS),
        (
            "from wasserlearn.io.store import (\n    format_1,  # (unused)\n    format_2,\n)",
            BOTH_FORMATS,
        ),
        (
            "from wasserlearn.outcomes import Classes",
            {"outcomes/__init__.py", "outcomes/classes.py"},
        ),
        ("from wasserlearn import __version__", set()),
        ("from numpy import unused", set()),
    ],
)
def test_dependencies_follow_each_import_form(tmp_path, source_code, expected):
    package_directory = tmp_path / "wasserlearn"
    for name, content in PACKAGE_FILES.items():
        (package_directory / name).parent.mkdir(parents=True, exist_ok=True)
        (package_directory / name).write_text(content)
    script_path = tmp_path / "script.py"
    script_path.write_text(source_code)

    dependencies = find_dependencies(script_path, import_root=tmp_path)

    assert set(dependencies) == {script_path, *(package_directory / name for name in expected)}


def parse_imported_files(path):
    """Return the package's files that `path` imports directly, according to Python's parser."""
    dotted_names = set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            dotted_names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names = {f"{node.module}.{alias.name}" for alias in node.names}
            # The code hash follows neither relative imports nor the lazy top-level exports.
            assert node.level == 0, path
            assert node.module != "wasserlearn" or all(
                name == "wasserlearn.__version__" or is_module(name) for name in names
            ), path
            dotted_names |= {node.module, *names}
    return {get_module_path(name) for name in dotted_names - {"wasserlearn"} if is_module(name)}


def get_module_path(dotted_name):
    stem = SOURCE_DIRECTORY.joinpath(*dotted_name.split("."))
    return stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")


def is_module(dotted_name):
    return get_module_path(dotted_name).is_file()


def test_dependencies_include_every_import_in_package_and_scripts():
    paths = [*SOURCE_DIRECTORY.rglob("*.py"), *ROOT.glob("workflow/scripts/*.py")]
    imported_files = {path: parse_imported_files(path) for path in paths}

    assert any(imported_files.values())
    for path, expected in imported_files.items():
        assert expected <= set(find_dependencies(path, SOURCE_DIRECTORY)), path


def test_report_template_and_script_are_dependencies_of_learn():
    dependencies = find_dependencies(ROOT / "workflow/scripts/learn.py")

    assert {"model.html", "page.js"} <= {path.name for path in dependencies}


def test_code_hash_depends_on_template_content_but_not_on_location(tmp_path):
    hashes = []
    for index, javascript in enumerate(["a = 1", "a = 1", "a = 2"]):
        directory = tmp_path / str(index)
        directory.mkdir()
        (directory / "render.py").write_text('render("page.html")')
        (directory / "page.html").write_text('{% include "page.js" %}')
        (directory / "page.js").write_text(javascript)
        hashes.append(compute_code_hash(directory / "render.py"))

    assert hashes[0] == hashes[1] != hashes[2]

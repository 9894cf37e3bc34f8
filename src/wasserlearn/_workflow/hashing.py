"""Hashes of a job's code and data.

The rules pass them as `params`, so Snakemake reruns a job when one of them changes.
"""

import hashlib
import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_PACKAGE_NAME = "wasserlearn"
_IMPORT_ROOT = Path(__file__).parents[2]
_SHORT_HASH_LENGTH = 16

# Every Snakemake process scans most of the package, which takes far longer with `ast.parse`.
_COMMENT = re.compile(r"#.*")
_PLAIN_IMPORT = re.compile(rf"^ *import ({_PACKAGE_NAME}[\w.]*)", re.MULTILINE)
_FROM_IMPORT = re.compile(rf"^ *from ({_PACKAGE_NAME}[\w.]*) import (\([^)]*|.*)", re.MULTILINE)
_TEMPLATE_NAME = re.compile(r'"([\w/]+\.(?:html|css|js))"')


def _compute_short_hash(string: str) -> str:
    return hashlib.sha256(string.encode()).hexdigest()[:_SHORT_HASH_LENGTH]


@cache
def _read_source(path: Path) -> str:
    return path.read_text("utf-8")


def _iter_imported_names(source_code: str) -> Iterator[str]:
    """Yield the dotted names imported from this package, at any indentation.

    `from a.b import c` yields "a.b.c", because `c` may be a submodule.
    """
    source_code = _COMMENT.sub("", source_code)
    yield from _PLAIN_IMPORT.findall(source_code)
    for module_name, import_list in _FROM_IMPORT.findall(source_code):
        for name in re.findall(r"\w+", import_list):
            yield f"{module_name}.{name}"


@cache
def _find_module_files(dotted_name: str, import_root: Path) -> list[Path]:
    """Return the files that importing `dotted_name` runs, its subpackages' `__init__.py` included.

    The top-level `__init__.py` is excluded, so that a new version number alone reruns no job.
    """
    parent_name = dotted_name.rpartition(".")[0]
    if not parent_name:
        return []
    stem = import_root.joinpath(*dotted_name.split("."))
    module_files = filter(Path.is_file, (stem / "__init__.py", stem.with_suffix(".py")))
    return [*_find_module_files(parent_name, import_root), *module_files]


@cache
def _find_direct_dependencies(path: Path, import_root: Path) -> list[Path]:
    """Return the modules that `path` imports, and the templates that it names in its directory."""
    source_code = _read_source(path)
    dependencies = []
    for template_name in _TEMPLATE_NAME.findall(source_code):
        dependencies += sorted(path.parent.rglob(template_name))
    for dotted_name in _iter_imported_names(source_code):
        dependencies += _find_module_files(dotted_name, import_root)
    return dependencies


def find_dependencies(path: Path, import_root: Path = _IMPORT_ROOT) -> list[Path]:
    """Return `path` and the modules and templates that it uses transitively, breadth first.

    Only absolute imports of this package are followed. `import_root` is the directory that
    contains the package.
    """
    paths = [path]
    visited = {path}
    for current_path in paths:  # also visits the paths appended below
        for dependency in _find_direct_dependencies(current_path, import_root):
            if dependency not in visited:
                visited.add(dependency)
                paths.append(dependency)
    return paths


@cache
def compute_code_hash(path: Path) -> str:
    """Hash the contents of the source file `path` and of its dependencies."""
    return _compute_short_hash("".join(map(_read_source, find_dependencies(path))))


def compute_module_hash(relative_name: str) -> str:
    """Hash a module, such as "plots.accuracy", that a script imports by name at run time."""
    module_file = _find_module_files(f"{_PACKAGE_NAME}.{relative_name}", _IMPORT_ROOT)[-1]
    return compute_code_hash(module_file)


def list_files(source: str) -> list[str]:
    """Return `[source]` for a file, or the sorted paths of all files under a directory."""
    paths = sorted(
        os.path.join(directory, file_name)
        for directory, _, file_names in os.walk(source, followlinks=True)
        for file_name in file_names
    )
    return [path for path in paths or [source] if os.path.isfile(path)]


@cache
def compute_stat_hash(source: str) -> str:
    """Hash the path, size and modification time of each file of `source`, without reading any."""
    stats = {path: os.stat(path) for path in list_files(source)}
    signatures = [(path, stat.st_size, stat.st_mtime_ns) for path, stat in stats.items()]
    return _compute_short_hash(repr(signatures))


def compute_checksum(source: str) -> str:
    """Return the SHA-256 of a file, or of a directory's listing in the format of `sha256sum`."""
    lines = []
    for path in list_files(source):
        with open(path, "rb") as file:
            checksum = hashlib.file_digest(file, "sha256").hexdigest()
        if path == source:
            return checksum
        lines.append(f"{checksum}  {os.path.relpath(path, source)}\n")
    return hashlib.sha256(os.fsencode("".join(lines))).hexdigest()

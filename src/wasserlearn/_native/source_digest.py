"""The compile cache's key: a hash of all source code that a kernel can depend on.

numba inlines callees and constants from other modules, but invalidates a cached kernel only when
the kernel's own file changes. Every name that a kernel uses comes from a top-level
`from wasserlearn... import`, so the transitive closure of those imports covers its dependencies.
"""

import hashlib
import re
from functools import cache
from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_DIGEST_LENGTH = 12  # hexadecimal digits
# A regular expression, because parsing every file would add tens of milliseconds to the start-up.
_IMPORT_PATTERN = re.compile(rb"\nfrom wasserlearn((?:\.\w+)*) import (\([^)]*|.*)")


@cache
def _read_source(path: Path) -> bytes:
    return path.read_bytes()


@cache
def _find_imported_files(path: Path, package_directory: Path) -> list[Path]:
    """Return the files of the package that `path` imports directly."""
    candidates = []
    for module, names in _IMPORT_PATTERN.findall(b"\n" + _read_source(path)):
        base = package_directory.joinpath(*module.decode().split("."))
        modules = [base]
        if base.is_dir():  # the imported names may be submodules
            modules += [base / name for name in re.findall(r"\w+", names.decode())]
        for stem in modules:
            candidates += [stem.with_suffix(".py"), stem / "__init__.py"]
    return [candidate for candidate in candidates if candidate.is_file()]


def find_source_files(path: Path, package_directory: Path = _PACKAGE_DIRECTORY) -> list[Path]:
    """Return `path` and the files of the package that it imports, directly or indirectly."""
    paths = [path]
    for importer in paths:  # a breadth-first search, which extends `paths`
        for imported in _find_imported_files(importer, package_directory):
            if imported not in paths:
                paths.append(imported)
    return paths


@cache
def compute_source_digest(path: Path, package_directory: Path = _PACKAGE_DIRECTORY) -> str:
    """Hash the content of `find_source_files(path)`."""
    sources = map(_read_source, find_source_files(path, package_directory))
    return hashlib.sha256(b"\0".join(sources)).hexdigest()[:_DIGEST_LENGTH]

"""Learning from data whose items are distributions or live in a metric space."""

from functools import cache as _cache

__version__ = "0.1.0"


@_cache
def _get_public_modules() -> dict[str, str]:
    """Map each public name to its module, as declared in `__init__.pyi` for type checkers."""
    import ast
    from pathlib import Path

    stub = ast.parse(Path(__file__).with_suffix(".pyi").read_bytes())
    imports = (node for node in stub.body if isinstance(node, ast.ImportFrom))
    return {alias.name: str(node.module) for node in imports for alias in node.names}


def __getattr__(name: str) -> object:
    """Import a public name on first access, so that the command starts without heavy imports."""
    from importlib import import_module

    if name == "__all__":
        return list(_get_public_modules())
    if name not in _get_public_modules():
        raise AttributeError(f"module 'wasserlearn' has no attribute {name!r}")
    return getattr(import_module(_get_public_modules()[name]), name)


def __dir__() -> list[str]:
    return list(_get_public_modules())

"""Context managers that tell the user which file an error is about.

Parsers see only bytes, so their messages start in lower case and omit the file name. The caller
that knows the name adds it with `prefix_errors`.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from wasserlearn.errors import InputError


@contextmanager
def prefix_errors(source: object) -> Iterator[None]:
    """Prefix the message of an InputError from the block with `source`, usually a path."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from error


@contextmanager
def wrap_parser_errors(format_name: str) -> Iterator[None]:
    """Convert any exception of a third-party parser, or of its import, to an InputError."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{format_name} files need the optional readers: pip install '.[formats]' ({error})."
        ) from error
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"the {format_name} file is truncated or corrupt: {error}") from error

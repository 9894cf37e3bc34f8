"""Errors and warnings for the user. The command and the workflow show them without a traceback."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any


class InputError(ValueError):
    """Invalid input. The message names the item, the cause and the remedy.

    A message refers to an option as `name` or as name=value. The command and the workflow rewrite
    both forms to their own spelling of that option.

    Examples
    --------
    >>> from wasserlearn import Clouds
    >>> try:
    ...     Clouds([[[0.0]], []], names=["a", "b"])
    ... except InputError as error:
    ...     print(error)
    Cloud 'b' is empty. Remove it.
    """


class SolverError(RuntimeError):
    """A solver did not converge, or its result failed the optimality or feasibility check.

    Examples
    --------
    >>> issubclass(SolverError, RuntimeError)
    True
    """


class SensitiveMessage(str):
    """A warning message that quotes identifiers. It is printed, but reports show `redacted`."""

    redacted: str

    def __str__(self) -> str:
        return self  # so that `str(warning)` retains `redacted`


def format_list(items: Iterable[object], max_count: int = 8) -> str:
    """Quote and join the first `max_count` of `items`, and count the others."""
    strings = [repr(str(item)) for item in items]
    suffix = f" and {len(strings) - max_count} more" if len(strings) > max_count else ""
    return ", ".join(strings[:max_count]) + suffix


def warn_user(message: str, redacted: str | None = None) -> None:
    """Emit a UserWarning, which the commands print and the report lists as a note.

    If `message` could identify a subject, give the `redacted` text that the report lists instead.
    """
    if redacted is not None:
        message = SensitiveMessage(message)
        message.redacted = redacted
    warnings.warn(message, stacklevel=2)


@contextmanager
def capture_warnings(messages: list[str]) -> Iterator[None]:
    """Append each distinct UserWarning of the block to `messages`; show other warnings."""
    with warnings.catch_warnings(action="always", category=UserWarning):
        show_warning = warnings.showwarning

        def record_warning(
            message: Warning | str, category: type[Warning], *args: Any, **kwargs: Any
        ) -> None:
            if category is not UserWarning:
                show_warning(message, category, *args, **kwargs)
            elif str(message) not in messages:
                messages.append(str(message))

        warnings.showwarning = record_warning  # type: ignore[assignment]
        yield

"""`wasserlearn survival`."""

from typing import Any

from wasserlearn.commands.supervised import run_supervised
from wasserlearn.errors import InputError


def run(options: dict[str, Any]) -> None:
    """Fit the survival model, and write its results to `--out`."""
    if options["time"] is None or options["event"] is None:
        raise InputError("Name the columns of the outcome with `time` and `event`.")
    run_supervised("survival", "survival", options)

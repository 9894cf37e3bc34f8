"""`wasserlearn regress`."""

from typing import Any

from wasserlearn.commands.supervised import run_supervised


def run(options: dict[str, Any]) -> None:
    """Fit the regressor, and write its results to `--out`."""
    run_supervised("regress", "regressor", options)

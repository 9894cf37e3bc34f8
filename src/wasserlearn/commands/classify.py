"""`wasserlearn classify`."""

from typing import Any

from wasserlearn.commands.supervised import run_supervised


def run(options: dict[str, Any]) -> None:
    """Fit the classifier, and write its results to `--out`."""
    run_supervised("classify", "classifier", options)

"""The notes of a run, as the terminal and the report show them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from wasserlearn.errors import SensitiveMessage
from wasserlearn.options import format_option_names
from wasserlearn.reports.page import RunInfo
from wasserlearn.reports.pose import describe_pose
from wasserlearn.summaries.overview import CloudOverview


def _format_note(note: str, options: Mapping[str, Any]) -> str:
    is_command_line = "out" in options  # a workflow job has no such option
    return format_option_names(note, as_flags=is_command_line)


def build_run_info(
    options: Mapping[str, Any], source_path: str, input_summary: str, notes: Iterable[str]
) -> RunInfo:
    """Describe a run for its report, without identifiers or the directories of `source_path`."""
    redacted_notes = (
        note.redacted if isinstance(note, SensitiveMessage) else note for note in notes
    )
    return RunInfo(
        Path(source_path).resolve().name if source_path else "",
        input_summary,
        tuple(_format_note(note, options) for note in redacted_notes),
    )


def print_notes(options: Mapping[str, Any], notes: Iterable[str]) -> None:
    """Print the unredacted `notes`."""
    for note in notes:
        print(f"Note: {_format_note(note, options)}")


def print_fitted_pose(overview: CloudOverview) -> None:
    """Print the pose of shapes and, if the user did not choose it, the option that does."""
    if description := describe_pose(overview.pose):
        is_automatic = overview.settings["pose"] == "auto"
        print(f"{description} To override it, set --pose." if is_automatic else description)

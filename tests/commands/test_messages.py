"""The notes that a command prints, and their redacted form in the report."""

import numpy as np
import pytest

import wasserlearn as wl
from wasserlearn.commands.messages import build_run_info, print_notes
from wasserlearn.errors import capture_warnings, warn_user
from wasserlearn.io.tables.metadata import read_metadata

COMMAND_OPTIONS = {"out": "result"}


@pytest.mark.parametrize(
    "read_table",
    [wl.read_labels, lambda clouds, path: read_metadata(path, clouds.names)],
    ids=["labels", "metadata"],
)
def test_unmatched_row_names_are_printed_but_not_reported(read_table, tmp_path, capsys):
    clouds = wl.Clouds(np.zeros((2, 1, 1)), names=["a", "b"])
    (tmp_path / "table.csv").write_text("name,label\na,ill\nb,healthy\nJane Doe,ill\n")
    notes = []
    with capture_warnings(notes):
        read_table(clouds, tmp_path / "table.csv")

    print_notes(COMMAND_OPTIONS, notes)
    (reported_note,) = build_run_info(COMMAND_OPTIONS, "clouds.npz", "", notes).notes

    assert "'Jane Doe'" in capsys.readouterr().out
    assert "Jane" not in reported_note
    assert "ignored" in reported_note


@pytest.mark.parametrize(
    ("options", "expected_note"),
    [(COMMAND_OPTIONS, "Set --hk-scale, not 'k=3'."), ({}, "Set `hk_scale`, not 'k=3'.")],
    ids=["command", "workflow"],
)
def test_run_info_uses_the_interfaces_option_names_and_omits_directories(options, expected_note):
    notes = []
    with capture_warnings(notes):
        warn_user("Set `scale`, not 'k=3'.")

    run_info = build_run_info(options, "private/study/clouds.npz", "", notes)

    assert run_info.notes == (expected_note,)
    assert run_info.source_name == "clouds.npz"

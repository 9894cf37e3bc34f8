"""The checks that a command makes before it computes anything."""

import pytest
from io_support import write_file
from support import make_fcs_bytes, run_cli

pytestmark = pytest.mark.slow


def read_directory(directory):
    return {path: path.read_bytes() for path in directory.iterdir()}


def test_invalid_number_is_rejected_before_numpy_is_imported(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    output = run_cli(
        "classify", tmp_path, "--permutations", 5, "--out", tmp_path / "out", expect_success=False
    )
    assert "--permutations 5 must be at least 19" in output
    assert "import time" in output
    assert "numpy" not in output


def test_input_is_summarized_and_another_commands_output_is_never_overwritten(tmp_path, rng):
    for index in range(6):
        events = rng.normal(9 * (index % 2), 1, (20, 2))
        content = make_fcs_bytes(events, SPILL="2,FL1-A,FL2-A,1,0.3,0.1,1", P1S="CD3")
        write_file(tmp_path / f"samples/{index}.fcs", content)
    write_file(tmp_path / "labels.csv", "file,label\n0,1\n1,2\n2,1\n3,2\n")
    fit_arguments = ["samples", "--labels", "labels.csv", "--out"]
    predict_arguments = ["predict", "model", "samples", "--out"]

    output = run_cli("classify", *fit_arguments, "model", cwd=tmp_path)

    assert "compensated with the matrix in SPILL; coordinates 'CD3', 'FL2-A'; " in output
    assert "4 have a label, from column 'label'" in output
    assert "compensated with the matrix in SPILL" in (tmp_path / "model/report.html").read_text()

    expected_files = read_directory(tmp_path / "model")
    for arguments in (predict_arguments, ["regress", *fit_arguments]):
        assert "another --out" in run_cli(*arguments, "model", cwd=tmp_path, expect_success=False)
    assert read_directory(tmp_path / "model") == expected_files

    for _ in range(2):  # a command may replace its own output
        run_cli(*predict_arguments, "predictions", cwd=tmp_path)
    output = run_cli("classify", *fit_arguments, "predictions", cwd=tmp_path, expect_success=False)
    assert "another --out" in output

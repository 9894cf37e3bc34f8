"""The command's behavior before it imports a subcommand."""

import subprocess
import sys

import pytest
from support import run_cli

pytestmark = pytest.mark.slow


def test_help_does_not_import_numpy():
    program = "from wasserlearn.cli import main; main()"
    process = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", program, "--help"],
        capture_output=True,
        text=True,
        check=True,
    )

    assert "examples:" in process.stdout
    assert "argparse" in process.stderr
    assert "numpy" not in process.stderr


def test_input_error_exits_without_a_traceback(tmp_path):
    output = run_cli("explore", "missing.npz", "--out", "out", cwd=tmp_path, expect_success=False)

    assert output == "wasserlearn: missing.npz does not exist.\n"
    assert not (tmp_path / "out").exists()

import gc
import sys
import warnings

import pytest

from wasserlearn import cli
from wasserlearn.commands import compilation


@pytest.fixture
def run_main(tmp_path, monkeypatch, capsys):
    """Run `cli.main` in this process, in `tmp_path`, without its process-wide settings.

    The function returns the standard output. An expected error raises `SystemExit`.
    """
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)
    monkeypatch.setattr(compilation, "register_compilation_listener", lambda n_jobs: None)
    for name in ("disable", "freeze", "set_threshold"):
        monkeypatch.setattr(gc, name, lambda *arguments: None)

    def run_with_arguments(*arguments):
        monkeypatch.setattr(sys, "argv", ["wasserlearn", *map(str, arguments)])
        capsys.readouterr()
        cli.main()
        return capsys.readouterr().out

    return run_with_arguments

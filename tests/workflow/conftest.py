import os
import shutil

import pytest
from filelock import FileLock
from support import run_workflow, write_box_archive
from workflow_support import ARCHIVE_NAME, make_config


@pytest.fixture(scope="session")
def baseline_directory(tmp_path_factory):
    """The working directory of one complete run of `make_config()` on two cores. Do not modify it.

    The pytest-xdist workers share it: the first to request it runs the workflow.
    """
    shared_directory = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        shared_directory = shared_directory.parent
    directory = shared_directory / "mes données"  # tests the quoting of paths
    success_marker = shared_directory / "baseline.done"
    with FileLock(shared_directory / "baseline.lock"):
        if not success_marker.exists():
            directory.mkdir(exist_ok=True)
            write_box_archive(directory / ARCHIVE_NAME)
            run_workflow(directory, make_config(), "--cores", 2)
            success_marker.touch()
    return directory


@pytest.fixture
def baseline_copy(baseline_directory, tmp_path):
    """A copy of `baseline_directory`, with its modification times, that a test may modify."""
    return shutil.copytree(baseline_directory, tmp_path / baseline_directory.name)

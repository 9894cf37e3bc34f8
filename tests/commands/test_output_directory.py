"""A command replaces or deletes only the unmodified files that it wrote itself."""

import itertools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wasserlearn as wl
from wasserlearn._workflow.working_directory import prepare_working_directory
from wasserlearn.commands import classify
from wasserlearn.commands.output import stage_results

pytestmark = pytest.mark.usefixtures("run_main")  # which changes the working directory

OUTPUT_DIRECTORY = Path("out")
MANIFEST_NAME = ".wasserlearn-manifest.json"
OLD_FILES = {"predictions.csv": "old", "model.npz": "old", "point_scores.csv": "old"}
NEW_FILES = {"predictions.csv": "new", "model.npz": "new", "report.html": "new"}


@pytest.fixture
def run_classify(run_main, monkeypatch):
    """Run `classify` with `compute` in place of the fit, and `files` as its results."""
    Path("clouds.npz").touch()

    def run_with_files(files, *arguments, compute=lambda: None):
        def run(options):
            compute()
            write_results(options["out"], "classify", files)

        monkeypatch.setattr(classify, "run", run)
        run_main("classify", "clouds.npz", "--out", OUTPUT_DIRECTORY, *arguments)

    return run_with_files


def write_results(directory, command_name, files):
    with stage_results(directory, command_name) as staging_directory:
        for name, content in files.items():
            (staging_directory / name).write_text(content)


def read_files(directory=OUTPUT_DIRECTORY):
    return {
        path.name: path.read_text() for path in directory.iterdir() if path.name != MANIFEST_NAME
    }


def fail_if_computed():
    pytest.fail("the computation started before the output directory was checked")


class Killed(BaseException):
    pass


def run_until_killed(function, operation_count):
    """Fail every rename and removal after `operation_count` of them, so no cleanup takes effect."""
    counter = itertools.count()

    def limit_calls(operation):
        def call_function(*arguments, **keywords):
            if next(counter) >= operation_count:
                raise Killed
            return operation(*arguments, **keywords)

        return call_function

    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "unlink", "rmdir"):
            patch.setattr(os, name, limit_calls(getattr(os, name)))
        try:
            function()
        except Killed:
            return True
    return False


@pytest.mark.slow
def test_classify_keeps_edited_input_and_user_file(run_main, rng):
    labels = np.arange(12) % 2
    points = rng.normal(size=(12, 10, 2)) + 5 * labels[:, None, None]
    np.savez("clouds.npz", points=points, labels=labels)
    arguments = ["classify", "clouds.npz", "--permutations", 19, "--out", OUTPUT_DIRECTORY]
    run_main(*arguments)
    Path("out/averages.csv").write_text("user")
    run_main(*arguments)
    edited = pd.read_csv("out/predictions.csv").assign(notes="checked").to_csv(index=False)
    Path("out/predictions.csv").write_text(edited)

    with pytest.raises(SystemExit, match=r"will not overwrite .*'predictions\.csv'"):
        run_main(*arguments, "--labels", "out/predictions.csv", "--label-column", "label")

    assert Path("out/predictions.csv").read_text() == edited
    assert Path("out/averages.csv").read_text() == "user"


@pytest.mark.parametrize("input_path", ["out/predictions.csv", "link.csv"])
def test_unmodified_input_is_not_replaced(run_classify, input_path):
    run_classify(OLD_FILES)
    Path("link.csv").symlink_to("out/predictions.csv")

    with pytest.raises(SystemExit, match=r"overwrite 'predictions\.csv' in"):
        run_classify(NEW_FILES, "--labels", input_path, compute=fail_if_computed)

    assert read_files() == OLD_FILES
    run_classify(NEW_FILES)
    assert read_files() == NEW_FILES


def test_unmodified_input_is_not_deleted_as_stale(run_classify):
    run_classify(OLD_FILES)
    run_classify(NEW_FILES, "--labels", "out/point_scores.csv")
    assert read_files() == NEW_FILES | {"point_scores.csv": "old"}


def test_modified_optional_file_is_kept_and_blocks_only_its_option(run_classify):
    run_classify(OLD_FILES)
    Path("out/point_scores.csv").write_text("user")

    with pytest.raises(SystemExit, match=r"overwrite 'point_scores\.csv' in"):
        run_classify(OLD_FILES, "--point-scores", compute=fail_if_computed)
    run_classify(NEW_FILES)

    assert read_files() == NEW_FILES | {"point_scores.csv": "user"}


def test_file_modified_during_computation_is_not_replaced(run_classify):
    run_classify(OLD_FILES)

    with pytest.raises(SystemExit, match=r"overwrite 'predictions\.csv' in"):
        run_classify(NEW_FILES, compute=lambda: Path("out/predictions.csv").write_text("user"))

    assert read_files() == OLD_FILES | {"predictions.csv": "user"}


def test_results_without_manifest_are_all_listed_and_kept(run_classify):
    files = {"model.npz": "old", "roc.csv": "old"}
    run_classify(files)
    (OUTPUT_DIRECTORY / MANIFEST_NAME).unlink()

    with pytest.raises(SystemExit, match=r"overwrite 'model\.npz', 'roc\.csv' in"):
        run_classify(NEW_FILES, compute=fail_if_computed)

    assert read_files() == files


def test_damaged_manifest_is_reported(run_classify):
    run_classify(OLD_FILES)
    (OUTPUT_DIRECTORY / MANIFEST_NAME).write_text("[")

    with pytest.raises(SystemExit, match="is not a valid manifest"):
        run_classify(NEW_FILES, compute=fail_if_computed)

    assert read_files() == OLD_FILES


@pytest.mark.slow
def test_second_command_is_rejected_until_first_is_killed(run_classify):
    program = (
        "from wasserlearn import cli; from wasserlearn.commands import classify;"
        "classify.run = lambda options: input('started\\n'); cli.main()"
    )
    arguments = [sys.executable, "-c", program, "classify", "clouds.npz", "--out", "out"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"started\n"
        for _ in range(2):  # a rejected command must leave the lock in place
            with pytest.raises(SystemExit, match="Another wasserlearn command is writing to out"):
                run_classify(NEW_FILES, compute=fail_if_computed)
        process.kill()

    run_classify(NEW_FILES)
    assert read_files() == NEW_FILES


@pytest.mark.parametrize("previous_files", [{}, OLD_FILES], ids=["first run", "later run"])
def test_rerun_succeeds_after_kill_at_each_file_operation(run_classify, previous_files):
    expected_files = {"predictions.csv": "rerun", "model.npz": "rerun"}
    for operation_count in itertools.count():
        run_classify(previous_files)
        was_killed = run_until_killed(lambda: run_classify(NEW_FILES), operation_count)
        run_classify(expected_files)
        assert read_files() == expected_files
        if not was_killed:
            break
    assert operation_count > len(NEW_FILES)


def test_example_rerun_succeeds_after_kill(run_main):
    run_main("example", "network", "expected")
    assert run_until_killed(lambda: run_main("example", "network", "killed"), operation_count=1)
    run_main("example", "network", "killed")
    assert read_files(Path("killed")) == read_files(Path("expected"))


def test_reader_skips_partial_results_inside_data_directory(rng):
    Path("data").mkdir()
    for name in "abc":
        pd.DataFrame(rng.normal(size=(5, 2)), columns=["x", "y"]).to_csv(
            f"data/{name}.csv", index=False
        )
    write_results(Path("data/out"), "classify", {"map.csv": "x,y\n0.5,1.5\n2.5,0.5\n"})

    assert list(wl.read_clouds("data").names) == ["a", "b", "c"]


def test_workflow_removes_staging_directories():
    staging_directory = Path("results/explore/study/.draft-abcd1234")
    staging_directory.mkdir(parents=True)
    (staging_directory / ".draft-1.map.csv").touch()
    (staging_directory.parent / "map.csv").write_text("old")

    prepare_working_directory()

    assert read_files(staging_directory.parent) == {"map.csv": "old"}


def test_workflow_replaces_only_unmodified_explore_tables_without_manifest():
    directory = Path("results/explore/study")
    record_path = Path("results/records/study/explore.json")
    modification_times = {"modes.csv": 1, "rotations.csv": 1, "notes.csv": 1, "distances.csv": 3}
    paths = {directory / name: time for name, time in modification_times.items()}
    for path, time in (paths | {record_path: 2}).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("old")
        os.utime(path, (time, time))
    new_files = {"modes.csv": "new", "report.html": "new"}

    prepare_working_directory()
    write_results(directory, "explore", new_files)
    (directory / "report.html").unlink()  # as Snakemake does before it reruns the job
    write_results(directory, "explore", new_files)

    assert read_files(directory) == new_files | {"notes.csv": "old", "distances.csv": "old"}

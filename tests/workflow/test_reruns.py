"""After a change to the config, the data or the code, only the affected jobs run again."""

import shutil

import pandas as pd
import pytest
from support import ROOT, run_workflow, write_box_archive
from workflow_support import ACCURACY_TABLE, ARCHIVE_NAME, make_config, parse_scheduled_rules

pytestmark = pytest.mark.slow


def test_unchanged_run_schedules_no_job(baseline_copy):
    assert "Nothing to be done" in run_workflow(baseline_copy, make_config())


def test_added_k_runs_only_its_jobs_and_keeps_other_results(baseline_copy):
    expected = pd.read_csv(baseline_copy / ACCURACY_TABLE)
    expected_rules = ["study_accuracy", "study_graph", "study_trials", "study_trials"]

    output = run_workflow(baseline_copy, make_config(k=[2, 3]), ACCURACY_TABLE)

    assert parse_scheduled_rules(output) == expected_rules
    accuracy = pd.read_csv(baseline_copy / ACCURACY_TABLE)
    assert accuracy[accuracy.k == 3].to_dict("records") == expected.to_dict("records")


def test_modified_source_is_read_again(baseline_copy):
    write_box_archive(baseline_copy / ARCHIVE_NAME, meshes_per_class=13)

    output = run_workflow(baseline_copy, make_config(), ACCURACY_TABLE, "--dry-run")

    assert "read_chunk" in parse_scheduled_rules(output)


def test_modified_module_reruns_only_dependent_jobs(baseline_copy, tmp_path):
    project_directory = tmp_path / "project"
    for name in ("src", "workflow", "profiles", "envs"):
        shutil.copytree(
            ROOT / name, project_directory / name, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(ROOT / name, project_directory)

    def modify_module_and_dry_run(module_path):
        with (project_directory / "src/wasserlearn" / module_path).open("a") as file:
            file.write("# modified\n")
        arguments = "--dry-run", "--snakefile", project_directory / "Snakefile"
        target = "results/figures/gaussians_clouds.png"
        return parse_scheduled_rules(run_workflow(baseline_copy, make_config(), target, *arguments))

    assert modify_module_and_dry_run("plots/style.py") == ["plot"]
    assert modify_module_and_dry_run("datasets/gaussians.py") == ["gaussians_example", "plot"]

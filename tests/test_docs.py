"""The manual's examples run as written, on generated files."""

import re
import shlex

import pandas as pd
import pytest
import yaml
from support import ROOT, read_doc_blocks, run_cli, run_workflow

import wasserlearn as wl


def run_doc_commands(directory, code_blocks):
    """Run each line of `code_blocks`, a `wasserlearn` command, in `directory`."""
    for line in "".join(code_blocks).splitlines():
        run_cli(*shlex.split(line)[1:], cwd=directory)


def read_predicted_labels(output_directory):
    return pd.read_csv(output_directory / "predictions.csv").label.tolist()


@pytest.mark.slow
def test_cohort_tutorial_runs(tmp_path):
    run_doc_commands(tmp_path, read_doc_blocks("cohorts.md", "sh"))
    run_doc_commands(tmp_path, read_doc_blocks("compare.md", "sh")[1:])  # the first is shared

    assert read_predicted_labels(tmp_path / "blood") == ["healthy", "ill"] * 20
    assert read_predicted_labels(tmp_path / "new_blood") == ["healthy", "ill"] * 3
    assert "CD38 high" in pd.read_csv(tmp_path / "blood/populations.csv").markers[0]
    changes = pd.read_csv(tmp_path / "changes/abundance.csv").query("p_adjusted <= 0.05")
    assert changes.population.tolist() == ["P5"]
    assert pd.read_csv(tmp_path / "age/features.csv").feature[0] == "CD19"
    assert "synthetic" in (tmp_path / "cohort/README.txt").read_text()
    output = run_cli("example", "shapes", "cohort", cwd=tmp_path, expect_success=False)
    assert "not an empty directory" in output


@pytest.mark.slow
def test_shapes_tutorial_runs(tmp_path):
    run_doc_commands(tmp_path, read_doc_blocks("shapes.md", "sh"))

    assert read_predicted_labels(tmp_path / "furniture") == ["chair", "table", "bench"] * 10
    assert read_predicted_labels(tmp_path / "new_furniture") == ["chair", "table", "bench"] * 2


@pytest.mark.slow
def test_network_tutorial_readme_and_example_config_run(tmp_path):
    """The example config reads the files that the tutorial and the README generate."""
    run_doc_commands(tmp_path, read_doc_blocks("networks.md", "sh"))
    assert pd.read_csv(tmp_path / "map/scaling.csv").color.nunique() == 3

    readme_blocks = read_doc_blocks("../README.md", "sh")
    run_doc_commands(
        tmp_path, [block for block in readme_blocks if block.startswith("wasserlearn")]
    )

    config = yaml.safe_load(read_doc_blocks("configuration.md", "yaml")[0])
    run_workflow(tmp_path, config, "study_blood", "results/figures/poa_roads.png")
    workflow_predictions = pd.read_csv(tmp_path / "results/tables/blood_predictions.csv")
    assert workflow_predictions.equals(pd.read_csv(tmp_path / "result/predictions.csv"))
    assert (tmp_path / "results/explore/blood/map.csv").exists()
    abundance = pd.read_csv(tmp_path / "results/compare/blood/abundance.csv")
    assert abundance.log2_fold_change[0] == pytest.approx(2.3, abs=0.4)  # a factor of 5


@pytest.mark.slow
def test_api_page_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(read_doc_blocks("api.md", "python")), {})


def test_api_page_lists_every_public_name():
    markdown = (ROOT / "docs/api.md").read_text()
    for name in wl.__all__:
        assert f"`{name}`" in markdown
        assert getattr(wl, name)


def test_relative_links_resolve():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), (page, link)

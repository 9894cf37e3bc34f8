"""Validation of the config, and the core count that the user requests."""

import pytest
from snakemake.utils import available_cpu_count
from support import ROOT, run_workflow
from workflow_support import make_config

from wasserlearn._workflow.configuration import load_config
from wasserlearn.errors import InputError


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        (make_config(normalise="sphere"), "studies.boxes: unknown key .* Did you mean 'normalize'"),
        (make_config(label_rates=[20]), "0.2 for 20%"),
        ({"gaussians": {"family": {"x_masses": [1]}}}, "one value per interval"),
    ],
)
def test_invalid_config_error_names_the_cause(overrides, expected_message):
    with pytest.raises(InputError, match=expected_message):
        load_config(ROOT, overrides, is_main_workflow=False)


@pytest.mark.slow
def test_invalid_config_is_rejected_before_any_job(tmp_path):
    output = run_workflow(tmp_path, make_config(normalise="sphere"), expect_success=False)

    assert "Did you mean 'normalize'" in output
    assert "Traceback" not in output
    assert not (tmp_path / "results").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "expected_core_count"),
    [(["-j", 1], 1), (["--profile", "one_core"], 1), ([], available_cpu_count())],
    ids=["jobs", "profile", "default"],
)
def test_core_count_follows_arguments(tmp_path, arguments, expected_core_count):
    (tmp_path / "one_core").mkdir()
    (tmp_path / "one_core/config.yaml").write_text("cores: 1")

    # A dry run resolves the cores differently. With no entry enabled, `all` starts no script.
    output = run_workflow(tmp_path, {}, "all", *arguments)

    assert f"Provided cores: {expected_core_count}" in output

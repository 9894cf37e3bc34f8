"""The conda environments, the wheel as a Snakemake module, and the SLURM profile."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.util import find_spec

import pytest
import yaml
from packaging.requirements import Requirement
from support import CLI_EXECUTABLE, ROOT, read_result_tables, write_workflow_config
from workflow_support import ACCURACY_TABLE, ARCHIVE_NAME, make_config

PYPI_NAMES = {"matplotlib-base": "matplotlib", "mapbox_earcut": "mapbox-earcut", "pytorch": "torch"}


def read_pinned_versions(environment_name):
    """Map each package of a conda environment, by its name on PyPI, to its version."""
    environment = yaml.safe_load((ROOT / f"envs/{environment_name}.yaml").read_text())
    specifications = []
    for dependency in environment["dependencies"]:
        specifications += dependency["pip"] if isinstance(dependency, dict) else [dependency]
    pins = (re.split("=+", specification) for specification in specifications)
    return {PYPI_NAMES.get(package, package): version for package, version in pins}


def test_conda_pins_satisfy_pyproject_requirements():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    requirements = map(
        Requirement, project["dependencies"] + extras["formats"] + extras["pointnet"]
    )
    specifiers = {requirement.name: requirement.specifier for requirement in requirements}
    main_pins = read_pinned_versions("wasserlearn")

    assert main_pins.keys() - {"python", "pip"} == specifiers.keys() - {"snakemake", "torch"}
    for package, version in [*main_pins.items(), *read_pinned_versions("pointnet").items()]:
        assert package in ("python", "pip") or version in specifiers[package]
        assert package == "python" or main_pins.get(package, version) == version


@pytest.mark.slow
def test_wheel_workflow_runs_as_snakemake_module(tmp_path):
    build_command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build_command, cwd=ROOT, check=True)
    site_directory = tmp_path / "site"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site_directory)
    (tmp_path / "config.yaml").write_text("key_of_parent_workflow: 1")
    (tmp_path / "Snakefile").write_text(
        "from wasserlearn.cli import snakefile\n"
        "assert 'site' in snakefile().parts\n"
        "module wl:\n    snakefile: str(snakefile())\n"
        "    config: {'gaussians': {'example_size': 5}}\n"
        "use rule * from wl as wl_*\n"
    )

    subprocess.run(
        [sys.executable, "-m", "snakemake", "--cores", "1", "results/figures/gaussians_clouds.png"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site_directory)},
        check=True,
    )

    assert len(read_result_tables(tmp_path)["gaussians_clouds.csv"].splitlines()) == 1 + 5 * 100


@pytest.mark.slow
@pytest.mark.skipif(
    not (shutil.which("slurmctld") and find_spec("snakemake_executor_plugin_slurm"))
    or os.geteuid() != 0,
    reason="requires SLURM, its Snakemake plugin and root",
)
def test_slurm_run_matches_local_tables(baseline_directory, tmp_path):
    archive_path = shutil.copy(baseline_directory / ARCHIVE_NAME, tmp_path / "boxes.zip")
    config_path = write_workflow_config(tmp_path, make_config(archive_path, chunks=1))
    options = (
        "--workflow-profile slurm --slurm-no-account --slurm-status-command squeue "
        "--slurm-init-seconds-before-status-checks 2 --seconds-between-status-checks 2"
    )
    command = [CLI_EXECUTABLE, "run", ACCURACY_TABLE, *options.split()]

    process = subprocess.run(
        [ROOT / "scripts/local_slurm.sh", *command, "--configfile", config_path.name],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=400,
    )

    assert process.returncode == 0, process.stderr
    assert "SLURM jobid" in process.stderr
    tables = read_result_tables(tmp_path)
    assert tables.keys() >= {"boxes_accuracy.csv", "boxes_confusion.csv", "boxes_examples.csv"}
    assert tables.items() <= read_result_tables(baseline_directory).items()

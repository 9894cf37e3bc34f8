"""The figures, tables, provenance records and report that a run produces."""

import hashlib
import json

import numpy as np
import pandas as pd
import pytest
from support import read_result_tables, run_workflow
from workflow_support import ACCURACY_TABLE, ARCHIVE_NAME, SEED, make_config, parse_scheduled_rules

import wasserlearn as wl

pytestmark = pytest.mark.slow


def test_default_target_builds_figures_and_accuracy_table(baseline_directory):
    for name in ("gaussians_clouds", "gaussians_accuracy", "boxes_examples", "boxes_confusion"):
        assert (baseline_directory / f"results/figures/{name}.pdf").read_bytes().startswith(b"%PDF")
    assert pd.read_csv(baseline_directory / ACCURACY_TABLE).accuracy[0] > 95


def test_provenance_record_has_checksum_seed_and_versions(baseline_directory):
    expected_checksum = hashlib.sha256((baseline_directory / ARCHIVE_NAME).read_bytes()).hexdigest()

    record = json.loads((baseline_directory / "results/records/boxes/clouds_0.json").read_text())

    assert record["sha256"] == {ARCHIVE_NAME: expected_checksum}
    assert record["parameters"]["seed"] == record["config"]["seed"] == SEED
    assert record["versions"]["wasserlearn"] == wl.__version__
    assert "numpy" in record["versions"]


def test_snakemake_report_contains_captions(baseline_copy):
    run_workflow(baseline_copy, make_config(), "--report", "report.html")

    assert "Figure 5a" in (baseline_copy / "report.html").read_text()


def test_tables_do_not_depend_on_chunk_or_core_count(baseline_directory, tmp_path):
    config = make_config(baseline_directory / ARCHIVE_NAME, chunks=1)
    targets = ACCURACY_TABLE, "results/tables/gaussians_accuracy.csv"

    run_workflow(tmp_path, config, *targets, "--cores", 1)

    assert read_result_tables(tmp_path).items() <= read_result_tables(baseline_directory).items()


def test_methods_and_map_share_one_preprocessed_embedding(tmp_path, rng):
    labels = np.arange(40) % 2
    expected_points = rng.normal(size=(40, 1, 2)) + rng.normal(size=(40, 8, 2))
    expected_points += np.outer(labels, [9, 0])[:, None]
    expected_points /= expected_points.std(axis=(0, 1))
    np.savez(tmp_path / "a.npz", points=5 * np.sinh(expected_points * [0.01, 3]), labels=labels)
    study = {"source": "a.npz", "arcsinh": 5, "standardize": True, "label_rates": [0.8]}
    accuracy_table = "results/tables/a_accuracy.csv"

    output = run_workflow(
        tmp_path, {"studies": {"a": study}}, accuracy_table, "results/tables/a_map.csv"
    )

    assert parse_scheduled_rules(output).count("embed_chunk") == 1
    assert pd.read_csv(tmp_path / accuracy_table).accuracy.min() > 95
    features = np.load(tmp_path / "results/studies/a/embedding/0.npz")["rows"]
    embedded_means = features.reshape(40, 8, 2).mean(axis=1) * np.sqrt(8)
    assert np.allclose(embedded_means, expected_points.mean(axis=1))

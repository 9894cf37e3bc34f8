"""`classify`, `regress` and `predict`, and their agreement with the library and the workflow."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score
from support import run_workflow

import wasserlearn as wl

pytestmark = pytest.mark.slow

CLASS_NAMES = ["=1+1", "<b>"]  # a formula and an HTML tag
CLASSIFY_ARGUMENTS = ["classify", "cells.csv", "--labels", "labels.csv"]


def write_long_table_study(rng, separation):
    """Write 40 clouds with 34 labels. Cloud 4 is mislabeled, and cloud 39 duplicates cloud 1."""
    y = np.arange(40) % 2
    points = rng.normal(size=(40, 10, 2)) + separation * y[:, None, None]
    points[39] = points[1]
    names = [f"{index:03}" for index in range(40)]
    cells = pd.DataFrame(points.reshape(-1, 2), columns=["<i>", "q"])
    cells.assign(sample=np.repeat(names, 10)).to_csv("cells.csv")
    labels = np.array(CLASS_NAMES)[y]
    labels[4] = CLASS_NAMES[1]
    pd.DataFrame({"name": names, "label": labels})[:34].to_csv("labels.csv", index=False)
    return y


def write_dose_study(rng):
    """Write 16 patients with two samples each. The dose shifts the first coordinate."""
    patients = np.arange(32) // 2
    doses = np.linspace(0.5, 9.5, 16).round(1).repeat(2)
    names = [f"s{index}" for index in range(32)]
    points = rng.normal(size=(32, 30, 2)) + np.outer(doses, [1, 0])[:, None]
    np.savez("clouds.npz", points=points, names=names)
    columns = {
        "name": names,
        "Patient": patients,
        "day": patients % 2,
        "dose": np.where(patients == 7, np.nan, doses),
        "parity": patients % 2,
    }
    pd.DataFrame(columns).to_csv("samples.csv", index=False)
    return points, doses


def write_replicated_noise(rng):
    """Write 12 subjects with three samples each and a random label, all scanned in 3 batches."""
    subjects, names = np.arange(36) // 3, [f"s{index}" for index in range(36)]
    points = 3 * rng.normal(size=(12, 1, 5))[subjects] + rng.normal(size=(36, 30, 5))
    np.savez("clouds.npz", points=points, names=names)
    columns = {"name": names, "record_id": 7001 + subjects, "batch": np.arange(36) % 3}
    pd.DataFrame(columns | {"label": np.array(["a", "b"])[subjects % 2]}).to_csv(
        "samples.csv", index=False
    )


def read_strings(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def read_json(path):
    return json.loads(Path(path).read_text())


def read_report_body(path):
    return Path(path).read_text().split("<script")[0]


def test_subjects_are_inferred_unless_the_group_is_none(run_main, rng):
    write_replicated_noise(rng)
    arguments = ["classify", "clouds.npz", "--labels", "samples.csv", "--permutations", "19"]

    output = run_main(*arguments, "--out", "inferred")
    run_main(*arguments, "--group", "none", "--out", "none")

    validation = read_json("inferred/validation.json")
    assert validation["grouped_by"] == "record_id" and validation["verdict"] != "worked"
    assert "'record_id' is taken to name the subjects" in output
    assert "Not estimable" in read_report_body("inferred/report.html")  # the batches are crossed
    assert '"7001"' not in Path("inferred/report.html").read_text()
    assert read_json("none/validation.json")["subjects"] == 36


def test_classify_writes_escaped_tables_and_diagnostics(run_main, rng):
    y = write_long_table_study(rng, separation=4)

    output = run_main(*CLASSIFY_ARGUMENTS, "--standardize", "--out", "out")

    assert "The method worked." in output
    table = read_strings("out/predictions.csv")
    common_columns = ["name", "label", "confidence", "given", "held_out", "novel"]
    assert list(table) == [*common_columns, "p_<b>", "p_=1+1", "held_out_p_<b>", "held_out_p_=1+1"]
    assert table.name[7] == "007"
    assert table.given[33:35].tolist() == ["true", "false"]
    assert table.label[34:].tolist() == [["'=1+1", "<b>"][code] for code in y[34:]]
    workbook = pd.read_excel("out/predictions.xlsx", dtype=object)
    assert workbook.iloc[0, :2].tolist() == ["000", "=1+1"]

    body = read_report_body("out/report.html")
    sections = {section.split("<")[0]: section for section in body.split("<h2>")}
    assert "<b>" not in body and "<i>" not in body
    assert "No prediction" not in sections
    assert ">004<" in sections["Suspect labels"]
    assert "001 (given &lt;b&gt;), 039" in re.sub("<.*?>", "", sections["Duplicates"])
    curve = pd.read_csv("out/roc.csv").query("`class` == '<b>'")
    area = np.trapezoid(curve.true_positive_rate, curve.false_positive_rate)
    assert area == pytest.approx(read_json("out/validation.json")["auc"])


def test_cli_library_and_workflow_predictions_match(run_main, tmp_path, rng):
    write_long_table_study(rng, separation=4)
    study = {
        "source": "cells.csv",
        "labels": "labels.csv",
        "standardize": True,
        "label_rates": [0.8],
        "chunks": 2,
        "p": 3,
        "comparison": {"label_rates": [0.2], "suggested_rate": 0.2, "trials": 2},
    }

    run_main(*CLASSIFY_ARGUMENTS, "--standardize", "--out", "out")
    run_main("predict", "out/model.npz", "cells.csv", "--out", "new")
    clouds = wl.read_clouds("cells.csv", columns=["<i>", "q"])
    labels = wl.read_labels(clouds, "labels.csv")
    model = wl.WassersteinClassifier(standardize=True).fit(clouds, labels)
    run_workflow(tmp_path, {"studies": {"mine": study}}, "study_mine")

    expected = read_strings("out/predictions.csv")
    confidence = model.label_distributions_.max(axis=1)
    assert np.allclose(confidence, expected.confidence.astype(float), atol=1e-4)
    assert read_strings("new/predictions.csv").label[34:].equals(expected.label[34:])
    assert read_strings("results/tables/mine_predictions.csv").equals(expected)
    accuracy = read_strings("results/tables/mine_accuracy.csv")
    assert accuracy.method.tolist() == ["classifier", "laplace"]


def test_report_opens_with_a_failed_verdict_and_lists_no_suspect_labels(run_main, rng):
    write_long_table_study(rng, separation=0)

    run_main(*CLASSIFY_ARGUMENTS, "--out", "out")

    body = read_report_body("out/report.html")
    assert "not significantly better than chance" in body.split("<h2>")[0]
    assert "Suspect labels" not in body


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ([*CLASSIFY_ARGUMENTS, "--k", 40], "--k 40"),
        (["predict", "labels.csv", "cells.csv"], "not an NPZ"),
    ],
)
def test_invalid_input_leaves_no_output_directory(run_main, rng, arguments, expected_message):
    write_long_table_study(rng, separation=0)

    with pytest.raises(SystemExit, match=expected_message):
        run_main(*arguments, "--out", "out")

    assert not Path("out").exists()


def test_regress_matches_workflow_and_predict_detects_shift(run_main, tmp_path, rng):
    points, doses = write_dose_study(rng)
    arguments = ["clouds.npz", "--labels", "samples.csv", "--label-column", "dose"]
    arguments += ["--batch", "day", "--out", "out"]
    with pytest.raises(SystemExit, match="wasserlearn regress"):
        run_main("classify", *arguments)

    assert "The method worked." in run_main("regress", *arguments, "--point-scores")

    table = pd.read_csv("out/predictions.csv")
    assert list(table) == [
        "name",
        "value",
        "std",
        "given",
        "held_out",
        "novel",
        "lower",
        "upper",
    ]
    assert np.allclose(table.value, doses, atol=1)
    assert (table["std"] > 0).equals(~table.given)
    validation = read_json("out/validation.json")
    assert validation["grouped_by"] == "Patient"
    assert validation["batched_by"] == "day"
    assert validation["confounders"] == []
    labeled = table[table.given]
    assert validation["r2"] == pytest.approx(r2_score(labeled.value, labeled.held_out))
    point_scores = pd.read_csv("out/point_scores.csv").score
    assert point_scores.corr(pd.Series(points[..., 0].ravel())) > 0.5
    assert pd.read_csv("out/features.csv").feature[0] == "x1"

    study = {"source": "clouds.npz", "labels": "samples.csv", "label_column": "dose"}
    study |= {"batch": "day", "methods": ["regressor"], "point_scores": True}
    run_workflow(tmp_path, {"studies": {"dose": study | {"chunks": 2, "trials": 3}}}, "study_dose")
    for name in ("predictions", "point_scores", "populations"):
        expected = read_strings(f"out/{name}.csv")
        assert read_strings(f"results/tables/dose_{name}.csv").equals(expected)
    assert pd.read_csv("results/tables/dose_r2.csv").r2.iloc[-1] > 0.7

    np.savez("scaled.npz", points=points * 50)
    output = run_main("predict", "out", "scaled.npz", "--out", "new")
    assert "32 of the clouds are novel" in output
    assert "as a whole differs" in output


def test_subjects_are_held_out_together_and_predict_repeats_the_verdict(run_main, rng):
    write_dose_study(rng)
    arguments = ["classify", "clouds.npz", "--labels", "samples.csv", "--label-column", "parity"]
    arguments += ["--permutations", "19", "--out", "out"]

    assert "assumes one sample per subject" in run_main(*arguments, "--group", "none")
    assert "has not worked" in run_main(*arguments)
    assert "has not worked" in run_main("predict", "out", "clouds.npz", "--out", "new")
    with pytest.raises(SystemExit, match="--group 'donor' is not a metadata column"):
        run_main(*arguments, "--group", "donor")


def test_workflow_trials_hold_out_subjects_together(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    write_dose_study(rng)
    study = {"source": "clouds.npz", "labels": "samples.csv", "label_column": "parity"}
    study |= {"label_rates": [0.8], "chunks": 1}

    run_workflow(tmp_path, {"studies": {"parity": study}}, "results/tables/parity_classes.csv")

    confusions = np.load("results/studies/parity/trials/laplace_kauto_rate0.8.npz")["confusions"]
    assert not (confusions.sum(axis=2) % 2).any()  # each patient has two samples
    assert pd.read_csv("results/tables/parity_classes.csv").auc.max() < 0.75

"""Identifying metadata stays out of reports, saved models and pickles unless it is requested."""

import copy
import io
import json
import pickle
import re
from html import unescape

import joblib
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from support import run_cli, run_workflow

import wasserlearn as wl

NAMES = [f"s{index:02}" for index in range(24)]
LABELS = np.arange(24) % 2
SUBJECTS = np.arange(24) % 8  # three samples per subject
IDENTIFIERS = ("Surname", "1961-03-", "555-01", "Allergy", "LAB-77")


def make_metadata(subjects=SUBJECTS, subject_column="Patient Name"):
    return {
        subject_column: np.array([f"Surname{subject:02}" for subject in subjects]),
        "dob": np.array([f"1961-03-{subject + 10}" for subject in subjects]),
        "lab no": np.array([f"LAB-77{subject}" for subject in subjects]),
        "notes": np.array(["", ""] + [f"phone 555-01{index:02}" for index in range(22)]),
        "remark": np.where(subjects == 0, "Allergy", "none"),
        "sex": np.where(subjects < subjects.max() / 2, "female", "male"),
        "diagnosis": np.where(LABELS, "ill", "healthy"),
    }


def make_clouds(metadata):
    points = np.random.default_rng(0).normal(size=(24, 20, 2)) + 2 * LABELS[:, None, None]
    return wl.Clouds(points, names=NAMES, metadata=metadata)


def find_identifiers(content):
    """Search a string, or bytes in the encodings of Python strings and of NumPy string arrays."""
    content = content.encode() if isinstance(content, str) else content
    return [
        identifier
        for identifier in IDENTIFIERS
        if any(identifier.encode(encoding) in content for encoding in ("utf-8", "utf-32-le"))
    ]


def read_arrays_as_bytes(path):
    with np.load(path) as arrays:
        return b"".join(array.tobytes() for array in arrays.values())


def find_identifiers_in_directory(directory):
    paths = [path for path in directory.iterdir() if path.is_file()]
    assert paths
    return find_identifiers(
        b"".join(
            read_arrays_as_bytes(path) if path.suffix == ".npz" else path.read_bytes()
            for path in paths
        )
    )


def get_color_columns(html):
    data = json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', html, re.DOTALL)[1])
    return {column["name"]: column for column in data["colorColumns"]}


def write_cohort(directory, metadata):
    np.savez(directory / "clouds.npz", points=list(make_clouds({})), names=NAMES)
    table = pd.DataFrame({"name": NAMES} | metadata)
    table.loc[len(table), ["name", "diagnosis"]] = ["Surname withdrawn", "ill"]
    table.to_csv(directory / "labels.csv", index=False)


@pytest.fixture(scope="module")
def clouds():
    return make_clouds(make_metadata())


@pytest.fixture(scope="module")
def model(clouds):
    model = wl.WassersteinClassifier(n_jobs=1).fit(clouds, "diagnosis")
    model.validate(permutations=19)
    return model


@pytest.mark.parametrize("kind", ["classify", "predict", "explore", "poa"])
def test_report_contains_only_shared_categories_and_requested_columns(kind, model, clouds):
    result, data = model, clouds
    if kind == "explore":
        result, data = wl.explore(clouds, n_jobs=1), None
    elif kind == "poa":
        data = nx.path_graph(NAMES)
        for name, values in clouds.metadata.items():
            nx.set_node_attributes(data, dict(zip(NAMES, values.tolist(), strict=True)), name)
        result = wl.POA(1, n_init=2, n_jobs=1).fit(data)

    report = wl.report(result, data, new=kind == "predict")
    extended = wl.report(result, data, new=kind == "predict", report_columns=["DOB", "notes"])

    assert find_identifiers(pickle.dumps(report)) == []
    assert find_identifiers(pickle.dumps(result)) == []
    columns = get_color_columns(report.html)
    assert columns["sex"]["categories"] == ["female", "male"]
    assert len(columns["Patient Name"]["categories"]) == 8
    assert "omits the columns 'dob', 'lab no', 'notes', 'remark'," in unescape(report.html)
    assert find_identifiers(extended.html) == ["1961-03-", "555-01"]
    with pytest.raises(wl.InputError, match=r"'birthday'.*Available columns.*'dob'"):
        wl.report(result, data, report_columns=["birthday"])


@pytest.mark.parametrize("subject_count", [4, 6, 12])
def test_replicates_do_not_make_identifiers_shared_when_subjects_are_unknown(subject_count):
    metadata = make_metadata(np.arange(24) % subject_count, subject_column="MRN")

    html = wl.report(wl.explore(make_clouds(metadata), n_jobs=1)).html

    assert find_identifiers(html) == []
    assert ("sex" in get_color_columns(html)) == (subject_count >= 6)


def test_empty_subject_cells_do_not_count_as_additional_subjects():
    metadata = make_metadata()
    metadata["Patient Name"][9:] = ""

    assert find_identifiers(wl.report(wl.explore(make_clouds(metadata), n_jobs=1)).html) == []


def test_pickled_exploration_retains_associations_of_omitted_columns(clouds):
    content = pickle.dumps(wl.explore(clouds, n_jobs=1))

    assert find_identifiers(content) == []
    assert "dob" in pickle.loads(content).associations.column.tolist()


def test_serialized_model_has_no_identifiers_and_validates_identically(model, clouds, tmp_path):
    model.save(tmp_path / "model.npz")
    joblib.dump(model, buffer := io.BytesIO())

    assert find_identifiers(read_arrays_as_bytes(tmp_path / "model.npz")) == []
    assert find_identifiers(buffer.getvalue()) == []
    assert find_identifiers(pickle.dumps(model.explain(clouds))) == []
    for restored in type(model).load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model)):
        assert restored.validation_ == model.validation_
        # Columns that are not stored can no longer be tested as confounders.
        exclusion = {"other_predictors": None}
        assert restored.validate(permutations=19) | exclusion == model.validation_ | exclusion
    for duplicate in copy.copy(model), copy.deepcopy(model):
        assert duplicate.relabel("sex").classes_.tolist() == ["female", "male"]


def test_subject_codes_do_not_depend_on_names_or_preserve_their_order(model):
    renamed = make_clouds(make_metadata(7 - SUBJECTS))
    other_model = wl.WassersteinClassifier(n_jobs=1).fit(renamed, LABELS)

    codes = model.get_state()["metadata.Patient Name"].tolist()

    assert codes == other_model.get_state()["metadata.Patient Name"].tolist()
    assert codes == codes[:8] * 3 and len(set(codes)) == 8
    assert codes[:8] != sorted(codes[:8])


def test_pickled_model_fitted_on_anndata_has_no_identifiers(clouds):
    anndata = pytest.importorskip("anndata")
    obs = pd.DataFrame({"sample": NAMES} | clouds.metadata).iloc[np.repeat(np.arange(24), 20)]
    obs.index = [f"Surname-cell{index}" for index in range(len(obs))]
    cells = anndata.AnnData(clouds.points, obs)

    model = wl.WassersteinRegressor(n_jobs=1).fit(cells, LABELS * 1.0)

    assert find_identifiers(pickle.dumps(model)) == []
    assert find_identifiers(pickle.dumps(wl.explore(cells, n_jobs=1))) == []


def test_rare_batch_names_become_codes(model, clouds, tmp_path):
    batches = np.where(SUBJECTS < 2, clouds.metadata["dob"], "main")
    model = copy.copy(model)
    validation = model.validate(batches, permutations=19)
    assert list(validation["by_batch"])[2] == "main"
    assert find_identifiers(json.dumps(validation)) == []


@pytest.mark.slow
def test_classify_and_predict_write_no_identifiers(tmp_path, clouds):
    write_cohort(tmp_path, clouds.metadata)
    arguments = ["classify", "clouds.npz", "--labels", "labels.csv", "--permutations", 19]
    table = pd.DataFrame({"sample": NAMES} | clouds.metadata).iloc[np.repeat(np.arange(24), 20)]
    table.assign(x=clouds.points[:, 0], y=clouds.points[:, 1]).to_csv(
        tmp_path / "new.csv", index=False
    )

    output = run_cli(*arguments, "--out", "fitted", cwd=tmp_path)
    run_cli("predict", "fitted", "new.csv", "--report-columns", "dob", "--out", "new", cwd=tmp_path)
    error = run_cli(
        *arguments, "--report-columns", "age", "--out", "x", cwd=tmp_path, expect_success=False
    )

    assert find_identifiers_in_directory(tmp_path / "fitted") == []
    assert find_identifiers_in_directory(tmp_path / "new") == ["1961-03-"]
    assert "'Surname withdrawn'" in output
    assert re.search(r"omits the columns 'dob', 'lab no', 'notes', 'remark',.*--report-col", output)
    assert "--report-columns contains 'age'" in error


@pytest.mark.slow
def test_workflow_reports_contain_only_requested_identifiers(tmp_path):
    write_cohort(tmp_path, metadata := make_metadata(subject_column="MRN"))
    extra = {"name": NAMES, "MRN": metadata["MRN"], "phone": metadata["notes"]}
    pd.DataFrame(extra).to_csv(tmp_path / "extra.csv", index=False)
    nx.write_edgelist(nx.path_graph(NAMES), tmp_path / "path.edges", data=False)
    study = {"source": "clouds.npz", "labels": "labels.csv", "metadata": "extra.csv", "chunks": 1}
    study |= {"group": "MRN", "permutations": 19, "report_columns": ["dob", "phone"]}
    space = {"source": "path.edges", "metadata": "labels.csv", "components": 1, "n_init": 2}
    space |= {"color": "remark", "report_columns": ["lab no"]}
    expected = {
        "results/reports/cohort.html": ["1961-03-"],
        "results/explore/cohort/report.html": ["555-01"],
        "results/reports/poa_path.html": ["Allergy", "LAB-77"],
    }

    run_workflow(tmp_path, {"studies": {"cohort": study}, "poa": {"path": space}}, *expected)

    assert {path: find_identifiers((tmp_path / path).read_bytes()) for path in expected} == expected

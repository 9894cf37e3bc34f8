"""Checks on public data. They run when WASSERLEARN_DATA is set to the directory that holds it."""

import pandas as pd
import pytest
from support import run_workflow

import wasserlearn as wl
from benchmarks.observables import BEST_KNOWN_VARIANCES
from benchmarks.peers import compute_assignment_cost, solve_assignment_with_pot

pytestmark = pytest.mark.slow

ACCURACY_TABLE = "results/tables/modelnet10_accuracy.csv"


def test_modelnet_assignment_costs_match_pot(data, rng):
    clouds = wl.read_clouds(data / "modelnet10/clouds-2048.npz")
    for pair in rng.choice(len(clouds), (4, 2)):
        source, target = (clouds.get_weighted_points(index)[0] for index in pair)
        permutation = solve_assignment_with_pot(source, target)
        expected = compute_assignment_cost(source, target, permutation)

        assert wl.optimal_assignment(source, target).cost == pytest.approx(expected, rel=1e-9)


def test_modelnet_laplace_accuracy_matches_documented_results(data, tmp_path):
    source = data / "modelnet10/clouds-2048.npz"
    study = {"source": str(source), "label_rates": [0.2, 0.8], "k": [15, 25], "trials": 20}

    run_workflow(tmp_path, {"studies": {"modelnet10": study}}, ACCURACY_TABLE)

    table = pd.read_csv(tmp_path / ACCURACY_TABLE).query("method == 'laplace'")
    accuracy = table.set_index(["k", "label_rate"]).accuracy
    assert accuracy[15].tolist() == pytest.approx([89.5, 91.4], abs=1)
    assert (accuracy[15] > accuracy[25]).all()


def test_modelnet_study_runs_from_mesh_archive(data, tmp_path):
    source = data / "modelnet10/ModelNet10-sample.zip"
    study = {"source": str(source), "label_rates": [0.8], "k": [15]}

    run_workflow(tmp_path, {"studies": {"modelnet10": study}}, ACCURACY_TABLE)

    assert len(pd.read_csv(tmp_path / "results/studies/modelnet10/items.csv")) == 500
    assert pd.read_csv(tmp_path / ACCURACY_TABLE).accuracy[0] > 65


@pytest.mark.parametrize(("file_name", "best_known_variance"), BEST_KNOWN_VARIANCES.items())
def test_poa_reaches_best_known_variance(data, file_name, best_known_variance):
    graph = wl.largest_component(wl.read_graph(data / "graphs" / file_name))

    assert wl.POA(1).fit(graph).explained_variance_[0] >= 0.99 * best_known_variance


def test_malformed_matrix_market_error_names_line_number(data):
    with pytest.raises(wl.InputError, match="line 15"):
        wl.read_graph(data / "graphs/road-usroads.mtx")


@pytest.mark.filterwarnings("ignore:No path leads")
@pytest.mark.parametrize(
    ("cohort", "label_column", "expected_verdict"),
    [
        ("kidney_tubules", "labels", "worked"),
        ("ball_relapse", "batch", "worked"),
        ("ball_relapse", "labels", "failed"),
    ],
)
def test_validation_verdict_on_real_cohort(data, cohort, label_column, expected_verdict):
    clouds = wl.read_clouds(data / f"cohorts/{cohort}.npz", max_points=200)

    validation = wl.WassersteinClassifier().fit(clouds, label_column).validate(permutations=19)

    assert validation["verdict"] == expected_verdict


@pytest.mark.parametrize(("label_column", "has_effect"), [("labels", False), ("stimulus", True)])
def test_flowcap_replicates_give_no_false_verdict(data, label_column, has_effect):
    clouds = wl.read_clouds(data / "cohorts/flowcap_heu.npz", max_points=100)

    validation = wl.WassersteinClassifier().fit(clouds, label_column).validate(permutations=19)

    assert (validation["verdict"] == "worked") == has_effect


def test_highest_scoring_nk_cells_are_in_known_gate(data):
    clouds = wl.read_clouds(data / "cohorts/nk_cmv.npz")

    explanation = wl.WassersteinClassifier(reference_size=32).fit(clouds, "labels").explain(clouds)

    scores = explanation.points["score_CMV+"]
    cells = pd.DataFrame(clouds.points, columns=clouds.feature_names)
    top_cells = cells[scores > scores.quantile(0.99)]
    assert ((top_cells.NKG2C > 1.5) & (top_cells.CD57 > 0.5)).mean() > 0.85
    assert explanation.features.feature[0] == "NKG2C"


def test_stimulation_raises_ps6_in_b_cells_most(data):
    clouds = wl.read_clouds(data / "cohorts/bcr_xl.npz").subsample_points(2000, seed=0)
    comparison = wl.compare_groups(clouds, "labels")

    row = comparison.state.merge(comparison.populations).iloc[0]

    assert row.feature == "pS6" and "CD20 high" in row.markers
    assert row.difference > 2 and row.p_adjusted < 0.01

"""`compare_groups` reports the simulated change and no other."""

import pickle

import numpy as np
import pandas as pd
import pytest

import wasserlearn as wl
from benchmarks.cell_cohorts import (
    DESIGNS,
    draw_effects,
    make_changed_cohort,
    make_null_cohort,
    sample_cells,
)

Y = np.array(["healthy", "ill"] * 8)


def select_significant(comparison, name):
    table = getattr(comparison, name).query("p_adjusted <= 0.05")
    return table.merge(comparison.populations[["population", "markers"]])


def make_typed_clouds(counts, **keywords):
    types = [np.repeat(list("ABCD")[: len(row)], row) for row in counts]
    return wl.Clouds([np.empty((len(row), 0)) for row in types], types=types, **keywords)


@pytest.fixture(scope="module")
def shifted_cohort():
    cohort = make_changed_cohort(np.random.default_rng(0), "B", 1, 2, cell_count=300)
    return cohort, wl.compare_groups(cohort.clouds, cohort.y)


def test_tripled_type_is_the_only_change_here_and_in_explain(rng):
    clouds, y, _, _ = make_changed_cohort(rng, "CD4 T", 3, 0, cell_count=300)
    comparison = wl.compare_groups(clouds, y)

    (row,) = select_significant(comparison, "abundance").itertuples()
    assert row.markers == "CD4 high, CD3 high" and row.contrast == "ill vs healthy"
    assert row.lower < np.log2(3) < row.upper
    assert select_significant(comparison, "state").empty and len(comparison.populations) == 5

    model = wl.WassersteinClassifier(reference_size=8).fit(clouds, y)
    for scored_clouds in (clouds, clouds[:2]):
        listed = model.explain(scored_clouds).populations
        assert listed[["markers", "class"]].to_numpy().tolist() == [[row.markers, "ill"]]


def test_shifted_marker_is_a_change_of_state_only(shifted_cohort):
    cohort, comparison = shifted_cohort

    (row,) = select_significant(comparison, "state").itertuples()
    assert (row.markers, row.feature) == ("CD19 high", "pS6") and row.lower < 2 < row.upper
    assert select_significant(comparison, "abundance").empty
    is_member = comparison.assignments.population == row.population
    assert np.mean(is_member == (cohort.types == 2)) > 0.999
    medians = comparison.sample_state.query("population == @row.population and feature == 'pS6'")
    first_cloud = cohort.clouds[0][is_member[:300], -1]
    assert medians["median"].iloc[0] == np.median(first_cloud)


def test_transport_map_moves_only_the_shifted_type(shifted_cohort):
    arrows = shifted_cohort[1].transport
    is_shifted = arrows.start_CD19 > 1.5

    assert arrows.change_pS6[is_shifted].median() == pytest.approx(2, abs=0.3)
    assert arrows.change_pS6[~is_shifted].abs().median() < 0.15


def test_results_do_not_depend_on_the_order_of_the_clouds(shifted_cohort, rng):
    cohort, expected = shifted_cohort
    order = rng.permutation(len(cohort.y))
    comparison = wl.compare_groups(cohort.clouds[order], cohort.y[order], n_jobs=1)
    pd.testing.assert_frame_equal(comparison.state, expected.state)


def test_subset_of_a_type_is_a_gate_within_it(rng):
    points = rng.normal(size=(16, 600, 4))
    points[1::2, :25, :2] += 3
    types = [["NK"] * 400 + ["T"] * 200] * 16
    comparison = wl.compare_groups(wl.Clouds(points, feature_names="abcd", types=types), Y)

    row = select_significant(comparison, "abundance").iloc[0]
    assert row.log2_fold_change > 1 and row.markers.endswith("within NK")
    assert "a high" in row.markers and "b high" in row.markers
    assert (comparison.assignments.gate[600:625] == row.population).mean() > 0.8


@pytest.mark.parametrize("design_name", DESIGNS)
def test_study_design_removes_the_nuisance(design_name):
    cohort = make_null_cohort(np.random.default_rng(1), design_name)
    comparison = wl.compare_groups(cohort.clouds, cohort.y, **cohort.design)

    for name in ("abundance", "state", "colocalization"):
        assert select_significant(comparison, name).empty
    if design_name != "pairs":  # ignoring pairs loses power, but gives no false positive
        unadjusted = wl.compare_groups(cohort.clouds, cohort.y)
        assert len(select_significant(unadjusted, "state"))


def test_subjects_are_inferred_and_stay_out_of_the_page_and_the_pickle(rng):
    subjects = np.arange(36) // 3
    clouds, _ = sample_cells(rng, 3 * draw_effects(rng, 12)[subjects], 60)
    clouds.metadata = {"MRN": np.char.add("Surname", subjects.astype(str))}

    with pytest.warns(UserWarning, match="'MRN' is taken to name the subjects"):
        comparison = wl.compare_groups(clouds, Y[subjects])

    assert comparison.samples.subject.nunique() == 12
    assert "Surname" not in wl.report(comparison).html and b"Surname" not in pickle.dumps(
        comparison
    )
    assert "Surname" in wl.report(comparison, clouds, report_columns="MRN").tables["samples"].MRN[0]


def test_several_classes_and_a_number(rng):
    doses = np.arange(24) % 3
    clouds = make_typed_clouds(rng.poisson(2000 * 2.0 ** np.outer(doses, [1, 0, 0, 0])))

    classes = select_significant(wl.compare_groups(clouds, doses, reference_level=2), "abundance")
    slopes = select_significant(wl.compare_groups(clouds, doses / 4), "abundance")

    assert classes.contrast.tolist() == ["0 vs 2", "1 vs 2"] and set(classes.population) == {"A"}
    assert classes.log2_fold_change.tolist() == pytest.approx([-2, -1], abs=0.1)
    assert slopes.log2_fold_change.tolist() == pytest.approx([4], abs=0.2)


def test_of_two_populations_the_rarer_one_is_said_to_change(rng):
    counts = rng.poisson(np.where(Y[:, None] == "ill", [2000, 90], [2000, 30]))
    comparison = wl.compare_groups(make_typed_clouds(counts), Y)
    assert select_significant(comparison, "abundance").population.tolist() == ["B"]


def test_weights_equal_repeated_points(rng):
    points, weights = rng.normal(size=(16, 9, 1)), rng.integers(1, 4, (16, 9))
    weights[:, 0] += 1 - weights.sum(axis=1) % 2  # an odd total has a unique median
    weighted = wl.Clouds(points, weights, types=[["A"] * 9] * 16)
    repeated = list(map(np.repeat, points, weights, [0] * 16))
    expected = [np.median(cloud) for cloud in repeated]
    assert wl.compare_groups(weighted, Y).sample_state["median"].tolist() == expected


def test_types_that_separate_lose_their_colocalization(rng):
    positions = rng.random((16, 300, 2))
    positions[1::2, :100, 0] = positions[1::2, :100, 0] / 2
    positions[1::2, 100:200, 0] = positions[1::2, 100:200, 0] / 2 + 0.5
    comparison = wl.compare_groups(make_typed_clouds([[100] * 3] * 16, positions=positions), Y)

    pairs = select_significant(comparison, "colocalization").set_index(["population", "neighbor"])
    assert (
        pairs.upper["A", "B"] < -2 and pairs.lower["A", "A"] > 0 and ("C", "C") not in pairs.index
    )
    assert select_significant(comparison, "abundance").empty


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"batches": Y}, "'batch' cannot be told apart from the labels"),
        ({"groups": Y}, "too few subjects"),
        ({"reference_level": "well"}, "'well' is not a label"),
        ({"covariates": ["age"]}, "No column 'age'"),
        ({"covariates": pd.DataFrame({"age": [1, 2]})}, "but there are 16 clouds"),
        ({"y": [*map(str, range(15)), "n.d."]}, "16 classes, too many"),
    ],
)
def test_invalid_design_is_rejected(rng, arguments, message):
    clouds = make_typed_clouds(rng.poisson(300, (16, 3)))
    with pytest.raises(wl.InputError, match=message):
        wl.compare_groups(clouds, **{"y": Y} | arguments)

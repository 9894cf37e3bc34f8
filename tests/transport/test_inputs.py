"""Named columns and size limits in the transport functions."""

import numpy as np
import ot
import pandas as pd
import pytest
from anndata import AnnData

import wasserlearn as wl
from wasserlearn.transport import distances


def convert_to_clouds(frame):
    return wl.Clouds([frame.to_numpy()], feature_names=list(frame))


COST_FUNCTIONS = {
    "plan": lambda x, y: wl.optimal_plan(x, y).cost,
    "assignment": lambda x, y: wl.optimal_assignment(x, y).cost,
    "distances_of_frames": lambda x, y: wl.wasserstein_distances([x], [y]).item() ** 2,
    "distances_of_clouds": lambda x, y: (
        wl.wasserstein_distances(convert_to_clouds(x), convert_to_clouds(y)).item() ** 2
    ),
}
for_each_function = pytest.mark.parametrize(
    "compute_cost", COST_FUNCTIONS.values(), ids=COST_FUNCTIONS
)


@pytest.fixture
def frames(rng):
    points = rng.normal(size=(2, 30, 3)) + np.array([0, 10, 20])
    return [pd.DataFrame(cloud, columns=list("abc")) for cloud in points]


@for_each_function
def test_columns_are_matched_by_name(frames, compute_cost):
    x, y = frames
    expected = ot.emd2([], [], ot.dist(x.to_numpy(), y.to_numpy()))
    assert compute_cost(x, y[list("cab")]) == pytest.approx(expected)


@for_each_function
@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("ab", "(y|others) lacks the columns 'c'"),
        ("abcd", "(x|clouds) lacks the columns 'd'"),
        ("abd", "(x|clouds) lacks the columns 'd'"),
        ("abcc", "(y|others) has duplicate column names"),
    ],
)
def test_missing_extra_or_duplicate_column_is_rejected(frames, compute_cost, columns, message):
    x, y = frames
    with pytest.raises(wl.InputError, match=message):
        compute_cost(x, y.assign(d=1.0)[list(columns)])


def test_array_is_matched_by_position(frames):
    assert wl.wasserstein_distances(frames[:1], [frames[0].to_numpy()]).item() == 0


@pytest.mark.filterwarnings("ignore:The .* variables are reduced")
def test_second_anndata_is_projected_onto_the_components_of_the_first(rng):
    values = rng.normal(size=(120, 3)) @ rng.normal(size=(3, 300))
    obs = pd.DataFrame({"sample": np.repeat(list("abc"), 40)}, index=np.arange(120).astype(str))
    cells = AnnData(values, obs)
    expected = wl.wasserstein_distances(cells)[:, :2]

    result = wl.wasserstein_distances(cells, cells[:80, ::-1].copy())

    assert np.allclose(result, expected, atol=1e-4)


@pytest.mark.parametrize("other_count", [None, 20_000])
def test_oversized_matrix_is_rejected_before_any_work(monkeypatch, other_count):
    monkeypatch.setattr(
        distances, "split_into_batches", lambda *_: pytest.fail("the size was not checked")
    )
    others = other_count and np.zeros((other_count, 1, 2))
    with pytest.raises(wl.InputError, match="at most 20,000 clouds"):
        wl.wasserstein_distances(np.zeros((20_001, 1, 2)), others)


def test_many_clouds_against_few_are_accepted():
    positions = np.arange(20_001.0)
    result = wl.wasserstein_distances([[[0.0]]], positions.reshape(-1, 1, 1))
    assert np.array_equal(result[0], positions)

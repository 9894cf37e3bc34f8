"""Selection of the coordinate columns, and their matching across files."""

import pandas as pd
import pytest
from io_support import POINTS, format_rows, write_file

import wasserlearn as wl


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_columns_are_matched_by_name_across_files(tmp_path):
    table = pd.DataFrame(POINTS, columns=list("abc"))
    write_file(tmp_path / "1.csv", table.to_csv())
    write_file(tmp_path / "2.csv", table[list("cab")].to_csv().upper())

    clouds = wl.read_clouds(tmp_path, columns=["b", "a"], weight_column="c")

    assert (clouds[1] == POINTS[:, [1, 0]]).all()
    assert (clouds.weights[1] == POINTS[:, 2]).all()
    assert (wl.read_clouds(tmp_path)[1] == POINTS).all()
    write_file(tmp_path / "0.csv", table[list("ab")].to_csv())
    with pytest.raises(wl.InputError, match="column 'c' is not in both"):
        wl.read_clouds(tmp_path)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_shuffled_index_and_label_without_a_header_are_excluded(tmp_path, rng):
    rows = [
        [cloud_index % 2, cloud_index, point_index, *rng.random(2)]
        for cloud_index in range(6)
        for point_index in rng.permutation(7)
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "a.csv", header=False, index=False)

    with pytest.warns(match="Column '1', '3' looks like an index"):
        clouds = wl.read_clouds(tmp_path / "a.csv")

    assert clouds.feature_names == ["4", "5"]
    assert wl.read_labels(clouds).tolist() == list("010101")


def test_column_that_is_constant_in_each_file_requires_explicit_columns(tmp_path):
    for index in range(3):
        write_file(tmp_path / f"{index}.txt", format_rows(POINTS, line_suffix=f" {index % 2}"))

    with pytest.raises(wl.InputError, match="Column '4' is constant"):
        wl.read_clouds(tmp_path)
    assert (wl.read_clouds(tmp_path, columns=[1, 2, 3])[2] == POINTS).all()

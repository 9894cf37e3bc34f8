"""Result tables and atomic writes."""

import pandas as pd
import pytest

from wasserlearn.io.atomic import write_atomically
from wasserlearn.io.results import read_result, write_table


def test_strings_round_trip_and_formulas_are_escaped(tmp_path):
    names = ["007", "NA", "=1+1", "<b>", "'=x", "-1", "@a", "", "1e3", "'-1"]
    path = tmp_path / "table.csv"

    write_table(path, pd.DataFrame({"name": names, "x": -1.5}))

    assert read_result(path).name.tolist() == names
    assert not any(line.startswith(("=", "@")) for line in path.read_text().split())


def test_failed_write_leaves_only_the_previous_file(tmp_path):
    (tmp_path / "file").write_text("previous")

    with pytest.raises(OSError, match="full"), write_atomically(tmp_path / "file") as path:
        path.write_text("partial")
        raise OSError("disk full")

    assert [path.read_text() for path in tmp_path.iterdir()] == ["previous"]

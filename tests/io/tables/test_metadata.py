"""Tables of the items' masses and metadata."""

import pytest
from io_support import write_file

import wasserlearn as wl
from wasserlearn.io.tables.metadata import read_masses, read_metadata


def test_saved_index_is_neither_name_nor_mass(tmp_path):
    path = write_file(tmp_path / "masses.csv", ",node,size\n0,2,5\n1,0,6\n2,1,7\n")
    assert read_masses(path, ["0", "1", "2"]).tolist() == [6, 7, 5]


@pytest.mark.parametrize(
    ("rows", "message"),
    [("a,1\nb,2\na,3\n", "several rows for 'a'"), ("a,1\n", "no mass for 'b'")],
)
def test_each_item_needs_exactly_one_mass(tmp_path, rows, message):
    with pytest.raises(wl.InputError, match=message):
        read_masses(write_file(tmp_path / "masses.csv", "name,mass\n" + rows), ["a", "b"])


def test_metadata_is_aligned_without_conflicting_columns(tmp_path):
    path = write_file(tmp_path / "a.csv", "name,site,visit\nb,NA,1\na,north,1\na,north,2\n")
    with pytest.warns(match="Column 'visit' assigns two different values"):
        metadata = read_metadata(path, ["a", "b", "c"])
    assert list(metadata) == ["site"]
    assert metadata["site"].tolist() == ["north", "", ""]

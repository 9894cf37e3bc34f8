"""Label tables: their layouts, the matching of names, and ambiguous cases."""

import numpy as np
import openpyxl
import pytest
from io_support import get_collected_path, write_file

import wasserlearn as wl

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def make_named_clouds(names):
    return wl.Clouds(np.ones((len(names), 1, 1)), names=names)


NAMED_CLOUDS = make_named_clouds(["007", "NA", "café"])
NUMBERED_CLOUDS = make_named_clouds(range(1, 13))


def get_labels_by_name(clouds, labels):
    return {name: label for name, label in zip(clouds.names, labels, strict=True) if label}


def parse_labels(directory, content, clouds=NUMBERED_CLOUDS, **options):
    """Write `content` as a label table, and return the non-empty labels by cloud name."""
    path = write_file(directory / "labels.csv", content)
    return get_labels_by_name(clouds, wl.read_labels(clouds, path, **options))


@pytest.mark.parametrize(
    "content",
    [
        "name,label\ncafé,=1+1\n007,007\n",
        "007.off,007\nNA,\ndata/CAFÉ.PLY,'=1+1\n",
        "My labels;;\n\nNotes;Class;File\n;007;7\n;;\nnice;=1+1;café\n".encode("cp1252"),
        ",name,kind\n0,café,=1+1\n1,007,007\n2,007,007\n",
    ],
)
def test_layouts_give_equal_labels(tmp_path, content):
    assert parse_labels(tmp_path, content, NAMED_CLOUDS) == {"007": "007", "café": "=1+1"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name,label\nNA,a\nunknown,b\nother,b\n", "most labeled rows match no cloud.*'unknown'"),
        ("unknown,a\nother,a\nNA,a\n", "'unknown'"),
        ("name,label\nNA,a\ncafe,b\ncafés,b\n007,a\n", "'cafés'.* similar to the cloud 'café'"),
        ("name,label\nNA,0\n007,-1\ncafé,1\n", "-1 could be a class"),
        ("name,label\nNA,a\n007,b\n,b\n", "line 4 has a label but no name"),
        ("name,label\nNA,a\nNA,b\n", "two different labels to 'NA'"),
        ("name,kind,set\nNA,a,b\n", "Set `label_column`"),
        ("name,label\nNA,Cat\n007,cat\n", "differ only in case"),
    ],
)
def test_invalid_table_is_rejected_with_its_cause(tmp_path, content, message):
    with pytest.raises(wl.InputError, match=message):
        parse_labels(tmp_path, content, NAMED_CLOUDS)


@pytest.mark.parametrize(
    "header",
    [
        '"","name","label"',
        '"name","label"',
        "Unnamed: 0,sample,kind",
        "X,File,class",
        "No,Sample ID,label",
    ],
)
def test_row_numbers_are_not_matched_to_numbered_clouds(tmp_path, header):
    content = header + '\n"1",6,"a"\n"2",9,"b"\n"3",12,"a"\n"4",7,"b"\n"5",8,NA\n'
    assert parse_labels(tmp_path, content) == {"6": "a", "7": "b", "9": "b", "12": "a"}


def test_row_numbers_do_not_replace_unmatched_names(tmp_path):
    with pytest.raises(wl.InputError, match="match no cloud"):
        parse_labels(tmp_path, ",name,label\n1,p,a\n2,q,b\n")


def test_ambiguous_name_column_requires_the_option(tmp_path):
    content = "1,6,a\n2,9,b\n3,12,a\n"
    with pytest.raises(wl.InputError, match="could contain the names"):
        parse_labels(tmp_path, content)
    assert parse_labels(tmp_path, content, name_column=2, label_column=3)["9"] == "b"


def test_minus_one_is_a_class_in_a_binary_problem(tmp_path):
    assert parse_labels(tmp_path, "name,label\n1,-1\n2,1\n") == {"1": "-1", "2": "1"}


def test_unlabelled_option_decides_the_meaning_of_minus_one(tmp_path):
    content = "name,label\n1,-1\n2,1\n3,0\n"
    assert parse_labels(tmp_path, content, unlabelled=-1) == {"2": "1", "3": "0"}
    assert parse_labels(tmp_path, content, unlabelled="none") == {"1": "-1", "2": "1", "3": "0"}


def test_unmatched_rows_and_missing_markers_give_warnings(tmp_path):
    content = "name,label\n1,a\n2,b\n13,a\n3,NaN\n4,N/A\n"
    with pytest.warns(match="'13', which match no cloud"), pytest.warns(match="'N/A', 'NaN'"):
        assert parse_labels(tmp_path, content) == {"1": "a", "2": "b"}


@pytest.mark.parametrize("names", [["a", "A"], ["café", "cafe\u0301"]])
def test_cloud_names_that_are_equal_after_normalization_are_rejected(tmp_path, names):
    with pytest.raises(wl.InputError, match="differ only in case"):
        parse_labels(tmp_path, "name,label\na,x\n", make_named_clouds(names))


def test_first_visible_sheet_is_read_without_splitting_its_cells(tmp_path):
    workbook = openpyxl.Workbook()
    hidden_sheet = workbook.active
    hidden_sheet.append(["1", "old"])
    visible_sheet = workbook.create_sheet("current")
    for row in (["name", "label"], [1, "T; act"], [2, "B; act"], [3, "T; act"]):
        visible_sheet.append(row)
    hidden_sheet.sheet_state = "hidden"
    workbook.active = 1
    workbook.save(tmp_path / "labels.xlsx")

    labels = wl.read_labels(NUMBERED_CLOUDS, tmp_path / "labels.xlsx")

    assert labels[:4].tolist() == ["T; act", "B; act", "T; act", ""]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("labels-r-row-numbers", {"6": "a", "12": "a", "7": "b", "9": "b"}),
        ("labels-r-na", {"s00": "a", "s01": "b", "s02": "a", "s03": "b"}),
    ],
)
def test_collected_tables_from_r(case, expected):
    directory = get_collected_path(case) or pytest.skip("the collected inputs are not available")
    clouds = wl.read_clouds(directory / "samples")
    labels = wl.read_labels(clouds, directory / "labels.csv")
    assert get_labels_by_name(clouds, labels) == expected

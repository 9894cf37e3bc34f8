"""The dialects of delimited text, and errors that name the invalid cell."""

import pandas as pd
import pytest
from io_support import POINTS, POINTS_CSV, format_rows, write_files

import wasserlearn as wl

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

DIALECTS = {
    "BOM, CRLF and upper case": ("A.CSV", "\ufeff" + POINTS_CSV.upper().replace("\n", "\r\n")),
    "title, semicolons and decimal commas": (
        "a.csv",
        "Scan of Monday;;\n;;\n" + POINTS_CSV.replace(",", ";").replace(".", ",") + ";;\n",
    ),
    "UTF-16 and tabs": ("a.tsv", POINTS_CSV.replace(",", "\t").encode("utf-16")),
    "pandas's default header and index": ("a.csv", pd.DataFrame(POINTS).to_csv()),
    "time and label columns": (
        "a.csv",
        pd.DataFrame(POINTS, columns=list("zyx")).assign(Time=[1, 4, 6, 7, 9], label=3).to_csv(),
    ),
    "index without a header": (
        "a.txt",
        format_rows([index, *point] for index, point in enumerate(POINTS)),
    ),
}


@pytest.mark.parametrize(("file_name", "content"), DIALECTS.values(), ids=list(DIALECTS))
def test_dialect_gives_the_expected_points(tmp_path, file_name, content):
    clouds = wl.read_clouds(write_files(tmp_path, {file_name: content}))
    assert (clouds[0] == POINTS).all()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (POINTS_CSV + "1,,2\n", "line 7 has '' in column 'y'"),
        (POINTS_CSV + "1,n/a,2\n", "line 7 has 'n/a'"),
        ("x\ty\n1,234\t1\n2,500\t2\n", "a decimal or a thousands separator"),
        ("", "empty"),
        ("x,y\n(mm),(mm)\n1,2\n3,4\n5,6\n7,8\n9,1\n", "line 2"),
        ("x,y\n1,2 %\n3,4 %\n", "line 2 has '2 %'"),
        ("sample,x\na,1\na,2\nTotal,3\n", "line 4 is a row of totals"),
    ],
)
def test_error_names_the_file_and_the_invalid_cell(tmp_path, content, message):
    with pytest.raises(wl.InputError, match=f"a.csv: .*{message}"):
        wl.read_clouds(write_files(tmp_path, {"a.csv": content}))

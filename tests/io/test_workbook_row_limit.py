"""A result table with more rows than a worksheet can have."""

import zipfile

import numpy as np
import pandas as pd

from wasserlearn.io.results import write_workbook


def test_workbook_states_the_row_count_instead_of_truncating(tmp_path):
    write_workbook(tmp_path / "long.xlsx", pd.DataFrame({"name": np.arange(1_100_000)}))
    with zipfile.ZipFile(tmp_path / "long.xlsx") as workbook:
        assert b"1,100,000 rows" in workbook.read("xl/sharedStrings.xml")

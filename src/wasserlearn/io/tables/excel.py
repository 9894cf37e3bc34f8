"""Conversion of an Excel workbook to CSV text."""

import io

import pandas as pd

from wasserlearn.errors import format_list, warn_user
from wasserlearn.io.error_context import wrap_parser_errors

XLSX_SIGNATURE = b"PK\3\4"  # a workbook is a ZIP archive


def convert_first_sheet_to_csv(content: bytes) -> tuple[str, str]:
    """Return the CSV text and name of the first visible, non-empty worksheet, or two ""."""
    with wrap_parser_errors("Excel"), pd.ExcelFile(io.BytesIO(content), "openpyxl") as workbook:
        sheets = {
            sheet.title: workbook.parse(sheet.title, header=None, dtype=str, keep_default_na=False)
            for sheet in workbook.book.worksheets
            if sheet.sheet_state == "visible"
        }
    sheet_names = [name for name, cells in sheets.items() if cells.size]
    if not sheet_names:
        return "", ""
    first_name, *other_names = sheet_names
    if other_names:
        warn_user(
            f"Sheet {first_name!r} is read, and {format_list(other_names)} is ignored. To read "
            "another sheet, move it to the first position."
        )
    return sheets[first_name].to_csv(index=False, header=False), first_name

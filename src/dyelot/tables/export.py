"""Tables for people to open in a spreadsheet, in which users' text stays text."""

import io
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from dyelot.errors import InputError
from dyelot.files import replacing

_FORMATS = (".csv", ".xlsx")
_WIDEST = 90  # characters of a column
_MARGIN = 3  # for a filter's button


def spreadsheet_safe(text: pl.Expr) -> pl.Expr:
    """Put an apostrophe before what would be run as a formula. dyelot's readers take it off."""
    formula = text.str.contains(r"^[=+\-@\t\r]") & ~text.str.contains(r"^[+-]?[\d.]+$")
    return pl.when(formula).then("'" + text).otherwise(text).name.keep()


def check_target(path: Path) -> None:
    """Raise if `save_table` could not write there."""
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"{path} must end in {' or '.join(_FORMATS)}")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")


def save_table(rows: pl.DataFrame, path: Path, *, title: str, notes: Sequence[str]) -> None:
    """Write a CSV file, or a workbook with the notes on a second sheet."""
    check_target(path)
    with replacing(path) as file:
        if path.suffix.lower() == ".csv":
            rows.with_columns(spreadsheet_safe(pl.col(pl.String))).write_csv(file)
        else:
            file.write(_workbook({title: rows, "Notes": pl.DataFrame({"note": notes})}))


def _workbook(sheets: dict[str, pl.DataFrame]) -> bytes:
    from xlsxwriter import Workbook

    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        heading = book.add_format({"bold": True, "bottom": 1})
        text = book.add_format({"text_wrap": True, "valign": "top"})
        number = book.add_format({"num_format": "#,##0", "valign": "top"})
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for at, column in enumerate(rows):
                is_text = column.dtype == pl.String
                longest = max(len(str(cell)) for cell in (column.name, *column))
                sheet.set_column(at, at, min(longest + _MARGIN, _WIDEST))
                sheet.write_string(0, at, column.name, heading)
                write = sheet.write_string if is_text else sheet.write_number
                for row, cell in enumerate(column, start=1):
                    if cell is not None:
                        write(row, at, cell, text if is_text else number)
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, rows.height, rows.width - 1)
    return content.getvalue()

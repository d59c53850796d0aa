"""Tables for people to open in a spreadsheet, in which users' text stays text."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from dyelot.errors import InputError
from dyelot.io.files import atomic_write
from dyelot.io.readers.write_workbook import OutputSheet, workbook

_FORMATS = (".csv", ".xlsx")


def spreadsheet_safe(text: pl.Expr) -> pl.Expr:
    """Put an apostrophe before what would be run as a formula. dyelot's readers take it off."""
    formula = text.str.contains(r"^[=+\-@\t\r]") & ~text.str.contains(r"^[+-]?[\d.]+$")
    return pl.when(formula).then("'" + text).otherwise(text).name.keep()


def check_target(path: Path, endings: Sequence[str] = _FORMATS) -> None:
    """Raise if a file with one of those endings could not be written there."""
    if path.suffix.lower() not in endings:
        raise InputError(f"{path} must end in {' or '.join(endings)}")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")


def save_table(rows: pl.DataFrame, path: Path, *, title: str, notes: Sequence[str]) -> None:
    """Write a CSV file, or a workbook with the notes on a second sheet."""
    check_target(path)
    with atomic_write(path) as file:
        if path.suffix.lower() == ".csv":
            rows.with_columns(spreadsheet_safe(pl.col(pl.String))).write_csv(file)
        else:
            about = OutputSheet("Notes", pl.DataFrame({"note": notes}), frozen=0)
            file.write(workbook([OutputSheet(title, rows), about]))

"""Export tables as CSV or XLSX, so that a spreadsheet never runs users' text as a formula."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Final

import polars as pl

from dyelot.errors import InputError
from dyelot.io.files import atomic_write
from dyelot.io.readers.write_workbook import OutputSheet, build_workbook

QUOTE_STYLE: Final = "non_numeric"
"""All text is quoted, since a spreadsheet in some countries would split a cell at a semicolon."""
_TABLE_SUFFIXES = (".csv", ".xlsx")


def escape_formulas(text: pl.Expr) -> pl.Expr:
    """Prefix an apostrophe to text that a spreadsheet would run as a formula (CSV injection).

    dyelot's readers strip the apostrophe from ids and amounts again.
    """
    is_formula = text.str.contains(r"^[=+\-@\t\r]") & ~text.str.contains(r"^[+-]?[\d.]+$")
    return pl.when(is_formula).then("'" + text).otherwise(text).name.keep()


def as_spreadsheet_text(rows: pl.DataFrame) -> pl.DataFrame:
    """Return rows that can be saved as CSV: nested values become JSON, and no text is a formula."""
    nested = [name for name, dtype in rows.schema.items() if dtype.is_nested()]
    as_json = (
        pl.struct(value=pl.col(name))
        .struct.json_encode()
        .str.slice(len('{"value":'))
        .str.head(-1)
        .alias(name)
        for name in nested
    )
    return rows.with_columns(as_json).with_columns(escape_formulas(pl.col(pl.String)))


def validate_output_path(path: Path, suffixes: Sequence[str] = _TABLE_SUFFIXES) -> None:
    """Raise `InputError` if an output path has none of these suffixes, or is a folder."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path} must end in {' or '.join(suffixes)}")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the path of a file to write instead.")


def save_table(rows: pl.DataFrame, path: Path, sheets: Callable[[], Sequence[OutputSheet]]) -> None:
    """Write `rows` as CSV, or what `sheets` returns as XLSX, according to the suffix of `path`."""
    validate_output_path(path)
    with atomic_write(path) as file:
        if path.suffix.lower() == ".csv":
            as_spreadsheet_text(rows).write_csv(file, quote_style=QUOTE_STYLE)
        else:
            file.write(build_workbook(sheets()))

"""The size and merged cells of a workbook's sheets, which fastexcel does not report.

The size must be checked first, because fastexcel allocates a sheet's whole rectangle in memory and
aborts the process if that fails.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from dyelot.errors import InputError
from dyelot.io.readers import limits


class MergedRange(NamedTuple):
    """A range of merged cells: its first column, top row and bottom row, all counted from 0."""

    column: int
    top: int
    bottom: int


@dataclass
class SheetLayout:
    """The extent of a sheet's filled cells, their number, and the sheet's merged ranges."""

    height: int = 0
    """The number of rows up to the last filled cell."""
    width: int = 0
    """The number of columns up to the last filled cell."""
    filled_cells: int = 0
    text_bytes: int = 0
    """The size of the text once it is copied into every cell. It may be 0 if it is surely small."""
    merges: list[MergedRange] = field(default_factory=list)


def refuse_oversized_workbook(file_name: str, layouts: dict[str, SheetLayout]) -> None:
    """Raise if a workbook has too many cells or too much text, or a huge, nearly empty sheet."""
    for title, sheet in layouts.items():
        if limits.is_too_sparse(sheet.height * sheet.width, sheet.filled_cells):
            raise InputError(
                f"{file_name}, sheet {title!r}: a stray cell far from the table makes the sheet "
                f"too large to read, with {sheet.height:,} rows and {sheet.width:,} columns. "
                "Press Ctrl+End in the sheet to find the cell, and delete it."
            )
    sheets = layouts.values()
    cells = sum(sheet.height * sheet.width for sheet in sheets)
    limits.enforce_limit(file_name, cells, limits.MAX_WORKBOOK_CELLS, "cells")
    text_bytes = sum(sheet.text_bytes for sheet in sheets)
    limits.enforce_limit(file_name, text_bytes, limits.MAX_REPEATED_TEXT_BYTES, "bytes of text")

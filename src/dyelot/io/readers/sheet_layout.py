"""What the reader of workbooks does not tell: how far a sheet reaches, and which cells are merged.

That reader lays out a sheet's whole rectangle in memory, and aborts the process if it cannot.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from dyelot.errors import InputError
from dyelot.io.readers import limits


class Merge(NamedTuple):
    """The first column of some merged cells, counted from 0."""

    column: int
    top: int
    bottom: int


@dataclass
class Outline:
    """A sheet's size, by its filled cells, and its merges."""

    height: int = 0
    width: int = 0
    filled: int = 0
    text_bytes: int = 0
    """Of the text that is stored once for many cells. It may be left at 0 if it is surely small."""
    merges: list[Merge] = field(default_factory=list)


def refuse_vast(name: str, outlines: dict[str, Outline]) -> None:
    """Raise for a workbook that is past a limit."""
    for title, sheet in outlines.items():
        if limits.is_too_sparse(sheet.height * sheet.width, sheet.filled):
            raise InputError(
                f"{name}, sheet {title!r}: a stray cell stands far from the table, which thus has "
                f"{sheet.height:,} rows and {sheet.width:,} columns. Ctrl+End finds it."
            )
    sheets = outlines.values()
    cells = sum(sheet.height * sheet.width for sheet in sheets)
    limits.refuse_over(name, cells, limits.MOST_WORKBOOK_CELLS, "cells")
    text = sum(sheet.text_bytes for sheet in sheets)
    limits.refuse_over(name, text, limits.MOST_REPEATED, "bytes of text")

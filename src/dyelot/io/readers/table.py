"""What every table format is read into."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import polars as pl

from dyelot.errors import InputError

ROW = "row"
SHEET = "sheet"
HEADER_ROWS = 50  # how far down a header is looked for

HeaderScore = Callable[[Sequence[str]], float]
"""Says how much a row looks like the header: 0 for not at all."""


@dataclass(frozen=True)
class Table:
    """A user's table, not yet interpreted."""

    name: str
    """How messages refer to the file."""
    header: list[str]
    rows: pl.LazyFrame
    """A `ROW` number from 0, and a column for each of `header`, named as `cell` names it.

    Where several sheets of a workbook are read as one, `SHEET` has each row's.
    """
    place: Callable[[int], str]
    """Turns a `ROW` number into words that lead a user there, such as "line 12"."""
    typed: bool = False
    """Whether numbers are spelt by a program, with a decimal point and no grouping."""
    parsed: Callable[[Mapping[str, pl.DataType]], pl.LazyFrame] | None = None
    """Gives `rows` with some columns read straight as numbers, null where that fails."""
    first_short: Callable[[int], int | None] = lambda cells: None
    """Finds the `ROW` of the first line, not empty, that ends before so many cells."""
    notes: list[str] = field(default_factory=list)
    """What a reader should tell the user, such as which sheets were read."""
    ends_abruptly: bool = False
    """Whether the last line of a text file has no line break, although it has other lines."""
    number_rows: Callable[[int], pl.Series] | None = None
    """Finds the `ROW` of each cell in a column of text that the file holds as a number. Slow."""
    merged_rows: Mapping[int, Sequence[int]] = field(default_factory=dict)
    """By column, the `ROW` of each cell that took its value from a merged cell above."""

    @cached_property
    def schema(self) -> pl.Schema:
        return self.rows.collect_schema()

    def cell(self, column: int) -> pl.Expr:
        """Refer to a column by position: headers may repeat, or be empty."""
        return pl.col(f"c{column}")

    def text(self, column: int) -> pl.Expr:
        """Return a column as trimmed text, null where blank. A list's entries are joined by `|`."""
        cell, kind = self.cell(column), self.schema[f"c{column}"]
        if isinstance(kind, pl.List):
            cell = cell.cast(pl.List(pl.String)).list.join("|")
        elif kind.is_float():  # ids become floats wherever a column has gaps
            cell = cell.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        trimmed = cell.cast(pl.String).str.strip_chars()
        return trimmed.replace("", None)

    def is_number(self, column: int) -> pl.Expr:
        """Mark, by `ROW`, the cells that are typed numbers: their point is always a decimal one."""
        if self.number_rows:
            return pl.col(ROW).is_in(self.number_rows(column).implode())
        return pl.lit(self.is_numeric(column))

    def is_numeric(self, column: int) -> bool:
        """Whether a whole column is typed as numbers."""
        return self.schema.get(f"c{column}", pl.String()).is_numeric()

    def fault(self, row: int, message: str, column: int | None = None) -> InputError:
        """Make the error for one line, or one cell."""
        where = "" if column is None else f", column {self.header[column]!r}"
        return InputError(f"{self.name}, {self.place(row)}{where}: {message}")


class Header(NamedTuple):
    """A candidate for a table's header."""

    row: int
    cells: list[str]
    score: float

    @property
    def merit(self) -> tuple[float, int]:
        """The greatest is the best. Filled cells count only between rows that score nothing."""
        filled = 0 if self.score else len([cell for cell in self.cells if cell])
        return self.score, filled


def best_header(rows: Sequence[Sequence[str | None]], score: HeaderScore) -> Header:
    """Find the header under any titles: the best-scoring row, else the first of the widest."""
    candidates = []
    for number, row in enumerate(rows):
        cells = [(cell or "").strip() for cell in row]
        candidates.append(Header(number, cells, score(cells)))
    return max(candidates, key=lambda header: header.merit, default=Header(0, [], 0))


def by_position(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Give a frame the column names and row numbers that `Table.rows` promises."""
    names = frame.collect_schema().names()
    return frame.rename({name: f"c{i}" for i, name in enumerate(names)}).with_row_index(ROW)

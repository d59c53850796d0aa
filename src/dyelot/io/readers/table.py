"""The `Table` that every file format is read into, and the detection of its header row."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import polars as pl

from dyelot.errors import InputError

ROW = "row"
SHEET = "sheet"
MAX_HEADER_SEARCH_ROWS = 50  # the header must be among this many rows at the top

HeaderScore = Callable[[Sequence[str]], float]
"""A function that scores how much a row's cells look like the header. 0 means not at all."""


@dataclass(frozen=True)
class Table:
    """A user's table as it was read from a file, before its columns are given any meaning."""

    name: str
    """The file's name or location, as messages show it."""
    header: list[str]
    rows: pl.LazyFrame
    """The data: a `ROW` number from 0, and the columns `c0`, `c1`, ... in the order of `header`.

    If several sheets of a workbook are read as one table, `SHEET` has each row's sheet title.
    """
    describe_row: Callable[[int], str]
    """Returns where a `ROW` is in the file, in words for a message, such as "line 12"."""
    has_typed_cells: bool = False
    """Whether the format has typed numbers, with a decimal point and no thousands separator."""
    scan_with_types: Callable[[Mapping[str, pl.DataType]], pl.LazyFrame] | None = None
    """Returns `rows` with the given columns parsed directly as those types, null where invalid."""
    find_short_row: Callable[[int], int | None] = lambda width: None
    """Returns the `ROW` of the first non-empty line with fewer cells than the given number."""
    notes: list[str] = field(default_factory=list)
    """Notes for the user about how the file was read, such as which sheets were used."""
    duplicate_sheets: Sequence[str] = ()
    """The titles of the sheets that were not read because they copy or sum the others."""
    ends_abruptly: bool = False
    """Whether a text file of several lines lacks a final line break, and so may be truncated."""
    number_rows: Callable[[int], pl.Series] | None = None
    """Returns the `ROW` of each cell of a text column that the file stores as a number. Slow."""
    merged_rows: Mapping[int, Sequence[int]] = field(default_factory=dict)
    """For each column index, the `ROW` of each cell that was filled from a merged cell above."""

    @cached_property
    def schema(self) -> pl.Schema:
        """The names and types of the columns of `rows`."""
        return self.rows.collect_schema()

    def cell(self, column: int) -> pl.Expr:
        """Return the Polars expression for the column at this index, with its values as read.

        Columns go by index because headings may repeat or be empty.
        """
        return pl.col(f"c{column}")

    def text(self, column: int) -> pl.Expr:
        """Return a column as trimmed text, with null for blanks and lists joined by `|`."""
        cell, dtype = self.cell(column), self.schema[f"c{column}"]
        if isinstance(dtype, pl.List):
            cell = cell.cast(pl.List(pl.String)).list.join("|")
        elif dtype.is_float():  # integer ids are often saved as floats if their column has gaps
            cell = cell.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        trimmed = cell.cast(pl.String).str.strip_chars()
        return trimmed.replace("", None)

    def is_number(self, column: int) -> pl.Expr:
        """Return whether the file stores each cell of a column as a number, as opposed to text.

        The point in such a cell is always a decimal point. The expression may use the `ROW` column.
        """
        if self.number_rows:
            return pl.col(ROW).is_in(self.number_rows(column).implode())
        return pl.lit(self.is_numeric(column))

    def is_numeric(self, column: int) -> bool:
        """Return whether the whole column has a numeric type."""
        return self.schema.get(f"c{column}", pl.String()).is_numeric()

    def error_at(self, row: int, message: str, column: int | None = None) -> InputError:
        """Return an `InputError` whose message starts with the file, the line and any column."""
        where = "" if column is None else f", column {self.header[column]!r}"
        return InputError(f"{self.name}, {self.describe_row(row)}{where}: {message}")


class Header(NamedTuple):
    """A row that may be a table's header, with its score."""

    row: int
    """The row's index in the file or sheet, from 0."""
    cells: list[str]
    score: float

    @property
    def sort_key(self) -> tuple[float, int]:
        """The key by which the best header is the greatest: its score, then its filled cells.

        The number of filled cells counts only between rows whose score is 0.
        """
        filled = 0 if self.score else len([cell for cell in self.cells if cell])
        return self.score, filled


def find_header(rows: Sequence[Sequence[str | None]], score_header: HeaderScore) -> Header:
    """Return the row that is most likely the header, which may be below some title lines.

    That is the first row with the highest score. If all rows score 0, it is the first row with the
    most filled cells.
    """
    candidates = []
    for number, row in enumerate(rows):
        cells = [(cell or "").strip() for cell in row]
        candidates.append(Header(number, cells, score_header(cells)))
    return max(candidates, key=lambda header: header.sort_key, default=Header(0, [], 0))


def with_positional_columns(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Rename a frame's columns to `c0`, `c1`, ... and add `ROW`, as `Table.rows` requires."""
    names = frame.collect_schema().names()
    return frame.rename({name: f"c{i}" for i, name in enumerate(names)}).with_row_index(ROW)

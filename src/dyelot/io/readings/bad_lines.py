"""Collect the lines of a file that cannot be read, and refuse the file or leave them out."""

import polars as pl

from dyelot.feedback.read_summary import ReadSummary
from dyelot.feedback.summary import pluralise
from dyelot.io.readers.table import ROW, HeaderScore, Table

_MAX_LISTED = 100  # lines that a summary names one by one
_MIN_HEADER_FIELDS = 2  # a line that names this many fields is a header
_SCHEMA = {ROW: pl.UInt32(), "column": pl.Int64(), "reason": pl.String()}


class BadLines:
    """The problems found so far on a file's lines.

    A problem counts only if its line is still wanted when `settle` is called. So a bad cell does no
    harm on a row of totals, or on a row that `--where` leaves out.
    """

    def __init__(
        self, table: Table, allowed: int, score_header: HeaderScore, summary: ReadSummary
    ) -> None:
        self.table = table
        self._allowed = allowed
        self._score_header = score_header
        self._summary = summary
        self._problems = pl.DataFrame(schema=_SCHEMA)
        self._skipped = 0

    def add(self, rows: pl.DataFrame, reason: str | pl.Expr, column: int | None = None) -> None:
        """Record why some rows cannot be read. `reason` may be an expression on their columns."""
        if rows.height:
            text = pl.lit(reason) if isinstance(reason, str) else reason
            problems = rows.select(ROW, column=pl.lit(column, pl.Int64), reason=text)
            self._problems = pl.concat([self._problems, problems.cast(pl.Schema(_SCHEMA))])

    def has_problem(self) -> pl.Expr:
        """Return an expression for whether each row has a problem."""
        return pl.col(ROW).is_in(self._problems[ROW].implode())

    def forgive(self, rows: pl.DataFrame, condition: pl.Expr) -> None:
        """Forget the problems of the rows that meet a condition."""
        if self._problems.height:
            self._problems = self._problems.join(
                rows.filter(condition).select(ROW), on=ROW, how="anti", maintain_order="left"
            )

    def settle(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return the rows without the bad ones, or raise if `--skip-bad` does not allow so many."""
        if self._problems.is_empty():
            return rows
        bad = self._problems.join(rows.select(ROW), on=ROW, how="semi", maintain_order="left")
        bad = bad.unique(ROW, keep="first", maintain_order=True).sort(ROW)
        self._problems = self._problems.clear()
        if bad.is_empty():
            return rows
        self._refuse_second_header(bad[ROW].head(_MAX_LISTED))
        total = self._skipped + bad.height
        if total > self._allowed:
            row, column, reason = bad.row(0)
            which = "this line" if total == 1 else f"the {total:,} bad lines"
            advice = f"To leave out {which}, pass --skip-bad {total}."
            raise self.table.error_at(row, f"{reason.rstrip('.')}. {advice}", column)
        self._list(bad)
        return rows.filter(~pl.col(ROW).is_in(bad[ROW].implode()))

    def _list(self, bad: pl.DataFrame) -> None:
        """Count the lines that are left out in the summary, and name the first of them."""
        listed = bad.head(max(_MAX_LISTED - self._skipped, 0))
        for row, column, reason in listed.iter_rows():
            self._summary.notes.append(f"Left out {self.table.error_at(row, reason, column)}")
        if unlisted := bad.height - listed.height:
            self._summary.notes.append(f"Left out {pluralise(unlisted, 'more bad line')}.")
        self._summary.leave_out("as bad lines", bad.height)
        self._skipped += bad.height

    def _refuse_second_header(self, rows: pl.Series) -> None:
        """Raise if a bad line is another table's header, below which the columns are different."""
        lines = self.table.rows.filter(pl.col(ROW).is_in(rows.implode()))
        for row, *cells in lines.select(ROW, pl.col(r"^c\d+$")).collect().iter_rows():
            texts = [cell.strip() for cell in cells if isinstance(cell, str)]
            has_digits = any(text[:1].isdigit() for text in texts)
            if not has_digits and self._score_header(texts) >= _MIN_HEADER_FIELDS:
                raise self.table.error_at(
                    row,
                    "another header begins here, with other columns. No option can read two "
                    "tables in one file, so save each table as a file of its own.",
                )

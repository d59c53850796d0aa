"""What a dialect of sales declares."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import polars as pl

from dyelot.feedback.read_summary import ReadSummary
from dyelot.settings import Meaning


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """One system's layout of sales."""

    name: str
    marks: tuple[str, ...]
    """What its header is known by. Each is some column names in `plain` spelling, between spaces,
    of which the header has at least one."""
    fields: Mapping[str, str]
    """Each field's column names, as for `Fields`."""
    lines: Callable[[pl.DataFrame, ReadSummary], pl.DataFrame] = lambda cells, reading: cells
    """From a file's cells to a row for each line that stands by itself."""
    needs: tuple[str, ...] = ()
    """The fields without which `lines` is not applied."""
    statuses: Mapping[str, Meaning] = field(default_factory=dict)
    """Those that mean something else than usual here, in `plain` spelling."""
    other_types: Meaning | None = None
    """What a row of an unknown type is. None means that the user must say."""
    before_discount: bool = False
    """Whether `revenue` has yet to have `discount` taken off."""
    is_vendors: bool = True
    """Whether its columns mean what its vendor says, and need no checking against each other."""
    refusal: str | None = None
    """Why such a file cannot be read, and which to export instead."""

    def fits(self, names: set[str]) -> bool:
        """Whether a header, in `plain` spelling, has all the marks."""
        return all(names.intersection(mark.split()) for mark in self.marks)


def without(
    cells: pl.DataFrame, unwanted: pl.Expr, cause: str, reading: ReadSummary
) -> pl.DataFrame:
    """Leave out some rows, and count them under their cause."""
    count = cells.select(unwanted.sum()).item()
    reading.leave_out(cause, count)
    return cells.filter(unwanted.ne_missing(True)) if count else cells

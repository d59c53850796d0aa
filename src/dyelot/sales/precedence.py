"""Which of two exports is the later, and so prevails."""

import datetime as dt
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from dyelot.store.ledger import Run

_MISTYPED = dt.timedelta(366)  # a line this long after its load says nothing of the export's age


class _Export(NamedTuple):
    run: int
    file: int
    exported: dt.date | None
    """Its run's date, unless the user gave none."""
    surely: bool
    """Whether that is known to be the export's. Format 1 put the day of loading for none."""
    last_line: dt.date
    replaces: bool

    @property
    def by_date(self) -> tuple[dt.date | None, int, int]:
        return self.exported, self.run, self.file

    @property
    def by_lines(self) -> tuple[dt.date, int, int]:
        return self.last_line, self.run, self.file

    def precedes(self, undated: "_Export") -> bool:
        """Whether it is older than an export of which only the last line is known."""
        if self.surely and self.exported and self.exported > undated.last_line:
            return False
        return self.by_lines < undated.by_lines


def ranked_exports(pointers: pl.DataFrame, loads: Sequence[Run]) -> pl.DataFrame:
    """Return each export's `run`, `file`, `first` and `last` day, and `rank` from the oldest."""
    order = _in_order(_exports(pointers, loads))
    ranks = pl.DataFrame(
        [(export.run, export.file) for export in order],
        {"run": pl.Int32, "file": pl.Int32},
        orient="row",
    ).with_row_index("rank")
    date = pl.col("date")
    spans = pointers.group_by("run", "file").agg(first=date.min(), last=date.max())
    return spans.join(ranks, on=["run", "file"])


def _exports(pointers: pl.DataFrame, loads: Sequence[Run]) -> list[_Export]:
    days = pl.DataFrame(
        [(run.number, run.day, run.started.date(), run.is_dated_by_its_start) for run in loads],
        {"run": pl.Int32, "day": pl.Date, "loaded": pl.Date, "by_start": pl.Boolean},
        orient="row",
    )
    date = pl.col("date")
    exports = (
        pointers.join(days, on="run")
        .group_by("run", "file")
        .agg(
            exported=pl.when(pl.col("undated").ne_missing(True)).then("day").first(),
            surely=(pl.col("undated").is_not_null() | ~pl.col("by_start")).first(),
            last_line=date.filter(date <= pl.col("loaded") + _MISTYPED).max().fill_null(date.max()),
            replaces=pl.col("overlap").first() == "replace",
        )
    )
    return [_Export(*row) for row in exports.rows()]


def _in_order(exports: list[_Export]) -> list[_Export]:
    """Dated exports go by their dates. Each undated one goes before the first that is later."""
    order = sorted((e for e in exports if e.exported), key=lambda export: export.by_date)
    undated = [export for export in exports if not export.exported]
    place = 0
    for export in sorted((e for e in undated if not e.replaces), key=lambda e: e.by_lines):
        while place < len(order) and order[place].precedes(export):
            place += 1
        order.insert(place, export)
    # One that was said to correct its days must also come after all that was there to correct.
    for export in sorted((e for e in undated if e.replaces), key=lambda e: (e.run, e.file)):
        earlier = [
            i
            for i, other in enumerate(order)
            if other.run < export.run or other.by_lines < export.by_lines
        ]
        order.insert(max(earlier, default=-1) + 1, export)
    return order

"""Which of two exports is the later, and so prevails."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from dyelot.store.ledger import Run

_MISTYPED = dt.timedelta(366)  # a line this long after its load says nothing of the export's age


@dataclass(frozen=True)
class _Export:
    run: Run
    file: int
    last_line: dt.date
    replaces: bool
    undated: bool | None
    """Whether it was loaded without a date. If None, that is unknown, and the run decides."""

    @property
    def by_date(self) -> tuple[dt.date, int, dt.date, int]:
        within_load = dt.date.min if self.undated is None else self.last_line
        return self.run.day, self.run.number, within_load, self.file

    @property
    def by_lines(self) -> tuple[dt.date, int, int]:
        return self.last_line, self.run.number, self.file

    @property
    def has_true_date(self) -> bool:
        if self.undated is None:
            return not self.run.may_have_default_date
        return not self.undated

    def precedes(self, undated: "_Export") -> bool:
        """Whether it is older than an export of which only the last line is known."""
        if self.has_true_date and self.run.day > undated.last_line:
            return False
        return self.by_lines < undated.by_lines


def ranked_exports(pointers: pl.DataFrame, loads: Sequence[Run]) -> pl.DataFrame:
    """Return each export's `run`, `file`, `first` and `last` day, and `rank` from the oldest."""
    order = _in_order(_exports(pointers, loads))
    ranks = pl.DataFrame(
        [(export.run.number, export.file) for export in order],
        {"run": pl.Int32, "file": pl.Int32},
        orient="row",
    ).with_row_index("rank")
    date = pl.col("date")
    spans = pointers.group_by("run", "file").agg(first=date.min(), last=date.max())
    return spans.join(ranks, on=["run", "file"])


def _exports(pointers: pl.DataFrame, loads: Sequence[Run]) -> list[_Export]:
    runs = {run.number: run for run in loads}
    limits = {run.number: run.started.date() + _MISTYPED for run in loads}
    date = pl.col("date")
    is_plausible = date <= pl.col("run").replace_strict(limits, default=None, return_dtype=pl.Date)
    exports = pointers.group_by("run", "file").agg(
        pl.col("undated").first(),
        last_line=date.filter(is_plausible).max().fill_null(date.max()),
        replaces=pl.col("overlap").first() == "replace",
    )
    return [_Export(run=runs[row.pop("run")], **row) for row in exports.to_dicts()]


def _in_order(exports: list[_Export]) -> list[_Export]:
    """Dated exports go by their dates. Each undated one goes before the first that is later."""
    order = sorted((e for e in exports if not e.undated), key=lambda export: export.by_date)
    undated = sorted((e for e in exports if e.undated), key=lambda export: export.by_lines)
    place = 0
    for export in (e for e in undated if not e.replaces):
        while place < len(order) and order[place].precedes(export):
            place += 1
        order.insert(place, export)
    # One that was said to correct its days must also come after all that was there to correct.
    for export in sorted((e for e in undated if e.replaces), key=lambda e: e.run.number):
        earlier = [
            i
            for i, other in enumerate(order)
            if other.run.number < export.run.number or other.by_lines < export.by_lines
        ]
        order.insert(max(earlier, default=-1) + 1, export)
    return order

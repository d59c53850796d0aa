"""Keep sales and counts with mistyped years out of the analysis.

A load refuses such a line, but a store that an earlier release wrote may hold one.
"""

from collections.abc import Callable
from functools import cache

import polars as pl

from dyelot.feedback.summary import pluralise
from dyelot.io.readings.checks import (
    MAX_DAYS_FROM_THE_REST,
    is_far_from_the_rest,
    latest_likely_date,
)

Reader = Callable[[str], pl.LazyFrame]
"""A function that returns a table of a store, given its name."""
_DATED_TABLES = ("sales", "stock")


def with_likely_dates(read: Reader) -> Reader:
    """Return a reader whose `sales` and `stock` lack the rows with very unlikely dates."""

    @cache
    def read_likely_rows(name: str) -> pl.LazyFrame:
        table = read(name)
        is_unlikely = _is_unlikely(table) if name in _DATED_TABLES else None
        return table if is_unlikely is None else table.filter(~is_unlikely)

    return read_likely_rows


def unlikely_date_notes(read: Reader) -> list[str]:
    """Return a note for each table of which `with_likely_dates` leaves out some rows."""
    notes = []
    for name in _DATED_TABLES:
        if (is_unlikely := _is_unlikely(read(name))) is not None:
            dates = read(name).filter(is_unlikely).select("date").collect()["date"]
            if len(dates):
                notes.append(
                    f"Left out {pluralise(len(dates), 'row')} of {name} with a date such as "
                    f"{dates[0]}, which is decades from the rest or well in the future."
                )
    return notes


def _is_unlikely(table: pl.LazyFrame) -> pl.Expr | None:
    """Return whether each row's date is unlikely, or None if the range of dates rules that out."""
    date, latest = pl.col("date"), latest_likely_date()
    first, last = table.select(first=date.min(), last=date.max()).collect().row(0)
    if first is None or (last <= latest and (last - first).days <= MAX_DAYS_FROM_THE_REST):
        return None
    return (date > latest) | is_far_from_the_rest(
        table.select(date).filter(date <= latest).collect()["date"]
    )

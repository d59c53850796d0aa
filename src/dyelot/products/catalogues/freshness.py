"""Which known photos on the web to ask for tonight. Days are counted by the runs' dates."""

import datetime as dt

import polars as pl

WEEK = 7
"""The most days for which a host's word is taken that a photo will not change."""
_SPREAD_FROM = 5  # days, from which an even share is at most a fifth


def is_trusted(day: dt.date) -> pl.Expr:
    """Mark the photos that need no request, by when they were `checked`, and their `fresh_days`.

    Of those that are good for a week or nearly, an even share is checked each night, the oldest
    first. Else all that came in one load would fall due together.
    """
    age = (pl.lit(day) - pl.col("checked")).dt.total_days()
    is_fresh = (age.abs() < pl.col("fresh_days")).fill_null(False)
    days = pl.col("fresh_days")
    may_be_early = is_fresh & (age > 0) & (days >= _SPREAD_FROM)
    done_or_due = (~may_be_early).sum().cast(pl.Int64)
    share = (pl.len().cast(pl.Int64) + days.first() - 1) // days.first()
    place = pl.when(may_be_early).then("checked").rank("ordinal")
    is_early = (place <= share - done_or_due).over(days).fill_null(False)
    return is_fresh & ~is_early

"""Decide which cached remote photos must be revalidated with their host in this run.

Ages are counted in days between the dates of runs, not by the clock.
"""

import datetime as dt

import polars as pl

MAX_FRESH_DAYS = 7
"""The most days for which a host's promise that a photo will not change is trusted."""
# Checks are staggered only from this lifetime on, where a night's quota is at most a fifth.
_MIN_DAYS_TO_STAGGER = 5


def can_skip_request(day: dt.date) -> pl.Expr:
    """Return a mask of the cached remote photos that need no request on `day`.

    A photo is fresh, and needs no request, for `fresh_days` after the date on which it was
    `checked`. But photos that were loaded together would then all expire on the same night. So if
    photos stay fresh for N days, where N is about a week, one in N of them is checked each night.
    If too few are due, the fresh photos that were checked longest ago make up the number.
    """
    age = (pl.lit(day) - pl.col("checked")).dt.total_days()
    is_fresh = (age.abs() < pl.col("fresh_days")).fill_null(False)
    lifetime = pl.col("fresh_days")
    may_check_early = is_fresh & (age > 0) & (lifetime >= _MIN_DAYS_TO_STAGGER)
    due_or_checked_today = (~may_check_early).sum().cast(pl.Int64)
    nightly_quota = (pl.len().cast(pl.Int64) + lifetime.first() - 1) // lifetime.first()
    age_rank = pl.when(may_check_early).then("checked").rank("ordinal")
    check_early = (age_rank <= nightly_quota - due_or_checked_today).over(lifetime).fill_null(False)
    return is_fresh & ~check_early

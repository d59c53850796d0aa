"""Work out the lab's pass rates over time. Batches without a time of measurement take no part."""

import polars as pl

from dyelot.spectral.lab.judge import FAIL, PASS

_MAX_PERIODS = 36  # pass rates use the shortest kind of period that gives no more than this
_PERIOD_INTERVALS = {"day": "1d", "week": "1w", "month": "1mo", "year": "1y"}
MIN_RECENT_BATCHES, MAX_RECENT_BATCHES = 3, 20
VERDICT_COUNTS = {
    "batches": pl.len(),
    "passed": (pl.col("verdict") == PASS).sum(),
    "failed": (pl.col("verdict") == FAIL).sum(),
}
PASS_RATE = (pl.col("passed") / (pl.col("passed") + pl.col("failed"))).fill_nan(None)


def pass_rates(batches: pl.DataFrame) -> pl.DataFrame:
    """Return each standard's counts and `pass_rate` by `period`, whose length is in `unit`."""
    day = pl.col("measured").dt.date()
    daily = batches.drop_nulls("measured").group_by("standard", day=day).agg(**VERDICT_COUNTS)
    unit, period = pl.lit("year"), pl.col("day").dt.truncate("1y")
    for name, interval in reversed(_PERIOD_INTERVALS.items()):
        start = pl.col("day").dt.truncate(interval)
        fits = start.n_unique().over("standard") <= _MAX_PERIODS
        unit = pl.when(fits).then(pl.lit(name)).otherwise(unit)
        period = pl.when(fits).then(start).otherwise(period)
    rows = daily.with_columns(unit=unit, period=period).group_by("standard", "unit", "period")
    return rows.agg(pl.sum(*VERDICT_COUNTS)).with_columns(pass_rate=PASS_RATE).sort("period")


def recent_and_earlier_rates(batches: pl.DataFrame) -> pl.DataFrame:
    """Return each standard's `recent` pass rate, its `earlier` one, and the `change`.

    The recent batches are the later half, but at most `MAX_RECENT_BATCHES`.
    """
    judged = batches.filter(pl.col("verdict").is_in([PASS, FAIL])).drop_nulls("measured")
    latest_first = judged.select("standard", "measured", passes=pl.col("verdict") == PASS)
    latest_first = latest_first.sort("measured", maintain_order=True).reverse()
    count = (pl.len() // 2).clip(upper_bound=MAX_RECENT_BATCHES)
    passes, is_recent = pl.col("passes"), pl.int_range(pl.len()) < count
    rates = latest_first.group_by("standard").agg(
        count=count,
        recent=passes.filter(is_recent).mean(),
        earlier=passes.filter(~is_recent).mean(),
    )
    return rates.filter(pl.col("count") >= MIN_RECENT_BATCHES).select(
        "standard", "recent", "earlier", change=pl.col("recent") - pl.col("earlier")
    )

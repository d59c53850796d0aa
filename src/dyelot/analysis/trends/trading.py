"""The `trading` table: a merchandiser's figures by period, channel, category and family."""

import polars as pl

from dyelot.analysis.trends.facts import Facts
from dyelot.analysis.trends.pricing import off_scale
from dyelot.analysis.trends.shares import REVENUE

_RANGE = ["number", "category", "family", "season"]
_KEYS = [*_RANGE, "channel"]
_DECIMALS = 6  # of a margin: rounding to them drops the error of adding floats


def trading_table(facts: Facts) -> pl.LazyFrame:
    """Each figure is null where its inputs are missing. No row is the sum of others."""
    calendar = facts.calendar
    rows = _sales(facts).join(
        _last_year(facts), on=_KEYS, how="full", coalesce=True, nulls_equal=True
    )
    rows = _with_stock(facts, rows)
    has_last_year = (pl.col("number") - calendar.year).is_in(calendar.complete)
    has_money = pl.lit(facts.sold["priced"].sum() > 0)
    rows = rows.with_columns(
        pl.col("units", "returns").fill_null(0),
        revenue=pl.when(pl.col("lines").is_null(), has_money).then(0.0).otherwise("revenue"),
        last_year_units=pl.when(has_last_year).then(pl.col("last_year_units").fill_null(0)),
        last_year_revenue=pl.when(has_last_year).then(
            pl.when(pl.col("last_year_units").is_null(), has_money)
            .then(0.0)
            .otherwise("last_year_revenue")
        ),
    )
    return rows.with_columns(
        period=calendar.start(pl.col("number")), partial=~pl.col("number").is_in(calendar.complete)
    ).sort("period", "channel", "category", "family", "season")


def _ratio(part: pl.Expr, whole: pl.Expr) -> pl.Expr:
    return pl.when(whole > 0).then(part / whole)


def _in_one_currency() -> pl.Expr:
    return pl.col("currency").filter(pl.col("priced") > 0).n_unique() == 1


def _sales(facts: Facts) -> pl.LazyFrame:
    def total(name: str) -> pl.Expr:
        return pl.col(name).sum()

    is_comparable = ~pl.col("currency").is_in(
        pl.Series(off_scale(facts.sold), dtype=pl.String).implode(), nulls_equal=True
    )
    sold = facts.sold.lazy().with_columns(pl.col("ticketed", "at_full") * is_comparable)
    has_returns = facts.sold["returns"].sum() > 0  # an export without any may just leave them out
    gross = total("units") + total("returns") - total("adjustments")
    return sold.group_by(_KEYS).agg(
        pl.col("units", "returns", "lines").sum(),
        revenue=pl.when(_in_one_currency()).then(REVENUE),
        currency=pl.when(_in_one_currency()).then(
            pl.col("currency").filter(pl.col("priced") > 0).first()
        ),
        margin=pl.when(total("costed") == total("lines")).then(total("margin").round(_DECIMALS)),
        full_price_share=_ratio(total("at_full"), total("ticketed")),
        return_rate=pl.when(has_returns).then(_ratio(total("returns"), gross)),
    )


def _last_year(facts: Facts) -> pl.LazyFrame:
    """Sum the lines under the period that they face a year on."""
    ahead = facts.sold.lazy().drop_nulls("faces").with_columns(number="faces")
    return (
        ahead.filter(pl.col("number") < facts.calendar.span.stop)
        .group_by(_KEYS)
        .agg(
            last_year_units=pl.col("units").sum(),
            last_year_revenue=pl.when(_in_one_currency()).then(REVENUE),
        )
    )


def _with_stock(facts: Facts, rows: pl.LazyFrame) -> pl.LazyFrame:
    """Channels sell from one stock, so each has its ratios, and a part of it by its units."""
    figures = pl.col("on_hand", "stocked_units", "received")
    stock = (
        facts.stock.lazy().group_by(_RANGE).agg(pl.when(figures.count() > 0).then(figures.sum()))
    )
    sold, on_hand = pl.col("stocked_units").clip(0), pl.col("on_hand")
    stock = stock.with_columns(
        sell_through=_ratio(sold, sold + on_hand),
        weeks_of_cover=_ratio(on_hand, sold / _weeks_traded(facts)),
        season_sell_through=pl.lit(None, pl.Float64),
    )
    if facts.calendar.settings.by == "season":
        stock = _with_sell_through_so_far(facts, stock)
    rows = rows.join(stock, on=_RANGE, how="full", coalesce=True, nulls_equal=True)
    units = pl.col("units").fill_null(0).clip(0)
    part = (units / units.sum()).fill_nan(1 / pl.len()).over(_RANGE)
    return rows.with_columns(pl.col("on_hand", "received") * part)


def _weeks_traded(facts: Facts) -> pl.Expr:
    """Count a period's weeks. Of a partial one, only those that the sales cover."""
    calendar, number = facts.calendar, pl.col("number")
    first, last = calendar.start(number), calendar.start(number + 1) - pl.duration(days=1)
    covered = last.clip(upper_bound=calendar.last) - first.clip(lower_bound=calendar.first)
    span = pl.when(number.is_in(calendar.complete)).then(last - first).otherwise(covered)
    return (span.dt.total_days() + 1) / 7


def _with_sell_through_so_far(facts: Facts, stock: pl.LazyFrame) -> pl.LazyFrame:
    """Set all that a season's items have sold until a period's end against what is left."""
    sold = facts.sold.lazy().group_by(_RANGE).agg(pl.col("units").sum())
    rows = stock.join(sold, on=_RANGE, how="full", coalesce=True, nulls_equal=True).sort("number")
    so_far = pl.col("units").fill_null(0).cum_sum().over(_RANGE[1:]).clip(0)
    ratio = _ratio(so_far, so_far + pl.col("on_hand"))
    return rows.with_columns(
        season_sell_through=pl.when(pl.col("season").is_not_null()).then(ratio)
    ).drop("units")

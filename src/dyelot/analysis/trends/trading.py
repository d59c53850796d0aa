"""Build the table `trading`: a merchandiser's figures by period, channel, category and family."""

import polars as pl

from dyelot.analysis.trends.facts import Facts
from dyelot.analysis.trends.pricing import currencies_with_incomparable_prices
from dyelot.analysis.trends.shares import REVENUE_SUM

_PRODUCT_KEYS = ["category", "family", "season"]
_STOCK_KEYS = ["number", *_PRODUCT_KEYS]  # `number` is the period, and stock has no channel
_SALES_KEYS = [*_STOCK_KEYS, "channel"]
_HAS_REVENUE = pl.sum("lines_with_revenue") > 0
_MARGIN_DECIMALS = 6  # rounding removes the floating-point error of a sum


def trading_table(facts: Facts) -> pl.LazyFrame:
    """Return the table `trading`: sales, margin, stock, sell-through and last year's sales.

    There is a row for each period, channel, category, colour family and season, with no subtotals.
    The column `number` is the period's number. `partial` marks a period that the sales do not fully
    cover.

    - A figure is null where its inputs are missing.
    - A row with no sales lines has zero units. Such a row holds stock or last year's sales.
    - That row's revenue is zero too, or null if none of the shop's sales has a revenue.
    """
    calendar = facts.calendar
    rows = _sales_figures(facts).join(
        _last_year_sales(facts), on=_SALES_KEYS, how="full", coalesce=True, nulls_equal=True
    )
    rows = _with_stock_figures(facts, rows)
    has_last_year = (pl.col("number") - calendar.periods_per_year).is_in(calendar.complete)
    has_revenue = pl.lit(facts.sold["lines_with_revenue"].sum() > 0)
    rows = rows.with_columns(
        pl.col("units", "returns").fill_null(0),
        revenue=pl.when(pl.col("lines").is_null(), has_revenue).then(0.0).otherwise("revenue"),
        last_year_units=pl.when(has_last_year).then(pl.col("last_year_units").fill_null(0)),
        last_year_revenue=pl.when(has_last_year).then(
            pl.when(pl.col("last_year_units").is_null(), has_revenue)
            .then(0.0)
            .otherwise("last_year_revenue")
        ),
    )
    return rows.with_columns(
        period=calendar.start(pl.col("number")), partial=~pl.col("number").is_in(calendar.complete)
    ).sort("period", "channel", "category", "family", "season")


def _ratio_or_null(numerator: pl.Expr, denominator: pl.Expr) -> pl.Expr:
    """Divide, giving null where the denominator is not positive."""
    return pl.when(denominator > 0).then(numerator / denominator)


def _sales_figures(facts: Facts) -> pl.LazyFrame:
    """Return units, revenue, margin, full-price share and return rate for each row of `trading`.

    Revenue and margin leave out any currency without an exchange rate. The margin is null unless
    every other line has one. The full-price share ignores the currencies
    whose sales cannot be compared with the catalogue's full prices.
    """

    def total(name: str) -> pl.Expr:
        return pl.col(name).sum()

    has_comparable_prices = ~pl.col("currency").is_in(
        pl.Series(currencies_with_incomparable_prices(facts.sold), dtype=pl.String).implode(),
        nulls_equal=True,
    )
    sold = facts.sold.lazy().with_columns(
        pl.col("units_with_both_prices", "full_price_units") * has_comparable_prices
    )
    # Sales without a single return may simply omit returns, so their return rate is null, not zero.
    has_returns = facts.sold["returns"].sum() > 0
    gross_units = total("units") + total("returns") - total("adjustments")
    lines_with_rate = (pl.col("lines") * pl.col("rate").is_not_null()).sum()
    return sold.group_by(_SALES_KEYS).agg(
        pl.col("units", "returns", "lines").sum(),
        revenue=pl.when(_HAS_REVENUE).then(REVENUE_SUM),
        currency=pl.when(_HAS_REVENUE).then(pl.lit(facts.demand.shop.main_currency, pl.String)),
        margin=pl.when(_HAS_REVENUE, total("lines_with_margin") == lines_with_rate).then(
            total("margin").round(_MARGIN_DECIMALS)
        ),
        full_price_share=_ratio_or_null(total("full_price_units"), total("units_with_both_prices")),
        return_rate=pl.when(has_returns).then(_ratio_or_null(total("returns"), gross_units)),
    )


def _last_year_sales(facts: Facts) -> pl.LazyFrame:
    """Return `last_year_units` and `last_year_revenue`, by shifting the sales forward one year.

    Each row's period `number` is replaced by `number_next_year`, the number of the same period a
    year later. Rows that would fall after the last period of normal trade are dropped.
    """
    shifted = (
        facts.sold.lazy().drop_nulls("number_next_year").with_columns(number="number_next_year")
    )
    return (
        shifted.filter(pl.col("number") < facts.calendar.trading_periods.stop)
        .group_by(_SALES_KEYS)
        .agg(
            last_year_units=pl.col("units").sum(),
            last_year_revenue=pl.when(_HAS_REVENUE).then(REVENUE_SUM),
        )
    )


def _with_stock_figures(facts: Facts, rows: pl.LazyFrame) -> pl.LazyFrame:
    """Add stock on hand, units received, sell-through and weeks of cover to the rows of `trading`.

    All channels sell from one pool of stock, so they have the same sell-through and cover.
    `on_hand` and `received` are split between the channels in proportion to their units sold, or
    equally if nothing sold.
    """
    # `stocked_units` is the net units sold by the SKUs whose closing stock is known.
    figures = pl.col("on_hand", "stocked_units", "received")
    stock = (
        facts.stock.lazy()
        .group_by(_STOCK_KEYS)
        .agg(pl.when(figures.count() > 0).then(figures.sum()))
    )
    sold, on_hand = pl.col("stocked_units").clip(0), pl.col("on_hand")
    stock = stock.with_columns(
        sell_through=_ratio_or_null(sold, sold + on_hand),
        weeks_of_cover=_ratio_or_null(on_hand, sold / _weeks_traded(facts)),
        season_sell_through=pl.lit(None, pl.Float64),
    )
    if facts.calendar.settings.by == "season":
        stock = _with_season_sell_through(facts, stock)
    rows = rows.join(stock, on=_STOCK_KEYS, how="full", coalesce=True, nulls_equal=True)
    units = pl.col("units").fill_null(0).clip(0)
    channel_share = (units / units.sum()).fill_nan(1 / pl.len()).over(_STOCK_KEYS)
    return rows.with_columns(pl.col("on_hand", "received") * channel_share)


def _weeks_traded(facts: Facts) -> pl.Expr:
    """Return the length in weeks of each row's period, whose number is in the column `number`.

    For a partial period, only the days that the sales history covers are counted.
    """
    calendar, number = facts.calendar, pl.col("number")
    first, last = calendar.start(number), calendar.start(number + 1) - pl.duration(days=1)
    covered = last.clip(upper_bound=calendar.last) - first.clip(lower_bound=calendar.first)
    duration = pl.when(number.is_in(calendar.complete)).then(last - first).otherwise(covered)
    return (duration.dt.total_days() + 1) / 7


def _with_season_sell_through(facts: Facts, stock: pl.LazyFrame) -> pl.LazyFrame:
    """Add `season_sell_through`, the cumulative sell-through of each season's items.

    It is the units sold up to the end of the period, divided by those units plus the closing stock.
    It is null for items without a season. The column `number` is the period's number.
    """
    sold = facts.sold.lazy().group_by(_STOCK_KEYS).agg(pl.col("units").sum())
    rows = stock.join(sold, on=_STOCK_KEYS, how="full", coalesce=True, nulls_equal=True).sort(
        "number"
    )
    # The running total is kept separately for each category, colour family and season.
    units_to_date = pl.col("units").fill_null(0).cum_sum().over(_PRODUCT_KEYS).clip(0)
    sell_through = _ratio_or_null(units_to_date, units_to_date + pl.col("on_hand"))
    return rows.with_columns(
        season_sell_through=pl.when(pl.col("season").is_not_null()).then(sell_through)
    ).drop("units")

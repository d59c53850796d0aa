"""The tables of shares over time, and of colours that sell together."""

import polars as pl

from dyelot.analysis.trends.facts import HAS_FAMILY, Facts

GRAINS = {
    "trends": ["family"],
    "shade_trends": ["family", "shade"],
    "category_trends": ["category", "family"],
    "category_shade_trends": ["category", "family", "shade"],
}
_PARTNER = 0.1  # the least share of an item at which a second family is part of its look
_DECIMALS = 6  # of revenue: rounding to them drops the error of adding floats
REVENUE = pl.col("revenue").sum().round(_DECIMALS)


def currencies(facts: Facts) -> list[str | None]:
    """Return the currencies in which there is revenue. None is one that no file named."""
    return facts.sold.filter(pl.col("priced") > 0)["currency"].unique().sort().to_list()


def share_table(facts: Facts, keys: list[str]) -> pl.LazyFrame:
    """Return a row for each period and group that has sales or listed items.

    Shares are within the category, if that is a key. With several currencies, revenue is null.
    """
    calendar = facts.calendar
    whole = ["number", "category"] if "category" in keys else ["number"]
    rows = pl.concat([facts.sold, facts.counts], how="diagonal").lazy()
    rows = rows.group_by("number", *keys).agg(
        pl.col("units", "returns", "adjustments", "items_sold", "items_listed", "priced").sum(),
        REVENUE,
    )
    money = currencies(facts)
    if len(money) == 1:
        rows = rows.with_columns(currency=pl.lit(money[0]))
    else:
        rows = rows.with_columns(revenue=pl.lit(None, pl.Float64), currency=pl.lit(None))
    coloured = pl.when(HAS_FAMILY).then("units")
    all_coloured = coloured.sum().over(whole)
    listed = pl.col("items_listed")
    all_listed = listed.sum().over(whole)
    in_range = pl.col("family") != "unmatched"
    range_is_known = listed.sum().over("number") > 0
    return rows.with_columns(
        period=calendar.start(pl.col("number")),
        unit_share=pl.when(all_coloured > 0).then(coloured / all_coloured),
        assortment_share=pl.when(all_listed > 0, in_range).then(listed / all_listed),
        items_listed=pl.when(range_is_known).then(listed),
        partial=~pl.col("number").is_in(calendar.complete),
    ).sort("period", *keys)


def revenue_table(facts: Facts) -> pl.LazyFrame:
    """Return revenue with each currency on rows of its own."""
    keys = ["category", "family", "currency"]
    revenue = pl.when(pl.col("priced").sum() > 0).then(REVENUE)
    rows = facts.sold.lazy().group_by("number", *keys).agg(pl.col("units").sum(), revenue=revenue)
    return rows.with_columns(period=facts.calendar.start(pl.col("number"))).sort("period", *keys)


def item_sales_table(facts: Facts) -> pl.LazyFrame:
    """Return the units of each item that sold in the compared periods, or without any, ever."""
    units, earlier = pl.col("recent"), pl.col("earlier")
    if facts.calendar.comparison is None:
        units, earlier = pl.col("all"), pl.lit(None)
    rows = facts.items.lazy().select("item_id", units=units, earlier_units=earlier)
    return rows.filter((pl.col("units") != 0) | (pl.col("earlier_units") != 0))


def combination_table(facts: Facts, palettes: pl.LazyFrame) -> pl.LazyFrame:
    """Return each item's family with each other family that it shows, over all time."""
    sold = (
        facts.items.lazy()
        .filter(HAS_FAMILY, pl.col("all") != 0)
        .select("item_id", "category", "family", "all")
    )
    shown = (
        palettes.filter(pl.col("share") < 1)
        .select("item_id", "share", partner="family")
        .join(sold, on="item_id")
    )
    pairs = (
        shown.filter(pl.col("partner") != pl.col("family"))
        .group_by("item_id", "partner")
        .agg(pl.col("share").sum(), pl.col("category", "family", "all").first())
        .filter(pl.col("share") >= _PARTNER)
    )
    totals = overall_and_by_category(sold).group_by("category").agg(total=pl.col("all").sum())
    return (
        overall_and_by_category(pairs)
        .group_by("category", "family", "partner")
        .agg(units=pl.col("all").sum(), items_sold=pl.len())
        .join(totals, on="category", nulls_equal=True)
        .with_columns(
            unit_share=pl.when(pl.col("total") > 0).then(pl.col("units") / pl.col("total"))
        )
        .sort("category", "units", "family", "partner", descending=[False, True, False, False])
    )


def overall_and_by_category(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Give each row once under a null category, which means "all", and once under its own."""
    return pl.concat(
        [rows.with_columns(category=pl.lit(None, pl.String)), rows.drop_nulls("category")]
    )

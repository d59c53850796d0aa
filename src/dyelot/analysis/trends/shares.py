"""Build the tables of colours' shares over time, revenue, item sales and colour combinations."""

import polars as pl

from dyelot.analysis.trends.facts import HAS_FAMILY, Facts

SHARE_TABLE_KEYS = {
    "trends": ["family"],
    "shade_trends": ["family", "shade"],
    "category_trends": ["category", "family"],
    "category_shade_trends": ["category", "family", "shade"],
}
"""The columns, besides the period, by which each table of shares is grouped."""
_MIN_PARTNER_SHARE = 0.1  # a second family must cover this much of an item to be in a combination
_REVENUE_DECIMALS = 6  # rounding removes the floating-point error of a sum
REVENUE_SUM = pl.col("main_revenue").sum().round(_REVENUE_DECIMALS)
"""The revenue of rows of `Facts.sold`, in the main currency."""


def share_table(facts: Facts, keys: list[str]) -> pl.LazyFrame:
    """Return the sales, share of units and share of the range of each colour in each period.

    There is a row for each week or month and combination of `keys` that has sales or items on sale.
    The column `number` is the period's number.

    - `unit_share` is a share of the units sold in a known colour.
    - `assortment_share` is a share of the range, which is the items listed for sale.
    - Both shares are within the category if `category` is a key.
    - `adjustments` counts stock write-offs.
    - `revenue` is in the main currency, and leaves out any other that has no exchange rate.
    """
    calendar = facts.calendar
    share_within = ["number", "category"] if "category" in keys else ["number"]
    rows = pl.concat([facts.sold, facts.item_counts], how="diagonal").lazy()
    rows = rows.group_by("number", *keys).agg(
        pl.col(
            "units", "returns", "adjustments", "items_sold", "items_listed", "lines_with_revenue"
        ).sum(),
        REVENUE_SUM,
    )
    shop = facts.demand.shop
    rows = rows.with_columns(
        revenue=pl.when(bool(shop.currencies)).then("main_revenue"),
        currency=pl.lit(shop.main_currency),
    )
    coloured_units = pl.when(HAS_FAMILY).then("units")
    total_coloured_units = coloured_units.sum().over(share_within)
    listed = pl.col("items_listed")
    total_listed = listed.sum().over(share_within)
    # SKUs that match no catalogue item are grouped under the colour family "unmatched".
    is_matched = pl.col("family") != "unmatched"
    range_is_known = listed.sum().over("number") > 0
    return rows.with_columns(
        period=calendar.start(pl.col("number")),
        unit_share=pl.when(total_coloured_units > 0).then(coloured_units / total_coloured_units),
        assortment_share=pl.when(total_listed > 0, is_matched).then(listed / total_listed),
        items_listed=pl.when(range_is_known).then(listed),
        partial=~pl.col("number").is_in(calendar.complete),
    ).sort("period", *keys)


def revenue_table(facts: Facts) -> pl.LazyFrame:
    """Return the table `revenues`: sales by period, category, colour family and currency.

    The column `number` is the period's number. `period` is its first day. Revenue is null if no
    sales line gives one.
    """
    keys = ["category", "family", "currency"]
    revenue = pl.when(pl.sum("lines_with_revenue") > 0).then(
        pl.sum("revenue").round(_REVENUE_DECIMALS)
    )
    rows = facts.sold.lazy().group_by("number", *keys).agg(pl.col("units").sum(), revenue=revenue)
    return rows.with_columns(period=facts.calendar.start(pl.col("number"))).sort("period", *keys)


def item_sales_table(facts: Facts) -> pl.LazyFrame:
    """Return the table `item_sales`: each item's net units in the recent and the earlier window.

    Items with no net units in either window are left out. If the history is too short to compare
    two windows, `units` covers all time and `earlier_units` is null.
    """
    units, earlier_units = pl.col("units_recent"), pl.col("units_earlier")
    if facts.calendar.comparison is None:
        units, earlier_units = pl.col("units_all_time"), pl.lit(None)
    rows = facts.items.lazy().select("item_id", units=units, earlier_units=earlier_units)
    return rows.filter((pl.col("units") != 0) | (pl.col("earlier_units") != 0))


def combination_table(facts: Facts, palettes: pl.LazyFrame) -> pl.LazyFrame:
    """Return the table `combinations`: all-time sales of each pair of colours on the same item.

    A pair is an item's own `family` and a `partner`, which is any other family that covers enough
    of the item's palette. Each pair has an overall row and a row for each of its categories.
    """
    items_sold = (
        facts.items.lazy()
        .filter(HAS_FAMILY, pl.col("units_all_time") != 0)
        .select("item_id", "category", "family", "units_all_time")
    )
    palette_colours = (
        palettes.filter(pl.col("share") < 1)
        .select("item_id", "share", partner="family")
        .join(items_sold, on="item_id")
    )
    pairs = (
        palette_colours.filter(pl.col("partner") != pl.col("family"))
        .group_by("item_id", "partner")
        .agg(pl.col("share").sum(), pl.col("category", "family", "units_all_time").first())
        .filter(pl.col("share") >= _MIN_PARTNER_SHARE)
    )
    totals = (
        overall_and_by_category(items_sold)
        .group_by("category")
        .agg(total=pl.col("units_all_time").sum())
    )
    return (
        overall_and_by_category(pairs)
        .group_by("category", "family", "partner")
        .agg(units=pl.col("units_all_time").sum(), items_sold=pl.len())
        .join(totals, on="category", nulls_equal=True)
        .with_columns(
            unit_share=pl.when(pl.col("total") > 0).then(pl.col("units") / pl.col("total"))
        )
        .sort("category", "units", "family", "partner", descending=[False, True, False, False])
    )


def overall_and_by_category(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Duplicate the rows so that grouping by `category` also gives a total over all categories.

    Every row appears once with a null category, which means "all categories". A row that has a
    category appears again with that category.
    """
    return pl.concat(
        [rows.with_columns(category=pl.lit(None, pl.String)), rows.drop_nulls("category")]
    )

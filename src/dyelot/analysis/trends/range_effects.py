"""Separate how much of a colour's sales is due to its share of the range (the options on sale).

An option is one product in one colourway. Dead lines, which are still listed but no longer on
offer, do not count as part of the range.
"""

import polars as pl

from dyelot.analysis.trends.facts import HAS_FAMILY, Facts
from dyelot.analysis.trends.shares import overall_and_by_category


def range_index(facts: Facts, colour_keys: list[str]) -> pl.LazyFrame:
    """Return each colour's `range_index` for the recent periods, overall and by category.

    The index is the colour's units, divided by the units expected if every option (one product in
    one colourway) on sale in the same category and period sold equally well. Above 1, the colour
    outsells its share of the range.
    """
    # `number` is the period's number, `options` counts the options on sale, and `listed_units` is
    # the units sold by items that were in the catalogue at the time.
    rows = pl.concat([facts.sold, facts.options], how="diagonal").lazy()
    rows = rows.filter(HAS_FAMILY, pl.col("number").is_in(facts.calendar.recent_periods))
    rows = rows.group_by("number", "category", *colour_keys).agg(
        pl.col("listed_units", "options").sum()
    )
    units_per_option = pl.col("listed_units").sum() / pl.col("options").sum()
    rows = rows.with_columns(
        expected=(pl.col("options") * units_per_option).over("number", "category").fill_nan(0)
    )
    expected = pl.col("expected").sum()
    return (
        overall_and_by_category(rows)
        .group_by("category", *colour_keys)
        .agg(range_index=pl.when(expected > 0).then(pl.col("listed_units").sum() / expected))
    )


def with_range_and_rate_effects(changes: pl.LazyFrame) -> pl.LazyFrame:
    """Decompose each colour's `change` in share of units into a `range_effect` and a `rate_effect`.

    An option is one product in one colourway. A colour's share of units is its share of the options
    on sale (`range_share`), times its rate of sale relative to the average option. The range effect
    is the change in range share times the mean of the two windows' rates (a midpoint
    decomposition). The rate effect is the remainder, so the two add up to `change`. For a colour on
    sale in just one window, the whole change is range effect.
    """
    recent_range_share, earlier_range_share = (
        pl.col(weeks) / pl.col(weeks).sum().over("category")
        for weeks in ("recent_weeks_on_sale", "earlier_weeks_on_sale")
    )
    mean_rate = (
        pl.col("unit_share") / recent_range_share + pl.col("earlier_share") / earlier_range_share
    ) / 2
    change = pl.col("change")
    in_both_windows = (recent_range_share > 0) & (earlier_range_share > 0) & mean_rate.is_finite()
    range_effect = (
        pl.when(in_both_windows)
        .then((recent_range_share - earlier_range_share) * mean_rate)
        .otherwise(change)
    )
    return changes.with_columns(
        range_share=recent_range_share.fill_nan(None),
        range_effect=range_effect,
        rate_effect=change - range_effect,
    )


def range_basis(facts: Facts) -> str | None:
    """Return the source from which the trends know which items were on sale.

    - "listings": the catalogue's own record of items on sale covers every compared period.
    - "sales": that record has gaps, so the items on sale were inferred from sales and stock.
    - None: no periods are compared.
    """
    comparison = facts.calendar.comparison
    if comparison is None:
        return None
    # The column `number` is the period's number.
    listed_periods = set(facts.item_counts.drop_nulls("items_listed")["number"])
    return "listings" if listed_periods >= {*comparison.recent, *comparison.earlier} else "sales"

"""What the range has to do with a colour's sales. Lines that are dead are not in it."""

import polars as pl

from dyelot.analysis.trends.facts import HAS_FAMILY, Facts
from dyelot.analysis.trends.shares import overall_and_by_category


def range_index(facts: Facts, keys: list[str]) -> pl.LazyFrame:
    """Divide units by what they would be if every option on sale in a category sold alike."""
    rows = pl.concat([facts.sold, facts.options], how="diagonal").lazy()
    rows = rows.filter(HAS_FAMILY, pl.col("number").is_in(facts.calendar.recent_periods))
    rows = rows.group_by("number", "category", *keys).agg(pl.col("on_sale", "options").sum())
    pace = pl.col("on_sale").sum() / pl.col("options").sum()
    rows = rows.with_columns(
        expected=(pl.col("options") * pace).over("number", "category").fill_nan(0)
    )
    expected = pl.col("expected").sum()
    return (
        overall_and_by_category(rows)
        .group_by("category", *keys)
        .agg(range_index=pl.when(expected > 0).then(pl.col("on_sale").sum() / expected))
    )


def with_effects(changes: pl.LazyFrame) -> pl.LazyFrame:
    """Split each `change` at the midpoint, so that its two effects add up to it.

    A share of units is a share of the options, times their rate against the average option's.
    """
    now, then = (
        pl.col(options) / pl.col(options).sum().over("category")
        for options in ("options_recent", "options_earlier")
    )
    mean_rate = (pl.col("unit_share") / now + pl.col("earlier_share") / then) / 2
    change = pl.col("change")
    in_both = (now > 0) & (then > 0) & mean_rate.is_finite()
    range_effect = pl.when(in_both).then((now - then) * mean_rate).otherwise(change)
    return changes.with_columns(
        range_share=now.fill_nan(None), range_effect=range_effect, rate_effect=change - range_effect
    )


def range_basis(facts: Facts) -> str | None:
    """Say whether listings tell the range in all compared periods, or only sales and stock do."""
    comparison = facts.calendar.comparison
    if comparison is None:
        return None
    listed = set(facts.counts.drop_nulls("items_listed")["number"])
    return "listings" if listed >= {*comparison.recent, *comparison.earlier} else "sales"

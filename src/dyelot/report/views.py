"""What the report shows for all categories, and for each of the largest."""

from typing import Any

import polars as pl

from dyelot.report.charts import against_range, share_series
from dyelot.report.findings import findings
from dyelot.trends.facts import HAS_FAMILY
from dyelot.trends.publish import Trends

View = dict[str, Any]

# These bounds keep the page under 10 MB for any store.
MOST_CATEGORIES, _BEST_SELLERS, _COMBINATIONS, _LONGEST_TEXT = 30, 8, 8, 120


def clipped(text: str | None) -> str:
    """Shorten users' text to what a page can show."""
    return (
        (text or "") if len(text or "") <= _LONGEST_TEXT else f"{str(text)[: _LONGEST_TEXT - 1]}…"
    )


def categories(trends: Trends) -> list[str]:
    """Return the categories that sold, the largest first."""
    sold = (
        trends.facts.sold.filter(HAS_FAMILY)
        .drop_nulls("category")
        .group_by("category")
        .agg(pl.col("units").sum())
    )
    return sold.sort("units", "category", descending=[True, False])["category"].to_list()


def best_sellers(trends: Trends, shown: list[str]) -> pl.DataFrame:
    """Return the top items of the recent periods, overall (`view` null) and in each category."""
    units = pl.col("recent" if trends.facts.calendar.comparison else "all")
    sold = trends.facts.items.lazy().filter(units > 0).select("item_id", "category", units=units)
    floor = pl.col("units").top_k(_BEST_SELLERS).min().over("category")
    ranked = (
        sold.filter(pl.col("units") >= floor)
        .sort("units", "item_id", descending=[True, False])
        .collect()
    )
    within = (
        ranked.filter(pl.col("category").is_in(shown))
        .group_by("category", maintain_order=True)
        .head(_BEST_SELLERS)
    )
    overall = ranked.head(_BEST_SELLERS).with_columns(view=pl.lit(None, pl.String))
    return pl.concat([overall, within.with_columns(view="category")], how="diagonal").drop(
        "category"
    )


def view(trends: Trends, category: str | None, sellers: list[dict[str, Any]]) -> View:
    """Gather one category's rows of every table, or with None, the overall ones."""
    own = {
        name: trends.tables[name].filter(pl.col("category").eq_missing(category))
        for name in ("outlook", "shade_outlook", "combinations", "category_trends")
    }
    over_time = (trends.tables["trends"] if category is None else own["category_trends"]).filter(
        HAS_FAMILY
    )
    lately = trends.facts.calendar.comparison
    periods = lately.recent if lately else list(trends.facts.calendar.span)
    recent = over_time.filter(pl.col("number").is_in(periods))
    active = own["outlook"].filter(pl.col("n") > 0) if lately else own["outlook"]
    families = active.sort("units", "family", descending=[True, False]).to_dicts()
    shades = (
        own["shade_outlook"]
        .filter(pl.col("n") > 0)
        .sort("units", "shade", descending=[True, False])
    )
    return {
        "name": clipped(category) or "All categories",
        "findings": findings(own["outlook"], own["shade_outlook"]),
        "families": [
            row | {"shades": shades.filter(family=row["family"]).to_dicts()} for row in families
        ],
        "sellers": [row for row in sellers if row["view"] == category],
        "combinations": own["combinations"]
        .filter(pl.col("units") > 0)
        .head(_COMBINATIONS)
        .to_dicts(),
        "chart": {**share_series(over_time, trends), "range": against_range(recent)},
    }

"""What the report shows for all categories, and for each of the largest."""

from typing import Any

import polars as pl

from dyelot.report.charts import against_range, share_series
from dyelot.report.findings import findings
from dyelot.trends.facts import HAS_FAMILY
from dyelot.trends.publish import Trends

View = dict[str, Any]

# These bounds keep the page under 10 MB for any store.
MOST_CATEGORIES = 30
_BEST_SELLERS = 8
_COMBINATIONS = 8
_LONGEST_TEXT = 120


def clipped(text: str | None) -> str:
    """Shorten users' text to what a page can show."""
    if text is None:
        return ""
    if len(text) <= _LONGEST_TEXT:
        return text
    return f"{text[: _LONGEST_TEXT - 1]}…"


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
    by_category = within.with_columns(view="category")
    return pl.concat([overall, by_category], how="diagonal").drop("category")


def view(trends: Trends, category: str | None, sellers: list[dict[str, Any]]) -> View:
    """Gather one category's rows of every table, or with None, the overall ones."""

    def own(name: str) -> pl.DataFrame:
        return trends.tables[name].filter(pl.col("category").eq_missing(category))

    outlook = own("outlook")
    shades = own("shade_outlook")
    appeal = own("appeal")
    figures = appeal.select("family", "appeal", "appeal_low", "appeal_high")
    combinations = own("combinations").filter(pl.col("units") > 0).head(_COMBINATIONS)
    over_time = trends.tables["trends"] if category is None else own("category_trends")
    over_time = over_time.filter(HAS_FAMILY)
    recent = over_time.filter(pl.col("number").is_in(trends.facts.calendar.recent_periods))
    return {
        "name": clipped(category) or "All categories",
        "findings": findings(outlook, shades, appeal),
        "families": _families(trends, outlook.join(figures, on="family", how="left"), shades),
        "sellers": [row for row in sellers if row["view"] == category],
        "combinations": combinations.to_dicts(),
        "chart": {**share_series(over_time, trends), "range": against_range(recent)},
    }


def _families(trends: Trends, outlook: pl.DataFrame, shades: pl.DataFrame) -> list[dict[str, Any]]:
    """Return the outlook's rows, the best-selling first, each with the rows of its `shades`."""
    active = pl.col("n") > 0  # some item sold in the periods that are compared
    if trends.facts.calendar.comparison:
        outlook = outlook.filter(active)
    shades = shades.filter(active).sort("units", "shade", descending=[True, False])
    families = outlook.sort("units", "family", descending=[True, False]).to_dicts()
    for row in families:
        row["shades"] = shades.filter(family=row["family"]).to_dicts()
    return families

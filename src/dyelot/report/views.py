"""What the report shows for all categories, and for each of the largest."""

from typing import Any

import polars as pl

from dyelot.naming.vocabulary import FAMILIES, SHADES
from dyelot.report.findings import findings
from dyelot.trends.facts import HAS_FAMILY
from dyelot.trends.publish import Trends

View = dict[str, Any]

# These bounds keep the page under 10 MB for any store.
MOST_CATEGORIES, _MOST_PERIODS, _BEST_SELLERS, _COMBINATIONS, _LONGEST_TEXT = 30, 160, 8, 8, 120

INKS = {
    **{"black": "#1c1c1e", "white": "#ffffff", "grey": "#94969b", "beige": "#dcc7a3"},
    **{"brown": "#7a5233", "red": "#c8242f", "pink": "#f0a3b8", "orange": "#ee7f25"},
    **{"yellow": "#f2cf3c", "green": "#4c8a4f", "blue": "#2f5ea8", "purple": "#8757a8"},
}
SHADE_INKS = {shade.name: shade.examples[-1] for shade in SHADES}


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
        "chart": {**_series(over_time, trends), "range": _against_range(recent)},
    }


def _series(rows: pl.DataFrame, trends: Trends) -> dict[str, Any]:
    rows = rows.filter(
        pl.col("number").is_in(list(trends.facts.calendar.span[-_MOST_PERIODS:]))
    ).drop_nulls("unit_share")
    shares = rows.with_columns(pl.col("unit_share").round(4))
    wide = (
        shares.pivot("family", index=["period", "partial"], values="unit_share")
        .sort("period")
        .fill_null(0)
    )
    return {
        "periods": wide["period"].cast(pl.String).to_list(),
        "partial": wide["partial"].to_list(),
        "shares": [
            [family, wide[family].to_list()] for family in FAMILIES if family in wide.columns
        ],
    }


def _against_range(recent: pl.DataFrame) -> dict[str, Any]:
    """Set shares of units beside shares of listed items, or else of items that sold."""
    listed = recent["items_listed"].is_not_null().any()
    rows = (
        (recent.drop_nulls("items_listed") if listed else recent)
        .group_by("family")
        .agg(pl.col("units").sum(), items=pl.col("items_listed" if listed else "items_sold").sum())
    )
    rows = rows.with_columns(
        (pl.col("units", "items") / pl.col("units", "items").sum().clip(1)).round(4)
    )
    return {"listed": listed, **rows.sort("units", "family").to_dict(as_series=False)}

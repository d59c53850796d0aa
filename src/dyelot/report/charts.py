"""The figures and the colours that the report's charts are drawn from."""

from typing import Any

import polars as pl

from dyelot.naming.vocabulary import FAMILIES, SHADES
from dyelot.trends.publish import Trends

_MOST_PERIODS = 160  # keeps the page under 10 MB for any store

INKS = {
    **{"black": "#1c1c1e", "white": "#ffffff", "grey": "#94969b", "beige": "#dcc7a3"},
    **{"brown": "#7a5233", "red": "#c8242f", "pink": "#f0a3b8", "orange": "#ee7f25"},
    **{"yellow": "#f2cf3c", "green": "#4c8a4f", "blue": "#2f5ea8", "purple": "#8757a8"},
}
SHADE_INKS = {shade.name: shade.examples[-1] for shade in SHADES}


def share_series(rows: pl.DataFrame, trends: Trends) -> dict[str, Any]:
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


def against_range(recent: pl.DataFrame) -> dict[str, Any]:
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

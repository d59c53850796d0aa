"""The figures and the colours that the report's charts are drawn from."""

from typing import Any

import polars as pl

from dyelot.naming.vocabulary import FAMILIES, SHADES
from dyelot.trends.publish import Trends

_MOST_PERIODS = 160  # keeps the page under 10 MB for any store
_DECIMALS = 4  # of a share

INKS = {
    "black": "#1c1c1e",
    "white": "#ffffff",
    "grey": "#94969b",
    "beige": "#dcc7a3",
    "brown": "#7a5233",
    "red": "#c8242f",
    "pink": "#f0a3b8",
    "orange": "#ee7f25",
    "yellow": "#f2cf3c",
    "green": "#4c8a4f",
    "blue": "#2f5ea8",
    "purple": "#8757a8",
}
SHADE_INKS = {shade.name: shade.examples[-1] for shade in SHADES} | INKS


def share_series(rows: pl.DataFrame, trends: Trends) -> dict[str, Any]:
    """Return each family's share over the last periods."""
    shown = list(trends.facts.calendar.span[-_MOST_PERIODS:])
    rows = rows.filter(pl.col("number").is_in(shown)).drop_nulls("unit_share")
    shares = rows.with_columns(pl.col("unit_share").round(_DECIMALS))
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
    if listed:
        recent = recent.drop_nulls("items_listed")
    items = pl.col("items_listed" if listed else "items_sold")
    rows = recent.group_by("family").agg(pl.col("units").sum(), items=items.sum())
    counts = pl.col("units", "items")
    shares = rows.with_columns((counts / counts.sum().clip(1)).round(_DECIMALS))
    return {"listed": listed, **shares.sort("units", "family").to_dict(as_series=False)}


def forecast_series(forecasts: pl.DataFrame) -> dict[str, Any]:
    """Return each family's forecast shares, with their intervals."""
    series = {}
    for (family,), rows in forecasts.partition_by("family", as_dict=True).items():
        figures = rows.select(
            pl.col("period").cast(pl.String), pl.col("unit_share", "low", "high").round(_DECIMALS)
        )
        series[family] = figures.to_dict(as_series=False)
    return series

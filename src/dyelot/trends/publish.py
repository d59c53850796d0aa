"""Work out every trend table from the store's sales and items."""

import datetime as dt
from typing import NamedTuple

import polars as pl

from dyelot.demand.shop import gather_shop
from dyelot.errors import InputError
from dyelot.settings import TrendsSettings
from dyelot.store.transaction import Transaction
from dyelot.trends.appeal import appeal_tables
from dyelot.trends.calendar import Calendar
from dyelot.trends.facts import Facts, gather_facts
from dyelot.trends.forecasts import category_forecasts, forecast_table
from dyelot.trends.outlook import outlook_table
from dyelot.trends.shares import (
    GRAINS,
    combination_table,
    item_sales_table,
    revenue_table,
    share_table,
)
from dyelot.trends.trading import trading_table


class Trends(NamedTuple):
    """The tables, with the facts behind them."""

    facts: Facts
    tables: dict[str, pl.DataFrame]


def publish_trends(changes: Transaction, settings: TrendsSettings, today: dt.date) -> Trends:
    """Stage `TREND_TABLES`."""
    sales = changes.read("sales")
    calendar = Calendar(settings, sales.group_by("date").len().collect(), today)
    if calendar.lines.is_empty():
        raise InputError(
            "the store has no sales yet. Load some with `dyelot sales FILE`, or see the "
            "range alone with `dyelot report`."
        )
    facts = gather_facts(gather_shop(changes.read, sales), calendar)
    tables = _tables(facts, changes.read("palettes"))
    for name, rows in tables.items():
        changes.publish(name, rows)
    return Trends(facts, tables)


def _tables(facts: Facts, palettes: pl.LazyFrame) -> dict[str, pl.DataFrame]:
    queries = {name: share_table(facts, keys) for name, keys in GRAINS.items()}
    queries["matches"] = facts.matches.inexact.lazy().sort("sku")
    queries["revenues"] = revenue_table(facts)
    queries["combinations"] = combination_table(facts, palettes)
    queries["item_sales"] = item_sales_table(facts)
    queries["trading"] = trading_table(facts)
    tables = dict(zip(queries, pl.collect_all(queries.values()), strict=True))
    tables["outlook"] = outlook_table(facts, ["family"])
    tables["shade_outlook"] = outlook_table(facts, ["family", "shade"])
    tables["forecasts"] = forecast_table(facts)
    tables["category_forecasts"] = category_forecasts(facts)
    tables["last_week"] = facts.last_week
    return tables | appeal_tables(facts)

"""Work out every trend table from the store's sales and items."""

import datetime as dt
from typing import NamedTuple

import polars as pl

from dyelot.analysis.demand.shop import Reader, gather_shop
from dyelot.analysis.trends.appeal import appeal_tables
from dyelot.analysis.trends.calendar import Calendar
from dyelot.analysis.trends.facts import Facts, gather_facts
from dyelot.analysis.trends.forecasts import category_forecasts, forecast_table
from dyelot.analysis.trends.outlook import outlook_table
from dyelot.analysis.trends.shares import (
    GRAINS,
    combination_table,
    item_sales_table,
    revenue_table,
    share_table,
)
from dyelot.analysis.trends.trading import trading_table
from dyelot.errors import InputError
from dyelot.settings import TrendsSettings
from dyelot.store.transaction import Transaction


class Trends(NamedTuple):
    """The tables, with the facts behind them."""

    facts: Facts
    tables: dict[str, pl.DataFrame]


def publish_trends(changes: Transaction, settings: TrendsSettings, today: dt.date) -> Trends:
    """Stage `TREND_TABLES`."""
    trends = work_out_trends(changes.read, settings, today)
    for name, rows in trends.tables.items():
        changes.publish(name, rows)
    return trends


def work_out_trends(read: Reader, settings: TrendsSettings, today: dt.date) -> Trends:
    """Derive the tables from those that `read` gives."""
    sales = read("sales")
    calendar = Calendar(settings, sales.group_by("date").len().collect(), today)
    if calendar.lines.is_empty():
        raise InputError(
            "the store has no sales yet. Load some with `dyelot sales FILE`, or see the "
            "range alone with `dyelot report`."
        )
    facts = gather_facts(gather_shop(read, sales), calendar)
    return Trends(facts, _tables(facts, read("palettes")))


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

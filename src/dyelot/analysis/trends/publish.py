"""Derive every trend table from the store's sales and items."""

import datetime as dt
from typing import NamedTuple

import polars as pl

from dyelot.analysis.calendar.sales_calendar import SalesCalendar
from dyelot.analysis.demand.shop import gather_shop
from dyelot.analysis.planning.advice import advice_table, coming_season, shade_actions
from dyelot.analysis.planning.forecast import SeasonForecast, forecast_season
from dyelot.analysis.trends.appeal import appeal_tables, with_buying_verdicts
from dyelot.analysis.trends.facts import Facts, gather_facts
from dyelot.analysis.trends.forecasts import category_forecasts, forecast_table
from dyelot.analysis.trends.outlook import outlook_table
from dyelot.analysis.trends.shares import (
    SHARE_TABLE_KEYS,
    combination_table,
    item_sales_table,
    revenue_table,
    share_table,
)
from dyelot.analysis.trends.trading import trading_table
from dyelot.errors import InputError
from dyelot.retail.likely_dates import Reader, with_likely_dates
from dyelot.settings import TrendsSettings
from dyelot.store.transaction import Transaction


class Trends(NamedTuple):
    """The trend tables by name, with the aggregated sales, range and stock that they come from."""

    facts: Facts
    forecast: SeasonForecast
    """The forecast of the coming season, from which the table `advice` is made."""
    tables: dict[str, pl.DataFrame]


def gather_demand(read: Reader, settings: TrendsSettings, today: dt.date) -> Facts:
    """Read the store, and aggregate the sales, items on sale and stock by period and colour.

    The result, `Facts`, is the input to every trend table. `read` returns a table of the store,
    given its name. Raises `InputError` if the store has no sales.
    """
    read = with_likely_dates(read)
    sales = read("sales")
    calendar = SalesCalendar(settings, sales.group_by("date").len().collect(), today)
    if calendar.lines.is_empty():
        raise InputError(
            "the store has no sales yet. Load sales with `dyelot sales FILE`, or run "
            "`dyelot report` for a report on the catalogue's colours alone."
        )
    return gather_facts(gather_shop(read, sales), calendar)


def stage_trend_tables(changes: Transaction, facts: Facts) -> Trends:
    """Compute the trend tables from the aggregated sales, and write them into a transaction.

    The tables are only staged: readers of the store see them once the transaction commits.
    """
    trends = build_trends(facts, changes.read("palettes"))
    for name, rows in trends.tables.items():
        changes.publish(name, rows)
    return trends


def build_trends(facts: Facts, palettes: pl.LazyFrame) -> Trends:
    """Compute every trend table from the aggregated sales, range and stock."""
    queries = {name: share_table(facts, keys) for name, keys in SHARE_TABLE_KEYS.items()}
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
    forecast = forecast_season(facts.demand, coming_season(facts.calendar.last))
    tables["advice"] = advice_table(forecast)
    actions = {"appeal": tables["advice"], "shade_appeal": shade_actions(forecast)}
    for name, rows in appeal_tables(facts).items():
        tables[name] = with_buying_verdicts(rows, actions[name])
    return Trends(facts, forecast, tables)


def compute_trends(read: Reader, settings: TrendsSettings, today: dt.date) -> Trends:
    """Compute the trend tables from the store's tables, in memory, without writing to the store."""
    return build_trends(gather_demand(read, settings, today), read("palettes"))

"""Work out every trend table from the store's sales and items."""

import datetime as dt
from typing import NamedTuple

import polars as pl

from dyelot.errors import InputError
from dyelot.sales.matching import Matches, match_skus, within_feeds
from dyelot.settings import TrendsSettings
from dyelot.store.transaction import Transaction
from dyelot.trends.calendar import Calendar
from dyelot.trends.facts import Facts, gather_facts
from dyelot.trends.forecasts import forecast_table
from dyelot.trends.outlook import outlook_table
from dyelot.trends.shares import GRAINS, combination_table, revenue_table, share_table

TABLES = (*GRAINS, "matches", "revenues", "outlook", "shade_outlook", "forecasts", "combinations")


class Trends(NamedTuple):
    """The tables, with the facts behind them."""

    facts: Facts
    matches: Matches
    tables: dict[str, pl.DataFrame]


def publish_trends(changes: Transaction, settings: TrendsSettings, today: dt.date) -> Trends:
    """Stage `TABLES`."""
    sales = changes.read("sales")
    calendar = Calendar(settings, sales.group_by("date").len().collect(), today)
    if calendar.lines.is_empty():
        raise InputError("the store has no sales yet. Load some with `dyelot sales FILE`.")
    skus, feed_skus = changes.read("skus"), changes.read("feed_skus")
    matches = match_skus(sales, skus, feed_skus)
    loosely_matched = matches.inexact.lazy().select("sku", "item_id").drop_nulls()
    sales, skus = within_feeds(sales, pl.concat([skus, loosely_matched]), feed_skus)
    facts = gather_facts(sales, changes.read("items"), changes.read("listings"), skus, calendar)
    tables = _tables(facts, matches, changes.read("palettes"))
    for name, rows in tables.items():
        changes.publish(name, rows)
    return Trends(facts, matches, tables)


def _tables(facts: Facts, matches: Matches, palettes: pl.LazyFrame) -> dict[str, pl.DataFrame]:
    queries = {name: share_table(facts, keys) for name, keys in GRAINS.items()}
    queries["matches"] = matches.inexact.lazy().sort("sku")
    queries["revenues"] = revenue_table(facts)
    queries["combinations"] = combination_table(facts, palettes)
    tables = dict(zip(queries, pl.collect_all(queries.values()), strict=True))
    tables["outlook"] = outlook_table(facts, ["family"])
    tables["shade_outlook"] = outlook_table(facts, ["family", "shade"])
    tables["forecasts"] = forecast_table(facts)
    return tables

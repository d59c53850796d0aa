"""Fit the model of demand: what was wanted of each item in each week, at its full price."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

import numpy as np
import polars as pl
from scipy import sparse

from dyelot.analysis.calendar.date_range import DateRange
from dyelot.analysis.calendar.periods import Periods, day_number, demand_weeks
from dyelot.analysis.calendar.sales_calendar import SalesCalendar
from dyelot.analysis.demand.arrays import Floats, Reals
from dyelot.analysis.demand.count_table import CountTable
from dyelot.analysis.demand.counts import StockHistory
from dyelot.analysis.demand.life import DEAD
from dyelot.analysis.demand.locations import has_sales_locations
from dyelot.analysis.demand.lost_sales import LostSales, fit_lost_sales
from dyelot.analysis.demand.markdowns import Elasticity, find_price_changes, fit_elasticity
from dyelot.analysis.demand.panel import Panel, Panels
from dyelot.analysis.demand.shop import Shop
from dyelot.settings import TrendsSettings

T = TypeVar("T")

_MAX_HISTORY = dt.timedelta(weeks=3 * 52 + 27)  # three years, and time to see what was on sale
# The days for which an item is missed after it sells out: if its whole style has, and otherwise.
_DAYS_MISSED = (56, 182)
_MAX_LOST = 2  # times what an item sold; any more would be a guess
_PANELS_FOR_ELASTICITY = 8  # a sample of a large shop is enough
_ELASTICITY_ROUNDS, _ELASTICITY_TOLERANCE = 3, 0.1


@dataclass(frozen=True)
class Demand:
    """Each item's demand by week. The matrices are sparse, and have the shape (items, weeks)."""

    shop: Shop
    days: DateRange
    """The days of trade that the weeks cover."""
    weeks: Periods
    sold: sparse.csr_array
    """The units sold, before returns."""
    lost: sparse.csr_array
    """The further units that were wanted at full price, but were out of stock."""
    extra: sparse.csr_array
    """The units that sold only because of a markdown."""
    counted: sparse.csr_array
    """The units that sold from stock which a count had shown."""
    items: pl.DataFrame
    """The shop's items, with the `first_week` and `last_week` on sale, whether each `has_price` and
    `has_count`, its units `on_hand` after the last sale, and the day that it was last `counted`."""
    elasticity: Elasticity
    located_by: Literal["sales", "stock"] | None
    """What shows which locations carried each item, if the retailer has several."""

    def week_shares(self, *windows: DateRange) -> Reals:
        """Return the share of each week that lies in each window, as (weeks, windows)."""
        first_day, last_day = map(day_number, self.days)
        edges, shares = self.weeks.edges.clip(first_day, last_day + 1), []
        for window in windows:
            first, last = map(day_number, window)
            shares.append(np.diff(edges.clip(first, max(last + 1, first))) / np.diff(edges))
        return np.array(shares, np.float32).T

    def sold_in(self, *windows: DateRange) -> Floats:
        """Return each item's units sold in each window, with the shape (items, windows)."""
        return np.asarray(self.sold @ self.week_shares(*windows), np.float64)

    def wanted_in(self, *windows: DateRange) -> Floats:
        """Return each item's demand at full price in each window, as (items, windows)."""
        shares = self.week_shares(*windows)
        wanted: Floats = (self.sold @ shares + self.lost @ shares - self.extra @ shares).clip(0)
        return wanted.astype(np.float64)


class FittedPanel(NamedTuple):
    """A panel, with what the model has made of it."""

    panel: Panel
    price_shares: Reals
    lift: Reals
    lost_sales: LostSales


def trading_days(days_sold: pl.DataFrame) -> DateRange:
    """Return the span of real trade, which a stray date does not stretch.

    `days_sold` has each `date` with its number of lines as `len`.
    """
    calendar = SalesCalendar(TrendsSettings(period="week"), days_sold, dt.date.max)
    return calendar.days(calendar.trading_periods).within(DateRange(calendar.first, calendar.last))


def model_weeks(days_sold: pl.DataFrame, counts: CountTable) -> tuple[DateRange, Periods]:
    """Return the latest days of trade that the model covers, and the weeks that hold them."""
    first, last = trading_days(days_sold)
    days = DateRange(max(first, last - _MAX_HISTORY), last)
    return days, demand_weeks(*days, days_sold, counts.dates)


def fit_demand(
    shop: Shop,
    days: DateRange,
    weeks: Periods,
    stock: StockHistory,
    summarise: Callable[[FittedPanel], T] | None = None,
) -> tuple[Demand, list[T]]:
    """Return the shop's demand, and whatever `summarise` makes of each panel on the way."""
    panels = Panels(shop, weeks, stock)
    elasticity = _fit_elasticity(panels, weeks)

    def fit(panel: Panel) -> tuple[list[sparse.csr_array], pl.DataFrame, list[T]]:
        fitted = _fit_panel(panel, weeks, elasticity)
        return _sparse_weeks(fitted), _item_facts(panel), [summarise(fitted)] if summarise else []

    parts = panels.map(fit)
    nothing = [sparse.csr_array((0, len(weeks)), dtype=np.float32)]
    matrices = (sparse.vstack(nothing + [part[0][n] for part in parts], "csr") for n in range(4))
    facts = pl.concat([part[1] for part in parts] or [pl.DataFrame(schema=_ITEM_FACTS)])
    items = shop.items.hstack(facts).join(
        stock.latest, on="item", how="left", maintain_order="left"
    )
    summaries = [summary for part in parts for summary in part[2]]
    located_by: Literal["sales", "stock"] | None = "stock" if stock.reach else None
    if has_sales_locations(shop):
        located_by = "sales"
    sold, lost, extra, counted = matrices
    return Demand(
        shop, days, weeks, sold, lost, extra, counted, items, elasticity, located_by
    ), summaries


def _fit_panel(panel: Panel, weeks: Periods, elasticity: Elasticity) -> FittedPanel:
    price_shares = panel.price_shares()
    lift = elasticity.lift(price_shares)
    limits = (round(days / weeks.length) for days in _DAYS_MISSED)
    return FittedPanel(panel, price_shares, lift, fit_lost_sales(panel, lift, *limits))


def _fit_elasticity(panels: Panels, weeks: Periods) -> Elasticity:
    """Fit the elasticity. A markdown often sells out, so this alternates with the lost sales."""
    elasticity = Elasticity()
    sample = panels.sample(_PANELS_FOR_ELASTICITY)
    for _ in range(_ELASTICITY_ROUNDS if any(panel.price.any() for panel in sample) else 0):
        unmet = (_fit_panel(panel, weeks, elasticity).lost_sales.unmet for panel in sample)
        last, elasticity = elasticity, fit_elasticity(list(map(find_price_changes, sample, unmet)))
        if abs(elasticity.value - last.value) < _ELASTICITY_TOLERANCE:
            break
    return elasticity


def _sparse_weeks(fitted: FittedPanel) -> list[sparse.csr_array]:
    """Return a panel's rows of the matrices `sold`, `lost`, `extra` and `counted`."""
    panel, lost = fitted.panel, fitted.lost_sales.lost
    units = panel.units.astype(np.float32)
    limit = _MAX_LOST * units.sum(axis=1) / lost.sum(axis=1).clip(1e-6)
    extra = units - units / fitted.lift
    counted = (panel.stocked_units * panel.has_count).astype(np.float32)
    return list(map(sparse.csr_array, (units, lost * limit.clip(max=1)[:, None], extra, counted)))


_ITEM_FACTS = {
    "first_week": pl.Int32,
    "last_week": pl.Int32,
    "has_price": pl.Boolean,
    "has_count": pl.Boolean,
}


def _item_facts(panel: Panel) -> pl.DataFrame:
    """Return `_ITEM_FACTS` for a panel's items. The last week is -1 if one was never on sale."""
    is_on_sale = ((panel.life != DEAD) & (panel.in_stock > 0)) | (panel.units > 0)
    last_week = is_on_sale.shape[1] - 1 - is_on_sale[:, ::-1].argmax(axis=1)
    last_week[~is_on_sale.any(axis=1)] = -1
    columns = [
        is_on_sale.argmax(axis=1),
        last_week,
        panel.price[:, 0] > 0,
        panel.has_count.any(axis=1),
    ]
    return pl.DataFrame(columns, _ITEM_FACTS)

"""What was wanted of each item at full price, in the windows of a plan."""

import datetime as dt
from typing import NamedTuple

import numpy as np
import polars as pl

from dyelot.analysis.calendar.date_range import DateRange
from dyelot.analysis.calendar.periods import Periods, demand_weeks
from dyelot.analysis.demand.counts import Stock
from dyelot.analysis.demand.evidence import Floats
from dyelot.analysis.demand.life import DEAD
from dyelot.analysis.demand.markdowns import Elasticity, fit_elasticity, price_changes
from dyelot.analysis.demand.panel import Panel, map_panels
from dyelot.analysis.demand.prices import SAME_PRICE
from dyelot.analysis.demand.restoring import hidden_demand
from dyelot.analysis.demand.shop import Shop
from dyelot.analysis.planning.basis import Basis

_LEAD = dt.timedelta(weeks=27)  # before the first window, in which full prices and stock show
_ALONE, _LONGEST = 56, 182  # days for which a style, and a colourway beside others, is missed
_MOST_HIDDEN = 2  # times what an item sold: beyond that, its demand is anyone's guess
_DEEPEST = 0.2  # of the full price: a lower one sells no more
_FIGURES = ["sold", "hidden", "bought", "with_price", "with_stock", "was_offered"]
_FIGURES += ["demand", "off_season", "now", "then", "weeks_now", "weeks_then"]


class History(NamedTuple):
    """What a plan knows."""

    items: pl.DataFrame
    """The items that have a colour, with these of the season: units `sold`, before returns; how
    many more were `hidden` by stock-outs; how many markdowns `bought`; how many were `with_price`
    and `with_stock`; whether it `was_offered`; and the `demand` that is left. The same demand is
    given for the year's `off_season`, and for the trend's windows `now` and `then`, in which it
    was on sale for `weeks_now` and `weeks_then`."""
    elasticity: Elasticity

    @property
    def renewal(self) -> float:
        """The share of the latest demand that is for items which did not sell a year before."""
        now = float(self.items["now"].sum())
        return float(self.items.filter(then=0)["now"].sum()) / now if now else 1.0


def read_history(shop: Shop, basis: Basis, days: DateRange, sales: pl.DataFrame) -> History:
    """`days` are those of real trade, and `sales` has each `date` with its lines as `len`."""
    stock = Stock(shop, before=days.last + dt.timedelta(1))
    weeks = demand_weeks(max(days.first, basis.first - _LEAD), days.last, sales, stock.dates)
    (counts,) = stock.on((weeks.edges, False))
    elasticity = fit_elasticity(map_panels(shop, weeks, counts, price_changes))
    season = _shares_in(weeks, basis.season)
    off_season = (_shares_in(weeks, basis.year) - season).clip(0)
    trend = [_shares_in(weeks, window) for window in basis.trend or ()] or [0 * season] * 2
    windows = np.column_stack([season, off_season, *trend])

    def figures(panel: Panel) -> Floats:
        depth = panel.depth()
        lift = np.where(
            depth < SAME_PRICE, depth.clip(_DEEPEST) ** -elasticity.value, np.float32(1)
        )
        limits = (round(days / weeks.length) for days in (_ALONE, _LONGEST))
        units = panel.units.astype(np.float32)
        sold, bought = units @ windows, (units - units / lift) @ windows
        by_week = hidden_demand(panel, lift, *limits)
        on_sale = (((panel.life != DEAD) * panel.in_stock + units + by_week) > 0) @ windows
        hidden = (by_week @ windows).clip(0, _MOST_HIDDEN * units.sum(axis=1, keepdims=True))
        return np.column_stack(
            [
                *(figure[:, 0] for figure in (sold, hidden, bought)),
                sold[:, 0] * (panel.price[:, 0] > 0),
                (panel.stocked_units * panel.has_count) @ season,
                on_sale[:, 0] > 0,
                sold + hidden - bought,
                on_sale[:, 2:],
            ]
        ).astype(np.float64)

    found = pl.from_numpy(
        np.concatenate(map_panels(shop, weeks, counts, figures)), _FIGURES, orient="row"
    )
    return History(shop.items.hstack(found).drop_nulls("family"), elasticity)


def _shares_in(weeks: Periods, days: DateRange) -> np.ndarray:
    """Return the share of each week that lies within some days."""
    first, last = ((day - dt.date(1970, 1, 1)).days for day in days)
    within = np.diff(weeks.edges.clip(first, last + 1))
    return np.asarray(within / np.diff(weeks.edges), np.float32)

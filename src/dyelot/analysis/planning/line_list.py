"""Work out which items were on sale in past days, and which are listed for a coming season."""

from typing import NamedTuple

import numpy as np
import polars as pl

from dyelot.analysis.calendar.date_range import DateRange
from dyelot.analysis.demand.arrays import Flags, Floats
from dyelot.analysis.demand.model import Demand
from dyelot.analysis.planning.basis import Basis


class LineList(NamedTuple):
    """The items of a planned season. Each array has a value for every item of the shop."""

    is_listed: Flags
    """Whether the item is listed for any of the planned days."""
    is_new: Flags
    """Whether it is listed, and was never on sale in the history."""


def line_list(demand: Demand, basis: Basis) -> LineList:
    """Return the items that the listings and their launch and end dates put on sale in a season.

    The first listing is taken to describe earlier days too, unless an item has a launch date.
    """
    shop, start = demand.shop, pl.col("start")
    spans = shop.listed_dates
    spans = spans.with_columns(is_dated=shop.items["launched"].is_not_null().gather(spans["item"]))
    is_in_first_listing = ~pl.col("is_dated") & (start == start.filter(~pl.col("is_dated")).min())
    overlapping = spans.filter(
        (start <= basis.planned.last) | is_in_first_listing,
        (pl.col("last") >= basis.planned.first).fill_null(True),
    )
    is_listed = np.zeros(shop.items.height, np.bool_)
    is_listed[overlapping["item"].to_numpy()] = True
    has_sold = demand.sold_in(basis.history)[:, 0] > 0
    is_launched = (shop.items["launched"] <= basis.history.last).fill_null(False).to_numpy()
    return LineList(is_listed, is_listed & ~has_sold & ~is_launched)


def weeks_on_sale(demand: Demand, days: DateRange) -> Floats:
    """Return for how many of some past days' weeks each item was on sale, in stock or not."""
    weeks_before = np.append(0, demand.week_shares(days)[:, 0].cumsum(dtype=np.float64))
    first, last = (demand.items[name].to_numpy() for name in ("first_week", "last_week"))
    return np.asarray((weeks_before[last + 1] - weeks_before[first]).clip(0))

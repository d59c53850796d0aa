"""Read each SKU's stock at the start of given days, from counts that were made on any days.

Those days are called *edges*, since they are the boundaries of weeks or months.
"""

import datetime as dt
from typing import NamedTuple

import numpy as np
import polars as pl

from dyelot.analysis.calendar.periods import day_number, days_since_epoch
from dyelot.analysis.demand.arrays import Flags, Ints, Numbers
from dyelot.analysis.demand.count_table import CountTable
from dyelot.analysis.demand.large_lines import BOUNDED_QUANTITY
from dyelot.analysis.demand.shop import Shop
from dyelot.analysis.demand.standing_stock import NOWHERE, UNKNOWN, Sales, StandingStock
from dyelot.analysis.demand.weekly_reach import ReachRecorder, WeeklyReach

_NO_EDGES = np.zeros(0, np.int32)
_NEVER = np.iinfo(np.int32).min


class Counts:
    """Each SKU's stock on each of some edges. Only the edges near a count take up memory."""

    def __init__(self, edges: Ints) -> None:
        self.edges = edges
        self.last_full_edge = 0
        """The first edge on or after the last count that covered most of a place's SKUs."""
        self.on_hand: dict[int, Ints] = {}
        self.deliveries: dict[int, Flags] = {}

    def has_any(self, skus: slice) -> bool:
        """Return whether the stock of any of a run of SKUs is known on any edge."""
        return any((units[skus] != UNKNOWN).any() for units in self.on_hand.values())

    def of(self, skus: slice) -> Ints:
        """Return some SKUs' stock, with the shape (SKUs, edges). It may be `UNKNOWN`."""
        return self._grid(self.on_hand, skus, np.int32(UNKNOWN))

    def delivered(self, skus: slice) -> Flags:
        """Return whether some SKUs received stock on each edge, after its count."""
        return self._grid(self.deliveries, skus, np.False_)

    def _grid(self, by_edge: dict[int, np.ndarray], skus: slice, blank: np.generic) -> np.ndarray:
        grid = np.full((len(self.edges), skus.stop - skus.start), blank)
        for edge, values in by_edge.items():
            grid[edge] = values[skus]
        return np.ascontiguousarray(grid.T)


class StockHistory(NamedTuple):
    """What a shop's counts and sales say about its stock."""

    weekly: Counts
    """The stock of the SKUs that were counted in the week up to each edge."""
    closing: Counts
    """The stock of every SKU, on each edge that ends a period in which anything was counted."""
    reach: WeeklyReach | None
    """Where each SKU was on sale in each week. None unless the counts have several shops."""
    latest: pl.DataFrame
    """The `item`, its units `on_hand` after the last sale, and the day it was last `counted`."""
    receipts: pl.DataFrame
    """The `date`, `sku` and units `received` of each delivery."""
    unmatched: list[str]
    """The SKUs in the counts that match no item."""


def follow_stock(
    shop: Shop, table: CountTable, week_edges: Ints = _NO_EDGES, period_edges: Ints = _NO_EDGES
) -> StockHistory:
    """Go through the counts and the sales in order of date, and note the stock on the edges."""
    walk = _Walk(shop, table, Counts(week_edges), Counts(period_edges))
    for day, places in table.days():
        walk.advance_to(day)
        for place, count in places.items():
            if walk.stock.count(place, count.on_hand, list(places)):
                walk.weekly.last_full_edge = int(np.searchsorted(week_edges, day))
            walk.last_counted[count.on_hand != UNKNOWN] = day
        deliveries = {
            place: own.received for place, own in places.items() if own.received is not None
        }
        walk.note_edges(day, deliveries)
        walk.stock.receive(deliveries)
    walk.advance_to(np.iinfo(np.int32).max)
    no_receipts = pl.DataFrame(schema={"sku": pl.UInt32, "received": pl.Int64, "date": pl.Date})
    return StockHistory(
        walk.weekly,
        walk.closing,
        walk.reach.finish() if walk.reach else None,
        _by_item(shop, walk),
        pl.concat([no_receipts, *table.receipts]),
        sorted(table.unmatched),
    )


class _Walk:
    """The state of `follow_stock` on its way through the days."""

    def __init__(self, shop: Shop, table: CountTable, weekly: Counts, closing: Counts) -> None:
        self.weekly, self.closing = weekly, closing
        self.stock = StandingStock(table.rivals(), shop.skus.height)
        self.last_counted = np.full(shop.skus.height, _NEVER, np.int32)
        first_day = table.dates[0] if len(table.dates) else dt.date.max
        self._sales, self._lines, self._line_days = _sales_since(shop, table, first_day)
        self._next_line = 0
        edges = np.union1d(weekly.edges, closing.edges)
        self._edges = edges[edges >= day_number(first_day)].tolist()[::-1]
        self.reach = ReachRecorder.if_needed(shop, table, self._sales, len(weekly.edges))

    def advance_to(self, day: int) -> None:
        """Take off the sales before a day, and note the stock on each edge before it."""
        while self._edges and self._edges[-1] < day:
            self._sell_until(self._edges[-1])
            self.note_edges(self._edges[-1], {})
        self._sell_until(day)

    def note_edges(self, day: int, deliveries: dict[int, Ints]) -> None:
        """Note the stock at the start of a day, if that day is an edge."""
        for place, units in deliveries.items():
            self.stock.is_on_sale[place] |= units > 0
        if not self._edges or self._edges[-1] != day:
            return
        self._edges.pop()
        units, is_known = self.stock.totals()
        units = np.where(is_known, units.clip(UNKNOWN), UNKNOWN).astype(np.int32)
        for edge in np.flatnonzero(self.weekly.edges == day).tolist():
            is_fresh = self.last_counted > self.weekly.edges[max(edge - 1, 0)] - (edge == 0)
            if is_fresh.any():
                self.weekly.on_hand[edge] = np.where(is_fresh, units, np.int32(UNKNOWN))
            if deliveries:
                self.weekly.deliveries[edge] = np.any([own > 0 for own in deliveries.values()], 0)
            if self.reach:
                self.reach.start_week(edge, self.stock.is_on_sale, is_known)
        for edge in np.flatnonzero(self.closing.edges == day).tolist():
            if self.last_counted.max(initial=_NEVER) >= self.closing.edges[max(edge - 1, 0)]:
                self.closing.on_hand[edge] = units

    def _sell_until(self, day: int) -> None:
        stop = int(np.searchsorted(self._line_days, np.int32(day)))
        lines, self._next_line = self._lines[self._next_line : stop], stop
        if self.reach:
            self.reach.add_sales(lines)
        self.stock.sell(self._sales, lines)


def _sales_since(shop: Shop, table: CountTable, first_day: dt.date) -> tuple[Sales, Numbers, Ints]:
    """Return the sales, and the numbers and days of the matched lines from a day on, by date."""
    lines = shop.lines if first_day < dt.date.max else shop.lines.clear()
    order = (
        lines.lazy()
        .with_row_index("line")
        .filter(pl.col("date") >= first_day, pl.col("sku").is_not_null())
        .select("line", "date")
        .sort("date", maintain_order=True)
        .collect()
    )
    places = pl.Series(table.place_of_each_location()).extend_constant(NOWHERE, 1)
    columns = lines.select(
        pl.col("sku").fill_null(0),
        pl.lit(places).gather(pl.col("location").fill_null(len(shop.locations))),
        BOUNDED_QUANTITY,
    )
    sales = Sales(*(column.cast(pl.Int32).to_numpy(writable=True) for column in columns))
    return sales, order["line"].to_numpy(writable=True), days_since_epoch(order["date"])


def _by_item(shop: Shop, walk: _Walk) -> pl.DataFrame:
    """Add up the stock that stands at the end of the walk."""
    units, is_known = walk.stock.totals()
    skus = shop.skus.select(
        "item", on_hand=units.clip(0).astype(np.int64), counted=walk.last_counted
    )
    by_item = skus.filter(is_known).group_by("item").agg(pl.sum("on_hand"), pl.max("counted"))
    return by_item.cast({"counted": pl.Date}).sort("item")

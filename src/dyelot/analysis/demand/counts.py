"""What each SKU had in stock on given days, from counts that were made on any days.

A day takes the latest count since the day before it in the list, over all places, less what sold
in between. The stock table may be far larger than memory, so it passes by in batches.
"""

import datetime as dt
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.analysis.calendar.periods import days_since_epoch
from dyelot.analysis.demand.shop import NO_SKU, Lines, Numbers, Shop
from dyelot.numeric.compiled import kernel, kernel_helper_without_refcounts
from dyelot.retail.sales.matching import SKU_KEY, match_skus, within_feeds
from dyelot.retail.stock.latest import STANDS

Ints = NDArray[np.int32]
UNKNOWN = -1
_PLACE = ["feed", "location"]
_MOST = 10**9  # units


class Counts:
    """The stock of each SKU at the start of each of some days, which are called edges."""

    def __init__(self, edges: Ints, skus: int, dates: pl.Series, *, carry: bool = False) -> None:
        """With `carry`, a count on one edge also serves for the next, until a later one comes."""
        days = days_since_epoch(dates)
        self.edges = edges
        self.last_edge = int(np.searchsorted(edges, days.max(initial=0)))
        """The one that the last count serves."""
        self._first = int(np.searchsorted(edges, days.min())) if len(days) else len(edges)
        self._own_edges = edges[self._first : self.last_edge + 2].copy()  # no other has a count
        self._carry = carry
        self._are_on_edges = not carry and bool(np.isin(days, edges).all())
        self._units = np.zeros((len(self._own_edges), skus), np.int32)
        self._ages = np.zeros(self._units.shape, np.uint8)  # days before the edge, from 1
        self._delivered = np.zeros(self._units.shape, np.bool_)

    def add(self, skus: Ints, days: Ints, on_hand: Ints, received: Ints) -> None:
        """Take in some counts."""
        if len(self._own_edges):
            _add((skus, days, on_hand, received), self._grid(), self._carry)

    def take_off(self, shop: Shop) -> None:
        """Take off what sold between a count and its edge."""
        if len(self._own_edges) and not self._are_on_edges:
            for lines in shop.batches():
                _take_off(lines, self._grid())

    def _grid(self) -> "_Grid":
        earliest = self.edges[max(self._first - 1, 0)]
        every_day = np.arange(earliest, self._own_edges[-1] + 1)
        next_edges = np.searchsorted(self._own_edges, every_day)
        return _Grid(
            self._units, self._ages, self._delivered, self._own_edges, int(earliest), next_edges
        )

    def has_any(self, skus: slice) -> bool:
        """Whether some of a run of SKUs were ever counted."""
        return bool(self._ages[:, skus].any())

    def of(self, skus: slice) -> Ints:
        """Return some SKUs' stock by edge. More sold than was counted makes it `UNKNOWN`."""
        units = np.where(self._ages[:, skus] > 0, self._units[:, skus].clip(UNKNOWN), UNKNOWN)
        stock = np.full((units.shape[1], len(self.edges)), UNKNOWN, np.int32)
        stock[:, self._first : self._first + len(units)] = units.T
        return stock

    def delivered(self, skus: slice) -> NDArray[np.bool_]:
        """Mark the edges on which some SKUs received stock, after their count."""
        own = self._delivered[:, skus]
        marks = np.zeros((own.shape[1], len(self.edges)), np.bool_)
        marks[:, self._first : self._first + len(own)] = own.T
        return marks


class Stock:
    """A store's counts, matched to a shop's SKUs."""

    def __init__(self, shop: Shop, before: dt.date | None = None) -> None:
        """With `before`, later counts than that day's are left out."""
        self._shop = shop
        self._table = shop.read("stock")
        if before:
            self._table = self._table.filter(pl.col("date") <= before)
        self.unmatched: list[str] = []
        """The SKUs that have no item. Known once the counts have been read."""
        self.receipts = pl.DataFrame(
            schema={"date": pl.Date, "sku": pl.UInt32, "received": pl.Int64}
        )
        """What came in. Known once the counts have been read, and empty if no file states it."""

    @cached_property
    def _places(self) -> pl.DataFrame:
        """The dates on which each place was counted."""
        return self._table.select(*_PLACE, "date").unique().collect(engine="streaming").sort("date")

    @cached_property
    def dates(self) -> pl.Series:
        """The days on which anything was counted."""
        return self._places["date"].unique().sort()

    def on(self, *edges: tuple[Ints, bool]) -> list[Counts]:
        """Read the counts once, for several lists of days, each with its `carry`."""
        skus = self._shop.skus.height
        grids = [Counts(days, skus, self.dates, carry=carry) for days, carry in edges]
        if self.dates.is_empty():
            return grids
        receipts = [self.receipts]
        for batch in self._batches():
            if batch["received"].count():
                received = batch.filter(pl.col("received") != 0, ~pl.col("carried"))
                receipts.append(received.select(self.receipts.columns))
            columns = (batch[name].to_physical() for name in ("sku", "date", "on_hand", "received"))
            sku, day, on_hand, more = columns
            numbers = [
                column.cast(pl.Int32).to_numpy(writable=True)
                for column in (sku, day, on_hand.fill_null(UNKNOWN), more.fill_null(0))
            ]
            for grid in grids:
                grid.add(*numbers)
        self.receipts = pl.concat(receipts)
        for grid in grids:
            grid.take_off(self._shop)
        return grids

    def _batches(self) -> Iterator[pl.DataFrame]:
        """Yield the counts that have a `sku`: first by exact matches, and then by loose ones."""
        shop = self._shop
        counts = within_feeds(self._on_common_dates(), shop.read("feed_skus"))
        units = pl.col("on_hand", "received").clip(-_MOST, _MOST)
        counts = counts.select("date", units, "carried", name="sku", key=SKU_KEY)
        strays: set[str] = set()
        exact = counts.join(shop.skus.lazy().select("key", "sku"), on="key", how="left")
        for batch in exact.collect_batches(maintain_order=False):
            if batch["sku"].has_nulls():
                strays.update(batch.filter(pl.col("sku").is_null())["name"].unique())
                batch = batch.drop_nulls("sku")
            yield batch
        if strays:
            rows = pl.LazyFrame({"sku": sorted(strays)}).with_columns(feed=pl.lit(""), quantity=1)
            matches = match_skus(rows, shop.read("skus"), shop.read("feed_skus"))
            self.unmatched = sorted(matches.inexact.filter(pl.col("item_id").is_null())["sku"])
            links = shop.loose_links(matches)
            if links.height:
                yield from counts.join(links.lazy(), on="key").collect_batches()

    def _on_common_dates(self) -> pl.LazyFrame:
        """Repeat a place's counts, as `carried`, on the days on which only others were counted."""
        own = self._table.with_columns(carried=False)
        repeats = pl.DataFrame(
            list(_repeats(self._places)), self._places.schema | {"on": pl.Date}, orient="row"
        )
        if repeats.is_empty():
            return own
        carried = self._table.join(repeats.lazy(), on=[*_PLACE, "date"], nulls_equal=True)
        return pl.concat([own, carried.with_columns(date="on", carried=True).drop("on")])


def _repeats(places: pl.DataFrame) -> Iterator[tuple[str, str | None, dt.date, dt.date]]:
    """Yield a place, a day of its counts, and a later day on which they still stand."""
    days = places["date"].unique().sort().to_list()
    kinds = set(places.select("feed", "date", pl.col("location").is_null()).rows())
    for (feed, location), own in places.group_by(_PLACE, maintain_order=True):
        for counted, again in pairwise([*own["date"], dt.date.max]):
            for day in _between(days, counted, min(again, counted + STANDS)):
                if (feed, day, location is not None) in kinds:
                    break  # a feed's total has taken over from its locations, or they from it
                yield feed, location, counted, day


def _between(days: list[dt.date], after: dt.date, before: dt.date) -> Sequence[dt.date]:
    return days[bisect_left(days, after) + 1 : bisect_left(days, before)]


class _Grid(NamedTuple):
    """`Counts` for kernels. Its arrays have the shape (edges, SKUs)."""

    units: Ints
    ages: NDArray[np.uint8]
    delivered: NDArray[np.bool_]
    edges: Ints
    first_day: int
    next_edges: Numbers
    """The first edge from each day on, counted from `first_day`."""


@kernel
def _add(counts: tuple[Ints, ...], grid: _Grid, carry: bool) -> None:
    skus, days, on_hand, received = counts
    for n in range(len(skus)):
        if not grid.first_day <= days[n] <= grid.edges[-1]:
            continue
        edge = grid.next_edges[days[n] - grid.first_day]
        if received[n] > 0 and days[n] == grid.edges[edge]:
            grid.delivered[edge, skus[n]] = True
        if on_hand[n] == UNKNOWN:
            continue
        if days[n] == grid.edges[edge]:
            _put(grid, edge, skus[n], days[n], on_hand[n])
            edge += 1
            if not carry or edge == len(grid.edges):
                continue
        _put(grid, edge, skus[n], days[n], on_hand[n] + received[n])


@kernel_helper_without_refcounts
def _put(grid: _Grid, edge: int, sku: int, day: int, count: int) -> None:
    """A fresher count replaces what an edge has, and one of the same day is another place's."""
    age = grid.edges[edge] - day + 1
    if grid.ages[edge, sku] == 0 or age < grid.ages[edge, sku]:
        grid.ages[edge, sku], grid.units[edge, sku] = age, count
    elif age == grid.ages[edge, sku]:
        grid.units[edge, sku] = min(grid.units[edge, sku] + count, _MOST)


@kernel
def _take_off(lines: Lines, grid: _Grid) -> None:
    skus, days, units, _ = lines
    for n in range(len(skus)):
        if skus[n] != NO_SKU and grid.first_day <= days[n] < grid.edges[-1]:
            edge = grid.next_edges[days[n] + 1 - grid.first_day]
            if grid.edges[edge] - days[n] < grid.ages[edge, skus[n]]:
                grid.units[edge, skus[n]] -= units[n]

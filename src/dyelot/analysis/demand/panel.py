"""Arrange the sales, stock, life and prices by item and week, one block of whole groups at a time.

Such a block is called a *panel*. It is small enough to fit in the processor's cache.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from dyelot.analysis.calendar.periods import Periods, days_since_epoch
from dyelot.analysis.demand import in_stock
from dyelot.analysis.demand.arrays import Flags, Ints, Numbers, Reals, States
from dyelot.analysis.demand.counts import StockHistory
from dyelot.analysis.demand.life import listed_weeks, lives
from dyelot.analysis.demand.locations import reach_from_sales
from dyelot.analysis.demand.prices import price_depths, weekly_prices
from dyelot.analysis.demand.shop import NO_SKU, Lines, Shop
from dyelot.feedback.progress import track
from dyelot.numeric.compiled import kernel
from dyelot.settings import available_cores

T = TypeVar("T")
_BLOCK_SIZE = 4096  # items and SKUs together
_MAX_DAYS_UNSOLD = 182  # after which an item of unknown stock is dead
_FAR_FUTURE = 10**6  # days from 1970


class SellOuts(NamedTuple):
    """The weeks in which a SKU sold out, sorted by item and week."""

    first: Numbers
    """Each item's first sell-out, followed by the number of sell-outs."""
    week: Numbers
    share: Reals
    """The SKU's share of its item's demand."""
    units: Ints


class Panel(NamedTuple):
    """A block of items. Arrays have the shape (items, weeks), and number the items from 0."""

    offset: int
    """The number that the block's first item has in the shop."""
    first_items: Numbers
    """The first item of each group, followed by the number of items."""
    units: Ints
    """The units sold, before returns."""
    life: States
    in_stock: Reals
    """The share of the item's sizes and locations, by demand, that began the week in stock. It is 1
    where the stock is unknown."""
    stocked_units: Ints
    """The units that those sizes and locations sold."""
    has_count: Flags
    price: Reals
    full_prices: Reals
    """Each item's listed full price, or zero."""
    reach: Reals
    """For each item, the share of customers whose locations carried it."""
    sell_outs: SellOuts

    @property
    def items(self) -> slice:
        """The numbers that the block's items have in the shop."""
        return slice(self.offset, self.offset + len(self.units))

    def price_shares(self) -> Reals:
        """Return each price as a share of the item's full price at the time, or 1 if unknown."""
        return price_depths(self.price, self.full_prices, self.first_items)


class Panels:
    """A shop's panels, which are built when they are used and are not kept."""

    def __init__(self, shop: Shop, weeks: Periods, stock: StockHistory) -> None:
        self._shop, self._weeks, self._stock = shop, weeks, stock
        group_skus = shop.first_skus[shop.first_items]
        sizes = group_skus + shop.first_items
        cuts = np.unique(
            [*np.searchsorted(sizes, np.arange(0, sizes[-1], _BLOCK_SIZE)), len(sizes) - 1]
        )
        self._blocks = [shop.first_items[start : stop + 1] for start, stop in pairwise(cuts)]
        self._reach = reach_from_sales(shop)
        self._sales, self._first_lines = self._sales_by_block(group_skus[cuts])

    def __len__(self) -> int:
        return len(self._blocks)

    def sample(self, count: int) -> list[Panel]:
        """Build at most `count` panels, spread evenly over the shop."""
        with ThreadPoolExecutor(available_cores()) as pool:
            return list(pool.map(self._build, range(0, len(self), len(self) // count + 1)))

    def map(self, use: Callable[[Panel], T]) -> list[T]:
        """Build each panel, and return what `use` makes of it."""
        sizes = [int(block[-1] - block[0]) for block in self._blocks]
        results = []
        with ThreadPoolExecutor(available_cores()) as pool, track("items", sum(sizes)) as advance:
            outcomes = pool.map(lambda number: use(self._build(number)), range(len(self)))
            for size, result in zip(sizes, outcomes, strict=True):
                results.append(result)
                advance(size)
        return results

    def _sales_by_block(self, first_skus: Numbers) -> tuple[Lines, Numbers]:
        """Return the sales sorted by block, with their week as `day`, and each block's first line.

        A sale at a location that began the week without the SKU has negative units.
        """
        shop, weeks, reach = self._shop, self._weeks, self._stock.reach
        block_of = np.repeat(np.arange(len(first_skus) - 1, dtype=np.int32), np.diff(first_skus))
        sizes = np.zeros(len(first_skus), np.int64)
        for skus in shop.lines["sku"].get_chunks():
            sizes[1:] += np.bincount(
                block_of[skus.drop_nulls().to_numpy()], minlength=len(sizes) - 1
            )
        first_lines = sizes.cumsum()
        sku, day, units = np.zeros((3, first_lines[-1]), np.int32)
        sales = Lines(sku, day, units, paid=np.zeros(first_lines[-1], np.float32))
        next_free, position = first_lines.copy(), 0
        week_of = weeks.index_of(np.arange(weeks.edges[0], weeks.edges[-1], dtype=np.int32))
        for lines in shop.batches():
            np.clip(lines.units, 0, None, out=lines.units)
            if reach:
                lines.units[reach.is_from_delivery[position : position + len(lines.sku)]] *= -1
            _sort_into(sales, next_free, lines, block_of, week_of, weeks.edges[0])
            position += len(lines.sku)
        return sales, first_lines

    def _build(self, number: int) -> Panel:
        shop, weeks, first_items = self._shop, self._weeks, self._blocks[number]
        sales = Lines._make(
            own[self._first_lines[number] : self._first_lines[number + 1]] for own in self._sales
        )
        start, stop = first_items[0], first_items[-1]
        skus = slice(shop.first_skus[start], shop.first_skus[stop])
        first_skus = shop.first_skus[start : stop + 1] - skus.start
        items = np.repeat(np.arange(stop - start), np.diff(first_skus))
        sold, units, priced, paid = _add_up(sales, skus.start, items, stop - start, len(weeks))
        reach, full_prices = self._reach[start:stop].copy(), shop.full_prices[start:stop]
        if self._stock.weekly.has_any(skus):
            shares, stocked_units, has_count, sell_outs = self._stock_of(
                skus, sold, first_skus, reach
            )
        else:
            shares, stocked_units, has_count, sell_outs = _unknown_stock(units)
        listed = listed_in(shop, weeks, start, stop)
        life = lives(listed, units, shares, has_count, round(_MAX_DAYS_UNSOLD / weeks.length))
        price = weekly_prices(paid, priced, life, full_prices, first_items - start)
        return Panel(
            int(start),
            first_items - start,
            units,
            life,
            shares,
            stocked_units,
            has_count,
            price,
            full_prices,
            reach,
            sell_outs,
        )

    def _stock_of(
        self, skus: slice, sold: Ints, first_skus: Numbers, item_reach: Reals
    ) -> tuple[Reals, Ints, Flags, SellOuts]:
        """Return the fields of a panel that come from its stock, and update `item_reach`."""
        counts, weekly_reach = self._stock.weekly, self._stock.reach
        stock = counts.of(skus)
        reach = (
            weekly_reach.of(skus, len(self._weeks))
            if weekly_reach
            else np.ones(sold.shape, np.float32)
        )
        in_stock.pool_sizes(stock, sold, reach, first_skus)
        if weekly_reach:
            in_stock.relative_reach(reach, first_skus, item_reach)
        states = in_stock.stock_states(stock, counts.delivered(skus), sold, counts.last_full_edge)
        shares = in_stock.size_shares(states, sold, stock.max(axis=1), first_skus)
        sku, week = np.divmod(np.flatnonzero(states == in_stock.SELLS_OUT), states.shape[1])
        item = np.searchsorted(first_skus, sku, side="right") - 1
        order = np.lexsort((week, item))
        sku, week = sku[order], week[order]
        first = np.searchsorted(item, np.arange(len(first_skus)))
        sell_outs = SellOuts(first, week, shares[sku] * reach[sku, week], sold[sku, week])
        return *in_stock.items_in_stock(states, sold, shares, reach, first_skus), sell_outs


def _unknown_stock(units: Ints) -> tuple[Reals, Ints, Flags, SellOuts]:
    first = np.zeros(len(units) + 1, np.int64)
    none = SellOuts(first, np.zeros(0, np.int64), np.zeros(0, np.float32), np.zeros(0, np.int32))
    return np.ones(units.shape, np.float32), units, np.zeros(units.shape, np.bool_), none


def listed_in(shop: Shop, weeks: Periods, start: int, stop: int) -> States:
    """Return what the listings say about a run of items, in each week or other period."""
    low, high = shop.listed_dates["item"].search_sorted(pl.Series([start, stop], dtype=pl.UInt32))
    spans = shop.listed_dates[low:high]
    last = spans["last"].cast(pl.Int32).fill_null(_FAR_FUTURE).to_numpy()
    return listed_weeks(
        spans["item"].to_numpy().astype(np.int64) - start,
        weeks.index_of(days_since_epoch(spans["start"])).clip(0),
        (weeks.index_of(last) + 1).clip(max=len(weeks)),
        shop.items["launched"][start:stop].is_not_null().to_numpy(writable=True),
        len(weeks),
    )


@kernel
def _sort_into(
    sales: Lines, next_free: Numbers, lines: Lines, block_of: Ints, week_of: Numbers, first_day: int
) -> None:
    """Copy the lines that sold within the weeks to their blocks. Unused room keeps zero units."""
    for n in range(len(lines.sku)):
        sku, day = lines.sku[n], lines.day[n] - first_day
        if sku != NO_SKU and lines.units[n] != 0 and 0 <= day < len(week_of):
            at = next_free[block_of[sku]]
            next_free[block_of[sku]] += 1
            sales.sku[at], sales.day[at] = sku, week_of[day]
            sales.units[at], sales.paid[at] = lines.units[n], lines.paid[n]


@kernel
def _add_up(
    sales: Lines, first_sku: int, items: Numbers, item_count: int, weeks: int
) -> tuple[Ints, Ints, Ints, Reals]:
    """Add up by week each SKU's units from stock, and each item's units, priced units and sales."""
    sold = np.zeros((len(items), weeks), np.int32)
    units, priced = np.zeros((item_count, weeks), np.int32), np.zeros((item_count, weeks), np.int32)
    paid = np.zeros((item_count, weeks), np.float32)
    for n in range(len(sales.sku)):
        if sales.units[n] == 0:
            break
        sku, week, quantity = sales.sku[n] - first_sku, sales.day[n], abs(sales.units[n])
        sold[sku, week] += max(sales.units[n], 0)
        units[items[sku], week] += quantity
        if sales.paid[n] > 0:
            priced[items[sku], week] += quantity
            paid[items[sku], week] += sales.paid[n]
    return sold, units, priced, paid

"""Sales, stock, life and price by item and week, a block of whole groups at a time."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from dyelot.analysis.calendar.periods import Periods, days_since_epoch
from dyelot.analysis.demand.counts import Counts, Ints
from dyelot.analysis.demand.life import listed_weeks, lives
from dyelot.analysis.demand.prices import price_depths, weekly_prices
from dyelot.analysis.demand.shelf import (
    SELLS_OUT,
    Flags,
    Reals,
    States,
    on_the_shelf,
    pool_sizes,
    size_shares,
    stock_states,
)
from dyelot.analysis.demand.shop import NO_SKU, Lines, Numbers, Shop
from dyelot.feedback.progress import track
from dyelot.numeric.compiled import kernel
from dyelot.settings import available_cores

T = TypeVar("T")
_BLOCK = 2048  # SKUs, whose weeks then fit the processor's cache
_LONGEST_SILENCE = 182  # days without a sale, after which a line of unknown stock is dead
_FAR = 10**6  # days from 1970


class SellOuts(NamedTuple):
    """The weeks in which a SKU ran out, sorted by item and week."""

    first: Numbers
    """For each item its first, and then their count."""
    week: Numbers
    share: Reals
    """The SKU's, of its item's demand."""
    units: Ints


class Panel(NamedTuple):
    """Some items' weeks. Arrays have the shape (items, weeks), and count from the block's first."""

    offset: int
    """The number of its first item in the shop."""
    first_items: Numbers
    """For each group its first item, and then their count."""
    units: Ints
    """Sold, before returns."""
    life: States
    in_stock: Reals
    """The share of its sizes, by demand, that were there at the week's start. Unknown is 1."""
    stocked_units: Ints
    """What those sizes sold."""
    has_count: Flags
    price: Reals
    full_prices: Reals
    """As listed, or zero. One for each item."""
    sell_outs: SellOuts

    @property
    def items(self) -> slice:
        return slice(self.offset, self.offset + len(self.units))

    def depth(self) -> Reals:
        """Return each price as a share of the item's full price then, and 1 without a price."""
        return price_depths(self.price, self.full_prices, self.first_items)


def map_panels(shop: Shop, weeks: Periods, counts: Counts, use: Callable[[Panel], T]) -> list[T]:
    """Make each block's panel, and keep only what `use` makes of it."""
    group_skus = shop.first_skus[shop.first_items]
    load = group_skus + shop.first_items  # an item without a SKU takes room too
    cuts = np.unique([*np.searchsorted(load, np.arange(0, load[-1], 2 * _BLOCK)), len(load) - 1])
    blocks = [shop.first_items[start : stop + 1] for start, stop in pairwise(cuts)]
    sales, starts = _sales_by_block(shop, weeks, group_skus[cuts])

    def one(number: int) -> T:
        own = Lines._make(column[starts[number] : starts[number + 1]] for column in sales)
        return use(_panel(shop, weeks, counts, blocks[number], own))

    results = []
    with (
        ThreadPoolExecutor(available_cores()) as pool,
        track("items", int(shop.first_items[-1])) as advance,
    ):
        for block, result in zip(blocks, pool.map(one, range(len(blocks))), strict=True):
            results.append(result)
            advance(int(block[-1] - block[0]))
    return results


def _sales_by_block(shop: Shop, weeks: Periods, first_skus: Numbers) -> tuple[Lines, Numbers]:
    """Sort the lines by block, with their week as `day`. Returns also where each block starts."""
    block_of = np.repeat(np.arange(len(first_skus) - 1, dtype=np.int32), np.diff(first_skus))
    sizes = np.zeros(len(first_skus), np.int64)
    for skus in shop.lines["sku"].get_chunks():
        sizes[1:] += np.bincount(block_of[skus.drop_nulls().to_numpy()], minlength=len(sizes) - 1)
    starts = sizes.cumsum()
    sku, day, units = np.zeros((3, starts[-1]), np.int32)
    sales = Lines(sku, day, units, paid=np.zeros(starts[-1], np.float32))
    free = starts.copy()
    week_of = weeks.index_of(np.arange(weeks.edges[0], weeks.edges[-1], dtype=np.int32))
    for lines in shop.batches():
        _sort_into(sales, free, lines, block_of, week_of, weeks.edges[0])
    return sales, starts


def _panel(shop: Shop, weeks: Periods, counts: Counts, first_items: Numbers, sales: Lines) -> Panel:
    start, stop = first_items[0], first_items[-1]
    skus = slice(shop.first_skus[start], shop.first_skus[stop])
    first_skus = shop.first_skus[start : stop + 1] - skus.start
    items = np.repeat(np.arange(stop - start), np.diff(first_skus))
    sold, units, priced, paid = _add_up(sales, skus.start, items, stop - start, len(weeks))
    if counts.has_any(skus):
        shelf = _shelf(counts, skus, sold, first_skus)
    else:
        shelf = _unknown_shelf(units)
    in_stock, stocked_units, has_count, sell_outs = shelf
    listed = listed_in(shop, weeks, start, stop)
    life = lives(listed, units, in_stock, has_count, round(_LONGEST_SILENCE / weeks.length))
    price = weekly_prices(paid, priced, life, shop.full_prices[start:stop], first_items - start)
    return Panel(
        int(start),
        first_items - start,
        units,
        life,
        in_stock,
        stocked_units,
        has_count,
        price,
        shop.full_prices[start:stop],
        sell_outs,
    )


def _shelf(
    counts: Counts, skus: slice, sold: Ints, first_skus: Numbers
) -> tuple[Reals, Ints, Flags, SellOuts]:
    stock = counts.of(skus)
    pool_sizes(stock, sold, first_skus)
    states = stock_states(stock, counts.delivered(skus), sold, counts.last_edge)
    shares = size_shares(states, sold, stock.max(axis=1), first_skus)
    sku, week = np.divmod(np.flatnonzero(states == SELLS_OUT), states.shape[1])
    item = np.searchsorted(first_skus, sku, side="right") - 1
    order = np.lexsort((week, item))
    first = np.searchsorted(item, np.arange(len(first_skus)))
    sell_outs = SellOuts(first, week[order], shares[sku[order]], sold[sku, week][order])
    return *on_the_shelf(states, sold, shares, first_skus), sell_outs


def _unknown_shelf(units: Ints) -> tuple[Reals, Ints, Flags, SellOuts]:
    first = np.zeros(len(units) + 1, np.int64)
    none = SellOuts(first, np.zeros(0, np.int64), np.zeros(0, np.float32), np.zeros(0, np.int32))
    return np.ones(units.shape, np.float32), units, np.zeros(units.shape, np.bool_), none


def listed_in(shop: Shop, weeks: Periods, start: int, stop: int) -> States:
    """Return what the listings say of a run of items, in weeks or in any other periods."""
    low, high = shop.listed_dates["item"].search_sorted(pl.Series([start, stop], dtype=pl.UInt32))
    stays = shop.listed_dates[low:high]
    last = stays["last"].cast(pl.Int32).fill_null(_FAR).to_numpy()
    return listed_weeks(
        stays["item"].to_numpy().astype(np.int64) - start,
        weeks.index_of(days_since_epoch(stays["start"])).clip(0),
        (weeks.index_of(last) + 1).clip(max=len(weeks)),
        shop.items["launched"][start:stop].is_not_null().to_numpy(writable=True),
        len(weeks),
    )


@kernel
def _sort_into(
    sales: Lines, free: Numbers, lines: Lines, block_of: Ints, week_of: Numbers, first_day: int
) -> None:
    """Copy the lines that sold within the weeks. The room that others leave has no units."""
    for n in range(len(lines.sku)):
        sku, day = lines.sku[n], lines.day[n] - first_day
        if sku != NO_SKU and lines.units[n] > 0 and 0 <= day < len(week_of):
            at = free[block_of[sku]]
            free[block_of[sku]] += 1
            sales.sku[at], sales.day[at] = sku, week_of[day]
            sales.units[at], sales.paid[at] = lines.units[n], lines.paid[n]


@kernel
def _add_up(
    sales: Lines, first_sku: int, items: Numbers, count: int, weeks: int
) -> tuple[Ints, Ints, Ints, Reals]:
    """Return by week each SKU's units; and each item's, those with a price, and their money."""
    sold = np.zeros((len(items), weeks), np.int32)
    units, priced = np.zeros((count, weeks), np.int32), np.zeros((count, weeks), np.int32)
    paid = np.zeros((count, weeks), np.float32)
    for n in range(len(sales.sku)):
        if sales.units[n] == 0:
            break
        sku, week = sales.sku[n] - first_sku, sales.day[n]
        sold[sku, week] += sales.units[n]
        units[items[sku], week] += sales.units[n]
        if sales.paid[n] > 0:
            priced[items[sku], week] += sales.units[n]
            paid[items[sku], week] += sales.paid[n]
    return sold, units, priced, paid

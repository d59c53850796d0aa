"""The stock of each cell at the end of each period, with what sold of it and what came in."""

import math

import numpy as np
import polars as pl

from dyelot.analysis.demand.counts import UNKNOWN, Counts, Ints
from dyelot.analysis.demand.shelf import Flags
from dyelot.analysis.demand.shop import NO_SKU, Lines, Numbers, Shop, days_of, looked_up
from dyelot.analysis.demand.weeks import Weeks
from dyelot.analysis.trends.calendar import Calendar
from dyelot.numeric.compiled import kernel

_CHUNK = 16_384  # SKUs
_SOON = 7  # days after the last period in which a count still closes it


def closing_days(calendar: Calendar, counted: pl.Series) -> Ints:
    """Return the edges of the periods of real trade, given the dates of stock."""
    edges = calendar.edges[calendar.span.start : calendar.span.stop + 1].copy()
    since = days_of(counted)[days_of(counted) > edges[-2]]
    if len(since) and edges[-1] < since.min() <= edges[-1] + _SOON:
        edges[-1] = since.min()
    return edges


def closing_stock(
    shop: Shop, calendar: Calendar, counts: Counts, receipts: pl.DataFrame, cells: pl.Series
) -> pl.DataFrame:
    """Return `on_hand`, `stocked_units` and `received` by `number` and `cell`.

    The units are those that sold, net, of the SKUs whose stock is known at the period's end.
    """
    periods, cell_of = len(calendar.span), cells.to_numpy().astype(np.int64)
    is_known = np.zeros((shop.skus.height, periods), np.bool_)
    on_hand = np.zeros((cell_of.max(initial=0) + 1, periods), np.int64)
    counted, units = np.zeros_like(on_hand), np.zeros_like(on_hand)
    items = shop.skus["item"].to_numpy().astype(np.int64)
    for start in range(0, len(items), _CHUNK):
        skus = slice(start, min(start + _CHUNK, len(items)))
        if counts.has_any(skus):
            _add_stock(counts.of(skus), items[skus], cell_of, (on_hand, counted), is_known[skus])
    if counted.any():
        is_whole = shop.skus["key"] == shop.goods["item_id"].hash().gather(shop.skus["item"])
        _spread_over_sizes(is_known, shop.first_skus, is_whole.to_numpy(writable=True))
        edges = calendar.edges[calendar.span.start : calendar.span.stop + 1]
        for lines in shop.batches():
            _add_units(lines, Weeks(edges).holding(lines.day), items, cell_of, is_known, units)
    cell, period_of = counted.nonzero()
    stock = pl.DataFrame(
        {
            "number": pl.Series(period_of + calendar.span.start, dtype=pl.Int32),
            "cell": pl.Series(cell, dtype=pl.UInt32),
            "on_hand": on_hand[cell, period_of],
            "stocked_units": units[cell, period_of],
        }
    )
    return pl.concat([stock, _received(shop, calendar, receipts, cells)], how="diagonal")


def _received(
    shop: Shop, calendar: Calendar, receipts: pl.DataFrame, cells: pl.Series
) -> pl.DataFrame:
    in_span = receipts.lazy().filter(pl.col("date").is_between(*calendar.days(calendar.span)))
    return (
        in_span.group_by("date", cell=looked_up(cells.gather(shop.skus["item"]), by="sku"))
        .agg(pl.col("received").sum())
        .select("cell", "received", number=calendar.number(pl.col("date")).cast(pl.Int32))
        .collect()
    )


@kernel
def _add_stock(
    stock: Ints, items: Numbers, cells: Numbers, sums: tuple[Numbers, Numbers], is_known: Flags
) -> None:
    on_hand, counted = sums
    for sku in range(len(stock)):
        item = items[sku]
        for period in range(is_known.shape[1]):
            if stock[sku, period + 1] != UNKNOWN:
                is_known[sku, period] = True
                on_hand[cells[item], period] += stock[sku, period + 1]
                counted[cells[item], period] += 1


@kernel
def _spread_over_sizes(is_known: Flags, first_skus: Numbers, is_whole: Flags) -> None:
    """The stock under an item's own id covers its sizes' sales, and theirs covers its."""
    for item in range(len(first_skus) - 1):
        skus = range(first_skus[item], first_skus[item + 1])
        for whole in skus:
            if not is_whole[whole] or len(skus) == 1:
                continue
            for period in range(is_known.shape[1]):
                covers_all = is_known[whole, period]
                for sku in skus:
                    is_known[whole, period] |= is_known[sku, period]
                    is_known[sku, period] |= covers_all


@kernel
def _add_units(
    lines: Lines, periods: Numbers, items: Numbers, cells: Numbers, is_known: Flags, units: Numbers
) -> None:
    for n in range(len(periods)):
        is_traded = lines.sku[n] != NO_SKU and not math.isnan(lines.paid[n])
        if is_traded and 0 <= periods[n] < is_known.shape[1]:
            item = items[lines.sku[n]]
            units[cells[item], periods[n]] += lines.units[n] * is_known[lines.sku[n], periods[n]]

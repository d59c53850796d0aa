"""Closing stock, units sold and receipts for each period, as sell-through and cover need them.

The totals are by colour group, which is the items of one category, family and shade.
"""

import math

import numpy as np
import polars as pl

from dyelot.analysis.calendar.periods import Periods, days_since_epoch
from dyelot.analysis.calendar.sales_calendar import SalesCalendar
from dyelot.analysis.demand.counts import UNKNOWN, Counts, Ints
from dyelot.analysis.demand.shelf import Flags
from dyelot.analysis.demand.shop import NO_SKU, Lines, Numbers, Shop, look_up
from dyelot.numeric.compiled import kernel

_SKUS_PER_CHUNK = 16_384
_MAX_COUNT_DELAY_DAYS = 7  # a count this soon after the last period still gives its closing stock


def closing_days(calendar: SalesCalendar, count_dates: pl.Series) -> Ints:
    """Return the days on which to read opening and closing stock, as days since 1970.

    They are the boundaries of the trading periods. If the last period has no stock count but one
    follows within a week, the last boundary moves to the day of that count.
    """
    edges = calendar.edges[
        calendar.trading_periods.start : calendar.trading_periods.stop + 1
    ].copy()
    late_counts = days_since_epoch(count_dates)[days_since_epoch(count_dates) > edges[-2]]
    if len(late_counts) and edges[-1] < late_counts.min() <= edges[-1] + _MAX_COUNT_DELAY_DAYS:
        edges[-1] = late_counts.min()
    return edges


def closing_stock(
    shop: Shop,
    calendar: SalesCalendar,
    counts: Counts,
    receipts: pl.DataFrame,
    colour_group_of_item: pl.Series,
) -> pl.DataFrame:
    """Return closing stock, units sold and units received, by period `number` and `colour_group`.

    A colour group is the items of one category, family and shade. `on_hand` is the stock at the end
    of the period. `stocked_units` is the net units sold of only those SKUs whose closing stock is
    known. `received` is on rows of its own. `counts` has each SKU's stock on the `closing_days`.
    """
    period_count = len(calendar.trading_periods)
    group_numbers = colour_group_of_item.to_numpy().astype(np.int64)
    is_stock_known = np.zeros((shop.skus.height, period_count), np.bool_)
    on_hand = np.zeros((group_numbers.max(initial=0) + 1, period_count), np.int64)
    skus_counted, units = np.zeros_like(on_hand), np.zeros_like(on_hand)
    item_of_sku = shop.skus["item"].to_numpy().astype(np.int64)
    for start in range(0, len(item_of_sku), _SKUS_PER_CHUNK):
        skus = slice(start, min(start + _SKUS_PER_CHUNK, len(item_of_sku)))
        if counts.has_any(skus):
            _add_closing_stock(
                counts.of(skus),
                item_of_sku[skus],
                group_numbers,
                (on_hand, skus_counted),
                is_stock_known[skus],
            )
    if skus_counted.any():
        is_item_id = shop.skus["key"] == shop.items["item_id"].hash().gather(shop.skus["item"])
        _share_known_stock_with_sizes(
            is_stock_known, shop.first_skus, is_item_id.to_numpy(writable=True)
        )
        edges = calendar.edges[calendar.trading_periods.start : calendar.trading_periods.stop + 1]
        for lines in shop.batches():
            period_of_line = Periods(edges).index_of(lines.day)
            _add_units_sold(
                lines, period_of_line, item_of_sku, group_numbers, is_stock_known, units
            )
    colour_group, period = skus_counted.nonzero()
    stock = pl.DataFrame(
        {
            "number": pl.Series(period + calendar.trading_periods.start, dtype=pl.Int32),
            "colour_group": pl.Series(colour_group, dtype=pl.UInt32),
            "on_hand": on_hand[colour_group, period],
            "stocked_units": units[colour_group, period],
        }
    )
    return pl.concat(
        [stock, _units_received(shop, calendar, receipts, colour_group_of_item)], how="diagonal"
    )


def _units_received(
    shop: Shop, calendar: SalesCalendar, receipts: pl.DataFrame, colour_group_of_item: pl.Series
) -> pl.DataFrame:
    """Sum the units of stock `received` by day and `colour_group`, and add the period `number`.

    A colour group is the items of one category, family and shade.
    """
    in_span = receipts.lazy().filter(
        pl.col("date").is_between(*calendar.days(calendar.trading_periods))
    )
    return (
        in_span.group_by(
            "date", colour_group=look_up(colour_group_of_item.gather(shop.skus["item"]), by="sku")
        )
        .agg(pl.col("received").sum())
        .select("colour_group", "received", number=calendar.number(pl.col("date")).cast(pl.Int32))
        .collect()
    )


@kernel
def _add_closing_stock(
    stock: Ints,
    item_of_sku: Numbers,
    colour_group_of_item: Numbers,
    totals: tuple[Numbers, Numbers],
    is_stock_known: Flags,
) -> None:
    """Add each SKU's closing stock to its colour group's totals, and mark that stock as known.

    A colour group is the items of one category, family and shade. `stock` has the shape (SKUs,
    periods + 1), with a column for each period boundary. `totals` are the units on hand and the
    number of SKUs counted, each with shape (colour groups, periods).
    """
    on_hand, skus_counted = totals
    for sku in range(len(stock)):
        item = item_of_sku[sku]
        for period in range(is_stock_known.shape[1]):
            if stock[sku, period + 1] != UNKNOWN:
                is_stock_known[sku, period] = True
                on_hand[colour_group_of_item[item], period] += stock[sku, period + 1]
                skus_counted[colour_group_of_item[item], period] += 1


@kernel
def _share_known_stock_with_sizes(
    is_stock_known: Flags, first_skus: Numbers, is_item_id: Flags
) -> None:
    """Update `is_stock_known` (SKUs, periods) for items that are counted or sold without a size.

    An item's own id can serve as a SKU, which `is_item_id` marks. Stock counted under that id
    covers the sales of all the item's sizes. Likewise, stock counted under any size covers the
    sales made under the item's id. `first_skus` has the index of each item's first SKU.
    """
    for item in range(len(first_skus) - 1):
        skus = range(first_skus[item], first_skus[item + 1])
        for item_sku in skus:
            if not is_item_id[item_sku] or len(skus) == 1:
                continue
            for period in range(is_stock_known.shape[1]):
                covers_all_sizes = is_stock_known[item_sku, period]
                for sku in skus:
                    is_stock_known[item_sku, period] |= is_stock_known[sku, period]
                    is_stock_known[sku, period] |= covers_all_sizes


@kernel
def _add_units_sold(
    lines: Lines,
    period_of_line: Numbers,
    item_of_sku: Numbers,
    colour_group_of_item: Numbers,
    is_stock_known: Flags,
    units: Numbers,
) -> None:
    """Add each sales line's units to `units`, if its SKU's closing stock is known for the period.

    `units` has the shape (colour groups, periods). A colour group is the items of one category,
    family and shade. Lines without a matching SKU are skipped, and so are write-offs, whose `paid`
    is NaN.
    """
    for line in range(len(period_of_line)):
        sku, period = lines.sku[line], period_of_line[line]
        is_sale_or_return = sku != NO_SKU and not math.isnan(lines.paid[line])
        if is_sale_or_return and 0 <= period < is_stock_known.shape[1]:
            item = item_of_sku[sku]
            units[colour_group_of_item[item], period] += (
                lines.units[line] * is_stock_known[sku, period]
            )

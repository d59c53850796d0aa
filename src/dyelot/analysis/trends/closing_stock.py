"""Closing stock, units sold and receipts for each period, as sell-through and cover need them.

The totals are by colour group, which is the items of one category, family and shade.
"""

import math

import numpy as np
import polars as pl

from dyelot.analysis.calendar.periods import Periods, days_since_epoch
from dyelot.analysis.calendar.sales_calendar import SalesCalendar
from dyelot.analysis.demand.arrays import Flags, Ints, Numbers
from dyelot.analysis.demand.counts import Counts
from dyelot.analysis.demand.shop import NO_SKU, Lines, Shop, look_up
from dyelot.analysis.demand.standing_stock import UNKNOWN
from dyelot.numeric.compiled import kernel

_SKUS_PER_CHUNK = 16_384
_MAX_COUNT_DELAY_DAYS = 7  # a count this soon after the last period still gives its closing stock


def closing_days(calendar: SalesCalendar, count_dates: pl.Series) -> Ints:
    """Return the days on which to read opening and closing stock, as days since 1970.

    They are the boundaries of the weeks or months, from the first with normal sales to the last. If
    the last period has no stock count after its first day, but one follows within a week of its
    end, the last boundary moves to the day of that count. `count_dates` are the counts' dates.
    """
    boundaries = calendar.edges[
        calendar.trading_periods.start : calendar.trading_periods.stop + 1
    ].copy()
    later_count_days = days_since_epoch(count_dates)[days_since_epoch(count_dates) > boundaries[-2]]
    if (
        len(later_count_days)
        and boundaries[-1] < later_count_days.min() <= boundaries[-1] + _MAX_COUNT_DELAY_DAYS
    ):
        boundaries[-1] = later_count_days.min()
    return boundaries


def closing_stock(
    shop: Shop,
    calendar: SalesCalendar,
    counts: Counts,
    receipts: pl.DataFrame,
    colour_group_of_item: pl.Series,
) -> pl.DataFrame:
    """Return closing stock, units sold and units received, by period `number` and `colour_group`.

    A colour group is the items of one category, family and shade. `counts` has each SKU's stock on
    the period boundaries from `closing_days`. The result stacks two kinds of row:

    - Stock rows have `on_hand`, the stock at the end of the period, and `stocked_units`. That is
      not stock, but the net units sold by the SKUs whose closing stock is known.
    - Delivery rows have only the units `received`.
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
        # `key` is the hash of a SKU, so this finds the SKUs that are just their item's id.
        is_item_id = shop.skus["key"] == shop.items["item_id"].hash().gather(shop.skus["item"])
        _spread_known_stock_flags(
            is_stock_known, shop.first_skus, is_item_id.to_numpy(writable=True)
        )
        edges = calendar.edges[calendar.trading_periods.start : calendar.trading_periods.stop + 1]
        for lines in shop.batches(capped=False):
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
def _spread_known_stock_flags(
    is_stock_known: Flags, first_skus: Numbers, is_item_id: Flags
) -> None:
    """Copy the `is_stock_known` flags between an item's sizes and its SKU without a size.

    Stock or sales may be recorded under an item's own id, with no size. `is_item_id` marks those
    SKUs. In each period:

    - If the sizeless SKU's stock is known, every size of the item is marked as known.
    - If any size's stock is known, the sizeless SKU is marked as known.

    `is_stock_known` has the shape (SKUs, periods). `first_skus` has the index of each item's first
    SKU.
    """
    for item in range(len(first_skus) - 1):
        skus = range(first_skus[item], first_skus[item + 1])
        for sizeless_sku in skus:
            if not is_item_id[sizeless_sku] or len(skus) == 1:
                continue
            for period in range(is_stock_known.shape[1]):
                covers_all_sizes = is_stock_known[sizeless_sku, period]
                for sku in skus:
                    is_stock_known[sizeless_sku, period] |= is_stock_known[sku, period]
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

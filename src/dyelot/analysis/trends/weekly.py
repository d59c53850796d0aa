"""Summarise each item's weekly sales, prices and stock, in one pass, for appeal and range effects.

An item is *alive* in a week if it was on offer, whether or not it was in stock. Otherwise it is
*dead*, even if the catalogue still lists it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from dyelot.analysis.calendar.periods import Periods
from dyelot.analysis.calendar.sales_calendar import SalesCalendar
from dyelot.analysis.demand.arrays import Flags, Floats, Numbers, Reals
from dyelot.analysis.demand.comparisons import Comparisons, find_comparisons
from dyelot.analysis.demand.life import DEAD, LISTED
from dyelot.analysis.demand.model import FittedPanel
from dyelot.analysis.demand.panel import Panel, listed_in
from dyelot.analysis.demand.prices import FULL_PRICE_SHARE
from dyelot.analysis.demand.shop import Shop
from dyelot.numeric.compiled import kernel

# The columns of `WeeklySummary.items`, in the order in which the two kernels return them. All but
# `earlier_weeks_on_sale` are totals over the recent window.
_SALES_COLUMNS = [
    "recent_weeks_on_sale",  # the item's number of weeks on sale in the recent window
    "earlier_weeks_on_sale",  # the same in the earlier window
    "gross_units",  # units sold, before returns
    "units_with_price",  # those units, if the item's selling price is known
    "units_in_counted_weeks",  # units sold in weeks for which the item's stock is known
    "units_from_stock",  # of those, the units of sizes that were in stock at the week's start
    "sold_out_units",  # units that a size sold in a week in which it sold out
]
_MARKDOWN_AND_STOCKOUT_COLUMNS = [
    "marked_down_units",
    "counted_weeks",  # weeks for which the item's stock is known
    "out_of_stock_weeks",  # of those, the weeks out of stock, with fractions for missing sizes
]


class WeeklySummary(NamedTuple):
    """A summary of items' weekly sales, prices and stock in the two compared time windows."""

    recent: Comparisons
    """The recent window's comparisons between colourways of one style, for the appeal model."""
    earlier: Comparisons
    """The same comparisons for the earlier window."""
    items: pl.DataFrame
    """One row for each item, with `_SALES_COLUMNS` and `_MARKDOWN_AND_STOCKOUT_COLUMNS`."""
    options: pl.DataFrame
    """By recent period `number` and `colour_group` (category, family and shade): the number of
    `options`, which are the items that were listed, on offer and in stock."""


class _PanelSummary(NamedTuple):
    """The part of a `WeeklySummary` that comes from one panel, which is a block of items."""

    recent: Comparisons
    earlier: Comparisons
    item_totals: Floats
    """The panel's rows of `WeeklySummary.items`, with shape (items, columns)."""
    colour_groups: Numbers
    """The distinct colour groups (category, family and shade) of the panel's items."""
    options: Floats
    """The number of items on sale in each of those groups, with shape (groups, recent periods)."""


class WeeklySummariser:
    """Summarises each panel of the model of demand, in the two windows that trends compare.

    A week belongs to a window if its middle day does.
    """

    def __init__(
        self, shop: Shop, calendar: SalesCalendar, weeks: Periods, colour_group_of_item: pl.Series
    ) -> None:
        self._shop, self._calendar = shop, calendar
        self._colour_groups = colour_group_of_item.to_numpy().astype(np.int64)
        midweek = pl.col("date").clip(calendar.first, calendar.last)
        windows = weeks.middles.to_frame().select(
            calendar.is_recent(midweek), is_earlier=calendar.is_earlier(midweek)
        )
        self._is_recent, self._is_earlier = (own.to_numpy(writable=True) for own in windows)
        # The calendar's periods may be months, so find the weeks that each recent period spans.
        self._periods = calendar.recent_periods
        starts, stops = calendar.edges[self._periods], calendar.edges[1:][self._periods]
        self._start_weeks = weeks.index_of(starts).clip(0)
        self._stop_weeks = (weeks.index_of(stops - 1) + 1).clip(max=len(weeks))

    def summarise(self, fitted: FittedPanel) -> _PanelSummary:
        """Summarise the weekly sales, prices and stock of one block of items."""
        panel, unmet = fitted.panel, fitted.lost_sales.unmet
        # Without styles, different products are compared with each other. They count as having the
        # same price if they sell at the same fraction of their full prices.
        price = panel.price if self._shop.has_styles else fitted.price_shares
        totals = [
            _sales_totals(panel, self._is_recent, self._is_earlier),
            _markdown_and_stockout_totals(panel, fitted.price_shares, self._is_recent),
        ]
        return _PanelSummary(
            find_comparisons(panel, unmet, price, self._is_recent),
            find_comparisons(panel, unmet, price, self._is_earlier),
            np.hstack(totals),
            *self._count_options(panel),
        )

    def _count_options(self, panel: Panel) -> tuple[Numbers, Floats]:
        """Return a panel's colour groups, and the options that each had in each recent period."""
        groups, group_of_item = np.unique(self._colour_groups[panel.items], return_inverse=True)
        options = np.zeros((len(groups), len(self._periods)))
        periods = Periods(self._calendar.edges)
        listed = listed_in(self._shop, periods, panel.items.start, panel.items.stop)
        is_listed = (listed == LISTED).take(self._periods, axis=1)
        _add_options_on_sale(
            panel, is_listed, self._start_weeks, self._stop_weeks, group_of_item, options
        )
        return groups, options

    def combine(self, summaries: Sequence[_PanelSummary]) -> WeeklySummary:
        """Join the summaries of all the panels."""
        options = np.zeros((self._colour_groups.max(initial=0) + 1, len(self._periods)))
        for summary in summaries:
            options[summary.colour_groups] += summary.options
        colour_group, period = options.nonzero()
        columns = [*_SALES_COLUMNS, *_MARKDOWN_AND_STOCKOUT_COLUMNS]
        item_totals = [np.zeros((0, len(columns))), *(own.item_totals for own in summaries)]
        return WeeklySummary(
            Comparisons.joined([summary.recent for summary in summaries]),
            Comparisons.joined([summary.earlier for summary in summaries]),
            pl.from_numpy(np.concatenate(item_totals), columns, orient="row"),
            pl.DataFrame(
                [np.array(self._periods)[period], colour_group, options[colour_group, period]],
                {"number": pl.Int32, "colour_group": pl.UInt32, "options": pl.Float64},
            ),
        )


@kernel
def _sales_totals(panel: Panel, is_recent: Flags, is_earlier: Flags) -> Floats:
    """Return each item's weeks on sale and units sold, with a column for each of `_SALES_COLUMNS`.

    `is_recent` and `is_earlier` mark the weeks of the two windows. An item counts from its first to
    its last week with a sale or with stock on offer. So an item that sells out and is restocked is
    on sale throughout.
    """
    # `life` is DEAD in the weeks when an item was not on offer. `in_stock` is the share of its
    # sizes in stock at the start of a week, and `stocked_units` is the units that those sizes sold.
    # `has_count` marks the weeks whose stock is known.
    life, in_stock, units = panel.life, panel.in_stock, panel.units
    has_count, stocked_units, price = panel.has_count, panel.stocked_units, panel.price
    sell_outs = panel.sell_outs
    totals = np.zeros((len(units), 7))
    for item in range(len(units)):
        first_week, last_week = len(is_recent), -1
        for week in range(len(is_recent)):
            if units[item, week] or (life[item, week] != DEAD and in_stock[item, week] > 0):
                first_week, last_week = min(first_week, week), week
        recent_weeks, earlier_weeks, gross_units, counted_units, units_from_stock = 0, 0, 0, 0, 0
        for week in range(first_week, last_week + 1):
            is_on_sale = life[item, week] != DEAD or units[item, week] > 0
            recent_weeks += is_on_sale and is_recent[week]
            earlier_weeks += is_on_sale and is_earlier[week]
            sold = units[item, week] * is_recent[week]
            gross_units += sold
            is_counted = has_count[item, week] and is_recent[week]
            counted_units += sold * is_counted
            units_from_stock += stocked_units[item, week] * is_counted
        totals[item, 0], totals[item, 1], totals[item, 2] = recent_weeks, earlier_weeks, gross_units
        # Columns 3 and 4 are the units sold at a known price, and in weeks of known stock.
        totals[item, 3], totals[item, 4] = gross_units * (price[item, 0] > 0), counted_units
        totals[item, 5] = units_from_stock
        # Column 6 is the units that a size sold in the weeks in which it sold out.
        for sell_out in range(sell_outs.first[item], sell_outs.first[item + 1]):
            totals[item, 6] += sell_outs.units[sell_out] * is_recent[sell_outs.week[sell_out]]
    return totals


@kernel
def _markdown_and_stockout_totals(panel: Panel, price_ratio: Reals, is_recent: Flags) -> Floats:
    """Return each item's recent marked-down units, weeks with known stock, and weeks out of stock.

    The shape is (items, 3). `price_ratio` is each week's price as a fraction of the full price.

    - An item's weeks count from the first in which a stock count shows it in stock, to the last in
      which any colourway of its style was on offer and in stock.
    - A week with only some sizes missing counts as a fraction of a week out of stock.
    - If a size sold in a week that it began out of stock, there was a delivery, so that week does
      not count as out of stock.
    """
    # `life` is DEAD in the weeks when an item was not on offer. `has_count` marks the weeks whose
    # stock is known, and `stocked_units` is the units sold by sizes in stock at the week's start.
    life, in_stock, units, has_count = panel.life, panel.in_stock, panel.units, panel.has_count
    totals = np.zeros((len(units), 3))
    for style in range(len(panel.first_items) - 1):
        items = range(panel.first_items[style], panel.first_items[style + 1])
        style_last_week = -1
        for item in items:
            for week in range(style_last_week + 1, len(is_recent)):
                if life[item, week] != DEAD and in_stock[item, week] > 0:
                    style_last_week = week
        for item in items:
            marked_down_units, counted_weeks, weeks_out, has_had_stock = 0, 0, 0.0, False
            for week in range(len(is_recent)):
                has_had_stock |= in_stock[item, week] > 0 and has_count[item, week]
                if not is_recent[week]:
                    continue
                marked_down_units += units[item, week] * (
                    price_ratio[item, week] < FULL_PRICE_SHARE
                )
                if (
                    has_had_stock
                    and week <= style_last_week
                    and has_count[item, week]
                    and life[item, week] != DEAD
                ):
                    was_restocked = units[item, week] > panel.stocked_units[item, week]
                    counted_weeks += 1
                    weeks_out += (1 - in_stock[item, week]) * (not was_restocked)
            totals[item, 0], totals[item, 1] = marked_down_units, counted_weeks
            totals[item, 2] = weeks_out
    return totals


@kernel
def _add_options_on_sale(
    panel: Panel,
    is_listed: Flags,
    start_weeks: Numbers,
    stop_weeks: Numbers,
    colour_group_of_item: Numbers,
    options: Floats,
) -> None:
    """Add each item to `options`, the count of items on sale, weighted by its availability.

    `options` has the shape (colour groups, periods). A colour group is the items of one category,
    family and shade. Each period covers the weeks from its entry in `start_weeks` up to, but not
    including, its entry in `stop_weeks`.

    - An item counts in a period if it was in the catalogue, and on offer in at least one week.
    - Its weight is the mean share of its sizes in stock over its weeks on offer.
    - A week that began without stock but had sales counts as fully stocked.
    """
    # `life` is DEAD in the weeks when an item was not on offer.
    life, in_stock, units = panel.life, panel.in_stock, panel.units
    for item in range(len(life)):
        for period in range(len(start_weeks)):
            weeks_on_offer, weeks_in_stock = 0, 0.0
            for week in range(start_weeks[period], stop_weeks[period]):
                if life[item, week] != DEAD:
                    weeks_on_offer += 1
                    was_restocked = in_stock[item, week] == 0 and units[item, week] > 0
                    weeks_in_stock += 1.0 if was_restocked else in_stock[item, week]
            if weeks_on_offer and is_listed[item, period]:
                options[colour_group_of_item[item], period] += weeks_in_stock / weeks_on_offer

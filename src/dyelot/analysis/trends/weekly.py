"""The one pass over items' weeks that appeal and the range are worked out from."""

import datetime as dt
from typing import NamedTuple

import numpy as np
import polars as pl

from dyelot.analysis.demand.contests import Contests, find_contests
from dyelot.analysis.demand.counts import Counts
from dyelot.analysis.demand.evidence import Floats
from dyelot.analysis.demand.life import DEAD, LISTED
from dyelot.analysis.demand.panel import Panel, listed_in, map_panels
from dyelot.analysis.demand.prices import SAME_PRICE
from dyelot.analysis.demand.shelf import Flags, Reals
from dyelot.analysis.demand.shop import Numbers, Shop
from dyelot.analysis.demand.weeks import Weeks, weeks_between
from dyelot.analysis.trends.calendar import Calendar
from dyelot.numeric.compiled import kernel

_TOTALS = [
    "options_recent",
    "options_earlier",
    "gross",
    "with_price",
    "counted",
    "with_stock",
    "sold_out",
]
_HINDRANCES = ["cheap", "stock_weeks", "empty_weeks"]
_LEAD = dt.timedelta(weeks=27)  # before the earlier window, in which items show if they are alive


class Weekly(NamedTuple):
    """What the weeks say."""

    recent: Contests
    earlier: Contests
    items: pl.DataFrame
    """By `item`: its weeks on sale as `options_recent` and `options_earlier`; and of the units that
    it sold in the recent window, `gross`, how many are `with_price`, how many of weeks whose stock
    was `counted`, how many came from that stock, `with_stock`, how many then `sold_out`,
    and how many were `cheap`. Of its `stock_weeks`, it was out of stock for `empty_weeks`."""
    options: pl.DataFrame
    """By recent `number` and `cell`: the listed `options` that were alive and in stock."""


class _Block(NamedTuple):
    """What one panel adds to `Weekly`."""

    recent: Contests
    earlier: Contests
    totals: Floats
    cells: Numbers
    options: Floats


def weeks_of(calendar: Calendar, counted: pl.Series) -> Weeks:
    """Return the weeks that the comparison needs. `counted` has the dates of stock."""
    first, last = calendar.days(calendar.span)
    if calendar.comparison:
        first = max(first, calendar.earlier_days[0] - _LEAD)
    first, last = max(first, calendar.first), min(last, calendar.last)
    return weeks_between(first, last, calendar.lines, counted)


def read_weeks(
    shop: Shop, calendar: Calendar, weeks: Weeks, counts: Counts, cells: pl.Series
) -> Weekly:
    """Gather contests and options. `cells` has each item's."""
    middle = pl.col("date").clip(calendar.first, calendar.last)
    windows = weeks.middles.to_frame().select(
        calendar.is_recent(middle), b=calendar.is_earlier(middle)
    )
    recent, earlier = (window.to_numpy(writable=True) for window in windows)
    periods = calendar.recent_periods
    edges = calendar.edges
    starts = weeks.holding(edges[periods]).clip(0)
    stops = (weeks.holding(edges[1:][periods] - 1) + 1).clip(max=len(weeks))
    cell_of = cells.to_numpy().astype(np.int64)

    def use(panel: Panel) -> _Block:
        # Items of different styles are at the same price if they are marked down alike.
        depth = panel.depth()
        price = panel.price if shop.has_styles else depth
        own_cells, places = np.unique(cell_of[panel.items], return_inverse=True)
        options = np.zeros((len(own_cells), len(periods)))
        is_listed = listed_in(shop, Weeks(edges), panel.items.start, panel.items.stop) == LISTED
        _add_options(panel, is_listed.take(periods, axis=1), starts, stops, places, options)
        return _Block(
            find_contests(panel, price, recent),
            find_contests(panel, price, earlier),
            np.hstack([_totals(panel, recent, earlier), _hindrances(panel, depth, recent)]),
            own_cells,
            options,
        )

    blocks = map_panels(shop, weeks, counts, use)
    options = np.zeros((cell_of.max(initial=0) + 1, len(periods)))
    for block in blocks:
        options[block.cells] += block.options
    cell, period = options.nonzero()
    names = [*_TOTALS, *_HINDRANCES]
    totals = np.concatenate([np.zeros((0, len(names))), *(block.totals for block in blocks)])
    return Weekly(
        Contests.joined([block.recent for block in blocks]),
        Contests.joined([block.earlier for block in blocks]),
        pl.from_numpy(totals, names, orient="row"),
        pl.DataFrame(
            {"number": np.array(periods)[period], "cell": cell, "options": options[cell, period]},
            {"number": pl.Int32, "cell": pl.UInt32, "options": pl.Float64},
        ),
    )


@kernel
def _totals(panel: Panel, recent: Flags, earlier: Flags) -> Floats:
    """Return `_TOTALS` for each item. One that runs out and comes back is on sale throughout."""
    life, in_stock, units = panel.life, panel.in_stock, panel.units
    has_count, stocked_units, price = panel.has_count, panel.stocked_units, panel.price
    sell_outs = panel.sell_outs
    totals = np.zeros((len(units), 7))
    for item in range(len(units)):
        first, last = len(recent), -1
        for week in range(len(recent)):
            if units[item, week] or (life[item, week] != DEAD and in_stock[item, week] > 0):
                first, last = min(first, week), week
        now, then, gross, counted, with_stock = 0, 0, 0, 0, 0
        for week in range(first, last + 1):
            on_sale = life[item, week] != DEAD or units[item, week] > 0
            now += on_sale and recent[week]
            then += on_sale and earlier[week]
            sold = units[item, week] * recent[week]
            gross += sold
            is_counted = has_count[item, week] and recent[week]
            counted += sold * is_counted
            with_stock += stocked_units[item, week] * is_counted
        totals[item, 0], totals[item, 1], totals[item, 2] = now, then, gross
        totals[item, 3], totals[item, 4] = gross * (price[item, 0] > 0), counted
        totals[item, 5] = with_stock
        for n in range(sell_outs.first[item], sell_outs.first[item + 1]):
            totals[item, 6] += sell_outs.units[n] * recent[sell_outs.week[n]]
    return totals


@kernel
def _hindrances(panel: Panel, depth: Reals, recent: Flags) -> Floats:
    """Return `_HINDRANCES` for each item. It is missed only while its style is on sale."""
    life, in_stock, units, has_count = panel.life, panel.in_stock, panel.units, panel.has_count
    totals = np.zeros((len(units), 3))
    for group in range(len(panel.first_items) - 1):
        items = range(panel.first_items[group], panel.first_items[group + 1])
        last = -1
        for item in items:
            for week in range(last + 1, len(recent)):
                if life[item, week] != DEAD and in_stock[item, week] > 0:
                    last = week
        for item in items:
            cheap, weeks, empty, has_begun = 0, 0, 0.0, False
            for week in range(len(recent)):
                has_begun |= in_stock[item, week] > 0 and has_count[item, week]
                if not recent[week]:
                    continue
                cheap += units[item, week] * (depth[item, week] < SAME_PRICE)
                if (
                    has_begun
                    and week <= last
                    and has_count[item, week]
                    and life[item, week] != DEAD
                ):
                    was_restocked = units[item, week] > panel.stocked_units[item, week]
                    weeks, empty = (
                        weeks + 1,
                        empty + (1 - in_stock[item, week]) * (not was_restocked),
                    )
            totals[item, 0], totals[item, 1], totals[item, 2] = cheap, weeks, empty
    return totals


@kernel
def _add_options(
    panel: Panel, is_listed: Flags, starts: Numbers, stops: Numbers, cells: Numbers, options: Floats
) -> None:
    """Count an item that was listed and alive in a period, by how much of it was in stock then."""
    life, in_stock, units = panel.life, panel.in_stock, panel.units
    for item in range(len(life)):
        for period in range(len(starts)):
            alive, stocked = 0, 0.0
            for week in range(starts[period], stops[period]):
                if life[item, week] != DEAD:
                    alive += 1
                    is_restocked = in_stock[item, week] == 0 and units[item, week] > 0
                    stocked += 1.0 if is_restocked else in_stock[item, week]
            if alive and is_listed[item, period]:
                options[cells[item], period] += stocked / alive

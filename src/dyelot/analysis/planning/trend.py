"""Estimate how far each colour's demand has moved since the season that a plan starts from.

The last six months are compared both with that season and with the same months a year before. The
first comparison alone would mistake the seasons for a trend. The second alone would count again a
change that last season already shows. So the trend is the smaller of the two, if they agree.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from dyelot.analysis.calendar.date_range import DateRange
from dyelot.analysis.demand.arrays import Floats
from dyelot.analysis.demand.model import Demand
from dyelot.analysis.planning.basis import Basis
from dyelot.analysis.planning.cells import Cells, Grouping, divide
from dyelot.analysis.planning.line_list import weeks_on_sale

# Each step finds the trend of some groups within others, in what the steps before it have left.
_STEPS = (
    (("category",), ()),
    (("family",), ("category",)),
    (("category", "family"), ("category",)),
    (("family", "shade"), ("category", "family")),
)
_STANDARD_ERRORS = 2.0  # a smaller change is dropped, and a larger one is shrunk less and less
_MAX_FACTOR = 5.0
_BRISK_UNITS = 10  # with so many, an item's sales alone show when it was on sale


class _Change(NamedTuple):
    """Each item's demand, and its weeks on sale, in a later and an earlier window."""

    later: Floats
    earlier: Floats
    weeks: tuple[Floats, Floats] | None
    """None if the weeks on sale are mostly guesses."""


def trend_factors(demand: Demand, cells: Cells, basis: Basis) -> Floats:
    """Return a factor for the demand of each cell, which is one shade within one category.

    The factor is 1 without a clear trend.
    """
    factors = np.ones(len(cells))
    if basis.year_on_year is None or basis.years_back is None:
        return factors
    pairs = [(basis.recent, basis.season), basis.year_on_year]
    changes = [_change_between(demand, cells, *pair) for pair in pairs]
    for keys, parent_keys in _STEPS:
        groups, parents = (cells.by(*own).of_items(cells) for own in (keys, parent_keys))
        so_far = factors[cells.of_item]
        first, second = (
            _clear_log_ratios(change._replace(earlier=change.earlier * so_far), groups, parents)
            for change in changes
        )
        smaller = np.where(np.abs(first) < np.abs(second), first, second)
        factors *= np.exp(smaller * (first * second > 0))[cells.by(*keys).numbers]
    return factors


def _change_between(demand: Demand, cells: Cells, later: DateRange, earlier: DateRange) -> _Change:
    units = demand.wanted_in(later, earlier).T * cells.has_colour[cells.of_item]
    both = units.sum(axis=0)
    is_dated = demand.items.select(pl.col("launched").is_not_null() | pl.col("has_count"))
    is_known = is_dated.to_series().to_numpy() | (both >= _BRISK_UNITS)
    if both @ is_known <= both.sum() / 2:
        return _Change(units[0], units[1], None)
    return _Change(
        units[0], units[1], (weeks_on_sale(demand, later), weeks_on_sale(demand, earlier))
    )


def _clear_log_ratios(change: _Change, groups: Grouping, parents: Grouping) -> Floats:
    """Return the logarithm of each group's growth against its parents', shrunk by its noise.

    It is the growth in the rate of sale, since a range that the buyer cut or widened is no trend.
    The items, and not the units, are what varies by chance.
    """
    later, expected = change.later, change.earlier
    if change.weeks:
        later_weeks, earlier_weeks = map(groups.totals, change.weeks)
        widening = divide(later_weeks, earlier_weeks)[groups.numbers]
        later, expected = later * (widening > 0), expected * widening
    expected = expected * divide(parents.totals(later), parents.totals(expected))[parents.numbers]
    later = later * (parents.spread_totals(expected) > 0)
    observed_total, expected_total = groups.totals(later), groups.totals(expected)
    both = observed_total + expected_total
    items = groups.totals(later + expected > 0)
    squares = groups.totals((later - expected) ** 2)
    spread = squares - (observed_total - expected_total) ** 2 / (items + 1)
    variance = divide(np.maximum(spread, both), (both / 2) ** 2)
    ratio = divide(observed_total, expected_total, 1).clip(1 / _MAX_FACTOR, _MAX_FACTOR)
    difference = divide(observed_total - expected_total, both / 2)
    trust = (1 - divide(_STANDARD_ERRORS**2 * variance, difference**2, 1)).clip(0)
    return np.asarray(trust * np.log(ratio))

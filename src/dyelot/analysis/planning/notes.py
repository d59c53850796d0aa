"""Say what a plan rests on, how it did in past seasons, and what it could not account for."""

from collections.abc import Sequence
from statistics import fmean

import polars as pl

from dyelot.analysis.calendar.date_range import format_date_range
from dyelot.analysis.demand.large_lines import describe_capped_lines
from dyelot.analysis.demand.markdowns import Elasticity
from dyelot.analysis.planning.backtest import family_miss
from dyelot.analysis.planning.basis import Basis
from dyelot.analysis.planning.forecast import SeasonForecast
from dyelot.analysis.planning.reasons import KNOWN_SHARE, Row
from dyelot.feedback.summary import pluralise

_WHOLE_SEASON = 0.95
_EXAMPLE_PRICE = 0.7  # of the full price
_NOTABLE_SHARE = 0.02  # of units; so many without a colour are worth a note


def plan_notes(
    forecast: SeasonForecast, category: str | None, misses: Sequence[float] | None = None
) -> list[str]:
    """Return a plan's notes. `misses` replaces those of the plan by colour, in each past season."""
    figures = forecast.figures.filter(category=category) if category else forecast.figures
    totals = figures.select(pl.col("sold", "lost", "extra", "priced", "counted").sum()).row(
        0, named=True
    )
    shop = forecast.demand.shop
    notes = [*_describe_history(forecast.basis), describe_backtest(forecast, misses)]
    if totals["sold"]:
        notes += [_describe_stock(totals), _describe_markdowns(totals, forecast.demand.elasticity)]
    return [
        *notes,
        _describe_opening_stock(forecast),
        *describe_capped_lines(shop.capped_lines, shop.items["item_id"]),
        *_describe_colourless(forecast),
    ]


def describe_backtest(forecast: SeasonForecast, misses: Sequence[float] | None = None) -> str:
    """Say how far the plan missed in the store's past seasons, beside last year's mix."""
    seasons, cells = forecast.backtest.seasons, forecast.cells
    if not seasons:
        return (
            "The plan could not be tested on a past season, which needs 14 months of sales, so the "
            "widths of its ranges are assumed."
        )
    misses = misses or [family_miss(cells, own.shares, cells.totals(own.wanted)) for own in seasons]
    days = format_date_range(
        seasons[0].evidence.basis.planned.first, seasons[-1].evidence.basis.planned.last
    )
    return (
        f"In a backtest on {pluralise(len(seasons), 'past season')} ({days}), the plan missed by "
        f"{fmean(misses):.1%}, and last year's mix missed by "
        f"{fmean(own.last_years_miss for own in seasons):.1%}. "
        "The miss is the share of a category's units that went to the wrong colour family."
    )


def _describe_history(basis: Basis) -> list[str]:
    season = format_date_range(*basis.season)
    if basis.years_back is None:
        return [
            "Too little history: the sales do not reach the same season of an earlier year. The "
            f"shares are those of {season}, and take no account of the season."
        ]
    start = f"The plan starts from the same season of an earlier year, {season}."
    if basis.coverage < _WHOLE_SEASON:
        start += f" The history covers only {basis.coverage:.0%} of that season."
    if basis.year_on_year is None:
        return [start, "There is too little history for a trend, which needs 14 months."]
    return [
        start,
        f"The trend is any clear change that {format_date_range(*basis.recent)} shows since "
        "that season.",
    ]


def _describe_stock(totals: Row) -> str:
    known = totals["counted"] / totals["sold"]
    if not known:
        return (
            "Not accounted for: stock. None is known for that season, so a colour that sold out "
            "gets too few units. Load it with `dyelot stock`."
        )
    note = (
        f"Stock-outs hid about {totals['lost'] / totals['sold']:.0%} more units, which are added."
    )
    if known < KNOWN_SHARE:
        note += f" Stock is known for only {known:.0%} of the units that sold."
    return note


def _describe_markdowns(totals: Row, elasticity: Elasticity) -> str:
    known = totals["priced"] / totals["sold"]
    if not known:
        return (
            "Not accounted for: price. The sales have none, so a colour that was marked down gets "
            "too many units."
        )
    if not totals["extra"]:
        return "No markdown was seen in that season."
    source = (
        "as this shop's markdowns show" if elasticity.is_measured else "which is mostly assumed"
    )
    note = (
        f"About {totals['extra'] / totals['sold']:.0%} of units sold only because of markdowns, "
        f"and are taken out: {1 - _EXAMPLE_PRICE:.0%} off sells "
        f"{_EXAMPLE_PRICE**-elasticity.value:.1f} times as much, {source}."
    )
    if known < KNOWN_SHARE:
        note += f" Prices are known for only {known:.0%} of the units that sold."
    return note


def _describe_opening_stock(forecast: SeasonForecast) -> str:
    counted = forecast.demand.items["counted"].drop_nulls()
    if counted.is_empty():
        return "No stock has been counted, so none is taken off the units to buy."
    return (
        "The stock at the start of the season is estimated from counts up to "
        f"{counted.sort()[-1]}, less the sales since and those expected until then. Orders that "
        "have not yet arrived are not known."
    )


def _describe_colourless(forecast: SeasonForecast) -> list[str]:
    share = forecast.colourless_share
    if not share >= _NOTABLE_SHARE:
        return []
    return [
        f"{share:.0%} of that season's units have no item or no colour, and are left out of the "
        "colours' shares."
    ]

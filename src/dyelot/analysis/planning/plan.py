"""Make a buy plan from a store, and save it."""

import datetime as dt
from dataclasses import dataclass

import polars as pl

from dyelot.analysis.calendar.date_range import DateRange, format_date_range
from dyelot.analysis.calendar.sales_calendar import SalesCalendar
from dyelot.analysis.demand.shop import Shop, gather_shop, known_category, look_up
from dyelot.analysis.planning.basis import choose_basis
from dyelot.analysis.planning.past_demand import read_history
from dyelot.analysis.planning.shares import CELL, planned_shares
from dyelot.analysis.planning.units import with_units
from dyelot.analysis.planning.words import plan_notes, with_advice
from dyelot.arguments import (
    DateLike,
    PathLike,
    as_date,
    as_optional_text,
    as_path,
    as_positive_integer,
)
from dyelot.errors import InputError
from dyelot.io.readers.export import save_table
from dyelot.retail.likely_dates import Reader, with_likely_dates
from dyelot.settings import TrendsSettings
from dyelot.store.snapshot import Store, as_store

COLUMNS = [*CELL, "options", "units", "low", "high", "action", "reason"]
_LONGEST = 371  # days: a year of 53 weeks
_MOST_UNITS = 10**12
_FEWEST_SOLD = 30  # units with a colour, to plan from
_SOME = 0.02  # of units: so many without a colour are worth a note


@dataclass(frozen=True)
class Plan:
    """How to spread a buy over colours."""

    rows: pl.DataFrame
    """A row a category, family and shade, with `COLUMNS`."""
    notes: list[str]
    """What it rests on, and what it could not account for."""

    def save(self, path: PathLike) -> None:
        """Write a CSV file, or a workbook that has the notes too."""
        save_table(self.rows, as_path(path, "path"), title="Plan", notes=self.notes)


def plan(
    store: Store | PathLike,
    first: DateLike,
    last: DateLike,
    units: int,
    *,
    category: str | None = None,
) -> Plan:
    """Spread `units` over colours for the days from `first` to `last`, by the sales before them.

    The units are whole and sum to `units`. With a `category`, all go to that one.
    """
    season = DateRange(as_date(first, "first"), as_date(last, "last"))
    units, category = as_positive_integer(units, "units"), as_optional_text(category, "category")
    return plan_from(as_store(store).table, season, units, category)


def plan_from(read: Reader, planned: DateRange, units: int, category: str | None = None) -> Plan:
    """Do `plan` for tables that `read` gives."""
    _check(planned, units)
    read = with_likely_dates(read)
    sales = read("sales").filter(pl.col("date") < planned.first)
    days = sales.group_by("date").len().collect()
    if days.is_empty():
        raise InputError(
            f"there is too little history: the store has no sales before {planned.first}"
        )
    shop = gather_shop(read, sales)
    if shop.items["family"].is_null().all():
        raise InputError("no item has a colour yet. Load some with `dyelot catalogue`.")
    category = category and known_category(shop.items["category"], category)
    traded = _traded(days)
    basis = choose_basis(planned, traded)
    history = read_history(shop, basis, traded, days)
    cells = planned_shares(history.items)
    if category:
        cells = cells.filter(category=category)
    if cells["sold"].sum() < _FEWEST_SOLD:
        raise InputError(
            f"there is too little history: {cells['sold'].sum():.0f} units with a colour sold in "
            f"{format_date_range(*basis.season)}, and a plan needs {_FEWEST_SOLD}."
        )
    cells = with_units(cells, units, history.renewal, is_seasonal=basis.years_back is not None)
    notes = plan_notes(cells, basis, history.elasticity)
    notes += _left_out(shop, basis.season)
    cells = with_advice(cells.filter(pl.col("units") + pl.col("sold") > 0), basis)
    largest_first = [-pl.sum("units").over(CELL[:depth]) for depth in (1, 2, 3)]
    order = [key for pair in zip(largest_first, CELL, strict=True) for key in pair]
    return Plan(cells.sort(order).select(COLUMNS), notes)


def _check(planned: DateRange, units: int) -> None:
    if not 0 < planned.length <= _LONGEST:
        raise InputError(
            "the first day (--from, or `first`) must not be after the last (--to, or `last`), "
            "nor over a year before it"
        )
    if units > _MOST_UNITS:
        raise InputError(f"`units` must be at most {_MOST_UNITS:,}, not {units:,}")


def _traded(days: pl.DataFrame) -> DateRange:
    """Return the days of real trade, which a mistyped year does not stretch."""
    calendar = SalesCalendar(TrendsSettings(), days, dt.date.max)
    return calendar.days(calendar.trading_periods).within(DateRange(calendar.first, calendar.last))


def _left_out(shop: Shop, season: DateRange) -> list[str]:
    has_colour = look_up(shop.items["family"].is_not_null()).fill_null(False)
    units = pl.col("quantity").clip(0)
    lines = shop.lines.lazy().filter(pl.col("date").is_between(*season))
    share = lines.select((units * ~has_colour).sum() / units.sum()).collect().item()
    if not share >= _SOME:
        return []
    return [f"{share:.0%} of that season's units have no item or no colour, and are left out."]

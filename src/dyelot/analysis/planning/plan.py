"""Make a buy plan from a store, and save it."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from dyelot.analysis.calendar.date_range import DateRange, format_date_range
from dyelot.analysis.demand.count_table import CountTable
from dyelot.analysis.demand.counts import follow_stock
from dyelot.analysis.demand.model import Demand, fit_demand, model_weeks
from dyelot.analysis.demand.shop import gather_shop, known_category
from dyelot.analysis.planning.actions import STEPS
from dyelot.analysis.planning.cells import CELL
from dyelot.analysis.planning.forecast import SeasonForecast, forecast_season
from dyelot.analysis.planning.item_order import order_by_item
from dyelot.analysis.planning.notes import plan_notes
from dyelot.analysis.planning.order import ORDER_COLUMNS, order_by_colour
from dyelot.analysis.planning.workbook import plan_sheets
from dyelot.arguments import (
    DateLike,
    PathLike,
    argument_error,
    as_date,
    as_optional_text,
    as_path,
    as_positive_integer,
)
from dyelot.errors import InputError
from dyelot.io.readers.export import save_table
from dyelot.io.readers.read import open_table
from dyelot.retail.likely_dates import Reader, with_likely_dates
from dyelot.store.snapshot import Store, as_store

_KEYS = {"family": CELL[:2], "shade": CELL, "item": CELL}
_COLOUR_COLUMNS = ["options", "units", "low", "high", "action", "reason", *ORDER_COLUMNS]
_COLOUR_COLUMNS += ["last_year", *STEPS, "last_year_options", "return_rate"]
_ITEM_COLUMNS = ["item_id", *CELL, "units", "low", "high", "reason", *ORDER_COLUMNS]
_MAX_DAYS = 371  # a year of 53 weeks
_MAX_UNITS = 10**12
_MIN_UNITS_SOLD = 30  # with a colour, to plan from

_PLAN_COLUMNS = {"family", "units", "low", "high"}


@dataclass(frozen=True)
class Plan:
    """How to spread a season's buy over colours or items."""

    rows: pl.DataFrame
    """A row for each shade or family of each category, or for each item."""
    notes: list[str]
    """What the plan rests on, how it did in past seasons, and what it could not account for."""
    season: DateRange
    _store: Store | None = field(default=None, repr=False, compare=False)

    def save(self, path: PathLike) -> None:
        """Write a CSV file, or a workbook that also has totals by family, and the notes.

        An existing file is replaced only if it is a plan.
        """
        target = as_path(path, "path")
        if self._store:
            self._store.refuse_as_output(target)
        if target.is_file() and target.stat().st_size and not _is_saved_plan(target):
            raise InputError(
                f"{target} is not an earlier plan, and the output would replace it. Choose another "
                "path for the output, or delete that file."
            )
        save_table(self.rows, target, lambda: plan_sheets(self.rows, self.notes, self.season))


def _is_saved_plan(path: Path) -> bool:
    """Return whether a file is a table with the columns that every plan has."""

    def count_plan_columns(header: Sequence[str]) -> int:
        return len(_PLAN_COLUMNS & {heading.lower() for heading in header})

    try:
        with open_table(str(path), count_plan_columns) as table:
            return count_plan_columns(table.header) == len(_PLAN_COLUMNS)
    except InputError:
        return False


def plan(
    store: Store | PathLike,
    first: DateLike,
    last: DateLike,
    units: int,
    *,
    category: str | None = None,
    by: str = "shade",
) -> Plan:
    """Spread `units` over the days from `first` to `last`, using only the sales before them.

    The units are whole and sum to `units`. With a `category`, they all go to that category. `by` is
    "family", "shade", or "item" for the listed items that will be on sale, new ones included.
    """
    season = DateRange(as_date(first, "first"), as_date(last, "last"))
    units, category = as_positive_integer(units, "units"), as_optional_text(category, "category")
    if not isinstance(by, str) or by.lower() not in _KEYS:
        raise argument_error("by", "'family', 'shade' or 'item'", by)
    store = as_store(store)
    return replace(plan_from(store.table, season, units, category, by.lower()), _store=store)


def plan_from(
    read: Reader, season: DateRange, units: int, category: str | None = None, by: str = "shade"
) -> Plan:
    """Do `plan` for the tables that `read` returns."""
    _check_arguments(season, units)
    demand = demand_before(read, season.first)
    category = category and known_category(demand.items["category"], category)
    forecast = forecast_season(demand, season)
    _check_history(forecast, None if by == "item" else category)
    keys, misses = _KEYS[by], None
    if by == "item":
        rows, misses = order_by_item(forecast, units, category)
        rows = rows.sort("units", "item_id", descending=[True, False]).select(_ITEM_COLUMNS)
    else:
        rows = order_by_colour(forecast, keys[1:], units, category).select(*keys, *_COLOUR_COLUMNS)
    largest_first = [
        (-pl.sum("units").over(keys[: depth + 1]), key) for depth, key in enumerate(keys)
    ]
    rows = rows.sort([key for pair in largest_first for key in pair], maintain_order=True)
    return Plan(rows, plan_notes(forecast, category, misses), season)


def demand_before(read: Reader, first: dt.date) -> Demand:
    """Fit the model of demand to the sales before a day.

    If there are later sales, the plan is for a past season, so later counts are left out too.
    """
    read = with_likely_dates(read)
    all_days = read("sales").group_by("date").len().collect()
    days_sold = all_days.filter(pl.col("date") < first)
    if days_sold.is_empty():
        raise InputError(f"there is too little history: the store has no sales before {first}")
    shop = gather_shop(read, read("sales").filter(pl.col("date") < first))
    if shop.items["family"].is_null().all():
        raise InputError("no item has a colour yet. Load some with `dyelot catalogue`.")
    counts = CountTable(shop, until=first if days_sold.height < all_days.height else None)
    days, weeks = model_weeks(days_sold, counts)
    return fit_demand(shop, days, weeks, follow_stock(shop, counts, weeks.edges))[0]


def _check_arguments(season: DateRange, units: int) -> None:
    if not 0 < season.length <= _MAX_DAYS:
        raise InputError(
            "the first day (--from, or `first`) must not be after the last (--to, or `last`), "
            "nor over a year before it"
        )
    if units > _MAX_UNITS:
        raise InputError(f"`units` must be at most {_MAX_UNITS:,}, not {units:,}")


def _check_history(forecast: SeasonForecast, category: str | None) -> None:
    figures = forecast.figures.filter(category=category) if category else forecast.figures
    if (sold := figures["sold"].sum()) < _MIN_UNITS_SOLD:
        raise InputError(
            f"there is too little history: {sold:.0f} units with a colour sold in "
            f"{format_date_range(*forecast.basis.season)}, and a plan needs {_MIN_UNITS_SOLD}."
        )

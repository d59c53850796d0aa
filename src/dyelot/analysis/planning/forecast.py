"""Forecast a season, and gather by cell everything that its plan and its advice quote."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from dyelot.analysis.calendar.date_range import DateRange
from dyelot.analysis.demand.arrays import Floats
from dyelot.analysis.demand.model import Demand
from dyelot.analysis.demand.shop import look_up
from dyelot.analysis.planning.backtest import Backtest, run_backtest
from dyelot.analysis.planning.basis import Basis, choose_basis, last_days
from dyelot.analysis.planning.cells import Cells, Grouping, divide
from dyelot.analysis.planning.line_list import weeks_on_sale
from dyelot.analysis.planning.mix import Evidence, forecast_mix, gather_evidence
from dyelot.analysis.planning.ranges import Shares, fit_width
from dyelot.retail.sales.totals import IS_ADJUSTMENT

# The errors of a share before any backtest, as parts of that share.
_YEARLY_DRIFT = 0.12  # how far a well-known share moves in a year
_DRIFT_BETWEEN_SEASONS = 0.3  # the same, if the shares are another season's
_ADJUSTMENT_ERROR = 0.3  # of what was added for stock-outs, or taken out for markdowns
_DAYS_FOR_PACE = 56  # the latest days, whose rate of sale goes on until the season starts
_MAX_GROWTH = 2.0  # of the whole shop's demand in a year, either way


@dataclass(frozen=True)
class SeasonForecast:
    """The forecast of one season, which does not depend on the size of the buy."""

    demand: Demand
    cells: Cells
    evidence: Evidence
    backtest: Backtest
    shares: Floats
    """Each cell's share of the season's demand."""

    @property
    def basis(self) -> Basis:
        """The windows of history behind the forecast."""
        return self.evidence.basis

    @cached_property
    def expected_units(self) -> float:
        """The season's demand for all the cells: last season's, with the shop's growth since."""
        basis, growth = self.basis, 1.0
        if basis.year_on_year and basis.years_back:
            windows = (basis.recent, basis.season, *basis.year_on_year)
            pace = divide(
                self.demand.wanted_in(*windows).sum(axis=0),
                np.array([days.length for days in windows]),
            )
            # As with a colour's trend, this is the smaller of two changes, if they agree.
            growth = float(np.median([1, *divide(pace[::2], pace[1::2], 1)]))
        growth = min(max(growth, 1 / _MAX_GROWTH), _MAX_GROWTH)
        return float(self.evidence.season.sum()) / basis.coverage * growth

    @cached_property
    def opening_stock(self) -> Floats:
        """The units of each item that should be left when the season starts, or NaN if unknown."""
        latest = last_days(self.basis.history, _DAYS_FOR_PACE)
        gap = (self.basis.planned.first - latest.last).days - 1
        to_sell = self.demand.wanted_in(latest)[:, 0] * gap / latest.length
        return np.asarray((self.demand.items["on_hand"].to_numpy() - to_sell).clip(0).round())

    @cached_property
    def colourless_share(self) -> float:
        """The share of last season's units that have no item or no colour. NaN if none sold."""
        lines = self.demand.shop.lines.lazy().filter(pl.col("date").is_between(*self.basis.season))
        has_colour = look_up(self.demand.items["family"].is_not_null()).fill_null(False)
        units = pl.col("units").cast(pl.Int64).clip(0)
        return float(lines.select((units * ~has_colour).sum() / units.sum()).collect().item())

    @cached_property
    def figures(self) -> pl.DataFrame:
        """A row for each cell that has a colour, with figures that can all be added up.

        The columns from `sold` to `planned` are the stages from last season's units to the plan.
        """
        demand, evidence, season = self.demand, self.evidence, self.basis.season
        in_season = demand.week_shares(season)[:, 0]
        sold, lost, extra, counted = (
            (own @ in_season).astype(np.float64)
            for own in (demand.sold, demand.lost, demand.extra, demand.counted)
        )
        adjustment = lost - extra
        sold_in_year, returned = _sales_and_returns(demand, self.basis.year)
        by_item = {
            "sold": sold,
            "with_lost": sold + lost,
            "lost": lost,
            "extra": extra,
            "counted": counted,
            "priced": sold * demand.items["has_price"].to_numpy(),
            "sold_squares": sold**2,
            "sold_by_adjustment": sold * adjustment,
            "adjustment_squares": adjustment**2,
            "offered": (weeks_on_sale(demand, season) > 0) | (sold > 0),
            "listed": evidence.lines.is_listed,
            "stock": np.nan_to_num(self.opening_stock),
            "items_in_stock_counts": ~np.isnan(self.opening_stock),
            "sold_in_year": sold_in_year,
            "returned": returned,
        }
        columns = {name: self.cells.totals(values) for name, values in by_item.items()}
        columns |= {
            "at_full_price": evidence.season,
            "with_trend": evidence.season * evidence.trend,
            "planned": self.shares * self.expected_units,
            "rest_of_year": evidence.rest_of_year,
            "purchases": columns["sold"] / evidence.lump,
        }
        figures = self.cells.keys.with_columns(**columns).with_row_index("cell")
        return figures.filter(pl.col("planned") + pl.col("sold") + pl.col("stock") > 0)

    def errors(self, keys: list[str]) -> Floats:
        """Return the error of the share of each cell's group, as wide as the backtest has shown."""
        groups = self.cells.by(*keys)
        past = [
            (
                self._shares_of(groups, own.evidence, own.shares),
                groups.totals(self.cells.totals(own.wanted)),
            )
            for own in self.backtest.seasons
        ]
        return (
            fit_width(past)
            * self._shares_of(groups, self.evidence, self.shares).error[groups.numbers]
        )

    def _shares_of(self, groups: Grouping, evidence: Evidence, shares: Floats) -> Shares:
        """Add up the cells' shares, and model their errors."""
        in_season = self.demand.week_shares(evidence.basis.season)[:, 0]
        lost, extra = (
            self.cells.totals(own @ in_season) for own in (self.demand.lost, self.demand.extra)
        )
        adjusted = groups.totals(lost + extra) / (groups.totals(evidence.season + extra) + 1)
        # Both last season and the next are a few items, each with its own luck.
        expected = groups.totals(shares * evidence.season.sum() / evidence.lump)
        luck = divide(1 + evidence.renewal, expected)
        drift = _YEARLY_DRIFT if evidence.basis.years_back else _DRIFT_BETWEEN_SEASONS
        error = np.sqrt(luck + drift**2 + (_ADJUSTMENT_ERROR * adjusted) ** 2)
        return Shares(groups.totals(shares), error)


def forecast_season(demand: Demand, planned: DateRange) -> SeasonForecast:
    """Forecast the days `planned`, with the weights that did best in the shop's past seasons."""
    cells = Cells(demand.items)
    evidence = gather_evidence(demand, cells, choose_basis(planned, demand.days))
    backtest = run_backtest(demand, cells, planned.length)
    shares = forecast_mix(cells, evidence, backtest.weights)
    return SeasonForecast(demand, cells, evidence, backtest, shares)


def _sales_and_returns(demand: Demand, days: DateRange) -> tuple[Floats, Floats]:
    """Return the units of each item that were sold in some days, and those that were returned."""
    units = pl.col("units")
    returns = demand.shop.lines.lazy().filter(
        units < 0, ~IS_ADJUSTMENT, pl.col("date").is_between(*days)
    )
    item, returned = returns.select("item", -units).drop_nulls().collect()
    by_item = np.bincount(item.to_numpy(), returned.to_numpy(), demand.items.height)
    return demand.sold_in(days)[:, 0], by_item.astype(np.float64)

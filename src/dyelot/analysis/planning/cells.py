"""Number the plan's cells. A *cell* is the items of one category, family and shade."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from dyelot.analysis.demand.arrays import Flags, Floats, Numbers

CELL = ["category", "family", "shade"]


class Cells:
    """The cells of a shop's items. Those of the items without a colour have a null family."""

    def __init__(self, items: pl.DataFrame) -> None:
        self.keys = items.select(CELL).unique().sort(CELL)
        """The category, family and shade of each cell."""
        self.of_item = _row_numbers(items, self.keys)
        self.has_colour: Flags = self.keys["family"].is_not_null().to_numpy()
        self._groupings: dict[tuple[str, ...], Grouping] = {}

    def __len__(self) -> int:
        return self.keys.height

    def totals(self, by_item: np.ndarray) -> Floats:
        """Add up a value of each item by cell, leaving out the items that have no colour."""
        return np.asarray(np.bincount(self.of_item, by_item, len(self)) * self.has_colour, float)

    def by(self, *keys: str) -> "Grouping":
        """Return the grouping of the cells by some of their keys. With none, it has one group."""
        if keys not in self._groupings:
            self._groupings[keys] = Grouping(_group_numbers(self.keys, keys))
        return self._groupings[keys]


class Grouping(NamedTuple):
    """A partition of some things, such as cells or items, into numbered groups."""

    numbers: Numbers

    def totals(self, values: np.ndarray) -> Floats:
        """Return the sum of `values` in each group."""
        return np.bincount(self.numbers, values).astype(np.float64, copy=False)

    def spread_totals(self, values: np.ndarray) -> Floats:
        """Return, for each member, the sum of `values` in its group."""
        return self.totals(values)[self.numbers]

    def shares(self, values: np.ndarray) -> Floats:
        """Return each member's share of its group's total, or 0 if that total is 0."""
        return divide(values, self.spread_totals(values))

    def of_items(self, cells: Cells) -> "Grouping":
        """Turn a grouping of cells into the same grouping of their items."""
        return Grouping(self.numbers[cells.of_item])


def divide(top: np.ndarray | float, bottom: np.ndarray | float, otherwise: float = 0) -> Floats:
    """Divide, and return `otherwise` wherever the divisor is not positive."""
    result = np.full(np.broadcast(top, bottom).shape, otherwise, np.float64)
    np.divide(top, bottom, out=result, where=np.asarray(bottom) > 0)
    return result


def _group_numbers(rows: pl.DataFrame, keys: Sequence[str]) -> Numbers:
    if not keys:
        return np.zeros(rows.height, np.int64)
    return _row_numbers(rows, rows.select(keys).unique().sort(keys))


def _row_numbers(rows: pl.DataFrame, distinct: pl.DataFrame) -> Numbers:
    """Return the position in `distinct` of each row's keys."""
    numbered = rows.select(distinct.columns).join(
        distinct.with_row_index("number"),
        on=distinct.columns,
        how="left",
        nulls_equal=True,
        maintain_order="left",
    )
    return numbered["number"].to_numpy().astype(np.int64)

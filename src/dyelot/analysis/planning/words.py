"""A plan in a buyer's words: each row's action and reason, and what the whole rests on."""

import math
from typing import Any

import polars as pl

from dyelot.analysis.calendar.date_range import format_date_range
from dyelot.analysis.demand.markdowns import Elasticity
from dyelot.analysis.planning.basis import Basis
from dyelot.feedback.summary import pluralise

Row = dict[str, Any]
_NOTABLE = 1.1  # a factor on last year's mix that is a change of course
_WORTH_SAYING = 0.03  # of a cell's units
_FEWEST_UNITS, _FEWEST_OPTIONS = 30, 3  # with fewer, a cell is thin
_KNOWN_FOR = 0.8  # of units: with price or stock known for so many, it is accounted for
_MOSTLY = 0.6  # of a cell's units
_WHOLE = 0.95  # of a season
_EXAMPLE_PRICE = 0.7


def with_advice(cells: pl.DataFrame, basis: Basis) -> pl.DataFrame:
    """Add `action` and `reason`."""
    as_usual = pl.col("sold") * pl.sum("hidden") / pl.sum("sold")
    rows = cells.with_columns(hidden_as_usual=as_usual).to_dicts()
    return cells.with_columns(
        action=pl.Series([_action(row, basis) for row in rows], dtype=pl.String),
        reason=pl.Series([_reason(row, basis) for row in rows], dtype=pl.String),
    )


def _is_thin(row: Row) -> bool:
    return bool(row["sold"] < _FEWEST_UNITS or row["offered"] < _FEWEST_OPTIONS)


def _action(row: Row, basis: Basis) -> str:
    """Set the units against those of last year's mix."""
    if _is_thin(row) or basis.years_back is None:
        return "unsure"
    if row["units"] >= max(_NOTABLE * row["as_before"], row["as_before"] + 1):
        return "buy more"
    if row["units"] <= min(row["as_before"] / _NOTABLE, row["as_before"] - 1):
        return "buy less"
    return "hold"


def _reason(row: Row, basis: Basis) -> str:
    sold = round(row["sold"])
    when = {1: "last season", None: "lately"}.get(basis.years_back, f"{basis.years_back} years ago")
    said = [f"Sold none {when}, but some at other times."]
    if sold:
        said = [
            f"Sold {sold:,} in {pluralise(round(row['offered']), 'option')} {when}; that mix would "
            f"give {row['as_before']:,.0f}."
        ]
    if row["hidden_as_usual"] - row["hidden"] >= max(_WORTH_SAYING * sold, 1):
        said.append("It sold out less than other colours, which get more for that.")
    elif row["hidden"] >= max(_WORTH_SAYING * sold, 1):
        said.append(f"It sold out, and about {_roughly(row['hidden'])} more were wanted.")
    if row["bought"] >= max(_WORTH_SAYING * sold, 1):
        said.append(f"About {_roughly(row['bought'])} sold only because of markdowns.")
    if abs(row["trend"] - 1) >= _WORTH_SAYING:
        way, does = ("rising", "adds") if row["trend"] > 1 else ("falling", "takes off")
        said.append(f"Demand for it is {way}, which {does} {abs(row['trend'] - 1):.0%}.")
    if not _is_thin(row) and row["largest"] > _MOSTLY * row["sold"]:
        said.append(f"One item made {row['largest'] / row['sold']:.0%} of it.")
    if _is_thin(row):
        said.append("That is little to go by, so it leans on its family and the rest of the shop.")
    if basis.years_back is None:
        said.append("Too little history: these are another season's shares.")
    if sold and not row["with_stock"]:
        said.append("Its stock is unknown, so any sell-out is not allowed for.")
    elif row["with_stock"] < _KNOWN_FOR * row["sold"]:
        said.append("Its stock is only partly known, so more may have been wanted.")
    if row["with_price"] < _KNOWN_FOR * row["sold"]:
        said.append("Its prices are unknown, so any markdown is not allowed for.")
    return " ".join(said)


def _roughly(units: float) -> str:
    """Keep two digits of an estimate."""
    return f"{round(units, 1 - math.floor(math.log10(units))):,.0f}"


def plan_notes(cells: pl.DataFrame, basis: Basis, elasticity: Elasticity) -> list[str]:
    """Say what the plan rests on, and what it could not account for."""
    totals = cells.select(pl.col("sold", "hidden", "bought", "with_price", "with_stock").sum())
    total = totals.row(0, named=True)
    return [*_of_history(basis), _of_stock(total), _of_markdowns(total, elasticity)]


def _of_history(basis: Basis) -> list[str]:
    season = format_date_range(*basis.season)
    if basis.years_back is None:
        notes = [
            "Too little history: the sales do not reach the same season of an earlier year. The "
            f"shares are those of {season}, and know nothing of the season."
        ]
    else:
        notes = [f"It starts from the same season of an earlier year, {season}."]
        if basis.coverage < _WHOLE:
            notes[0] += f" The history covers only {basis.coverage:.0%} of that season."
    if basis.trend is None:
        return [*notes, "There is too little history for a trend, which needs 14 months."]
    now, _ = basis.trend
    return [
        *notes,
        f"It adds half of the clear changes of {format_date_range(*now)} on the year before.",
    ]


def _of_stock(total: Row) -> str:
    known = total["with_stock"] / total["sold"]
    if not known:
        return (
            "Not accounted for: stock. None is known for that season, so a colour that sold out "
            "gets too few units. Load it with `dyelot stock`."
        )
    said = (
        f"Stock-outs hid about {total['hidden'] / total['sold']:.0%} more units, which are added."
    )
    if known < _KNOWN_FOR:
        said += f" Stock is known for only {known:.0%} of the units that sold."
    return said


def _of_markdowns(total: Row, elasticity: Elasticity) -> str:
    known = total["with_price"] / total["sold"]
    if not known:
        return (
            "Not accounted for: price. The sales have none, so a colour that was marked down gets "
            "too many units."
        )
    if not total["bought"]:
        return "No markdown was seen in that season."
    how = "as this shop's markdowns show" if elasticity.is_measured else "which is mostly assumed"
    said = (
        f"Markdowns bought about {total['bought'] / total['sold']:.0%} of units, which are taken "
        f"out: {1 - _EXAMPLE_PRICE:.0%} off sells {_EXAMPLE_PRICE**-elasticity.value:.1f} times as "
        f"much, {how}."
    )
    if known < _KNOWN_FOR:
        said += f" Prices are known for only {known:.0%} of the units that sold."
    return said

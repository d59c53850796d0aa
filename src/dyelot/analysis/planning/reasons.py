"""Say in a buyer's words why each row of a plan has its action and its units."""

import math
from typing import Any

import polars as pl

from dyelot.analysis.planning.actions import BUY_LESS, BUY_MORE, HOLD, STEPS
from dyelot.analysis.planning.basis import Basis
from dyelot.feedback.summary import pluralise

Row = dict[str, Any]
KNOWN_SHARE = 0.8
"""Price or stock is accounted for if it is known for this share of the units that sold."""
_MIN_STEP = 0.03  # of last year's share; a smaller step is not mentioned
_MAX_WEEKS_OF_COVER = 999


def with_reasons(rows: pl.DataFrame, basis: Basis) -> pl.DataFrame:
    """Add the `reason` to the rows of `advise_colours`. Its first sentence is the main cause."""
    reasons = [" ".join(filter(None, _sentences(row, basis))) for row in rows.iter_rows(named=True)]
    return rows.with_columns(reason=pl.Series(reasons, dtype=pl.String))


def describe_returns(row: Row) -> str:
    """Return a sentence on a colour that is returned far more than others."""
    return (
        f"Returns are high: {row['return_rate']:.0%} of its units are returned, against "
        f"{row['others_return_rate']:.0%} for other colours."
    )


def _sentences(row: Row, basis: Basis) -> list[str]:
    when = {1: "last season", None: "in the last six months"}.get(
        basis.years_back, f"{basis.years_back} years ago"
    )
    exceptions = [
        _describe_cover(row, basis) if row["is_covered"] else "",
        describe_returns(row) if row["is_returned"] else "",
    ]
    if row["sold"] < 0.5:
        if row["rest_of_year"]:
            return [
                *exceptions,
                f"It sold none {when}, so its units come from the rest of the year.",
            ]
        if row["share"]:
            return [
                *exceptions,
                "It has no recent sales, so its "
                f"{pluralise(round(row['listed']), 'listed option')} get an average share.",
            ]
        return [*exceptions, "It has not sold for a year."]
    sold = pluralise(round(row["sold"]), "unit")
    options = pluralise(round(row["offered"]), "option")
    scope = "its category's units" if row["category"] else "units"
    summary = (
        f"The plan gives it {row['share']:.1%} of {scope}, against {row['last_year_share']:.1%} "
        f"{when} ({sold} in {options})."
    )
    causes = [_describe_hold(row), *_describe_steps(row), summary]
    ordered = (
        [*exceptions, *causes]
        if row["action"] != BUY_LESS or row["is_covered"]
        else [*causes, *exceptions]
    )
    return [*ordered, *_caveats(row, basis)]


def _describe_cover(row: Row, basis: Basis) -> str:
    weeks = basis.planned.length / 7 * row["stock"] / max(row["planned"], 1e-9)
    length = f"about {weeks:,.0f} weeks" if weeks <= _MAX_WEEKS_OF_COVER else "many years"
    stock = pluralise(round(row["stock"]), "unit")
    return f"Its stock of {stock} already covers the season, and would last {length}."


def _describe_hold(row: Row) -> str:
    """Explain why a colour is to be held, unless its returns do that."""
    if row["action"] != HOLD or (row["is_returned"] and row["direction"] > 0):
        return ""
    if not row["direction"]:
        return "Its demand is close to last year's mix."
    if not row["is_clear"]:
        return "The change from last year's mix is small enough to be chance."
    return f"Its family, {row['family']}, as a whole does not call for this change."


def _describe_steps(row: Row) -> list[str]:
    """Describe the steps, the largest first. Any that go against the action come last."""
    way = {BUY_MORE: 1, BUY_LESS: -1}.get(row["action"], 0) * (not row["is_covered"])
    sizes = {step: row[step] / row["last_year_share"] for step in STEPS}
    order = sorted(STEPS, key=lambda step: (way * sizes[step] < 0, -abs(sizes[step])))
    shown = [step for step in order if abs(sizes[step]) >= _MIN_STEP or (way and step == order[0])]
    return [
        f"{_describe_step(step, row)}, which {'adds' if sizes[step] > 0 else 'takes off'} "
        f"{abs(sizes[step]):.0%}."
        for step in shown
    ]


def _describe_step(step: str, row: Row) -> str:
    is_up = row[step] > 0
    if step == "stock_outs":
        if is_up:
            return f"It sold out, and about {_roughly(row['lost'])} more were wanted"
        return "Other colours lost more sales to stock-outs"
    if step == "markdowns":
        if is_up:
            return "It needed fewer markdowns than other colours"
        return f"About {_roughly(row['extra'])} sold only because of markdowns"
    if step == "trend":
        return f"Demand for it is {'rising' if is_up else 'falling'}"
    return f"It has a {'larger' if is_up else 'smaller'} share in the whole shop's mix for the year"


def _caveats(row: Row, basis: Basis) -> list[str]:
    caveats = []
    if row["is_thin"]:
        caveats.append("That is little to go by.")
    if basis.years_back is None:
        caveats.append("Too little history: these are another season's shares.")
    if not row["counted"]:
        caveats.append("Last season's stock is unknown, so any sell-out is not allowed for.")
    elif row["counted"] < KNOWN_SHARE * row["sold"]:
        caveats.append("Its stock is only partly known, so more may have been wanted.")
    if row["priced"] < KNOWN_SHARE * row["sold"]:
        caveats.append("Its prices are unknown, so any markdown is not allowed for.")
    return caveats


def _roughly(units: float) -> str:
    """Format an estimate with two significant digits."""
    return f"{round(units, 1 - math.floor(math.log10(max(units, 1)))):,.0f}"

"""The findings, in plain sentences."""

from typing import Any, NamedTuple

import polars as pl

from dyelot.feedback.summary import listed
from dyelot.trends.appeal import accounting
from dyelot.trends.calendar import Calendar, span

Row = dict[str, Any]

_MOST = 4  # sentences of advice
_MAINLY = 2 / 3  # of a change
_WITHOUT = {
    "style": "no styles are known, so no colour is called over- or under-bought",
    "price": "sales lack prices, so a colour that was marked down looks more liked than it is",
    "stock": "too little is known of it, so a colour that sold out looks less liked than it is",
}
_MOST_OF = 0.5  # a shade with more of its family's change than this is named
_ALL_OF = 0.95  # and with this much, it is called all of it


class Finding(NamedTuple):
    """A headline, and what backs it."""

    family: str | None
    headline: str
    detail: str = ""


def basis(calendar: Calendar) -> str:
    """Say what is compared with what."""
    comparison = calendar.comparison
    if comparison is None:
        return (
            f"There are not yet two complete {calendar.settings.period}s of sales, so nothing is "
            "compared."
        )
    recent = span(*calendar.days(comparison.recent))
    earlier = span(*calendar.earlier_days)
    if comparison.kind == "last_year":
        return f"{recent} is compared with the same season a year before, {earlier}."
    return (
        f"Sales do not reach back over a year, so {recent} is compared with the time just before, "
        f"{earlier}. A change may be no more than the season."
    )


def findings(outlook: pl.DataFrame, shades: pl.DataFrame, appeal: pl.DataFrame) -> list[Finding]:
    """Describe the `outlook`, `shade_outlook` and `appeal` rows of one category, or of all."""
    if outlook.is_empty():
        advice = "Load a catalogue that lists the SKUs that sold."
        return [Finding(None, "No sale has a colour yet.", advice)]
    return [*_movements(outlook, shades), *_best_seller(outlook), *_advice(appeal)]


def _movements(outlook: pl.DataFrame, shades: pl.DataFrame) -> list[Finding]:
    if (outlook["verdict"] == "too_few").all():
        return [Finding(None, "There are too few sales to tell what is rising or falling.")]
    moving = outlook.filter(pl.col("verdict").is_in(["rising", "falling"]))
    if moving.is_empty():
        why = "The changes are within what chance explains."
        return [Finding(None, "No colour is clearly rising or falling.", why)]
    largest_first = moving.sort(-pl.col("change").abs()).to_dicts()
    return [_movement(row, shades.filter(family=row["family"])) for row in largest_first]


def _best_seller(outlook: pl.DataFrame) -> list[Finding]:
    selling = outlook.filter(pl.col("unit_share") > 0)
    if selling.is_empty():
        return []
    best = selling.sort("unit_share", "family").row(-1, named=True)
    headline = f"{best['family'].title()} sells most:"
    return [Finding(best["family"], headline, f"{best['unit_share']:.0%} of units.")]


def _advice(appeal: pl.DataFrame) -> list[Finding]:
    off = appeal.filter(pl.col("verdict").is_in(["under-bought", "over-bought"]))
    weight = (pl.col("appeal") - 1).abs() * pl.col("styles")
    return [_appeal(row) for row in off.sort(-weight, "family").head(_MOST).to_dicts()]


def _movement(row: Row, shades: pl.DataFrame) -> Finding:
    direction = "up" if row["change"] > 0 else "down"
    low, high = sorted(100 * abs(row[end]) for end in ("change_low", "change_high"))
    detail = (
        f"from {row['earlier_share']:.1%} to {row['unit_share']:.1%} of units, "
        f"{direction} {100 * abs(row['change']):.1f} points "
        f"(likely {low:.1f} to {high:.1f})."
    )
    if shades.height > 1:
        leader = shades.sort(pl.col("change") / row["change"], "shade").row(-1, named=True)
        part = leader["change"] / row["change"]
        if part > _MOST_OF:
            how_much = "Most" if part < _ALL_OF else "All"
            detail += f" {how_much} of that is {leader['shade']}, at {100 * leader['change']:+.1f}."
    return Finding(
        row["family"], f"{row['family'].title()} is {row['verdict']}:", detail + _cause(row)
    )


def _cause(row: Row) -> str:
    """Say whether the range or the rate of sale moved a share."""
    of_range = row["range_effect"] / row["change"]
    if row["range_basis"] != "listings":
        return ""
    more = "more" if row["change"] > 0 else "fewer"
    if of_range > _MAINLY:
        return f" The main cause: {more} options were on sale."
    if of_range < 1 - _MAINLY:
        return f" The main cause: each option sold {more} units."
    return f" Both {more} options and {more} units an option play a part."


def _appeal(row: Row) -> Finding:
    detail = (
        f"beside other colours of the same style it sells {row['appeal']:.2f} times as much as the "
        f"average (likely {row['appeal_low']:.2f} to {row['appeal_high']:.2f}, in "
        f"{row['styles']:,} styles)."
    )
    if row["appeal"] < 1 and "stock" not in row["accounted_for"]:
        detail += " Its stock is unknown: check that it did not sell out."
    if row["appeal"] > 1 and "stock" not in row["accounted_for"] and row["counted"]:
        detail += " It was so often out of stock that it may be more."
    if row["appeal"] > 1 and "price" not in row["accounted_for"]:
        detail += " Its prices are unknown: check that it was not marked down."
    return Finding(row["family"], f"{row['family'].title()} looks {row['verdict']}:", detail)


def appeal_basis(appeal: pl.DataFrame) -> str:
    """Say what the appeals account for, and what follows from what they do not."""
    known, unknown = accounting(appeal)
    said = f"Appeal accounts for {listed(known, 'and')}." if known else ""
    if unknown:
        said += f" Appeal does not account for {listed(unknown, 'or')}: "
        said += f"{'; '.join(_WITHOUT[name] for name in unknown)}."
    if appeal["appeal"].is_null().all():
        said += " No two colours were on sale side by side, so none has one."
    return said.strip()

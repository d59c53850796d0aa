"""The findings, in plain sentences."""

import datetime as dt
from typing import Any, NamedTuple

import polars as pl

from dyelot.trends.calendar import Calendar

Row = dict[str, Any]

_OFF_RANGE = 1.25  # a range index beyond this, either way, is worth a buyer's attention
_ENOUGH_UNITS = 100  # with fewer units or items, nothing is said about the range
_ENOUGH_ITEMS = 5
_MOST = 3  # sentences about the range
_MOST_OF = 0.5  # a shade with more of its family's change than this is named
_ALL_OF = 0.95  # and with this much, it is called all of it


class Finding(NamedTuple):
    """A headline, and what backs it."""

    family: str | None
    headline: str
    detail: str = ""


def span(first: dt.date, last: dt.date) -> str:
    """Spell a run of days: as months, if it is whole months."""
    whole_months = first.day == 1 and (last + dt.timedelta(1)).day == 1
    if not whole_months:
        return f"{first.day} {first:%b %Y} to {last.day} {last:%b %Y}"
    if first == last.replace(day=1):
        return f"{first:%b %Y}"
    return f"{first:%b %Y} to {last:%b %Y}"


def basis(calendar: Calendar) -> str:
    """Say what is compared with what."""
    comparison = calendar.comparison
    if comparison is None:
        return (
            f"There are not yet two complete {calendar.settings.period}s of sales, so nothing is "
            "compared."
        )
    recent = span(*calendar.days(comparison.recent))
    earlier = span(*calendar.days(comparison.earlier))
    if comparison.kind == "last_year":
        return f"{recent} is compared with the same season a year before, {earlier}."
    return (
        f"Sales do not reach back over a year, so {recent} is compared with the time just before, "
        f"{earlier}. A change may be no more than the season."
    )


def findings(outlook: pl.DataFrame, shades: pl.DataFrame) -> list[Finding]:
    """Describe the `outlook` and `shade_outlook` rows of one category, or of all."""
    if outlook.is_empty():
        advice = "Load a catalogue that lists the SKUs that sold."
        return [Finding(None, "No sale has a colour yet.", advice)]
    return [*_movements(outlook, shades), *_best_seller(outlook), *_off_range(outlook)]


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


def _off_range(outlook: pl.DataFrame) -> list[Finding]:
    off = outlook.filter(
        ~pl.col("range_index").is_between(1 / _OFF_RANGE, _OFF_RANGE),
        pl.max_horizontal("expected", "units") >= _ENOUGH_UNITS,
        pl.col("items_sold") >= _ENOUGH_ITEMS,
        # Beyond two standard errors, if items' sales vary as much as their mean.
        (pl.col("range_index") - 1).abs() > 2 / pl.col("items_sold").sqrt(),
    )
    weight = (pl.col("range_index") - 1).abs() * pl.col("expected")
    return [_range(row) for row in off.sort(-weight, "family").head(_MOST).to_dicts()]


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
    return Finding(row["family"], f"{row['family'].title()} is {row['verdict']}:", detail)


def _range(row: Row) -> Finding:
    verdict = "under-bought" if row["range_index"] > 1 else "over-bought"
    return Finding(
        row["family"],
        f"{row['family'].title()} looks {verdict}:",
        f"its items sell {row['range_index']:.2f} times as much as the average of their category.",
    )

"""The findings, in plain sentences."""

import datetime as dt
from typing import Any, NamedTuple

import polars as pl

from dyelot.trends.calendar import Calendar

Row = dict[str, Any]

_OFF_RANGE = 1.25  # a range index beyond this, either way, is worth a buyer's attention
_ENOUGH_UNITS, _ENOUGH_ITEMS = 100, 5
_MOST = 3  # sentences about the range


class Finding(NamedTuple):
    """A headline, and what backs it."""

    family: str | None
    headline: str
    detail: str = ""


def span(first: dt.date, last: dt.date) -> str:
    """Spell a run of days: as months, if it is whole months."""
    if first.day == 1 and (last + dt.timedelta(1)).day == 1:
        return f"{first:%b %Y}" + f" to {last:%b %Y}" * (last - first > dt.timedelta(31))
    return f"{first.day} {first:%b %Y} to {last.day} {last:%b %Y}"


def basis(calendar: Calendar) -> str:
    """Say what is compared with what."""
    comparison = calendar.comparison
    if comparison is None:
        return (
            f"There are not yet two complete {calendar.settings.period}s of sales, so nothing is "
            "compared."
        )
    recent, earlier = (span(*calendar.days(periods)) for periods in comparison[1:])
    if comparison.kind == "last_year":
        return f"{recent} is compared with the same season a year before, {earlier}."
    return (
        f"Sales do not reach back over a year, so {recent} is compared with the time just before, "
        f"{earlier}. A change may be no more than the season."
    )


def findings(outlook: pl.DataFrame, shades: pl.DataFrame) -> list[Finding]:
    """Describe the `outlook` and `shade_outlook` rows of one category, or of all."""
    moving = outlook.filter(pl.col("verdict").is_in(["rising", "falling"])).sort(
        -pl.col("change").abs()
    )
    found = [_movement(row, shades.filter(family=row["family"])) for row in moving.to_dicts()]
    if outlook.is_empty():
        return [
            Finding(
                None, "No sale has a colour yet.", "Load a catalogue that lists the SKUs that sold."
            )
        ]
    if (outlook["verdict"] == "too_few").all():
        found.append(Finding(None, "There are too few sales to tell what is rising or falling."))
    elif not found:
        found.append(
            Finding(
                None,
                "No colour is clearly rising or falling.",
                "The changes are within what chance explains.",
            )
        )
    for row in (
        outlook.filter(pl.col("unit_share") > 0).sort("unit_share", "family").tail(1).to_dicts()
    ):
        found.append(
            Finding(
                row["family"],
                f"{row['family'].title()} sells most:",
                f"{row['unit_share']:.0%} of units.",
            )
        )
    off = outlook.filter(
        ~pl.col("range_index").is_between(1 / _OFF_RANGE, _OFF_RANGE),
        pl.max_horizontal("expected", "units") >= _ENOUGH_UNITS,
        pl.col("items_sold") >= _ENOUGH_ITEMS,
        # Beyond two standard errors, if items' sales vary as much as their mean.
        (pl.col("range_index") - 1).abs() > 2 / pl.col("items_sold").sqrt(),
    )
    weight = (pl.col("range_index") - 1).abs() * pl.col("expected")
    return found + [_range(row) for row in off.sort(-weight, "family").head(_MOST).to_dicts()]


def _movement(row: Row, shades: pl.DataFrame) -> Finding:
    low, high = sorted(100 * abs(row[end]) for end in ("change_low", "change_high"))
    detail = (
        f"from {row['earlier_share']:.1%} to {row['unit_share']:.1%} of units, "
        f"{'up' if row['change'] > 0 else 'down'} {100 * abs(row['change']):.1f} points "
        f"(likely {low:.1f} to {high:.1f})."
    )
    for shade, change in (
        shades.sort(pl.col("change") / row["change"], "shade")
        .tail(1)
        .select("shade", "change")
        .rows()
    ):
        if shades.height > 1 and change / row["change"] > 0.5:
            detail += (
                f" {'Most' if change / row['change'] < 0.95 else 'All'} of that is {shade}, at "
                f"{100 * change:+.1f}."
            )
    return Finding(row["family"], f"{row['family'].title()} is {row['verdict']}:", detail)


def _range(row: Row) -> Finding:
    return Finding(
        row["family"],
        f"{row['family'].title()} looks {'under' if row['range_index'] > 1 else 'over'}-bought:",
        f"its items sell {row['range_index']:.2f} times as much as the average of their category.",
    )

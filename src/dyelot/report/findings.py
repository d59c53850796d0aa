"""Write the report's sentences on which colours are rising and falling."""

from typing import NamedTuple

import polars as pl

from dyelot.analysis.calendar.date_range import format_date_range
from dyelot.analysis.calendar.sales_calendar import SalesCalendar
from dyelot.report.columns import Row, format_points

_MAIN_CAUSE_FRACTION = 2 / 3  # a cause that explains more of a change than this is the main cause
# The fractions of its family's change from which a shade is said to be most of it, or all of it.
_MOST_OF_CHANGE, _ALL_OF_CHANGE = 0.5, 0.95


class Finding(NamedTuple):
    """One statement about colour trends: a headline, and a sentence with the figures behind it."""

    row: Row | None
    """The figures of the family that the finding is about, or None for a general finding."""
    headline: str
    detail: str = ""


def describe_comparison(calendar: SalesCalendar) -> str:
    """Return a sentence that says which two date ranges the trends compare, or why none are."""
    comparison = calendar.comparison
    if comparison is None:
        return (
            f"Trends need at least two complete {calendar.settings.period}s of sales to compare, "
            "and the sales loaded so far do not cover that long. Load more sales to see trends."
        )
    recent = format_date_range(*calendar.days(comparison.recent))
    earlier = format_date_range(*calendar.earlier_days)
    if comparison.kind == "last_year":
        return f"Sales for {recent} are compared with the same period last year, {earlier}."
    return (
        f"There is not enough sales history to compare with last year, so {recent} is compared "
        f"with the period just before, {earlier}. Some changes may just be seasonal."
    )


def trend_findings(families: pl.DataFrame, shades: pl.DataFrame) -> list[Finding]:
    """Return statements on which families are rising or falling, and which sells the most.

    `families` must have the best seller first.
    """
    if (families["units"] < 0).any() and families["units"].sum() <= 0:
        headline = "Returns equal or exceed sales, so each colour's share of sales cannot be shown."
        return [Finding(None, headline)]
    if not families["units"].sum():
        advice = (
            "To see sales by colour, load a catalogue that lists the SKUs you sold, with their "
            "photos or colour names."
        )
        return [Finding(None, "No sales are matched to a colour yet.", advice)]
    best_seller = families.row(0, named=True)
    share = f"{best_seller['unit_share']:.0%} of units sold." if best_seller["unit_share"] else ""
    return [
        *_rising_and_falling(families, shades),
        Finding(best_seller, f"{best_seller['family'].title()} is the best-selling colour:", share),
    ]


def _rising_and_falling(families: pl.DataFrame, shades: pl.DataFrame) -> list[Finding]:
    """Return a finding for each rising or falling family, or one that says why there are none."""
    if (families["verdict"] == "too_few").all():
        headline = "There are too few sales to tell which colours are rising or falling."
        return [Finding(None, headline)]
    moving = families.filter(pl.col("verdict").is_in(["rising", "falling"]))
    if moving.is_empty():
        reason = "The changes in each colour's share of sales are small enough to be chance."
        return [Finding(None, "No colour is clearly rising or falling.", reason)]
    largest_first = moving.sort(-pl.col("change").abs()).to_dicts()
    return [_describe_change(row, shades.filter(family=row["family"])) for row in largest_first]


def _describe_change(row: Row, shades: pl.DataFrame) -> Finding:
    """Return a finding on how much a colour family's share of units changed, and why.

    `row` has the figures of the family, such as blue, and `shades` those of its subdivisions, such
    as navy. If one shade makes up most of the change, the finding names that shade.
    """
    direction = "up" if row["change"] > 0 else "down"
    low, high = sorted(100 * abs(row[bound]) for bound in ("change_low", "change_high"))
    detail = (
        f"its share of units sold went from {row['earlier_share']:.1%} to "
        f"{row['unit_share'] or 0:.1%}, {direction} {100 * abs(row['change']):.1f} percentage "
        f"points (the true change is probably between {low:.1f} and {high:.1f} points)."
    )
    shades = shades.drop_nulls("change")
    if shades.height > 1:
        top_shade = shades.sort(pl.col("change") / row["change"], "shade").row(-1, named=True)
        fraction = top_shade["change"] / row["change"]
        if fraction > _MOST_OF_CHANGE:
            how_much = "Most" if fraction < _ALL_OF_CHANGE else "All"
            points = format_points(top_shade["change"])
            detail += (
                f" {how_much} of the change comes from {top_shade['shade']} ({points} points)."
            )
    headline = f"{row['family'].title()} is {row['verdict']}:"
    return Finding(row, headline, detail + _describe_cause(row))


def _describe_cause(row: Row) -> str:
    """Return a sentence on why a colour's share moved: its number of products, or sales of each.

    The sentence starts with a space. It is empty if the catalogue does not say which products were
    on sale in the compared periods.
    """
    # "listings" means that the catalogue gives the dates on which each product was on sale.
    if row["range_basis"] != "listings":
        return ""
    # `range_effect` is the part of the change that comes from the number of products on sale.
    fraction_from_range = row["range_effect"] / row["change"]
    is_rising = row["change"] > 0
    more_or_fewer = "more" if is_rising else "fewer"
    if fraction_from_range > _MAIN_CAUSE_FRACTION:
        return f" The main reason is that the range had {more_or_fewer} products in this colour."
    if fraction_from_range < 1 - _MAIN_CAUSE_FRACTION:
        return f" The main reason is that each product in this colour sold {more_or_fewer} units."
    return (
        f" The range in this colour {'grew' if is_rising else 'shrank'}, and each product also "
        f"sold {more_or_fewer} units."
    )

"""Quote the table `advice` for the report, with each colour's appeal beside it."""

from typing import NamedTuple

import polars as pl

from dyelot.analysis.calendar.date_range import format_date_range
from dyelot.analysis.planning.actions import BUY_LESS, BUY_MORE, HOLD, UNSURE
from dyelot.analysis.planning.basis import Basis
from dyelot.analysis.planning.notes import plan_notes
from dyelot.analysis.trends.appeal import controlled_confounders
from dyelot.analysis.trends.publish import Trends
from dyelot.feedback.summary import join_words, pluralise
from dyelot.report.columns import Row
from dyelot.report.report_tables import category_or_overall_rows, swatch_hex

_MISSING_DATA_CAVEATS = {
    "style": (
        "Without a style for each item, colourways cannot be compared, so no colour is marked as "
        "over-bought or under-bought."
    ),
    "price": "Without selling prices, a colour that was marked down looks more popular than it is.",
    "stock": "Without enough stock counts, a colour that sold out looks less popular than it is.",
}
_TOO_LITTLE_SOLD = (
    "too little sold in this season last year. Advice needs 30 units in three options."
)
_TOO_LITTLE_HISTORY = (
    "the sales do not reach this season of an earlier year. Load at least a year of sales to "
    "get it."
)


class Decision(NamedTuple):
    """A card that advises buying more or less of one family."""

    row: Row
    """The family's row of `advice`, with its appeal and its swatch."""
    headline: str
    appeal_sentence: str
    """It is empty if the appeal is unknown."""


class Advice(NamedTuple):
    """What the report says about buying, for one category or for all."""

    season: str
    decisions: list[Decision]
    """The families to buy more of, and then less of. In each part, the largest change is first."""
    others: list[str]
    """Sentences on the families that have no card, and why."""
    notes: list[str]
    """What the advice rests on, and what data would improve it."""


def buying_advice(trends: Trends, category: str | None) -> Advice:
    """Return the advice for one category, or for all if it is None."""
    rows, appeal = (
        category_or_overall_rows(trends.tables[name], category) for name in ("advice", "appeal")
    )
    appeal = appeal.select("family", "verdict", "appeal", "appeal_low", "appeal_high", "styles")
    action, change = pl.col("action"), pl.col("share") - pl.col("last_year_share")
    cards = (
        rows.filter(action.is_in([BUY_MORE, BUY_LESS]))
        .join(appeal, on="family", how="left")
        .with_columns(swatch=swatch_hex("family"))
        .sort(action != BUY_MORE, -change.abs(), "family")
    )
    decisions = [
        Decision(row, f"{row['action'].capitalize()} {row['family']}", _describe_appeal(row))
        for row in cards.to_dicts()
    ]
    return Advice(
        format_date_range(*trends.forecast.basis.planned),
        decisions,
        _describe_others(rows, trends.forecast.basis),
        plan_notes(trends.forecast, category),
    )


def _describe_appeal(row: Row) -> str:
    if row["appeal"] is None or row["verdict"] == "too_few" or not row["styles"]:
        return ""
    if row["verdict"] == "unclear":
        low, high = row["appeal_low"], row["appeal_high"]
        return f"Its appeal is unclear: it could be {low:.2f} to {high:.2f} times the average."
    subject = "It" if row["verdict"].endswith("bought") else "Its appeal"
    return (
        f"{subject} is {row['verdict']}: it sells {row['appeal']:.2f} times as much as the "
        f"average colour of the same {pluralise(row['styles'], 'style')} (95% interval "
        f"{row['appeal_low']:.2f} to {row['appeal_high']:.2f})."
    )


def _describe_others(rows: pl.DataFrame, basis: Basis) -> list[str]:
    """Say why each family that is to be neither raised nor cut has no such advice."""
    if rows.is_empty():
        return [
            "There is no advice, because no item with a colour sold in "
            f"{format_date_range(*basis.season)}, the days that it would rest on. Load the sales "
            "of those days, and a catalogue that has their SKUs with photos or colour names."
        ]
    largest_first = rows.sort("share", "family", descending=[True, False])
    held, unsure = (largest_first.filter(action=own)["family"].to_list() for own in (HOLD, UNSURE))
    sentences = []
    if held:
        sentences.append(
            f"Hold {join_words(held, 'and')} at last year's mix. The sales give no clear case for "
            "a change, which does not show that the mix is right."
        )
    if unsure:
        cause = _TOO_LITTLE_SOLD if basis.years_back else _TOO_LITTLE_HISTORY
        sentences.append(f"There is no advice on {join_words(unsure, 'and')}, because {cause}")
    return sentences


def describe_appeal_controls(appeal: pl.DataFrame) -> str:
    """Return sentences on what the appeal figures are adjusted for.

    Appeal is how well a colour sells against the other colours of the same style, where 1 is
    average. A caveat follows if the data lack style, price or stock. `appeal` holds the rows of
    one category, or the overall rows.
    """
    adjusted, missing = controlled_confounders(appeal)
    subject = "Appeal (how well a colour sells against other colours)"
    text = f"{subject} is adjusted for {join_words(adjusted, 'and')}." if adjusted else ""
    if missing and appeal["gross_units"].sum():  # without sales, nothing is known to be missing
        subject = "Appeal" if adjusted else subject
        text += f" {subject} is not adjusted for {join_words(missing, 'or')}. "
        text += " ".join(_MISSING_DATA_CAVEATS[name] for name in missing)
    if appeal["appeal"].is_null().all():
        text += (
            " No colour has an appeal score yet, because no two colours were available side by "
            "side for long enough to compare their sales."
        )
    return text.strip()

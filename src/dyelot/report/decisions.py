"""Write the report's sentences on which colours to buy more or less of, and which are moving."""

from typing import NamedTuple

import polars as pl

from dyelot.analysis.calendar.date_range import format_date_range
from dyelot.analysis.calendar.sales_calendar import SalesCalendar
from dyelot.analysis.trends.appeal import controlled_confounders
from dyelot.feedback.summary import join_words, pluralise
from dyelot.report.columns import Row, format_points

_ACTIONS = {"under-bought": "Buy more", "over-bought": "Buy less"}
_MAX_ADVISED_SHADES = 4  # shades that get their own advice, since it differs from their family's
_MIN_RANGE_EFFECT = 0.002  # a smaller effect of the range on a share of units is not mentioned
# A colour's share of time out of stock, or of units marked down, is pointed out if it exceeds the
# average of all colours by more than this.
_UNUSUAL_EXCESS = 0.05
_MAIN_CAUSE_FRACTION = 2 / 3  # a cause that explains more of a change than this is the main cause
# The fractions of its family's change from which a shade is said to be most of it, or all of it.
_MOST_OF_CHANGE, _ALL_OF_CHANGE = 0.5, 0.95
_MISSING_DATA_CAVEATS = {
    "style": (
        "Without a style for each item, colourways cannot be compared, so no colour is marked as "
        "over-bought or under-bought."
    ),
    "price": "Without selling prices, a colour that was marked down looks more popular than it is.",
    "stock": "Without enough stock counts, a colour that sold out looks less popular than it is.",
}


class Decision(NamedTuple):
    """Advice to buy more or less of one family or shade, with the sentences that support it."""

    row: Row
    """The trend and appeal figures of the family or shade."""
    headline: str
    appeal_sentence: str
    """A sentence that gives the appeal: the colour's sales as a multiple of the average's."""
    reasons: dict[str, str]
    """A sentence for each topic, such as stock-outs or markdowns."""
    confidence_sentence: str
    """A sentence that gives the confidence interval of the appeal."""

    @property
    def is_buy_more(self) -> bool:
        """Whether the advice is to buy more of the colour, rather than less."""
        return bool(self.row["appeal"] > 1)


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


def describe_appeal_controls(appeal: pl.DataFrame) -> str:
    """Return sentences on which of style, price and stock the appeal figures are adjusted for.

    Appeal is how well a colour sells against the other colours of the same style, where 1 is
    average. A caveat follows for each of the three that the data lacks. `appeal` holds the rows of
    one category, or the overall rows.
    """
    adjusted, missing = controlled_confounders(appeal)
    subject = "Appeal (how well a colour sells against other colours)"
    text = f"{subject} is adjusted for {join_words(adjusted, 'and')}." if adjusted else ""
    if missing:
        subject = "Appeal" if adjusted else subject
        text += f" {subject} is not adjusted for {join_words(missing, 'or')}. "
        text += " ".join(_MISSING_DATA_CAVEATS[name] for name in missing)
    if appeal["appeal"].is_null().all():
        text += (
            " No colour has an appeal score yet, because no two colours were available side by "
            "side for long enough to compare their sales."
        )
    return text.strip()


def buying_decisions(families: pl.DataFrame, shades: pl.DataFrame) -> list[Decision]:
    """Return advice to buy more or less of each colour family that clearly sells well or badly.

    The advice rests on appeal: how well a colour sells against the other colours of the same style,
    where 1 is average. The families (such as blue) come first. After them come a few shades (such
    as navy) that need different advice from their family. Both parts are ordered by impact, which
    is the appeal's distance from 1 times the colour's share of the range.
    """
    averages = families.select(
        out_of_stock=_weighted_mean("out_of_stock", weight_column="range_share"),
        marked_down=_weighted_mean("marked_down", weight_column="unit_share"),
    ).row(0, named=True)
    has_advice = pl.col("advice").is_in(list(_ACTIONS))
    largest_impact_first = -(pl.col("appeal") - 1).abs() * pl.col("range_share")
    advised_families = families.filter(has_advice).sort(largest_impact_first, "family")
    advised_shades = (
        shades.filter(has_advice, pl.len().over("family") > 1)
        .join(advised_families, on=["family", "advice"], how="anti")
        .sort(largest_impact_first, "shade")
    )
    rows = [*advised_families.to_dicts(), *advised_shades.head(_MAX_ADVISED_SHADES).to_dicts()]
    return [_build_decision(row, averages, shades.filter(family=row["family"])) for row in rows]


def _weighted_mean(column: str, weight_column: str) -> pl.Expr:
    """Return the weighted mean of a column's non-null values, or null if it has none."""
    weights = pl.col(weight_column) * pl.col(column).is_not_null()
    return ((pl.col(column) * weights).sum() / weights.sum()).fill_nan(None)


def _build_decision(row: Row, averages: Row, shades: pl.DataFrame) -> Decision:
    """Write the buying advice for the family or shade in `row`.

    `averages` holds the stock-out and markdown shares of all colours together, and `shades` holds
    the rows of the family's shades.
    """
    appeal_sentence = (
        f"This colour sells {row['appeal']:.2f} times as much as the average colour in the same "
        "styles."
    )
    reasons = {
        "Range": _describe_range(row),
        "Rate of sale": _describe_rate_of_sale(row),
        "Stock-outs": _describe_stock_outs(row, averages["out_of_stock"]),
        "Markdowns": _describe_markdowns(row, averages["marked_down"]),
    }
    confidence_sentence = (
        f"Allowing for chance, this colour is 95% likely to sell between {row['appeal_low']:.2f} "
        f"and {row['appeal_high']:.2f} times as much as the average colour, based on "
        f"{pluralise(row['styles'], 'style')}."
    )
    agreeing_shades = shades.filter(advice=row["advice"])["shade"].to_list()
    if "shade" not in row and 0 < len(agreeing_shades) < shades.height:
        confidence_sentence += (
            f" Among its shades, this advice is clearest for {join_words(agreeing_shades, 'and')}."
        )
    headline = f"{_ACTIONS[row['advice']]} {row.get('shade') or row['family']}"
    known_reasons = {topic: text for topic, text in reasons.items() if text}
    return Decision(row, headline, appeal_sentence, known_reasons, confidence_sentence)


def _describe_range(row: Row) -> str:
    """Return a sentence comparing a colour's share of the options with its share of the units.

    An option is one product in one colourway. If the catalogue shows that the colour's share of the
    options changed, a second sentence says so.
    """
    if row["range_share"] is None or row["unit_share"] is None:
        return ""
    text = (
        f"This colour has {row['range_share']:.0%} of the options (product colourways) in the "
        f"range and {row['unit_share']:.0%} of the units sold."
    )
    effect = row["range_effect"] or 0
    if abs(effect) >= _MIN_RANGE_EFFECT and row["range_basis"] == "listings":
        text += (
            f" The colour's share of the range {'grew' if effect > 0 else 'shrank'}, which moved "
            f"its share of units sold by {format_points(effect)} percentage points."
        )
    return text


def _describe_rate_of_sale(row: Row) -> str:
    """Return a sentence on whether a colour's sales per product rose or fell, or "" if unknown.

    An effect within the margin of error of the colour's change in share is called unclear.
    """
    effect = row["rate_effect"]
    if effect is None:
        return ""
    if row["change_high"] is None or abs(effect) <= row["change_high"] - row["change"]:
        return "Sales per product in this colour have not clearly risen or fallen."
    return (
        f"Sales per product in this colour {'rose' if effect > 0 else 'fell'} relative to other "
        f"colours, which moved this colour's share of units sold by {format_points(effect)} "
        "percentage points."
    )


def _describe_stock_outs(row: Row, average: float | None) -> str:
    """Return sentences comparing a colour's time out of stock with the average of all colours."""
    share = row["out_of_stock"]
    if share is None or average is None:
        text = "There is not enough stock data to tell whether this colour sold out."
        return f"{text} Check that before you buy less." if row["appeal"] < 1 else text
    text = (
        f"This colour was out of stock {share:.0%} of the time, compared with {average:.0%} for "
        "all colours."
    )
    if "stock" not in row["accounted_for"]:
        return (
            f"{text} There is too little stock data to allow for lost sales, so the colour may be "
            "more popular than it looks."
        )
    if share > average + _UNUSUAL_EXCESS:
        return f"{text} The colour would have sold more if it had stayed in stock."
    return text


def _describe_markdowns(row: Row, average: float | None) -> str:
    """Return sentences comparing a colour's share of units sold at a markdown with the average."""
    share = row["marked_down"]
    if share is None or average is None or "price" not in row["accounted_for"]:
        text = "There is not enough price data to tell whether this colour was marked down."
        return f"{text} Check that before you buy more." if row["appeal"] > 1 else text
    text = (
        f"{share:.0%} of this colour's units sold at a markdown, compared with {average:.0%} for "
        "all colours."
    )
    if share > average + _UNUSUAL_EXCESS:
        return f"{text} Markdowns make its unit sales look better than they would be at full price."
    return text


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

"""What to buy more and less of, what is moving, and why, in plain sentences."""

from typing import NamedTuple

import polars as pl

from dyelot.analysis.trends.appeal import accounting
from dyelot.analysis.trends.calendar import Calendar, span
from dyelot.feedback.summary import join_words, pluralise
from dyelot.report.columns import Row, points

_ADVICE = {"under-bought": "Buy more", "over-bought": "Buy less"}
_MOST_SHADES = 4  # that get advice of their own, against their family's
_WORTH_SAYING = 0.002  # of an effect on a share
_UNUSUAL = 0.05  # of the time out of stock or the units marked down, beyond other colours'
_MAINLY = 2 / 3  # of a change
_MOST_OF = 0.5  # a shade with more of its family's change than this is named
_ALL_OF = 0.95  # and with this much, it is called all of it
_WITHOUT = {
    "style": "Without styles, no colour is called over- or under-bought.",
    "price": "Without prices, a colour that was marked down looks more liked than it is.",
    "stock": "Without enough counts of stock, a colour that sold out looks less liked than it is.",
}


class Decision(NamedTuple):
    """A piece of advice."""

    row: Row
    """Of its family or shade."""
    headline: str
    claim: str
    reasons: dict[str, str]
    sureness: str

    @property
    def is_more(self) -> bool:
        return bool(self.row["appeal"] > 1)


class Finding(NamedTuple):
    """A headline, and what backs it."""

    row: Row | None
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


def appeal_basis(appeal: pl.DataFrame) -> str:
    """Say what one view's appeals account for, and what follows from what they do not."""
    known, unknown = accounting(appeal)
    said = f"Appeal accounts for {join_words(known, 'and')}." if known else ""
    if unknown:
        said += f" {'It' if known else 'Appeal'} does not account for {join_words(unknown, 'or')}. "
        said += " ".join(_WITHOUT[name] for name in unknown)
    if appeal["appeal"].is_null().all():
        said += " No two colours were on sale side by side for long enough, so none has one."
    return said.strip()


def decisions(families: pl.DataFrame, shades: pl.DataFrame) -> list[Decision]:
    """Advise on a view's families, and on shades that differ from theirs, the weightiest first."""
    usual = families.select(
        out_of_stock=_weighted("out_of_stock", by="range_share"),
        marked_down=_weighted("marked_down", by="unit_share"),
    ).row(0, named=True)
    has_advice = pl.col("advice").is_in(list(_ADVICE))
    weight = -(pl.col("appeal") - 1).abs() * pl.col("range_share")
    advised = families.filter(has_advice).sort(weight, "family")
    apart = shades.filter(has_advice, pl.len().over("family") > 1)
    apart = apart.join(advised, on=["family", "advice"], how="anti").sort(weight, "shade")
    rows = [*advised.to_dicts(), *apart.head(_MOST_SHADES).to_dicts()]
    return [_decision(row, usual, shades.filter(family=row["family"])) for row in rows]


def _weighted(name: str, by: str) -> pl.Expr:
    weights = pl.col(by) * pl.col(name).is_not_null()
    return ((pl.col(name) * weights).sum() / weights.sum()).fill_nan(None)


def _decision(row: Row, usual: Row, shades: pl.DataFrame) -> Decision:
    claim = (
        f"Beside the other colours of its own styles, it sells {row['appeal']:.2f} times as much "
        "as the average."
    )
    reasons = {
        "Range": _of_range(row),
        "Rate": _of_rate(row),
        "Stock-outs": _of_stock(row, usual["out_of_stock"]),
        "Markdowns": _of_markdowns(row, usual["marked_down"]),
    }
    sureness = (
        f"95% sure of {row['appeal_low']:.2f} to {row['appeal_high']:.2f}, from "
        f"{pluralise(row['styles'], 'style')}."
    )
    alike = shades.filter(advice=row["advice"])["shade"].to_list()
    if "shade" not in row and 0 < len(alike) < shades.height:
        sureness += f" It is clearest for {join_words(alike, 'and')}."
    headline = f"{_ADVICE[row['advice']]} {row.get('shade') or row['family']}"
    said = {topic: text for topic, text in reasons.items() if text}
    return Decision(row, headline, claim, said, sureness)


def _of_range(row: Row) -> str:
    if row["range_share"] is None or row["unit_share"] is None:
        return ""
    said = f"{row['range_share']:.0%} of the options make {row['unit_share']:.0%} of the units."
    effect = row["range_effect"] or 0
    if abs(effect) >= _WORTH_SAYING and row["range_basis"] == "listings":
        said += f" Its range {'grew' if effect > 0 else 'shrank'}: {points(effect)} points."
    return said


def _of_rate(row: Row) -> str:
    effect = row["rate_effect"]
    if effect is None:
        return ""
    if row["change_high"] is None or abs(effect) <= row["change_high"] - row["change"]:
        return "An option does not clearly sell more or less than it did."
    return (
        f"An option sells {'more' if effect > 0 else 'less'} than it did: {points(effect)} points."
    )


def _of_stock(row: Row, usual: float | None) -> str:
    share = row["out_of_stock"]
    if share is None or usual is None:
        return "Unknown. Check that it did not sell out." if row["appeal"] < 1 else "Unknown."
    said = f"Out of stock {share:.0%} of the time, against {usual:.0%} for all colours."
    if "stock" not in row["accounted_for"]:
        return f"{said} Too little is known to allow for that, so it may be more liked."
    return f"{said} Its units understate it." if share > usual + _UNUSUAL else said


def _of_markdowns(row: Row, usual: float | None) -> str:
    share = row["marked_down"]
    if share is None or usual is None or "price" not in row["accounted_for"]:
        return "Unknown. Check that it was not marked down." if row["appeal"] > 1 else "Unknown."
    said = f"{share:.0%} of its units sold marked down, against {usual:.0%}."
    return f"{said} Its units flatter it." if share > usual + _UNUSUAL else said


def findings(families: pl.DataFrame, shades: pl.DataFrame) -> list[Finding]:
    """Say what is rising and falling in one view."""
    if (families["units"] < 0).any() and families["units"].sum() <= 0:
        return [Finding(None, "No more was sold than came back, so colours have no shares.")]
    if not families["units"].sum():
        advice = "Load a catalogue that lists the SKUs that sold, with photos or colour names."
        return [Finding(None, "No sale has a colour yet.", advice)]
    best = families.row(0, named=True)
    share = f"{best['unit_share']:.0%} of units." if best["unit_share"] else ""
    return [
        *_movements(families, shades),
        Finding(best, f"{best['family'].title()} sells most:", share),
    ]


def _movements(families: pl.DataFrame, shades: pl.DataFrame) -> list[Finding]:
    if (families["verdict"] == "too_few").all():
        return [Finding(None, "There are too few sales to tell what is rising or falling.")]
    moving = families.filter(pl.col("verdict").is_in(["rising", "falling"]))
    if moving.is_empty():
        why = "The changes are within what chance explains."
        return [Finding(None, "No colour is clearly rising or falling.", why)]
    largest_first = moving.sort(-pl.col("change").abs()).to_dicts()
    return [_movement(row, shades.filter(family=row["family"])) for row in largest_first]


def _movement(row: Row, shades: pl.DataFrame) -> Finding:
    direction = "up" if row["change"] > 0 else "down"
    low, high = sorted(100 * abs(row[end]) for end in ("change_low", "change_high"))
    detail = (
        f"from {row['earlier_share']:.1%} to {row['unit_share'] or 0:.1%} of units, "
        f"{direction} {100 * abs(row['change']):.1f} points "
        f"(likely {low:.1f} to {high:.1f})."
    )
    shades = shades.drop_nulls("change")
    if shades.height > 1:
        leader = shades.sort(pl.col("change") / row["change"], "shade").row(-1, named=True)
        part = leader["change"] / row["change"]
        if part > _MOST_OF:
            how_much = "Most" if part < _ALL_OF else "All"
            detail += f" {how_much} of that is {leader['shade']}, at {points(leader['change'])}."
    return Finding(row, f"{row['family'].title()} is {row['verdict']}:", detail + _cause(row))


def _cause(row: Row) -> str:
    """Say whether the range or the rate of sale moved a share."""
    if row["range_basis"] != "listings":
        return ""
    of_range = row["range_effect"] / row["change"]
    more = "more" if row["change"] > 0 else "fewer"
    if of_range > _MAINLY:
        return f" The main cause: {more} options were on sale."
    if of_range < 1 - _MAINLY:
        return f" The main cause: each option sold {more} units."
    return f" Both {more} options and {more} units an option play a part."

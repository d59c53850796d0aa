"""What a reader should know before trusting the report."""

from collections.abc import Iterator

import polars as pl

from dyelot.feedback.summary import counted
from dyelot.report.views import clipped
from dyelot.sales.matching import Matches
from dyelot.store.transaction import Transaction
from dyelot.trends.calendar import span
from dyelot.trends.facts import Facts
from dyelot.trends.pricing import off_scale
from dyelot.trends.publish import Trends
from dyelot.trends.shares import currencies

_SHOWN = 10  # SKUs, periods or currencies in a sentence
_SHOWN_REASONS = 20


def data_quality(changes: Transaction, trends: Trends) -> list[str]:
    """Return a sentence for each thing that was left out or is in doubt."""
    return [
        _matched(trends.facts.matches),
        *_colourless(trends.facts),
        *_failed_photos(changes),
        *_doubtful_periods(trends.facts),
        *_returns(trends.facts),
        *_several_currencies(trends.facts),
        *trading_doubts(trends.facts),
    ]


def trading_doubts(facts: Facts) -> list[str]:
    """Say why figures of `trading` are missing although the store seems to have their inputs."""
    doubts = []
    if strays := facts.unmatched_stock:
        doubts.append(
            f"The stock of {counted(len(strays), 'SKU')} has no item and is left out, such as "
            f"{clipped(strays[0])!r}."
        )
    if codes := off_scale(facts.sold):
        named = ", ".join(clipped(code) for code in codes[:_SHOWN] if code)
        doubts.append(
            f"Hardly a sale{' in ' if named else ''}{named} is at its listed full price, so "
            "`full_price_share` is null. Is tax in one and not the other?"
        )
    if facts.calendar.settings.by == "season" and facts.cells["season"].is_null().all():
        doubts.append("No item has a `season`, so `trading` is not parted by it.")
    return doubts


def _matched(matches: Matches) -> str:
    said = f"{matches.share:.1%} of units are matched to an item."
    strays = matches.heaviest_unmatched(_SHOWN)
    if strays:
        listed = ", ".join(f"{clipped(sku)} ({units:,})" for sku, units in strays)
        said += f" The heaviest unmatched SKUs: {listed}."
    return said


def _colourless(facts: Facts) -> Iterator[str]:
    units = int(facts.items.filter(family="unassigned")["all"].sum())
    if units:
        yield f"{counted(units, 'unit')} sold of items without a colour are left out of the shares."


def _failed_photos(changes: Transaction) -> Iterator[str]:
    photos = changes.read("images").group_by("reason").len().collect()
    if photos.is_empty():
        return
    failed = photos.drop_nulls("reason").sort("len", "reason", descending=True)
    tried = counted(int(photos["len"].sum()), "photo")
    said = f"{failed['len'].sum():,} of {tried} failed"
    if not failed.is_empty():
        commonest = failed.head(_SHOWN_REASONS).rows()
        reasons = [f"{count:,} {reason.replace('_', ' ')}" for reason, count in commonest]
        said += f": {', '.join(reasons)}"
    yield f"{said}."


def _doubtful_periods(facts: Facts) -> Iterator[str]:
    calendar = facts.calendar
    sold = set(facts.sold["number"])
    partial = sorted(sold - set(calendar.complete))
    if partial:
        named = "; ".join(span(*calendar.days([number])) for number in partial[-_SHOWN:])
        yield f"Partial, and so kept out of changes and forecasts: {named}."
    empty = set(calendar.span) - sold
    if empty:
        yield (
            f"{counted(len(empty), calendar.settings.period)} had no sales at all, and are "
            "compared with nothing. Is an export missing?"
        )


def _returns(facts: Facts) -> Iterator[str]:
    returns, adjustments = facts.sold.select(pl.col("returns", "adjustments").sum()).row(0)
    if returns:
        yield f"Units are net of {returns:,} returned."
    if adjustments:
        yield f"{counted(-adjustments, 'unit')} written off count to no colour."


def _several_currencies(facts: Facts) -> Iterator[str]:
    codes = currencies(facts)
    if len(codes) > 1:
        named = ", ".join(clipped(code) or "unnamed" for code in codes[:_SHOWN])
        yield (
            f"Sales are in several currencies ({named}), which are never added: see the table "
            "`revenues`."
        )

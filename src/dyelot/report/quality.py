"""What a reader should know before trusting the report."""

import polars as pl

from dyelot.feedback.summary import counted
from dyelot.report.findings import span
from dyelot.report.views import clipped
from dyelot.store.transaction import Transaction
from dyelot.trends.publish import Trends
from dyelot.trends.shares import currencies

_SHOWN = 10


def data_quality(changes: Transaction, trends: Trends) -> list[str]:
    """Return a sentence for each thing that was left out or is in doubt."""
    facts, calendar, matches = trends.facts, trends.facts.calendar, trends.matches
    said = [f"{matches.share:.1%} of units are matched to an item."]
    if stray := matches.heaviest_unmatched(_SHOWN):
        said[0] += (
            f" The heaviest unmatched SKUs: {', '.join(f'{clipped(s)} ({n:,})' for s, n in stray)}."
        )
    if blank := int(facts.items.filter(family="unassigned")["all"].sum()):
        said.append(
            f"{counted(blank, 'unit')} sold of items without a colour are left out of the shares."
        )
    photos = (
        changes.read("images")
        .group_by("reason")
        .len()
        .sort("len", "reason", descending=True)
        .collect()
    )
    failed = photos.drop_nulls("reason")
    reasons = ", ".join(
        f"{count:,} {reason.replace('_', ' ')}" for reason, count in failed.head(20).rows()
    )
    if photos.height:
        tried = counted(int(photos["len"].sum()), "photo")
        said.append(f"{failed['len'].sum():,} of {tried} failed{': ' * bool(reasons)}{reasons}.")
    sold = set(facts.sold["number"])
    if partial := sorted(sold - set(calendar.complete)):
        named = "; ".join(span(*calendar.days([n])) for n in partial[-_SHOWN:])
        said.append(f"Partial, and so kept out of changes and forecasts: {named}.")
    if empty := len(set(calendar.span) - sold):
        said.append(
            f"{counted(empty, calendar.settings.period)} had no sales at all, and are "
            "compared with nothing. Is an export missing?"
        )
    returns, written_off = facts.sold.select(pl.col("returns", "adjustments").sum()).row(0)
    if returns:
        said.append(f"Units are net of {returns:,} returned.")
    if written_off:
        said.append(f"{counted(-written_off, 'unit')} written off count to no colour.")
    if len(money := currencies(facts)) > 1:
        named = ", ".join(clipped(code) or "unnamed" for code in money[:_SHOWN])
        said.append(
            f"Sales are in several currencies ({named}), which are never added: see the table "
            "`revenues`."
        )
    return said

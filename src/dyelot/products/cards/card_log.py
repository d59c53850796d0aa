"""The colour cards that a store has been given. The latest one applies to every feed."""

from typing import NamedTuple

import polars as pl

from dyelot.store.ledger import Run
from dyelot.store.schemas import SCHEMAS
from dyelot.store.versioned_log import VersionedLog
from dyelot.store.writer import Writer

CARDS = VersionedLog("cards", SCHEMAS["card"])
"""Each distinct card. A run's `settings["card"]` holds the version of the card that it loaded."""


class Card(NamedTuple):
    """A colour card, with the tolerance for matching items to it."""

    colours: pl.DataFrame
    """The rows of the `card` table."""
    within: float
    """The largest CIEDE2000 difference at which an item still matches a colour of the card."""


def record_card(writer: Writer, run: Run, card: Card) -> None:
    """Store a colour card when the run commits, and note its version and tolerance in the run."""
    run.settings |= {"card": CARDS.add(writer.changes, card.colours), "card_within": card.within}


def card_runs(writer: Writer) -> list[Run]:
    """Return the catalogue runs that loaded a colour card, by date. The last run's card applies."""
    runs = [run for run in writer.loads("catalogue") if "card" in run.settings]
    return sorted(runs, key=lambda run: (run.day, run.number))


def card_in_force(writer: Writer) -> Card:
    """Return the colour card with the latest date, or an empty card if none has been loaded."""
    runs = card_runs(writer)
    if not runs:
        return Card(pl.DataFrame(schema=SCHEMAS["card"]), 0)
    latest = runs[-1].settings
    return Card(CARDS.read(writer.changes, latest["card"]), latest["card_within"])


def rebuild_cards(writer: Writer) -> list[str]:
    """Rebuild a damaged log of colour cards from the `card` table, and return notes for the user.

    The table has only the current card, so the runs that loaded a card can no longer be undone.
    """
    runs = card_runs(writer)
    if not runs:
        return []
    for run in runs:
        run.mark_not_undoable()
    if card_in_force(writer).colours.height:
        return []
    colours = writer.changes.read("card").collect()
    record_card(writer, runs[-1], Card(colours, runs[-1].settings["card_within"]))
    if writer.changes.files(writer.layout.root / "card"):
        return []
    return [
        "LOST: the colour card could not be recovered. Pass its file with --card at the next "
        "catalogue run."
    ]

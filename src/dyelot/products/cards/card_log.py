"""The cards that a store has been given. That of the latest date is in force, for every feed."""

from typing import NamedTuple

import polars as pl
import xxhash

from dyelot.store.ledger import Run
from dyelot.store.log import Log
from dyelot.store.schemas import SCHEMAS
from dyelot.store.writer import Writer

CARDS = Log("cards", {"version": pl.String(), "place": pl.UInt32(), **SCHEMAS["card"]})
"""Each distinct card once, under a hash of its rows. A run's settings name the one that it gave."""


class Card(NamedTuple):
    """A card, and how it is used."""

    colours: pl.DataFrame
    """The rows of the table `card`."""
    within: float
    """The CIEDE2000 difference up to which an item has one of them."""


def record_card(writer: Writer, run: Run, card: Card) -> None:
    """Stage the card that a load names."""
    version = xxhash.xxh3_64_hexdigest(card.colours.write_csv().encode())
    if CARDS.scan(writer.changes).filter(version=version).head(1).collect().is_empty():
        rows = card.colours.with_row_index("place").with_columns(version=pl.lit(version))
        CARDS.add(writer.changes, rows)
        CARDS.compact(writer.changes)
    run.settings |= {"card": version, "card_within": card.within}


def card_runs(writer: Writer) -> list[Run]:
    """Return the loads that named a card. The last is the one in force."""
    named = [run for run in writer.loads("catalogue") if "card" in run.settings]
    return sorted(named, key=lambda run: (run.day, run.number))


def card_in_force(writer: Writer) -> Card:
    """Return it. Without one, it has no colours."""
    runs = card_runs(writer)
    if not runs:
        return Card(pl.DataFrame(schema=SCHEMAS["card"]), 0)
    rows = CARDS.scan(writer.changes).filter(version=runs[-1].settings["card"]).sort("place")
    return Card(rows.select(*SCHEMAS["card"]).collect(), runs[-1].settings["card_within"])


def rebuild_cards(writer: Writer) -> list[str]:
    """Make up for a lost log from the table, which has the card in force and no other."""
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
    return ["LOST: the colour card. Name it at the next catalogue run."]

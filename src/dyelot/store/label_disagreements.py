"""The log that preserves disagreements between labels and photos through a migration or a repair.

After either, the disagreements cannot be recomputed until the photos are measured again. The log
is defined in the store's package because the migration writes it, as well as a repair.
"""

import polars as pl

from dyelot.store.ledger import Run
from dyelot.store.log import Log
from dyelot.store.transaction import Transaction

DISAGREEMENT_KEY = ["item_id", "label", "first_hex"]
"""A saved disagreement applies until the item's label or its first palette colour changes."""
SAVED_DISAGREEMENTS = Log(
    "trials",
    {
        "run": pl.Int32(),
        **dict.fromkeys(DISAGREEMENT_KEY, pl.String()),
        **dict.fromkeys(("label_family", "family", "hex"), pl.String()),
        "label_probability": pl.Float64(),
    },
)


def save_disagreements(changes: Transaction, run: Run) -> None:
    """Back up the `disagreements` table: the items whose colour label contradicts their photo.

    The copy replaces the rows of an internal log, so that the table survives a migration or a
    repair. Each saved row is later ignored if `run` is undone, or if the item's label or first
    palette colour (`first_hex`) changes. Nothing is saved if the `disagreements` or `palettes`
    table is missing.
    """
    tables = ("palettes", "disagreements")
    if not all(changes.targets(changes.layout.root / table) for table in tables):
        return
    first_colours = changes.read("palettes").filter(rank=1).select("item_id", first_hex="hex")
    rows = changes.read("disagreements").join(first_colours, on="item_id")
    SAVED_DISAGREEMENTS.replace(changes, rows.with_columns(run=run.number))

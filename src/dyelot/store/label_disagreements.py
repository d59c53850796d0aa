"""Disagreements that cannot be worked out again, until the photos are measured once more.

The log stands here since the migration writes it, as a repair does.
"""

import polars as pl

from dyelot.store.ledger import Run
from dyelot.store.log import Log
from dyelot.store.transaction import Transaction

DISAGREEMENT_KEY = ["item_id", "label", "first_hex"]
"""A trial holds for an item until its label changes, or the first colour of its photo."""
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
    """Stage the published `disagreements`, which hold while `run` counts, if they are there."""
    tables = ("palettes", "disagreements")
    if not all(changes.files(changes.layout.root / table) for table in tables):
        return
    firsts = changes.read("palettes").filter(rank=1).select("item_id", first_hex="hex")
    rows = changes.read("disagreements").join(firsts, on="item_id").with_columns(run=run.number)
    SAVED_DISAGREEMENTS.replace(changes, rows)

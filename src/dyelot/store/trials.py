"""The log of calibrations' trials. It stands here since the migration writes it too."""

import polars as pl

from dyelot.store.ledger import Run
from dyelot.store.log import Log
from dyelot.store.transaction import Transaction

TRIED = ["item_id", "label", "first_hex"]
"""A trial holds for an item until its label changes, or the first colour of its photo."""
TRIALS = Log(
    "trials",
    {
        "run": pl.Int32(),
        **dict.fromkeys(TRIED, pl.String()),
        # All null where the photo and the label agreed.
        **dict.fromkeys(("label_family", "family", "hex"), pl.String()),
        "label_probability": pl.Float64(),
    },
)
"""Each labelled item of a calibration, as judged by a model that had not seen its label."""


def rebuild_trial(changes: Transaction, calibration: Run) -> None:
    """Stage the trial that gives the published `disagreements`, if the tables are there."""
    tables = ("items", "palettes", "disagreements")
    if not all(changes.files(changes.layout.root / table) for table in tables):
        return
    labelled = changes.read("items").filter(colour_source="photo").drop_nulls("label")
    firsts = changes.read("palettes").filter(rank=1).select("item_id", first_hex="hex")
    rows = (
        labelled.select("item_id", "label", run=calibration.number)
        .join(firsts, on="item_id")
        .join(changes.read("disagreements"), on=["item_id", "label"], how="left")
    )
    TRIALS.replace(changes, rows)

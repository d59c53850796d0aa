"""Make up for lost exports of sales from the `sales` table."""

from pathlib import Path

import polars as pl

from dyelot.sales.days import REBUILT
from dyelot.sales.history import POINTERS, Export, add_export, batch_target
from dyelot.store.damage import Damage
from dyelot.store.layout import part_name
from dyelot.store.ledger import Run, make_final
from dyelot.store.schemas import SCHEMAS, scan_as
from dyelot.store.writer import Writer


def rebuild_sales(writer: Writer, damage: Damage) -> list[str]:
    """Leave alone the feeds that have all their lines."""
    changes = writer.changes
    pointers = POINTERS.scan(changes).collect()
    there = [b for b in pointers["batch"].unique() if changes.pending(batch_target(writer, b))]
    pointers = pointers.filter(pl.col("batch").is_in(there))
    POINTERS.replace(changes, pointers)
    stored = dict(pointers.group_by("run").agg(pl.col("lines").sum()).rows())
    loads = writer.loads("sales")
    short = [run for run in loads if stored.get(run.number, 0) != run.computed + run.reused]
    notes = []
    for feed in dict.fromkeys(str(run.name) for run in short):
        own = [run for run in loads if run.name == feed]
        if table := changes.pending(writer.layout.part("sales", part_name(feed))):
            _from_table(writer, own, table)
            notes.append(f"The sales of feed {feed!r} were rebuilt from the table, whole.")
        else:
            notes += [
                _from_batches(writer, run, run.number in stored) for run in own if run in short
            ]
    return notes


def _from_table(writer: Writer, loads: list[Run], table: Path) -> None:
    """Make the feed's published lines one export, in place of all the others."""
    changes = writer.changes
    others = POINTERS.scan(changes).filter(pl.col("feed") != loads[-1].name)
    POINTERS.replace(changes, others)
    lines = scan_as(SCHEMAS["sales"], [table]).collect()
    add_export(writer, loads[-1], Export(0, "the repaired history", REBUILT, undated=True), lines)
    make_final(loads)


def _from_batches(writer: Writer, run: Run, has_pointers: bool) -> str:
    """With the table gone too, a run's own batches are all that there may be of it."""
    folder = batch_target(writer, "any").parent
    for target, path in writer.changes.files(folder).items():
        number, _, file = target.stem.partition("-")
        if int(number) == run.number and not has_pointers:
            export = Export(int(file), str(run.source), "add", undated=True)
            add_export(writer, run, export, scan_as(SCHEMAS["sales"], [path]).collect())
    return f"LOST: some lines of {run.source} (run {run.run_id}) may be. Load it again."

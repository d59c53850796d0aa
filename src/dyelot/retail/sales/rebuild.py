"""Make up for lost exports of sales from the `sales` table."""

import datetime as dt
from pathlib import Path

import polars as pl

from dyelot.retail.sales.days import REBUILT
from dyelot.retail.sales.export_log import POINTERS, SALES_LOG, Export, add_export
from dyelot.store.damage import Damage
from dyelot.store.layout import safe_file_stem
from dyelot.store.ledger import Run
from dyelot.store.schemas import SCHEMAS, scan_with_schema
from dyelot.store.writer import Writer


def rebuild_sales(writer: Writer, damage: Damage) -> list[str]:
    """Leave alone the feeds that have all their lines."""
    stored = SALES_LOG.drop_dangling_pointers(writer)
    loads = writer.loads("sales")
    short = [run for run in loads if stored.get(run.number, 0) != run.stored_rows]
    notes = []
    for feed in dict.fromkeys(str(run.name) for run in short):
        own = [run for run in loads if run.name == feed]
        target = writer.layout.table_file("sales", safe_file_stem(feed))
        table = writer.changes.pending_path(target)
        is_altered = writer.layout.relative_name(target) in damage
        if table and not is_altered:
            _from_table(writer, own, table)
            notes.append(f"The sales of feed {feed!r} were rebuilt from the table, whole.")
        elif table and not any(run.number in stored for run in own):
            _from_table(writer, own, table)
            notes.append(
                f"LOST: the exports of feed {feed!r}. It was rebuilt from a table that is not the "
                "last one published. Load them again."
            )
        else:
            for run in (run for run in short if run.name == feed):
                notes += _from_batches(writer, run, stored.get(run.number, 0))
    return notes


def _from_table(writer: Writer, loads: list[Run], table: Path) -> None:
    """Make the feed's published lines one export, as late as the latest of those it replaces."""
    changes = writer.changes
    POINTERS.replace(changes, POINTERS.scan(changes).filter(pl.col("feed") != loads[0].name))
    lines = scan_with_schema(SCHEMAS["sales"], [table]).collect()
    last_line = lines.select(pl.col("date").max()).item() or dt.date.min
    dated = [run for run in loads if not run.may_have_default_date and run.day >= last_line]
    heir = max(dated, key=lambda run: (run.day, run.number), default=loads[-1])
    add_export(writer, heir, Export(0, "the repaired history", REBUILT, undated=not dated), lines)
    for run in loads:
        run.mark_not_undoable(stored_rows=lines.height if run is heir else 0)


def _from_batches(writer: Writer, run: Run, stored: int) -> list[str]:
    """With no table to go by, a run that has lost its pointers may still have its own batches."""
    batches = SALES_LOG.rows_stored_by(writer, run) if stored == 0 else {}
    for file, lines in batches.items():
        add_export(writer, run, Export(file, str(run.source), "add", undated=True), lines)
        stored += lines.height
    lost = run.stored_rows - stored
    run.set_stored_rows(stored)
    if lost <= 0:
        return []
    return [f"LOST: up to {lost:,} lines of {run.source} (run {run.run_id}). Load it again."]

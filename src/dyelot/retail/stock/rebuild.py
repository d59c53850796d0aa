"""Make up for lost exports of stock from the `stock` table."""

import polars as pl

from dyelot.retail.stock.export_log import POINTERS, STOCK_LOG, add_export
from dyelot.store.damage import Damage
from dyelot.store.layout import safe_file_stem
from dyelot.store.writer import Writer


def rebuild_stock(writer: Writer, damage: Damage) -> list[str]:
    """Leave alone the feeds that have all their counts."""
    stored = STOCK_LOG.drop_dangling_pointers(writer)
    short = [run for run in writer.loads("stock") if stored.get(run.number, 0) != run.stored_rows]
    notes = []
    for feed in dict.fromkeys(str(run.name) for run in short):
        _from_table(writer, feed, stored)
        own_parts = f"stock/{safe_file_stem(feed)}"
        if any(name == "stock" or name.startswith(own_parts) for name in damage):
            notes.append(f"LOST: perhaps some stock of feed {feed!r}. Load its exports again.")
        else:
            notes.append(f"The stock of feed {feed!r} was rebuilt from the table, whole.")
    return notes


def _from_table(writer: Writer, feed: str, stored: dict[int, int]) -> None:
    """Make the feed's published counts one more export, as late as any of those it stands for."""
    changes = writer.changes
    loads = [run for run in writer.loads("stock") if run.name == feed]
    counts = changes.read("stock").filter(feed=feed).collect()
    pointers = POINTERS.scan(changes).filter(feed=feed).collect()
    dates = [*pointers["exported"], *counts["date"].unique()]
    dates += [run.day for run in loads if not run.may_have_default_date]
    file = pointers.select(pl.col("file").max().fill_null(0)).item() + 1
    add_export(writer, loads[-1], file, counts, max(dates, default=None))
    for run in loads:
        added = counts.height if run is loads[-1] else 0
        run.mark_not_undoable(stored_rows=stored.get(run.number, 0) + added)

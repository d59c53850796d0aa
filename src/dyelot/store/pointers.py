"""Logs whose rows point at batches of chunks, as those of sales and of stock do."""

from collections.abc import Callable
from pathlib import Path

import polars as pl

from dyelot.store.log import Log
from dyelot.store.writer import Writer


def drop_dangling(
    writer: Writer, log: Log, batch_target: Callable[[Writer, str], Path]
) -> pl.DataFrame:
    """Stage a log without its pointers to batches that are lost. Returns those that are left."""
    changes = writer.changes
    pointers = log.scan(changes).collect()
    there = [b for b in pointers["batch"].unique() if changes.pending(batch_target(writer, b))]
    pointers = pointers.filter(pl.col("batch").is_in(there))
    log.replace(changes, pointers)
    return pointers

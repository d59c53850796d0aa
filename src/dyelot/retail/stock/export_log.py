"""Every export of stock that a feed has had, and the `stock` table that they come to.

A *chunk* is one export's counts of one date. It is stored once, and a later export that has it
only points at it. The table has a file for each feed and month, so a night rewrites only one.
"""

import datetime as dt
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from dyelot.retail.stock.read import FIGURES, KEY
from dyelot.store.layout import safe_file_stem
from dyelot.store.ledger import Run
from dyelot.store.log import Log
from dyelot.store.schemas import SCHEMAS, conform, scan_with_schema
from dyelot.store.transaction import COMPRESSION
from dyelot.store.writer import Writer

POINTERS = Log(
    "stock/pointers",
    {
        "feed": pl.String(),
        "run": pl.Int32(),
        "exported": pl.Date(),  # the date of the load if it has one, and else its export's last
        "date": pl.Date(),
        "digest": pl.UInt64(),
        "rows": pl.Int64(),
        "batch": pl.String(),
        "file": pl.Int32(),
    },
)
"""A row for each chunk of each export."""
_SAME = ["date", "digest", "rows"]
_MONTH = pl.col("date").dt.strftime("%Y-%m")
_RANK, _IS_WHOLE = pl.col("rank"), pl.col("location").is_null()
IS_LATEST = (_RANK.max().over(KEY) == _RANK) & (
    _RANK.max().over("date", "sku", _IS_WHOLE) == _RANK.max().over("date", "sku")
)
"""A count without a location is of all of them, so it displaces theirs, and theirs displace it."""


def batch_target(writer: Writer, batch: str) -> Path:
    """Return where a batch of chunks belongs."""
    return writer.layout.private / "stock" / "batches" / f"{batch}.parquet"


def add_export(
    writer: Writer, run: Run, file: int, counts: pl.DataFrame, exported: dt.date | None
) -> int:
    """Stage an export's pointers, and the chunks that are new. Returns their count of rows."""
    changes = writer.changes
    batch = f"{run.number}-{file}"
    digests = counts.lazy().select("date", digest=pl.struct(*KEY, *FIGURES).hash())
    chunks = digests.group_by("date").agg(pl.col("digest").sum(), rows=pl.len().cast(pl.Int64))
    known = POINTERS.scan(changes).filter(feed=run.name).select(*_SAME, "batch").unique(_SAME)
    pointers = chunks.join(known, on=_SAME, how="left").sort("date").collect()
    new = pointers.filter(pl.col("batch").is_null())
    if new.height:
        fresh = counts.lazy().filter(pl.col("date").is_in(new["date"].implode()))
        fresh = conform(SCHEMAS["stock"], fresh.with_columns(feed=pl.lit(run.name)))
        fresh.sort("date", maintain_order=True).sink_parquet(
            changes.stage(batch_target(writer, batch)), compression=COMPRESSION
        )
    pointers = pointers.with_columns(
        pl.col("batch").fill_null(batch),
        feed=pl.lit(run.name),
        run=run.number,
        file=file,
        exported=pl.lit(exported, pl.Date).fill_null(pl.col("date").max()),
    )
    POINTERS.add(changes, pointers)
    POINTERS.compact(changes)
    return int(new["rows"].sum())


def standing_chunks(writer: Writer) -> pl.DataFrame:
    """Return the chunks of the loads that count, each once, with its `rank` from the oldest."""
    counting = pl.col("run").is_in([run.number for run in writer.loads("stock")])
    return (
        POINTERS.scan(writer.changes)
        .filter(counting)
        .sort("exported", "run", "file")
        .unique(["feed", *_SAME], keep="last", maintain_order=True)
        .with_row_index("rank")
        .collect()
    )


def scan_chunks(writer: Writer, chunks: pl.DataFrame) -> pl.LazyFrame:
    """Return the counts of some chunks of one feed, with their `rank`."""
    parts = []
    for (batch,), own in chunks.group_by("batch", maintain_order=True):
        target = batch_target(writer, batch)
        counts = scan_with_schema(SCHEMAS["stock"], [writer.changes.pending(target) or target])
        within = pl.col("date").is_between(own["date"].min(), own["date"].max())
        ranks = own.lazy().select("date", "rank")
        parts.append(counts.filter(within).join(ranks, on="date", maintain_order="left"))
    return pl.concat(parts)


def publish_stock(writer: Writer, runs: Sequence[Run]) -> list[str]:
    """Stage the months of the `stock` table that some runs have counts in."""
    changes = writer.changes
    theirs = pl.col("run").is_in([run.number for run in runs])
    touched = POINTERS.scan(changes).filter(theirs).select("feed", _MONTH).unique().collect().rows()
    months = standing_chunks(writer).with_columns(month=_MONTH)
    parts = []
    for (feed, month), chunks in months.group_by("feed", "month"):
        parts.append(f"{safe_file_stem(feed)}-{month}")
        if (feed, month) in touched:
            changes.publish("stock", _latest(writer, chunks), parts[-1])
    changes.keep_parts("stock", parts)
    return []


def _latest(writer: Writer, chunks: pl.DataFrame) -> pl.LazyFrame:
    """Where exports count the same thing, keep the later's count."""
    is_shared = pl.col("date").is_duplicated()
    alone, shared = chunks.filter(~is_shared), chunks.filter(is_shared)
    parts = [scan_chunks(writer, alone)] if alone.height else []
    if shared.height:
        parts.append(scan_chunks(writer, shared).filter(IS_LATEST))
    return pl.concat(parts)

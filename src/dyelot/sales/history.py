"""Every export that a feed has had, stored a day at a time.

A *chunk* is one export's lines of one day. It is stored once, in the batch of the first export
that had it, and each later export only points at it. So a year-to-date file, loaded every night,
adds only its new days.
"""

import datetime as dt
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from dyelot.sales.read import LINE
from dyelot.store.ledger import Run
from dyelot.store.log import Log
from dyelot.store.transaction import COMPRESSION
from dyelot.store.writer import Writer

POINTERS = Log(
    "sales/pointers",
    {
        "feed": pl.String(),
        "run": pl.Int32(),
        "file": pl.Int32(),
        "source": pl.String(),
        "overlap": pl.String(),
        "date": pl.Date(),
        "digest": pl.UInt64(),
        "lines": pl.Int64(),
        "with_id": pl.Int64(),
        "cancelled": pl.Int64(),
        "batch": pl.String(),
    },
)
CHUNK = ["batch", "date"]


def line_hash(names: Iterable[str]) -> pl.Expr:
    """Hash some fields of a line together."""
    mixed = pl.lit(0, pl.UInt64)
    for seed, name in enumerate(names):
        mixed ^= pl.col(name).cast(LINE[name]).hash(seed) * (2 * seed + 1)
    return mixed.hash()


def batch_file(writer: Writer, batch: str) -> Path:
    """Return where a batch can be read. It has the columns of the `sales` table."""
    target = _batch_target(writer, batch)
    return writer.changes.pending(target) or target


def _batch_target(writer: Writer, batch: str) -> Path:
    return writer.layout.private / "sales" / "batches" / f"{batch}.parquet"


def add_export(
    writer: Writer, run: Run, file: int, source: str, overlap: str, lines: pl.DataFrame
) -> None:
    """Stage an export's new chunks, and count its lines in `run`."""
    changes, batch = writer.changes, f"{run.number}-{file}"
    # Should Polars change its hash, a chunk is stored again, but still counted once.
    days = (
        lines.lazy()
        .with_columns(digest=line_hash(LINE))
        .group_by("date")
        .agg(
            digest=pl.col("digest").sum(),
            lines=pl.len().cast(pl.Int64),
            with_id=pl.col("order_id").count(),
            cancelled=pl.col("quantity").null_count(),
        )
    )
    key = ["date", "digest", "lines"]
    known = POINTERS.scan(changes).filter(feed=run.name).select(*key, "batch").unique(key)
    pointers = days.join(known, on=key, how="left").sort("date").collect(engine="streaming")
    new = pointers.filter(pl.col("batch").is_null())
    if new.height:
        fresh = (
            lines.lazy()
            if new.height == pointers.height
            else lines.lazy().filter(pl.col("date").is_in(new["date"].implode()))
        )
        rows = fresh.select(
            pl.lit(run.name).alias("feed"), *(pl.col(n).cast(k) for n, k in LINE.items())
        )
        rows.sink_parquet(
            writer.changes.stage(_batch_target(writer, batch)), compression=COMPRESSION
        )
    run.computed += int(new["lines"].sum())
    run.reused += lines.height - int(new["lines"].sum())
    about = {
        "feed": run.name,
        "run": run.number,
        "file": file,
        "source": source,
        "overlap": overlap,
    }
    POINTERS.add(
        changes,
        pointers.lazy().with_columns(
            pl.col("batch").fill_null(batch), **{k: pl.lit(v) for k, v in about.items()}
        ),
    )
    POINTERS.compact(changes)


def standing_chunks(writer: Writer, feed: str) -> pl.DataFrame:
    """Return a feed's chunks that count, each with its latest export's `rank` and span."""
    loads = [
        (run.number, run.date or dt.date.min) for run in writer.loads("sales") if run.name == feed
    ]
    dated = pl.LazyFrame(loads, {"run": pl.Int32, "exported": pl.Date}, orient="row")
    return (
        POINTERS.scan(writer.changes)
        .join(dated, on="run")
        .sort("exported", "run", "file")
        .with_columns(rank=pl.struct("run", "file").rle_id())
        .with_columns(
            first=pl.col("date").min().over("rank"), last=pl.col("date").max().over("rank")
        )
        # A repeat of a file must not take back what its first load was told.
        .with_columns(
            pl.col("overlap")
            .replace("check", None)
            .drop_nulls()
            .last()
            .over(CHUNK)
            .fill_null("check")
        )
        .unique(CHUNK, keep="last", maintain_order=True)
        .collect()
    )


def scan_chunks(writer: Writer, chunks: pl.DataFrame) -> pl.LazyFrame:
    """Return the lines of some chunks, with their `rank`."""
    parts = []
    for (batch,), own in chunks.sort("batch").group_by("batch", maintain_order=True):
        lines = pl.scan_parquet(batch_file(writer, batch), glob=False)
        ranks = own.lazy().select("date", "rank")
        within = pl.col("date").is_between(own["date"].min(), own["date"].max())
        parts.append(lines.filter(within).join(ranks, on="date", maintain_order="left"))
    return pl.concat(parts)

"""Every export that a feed has had, stored a day at a time.

A *chunk* is one export's lines of one day. It is stored once, in the batch of the first export
that had it, and each later export only points at it. So a year-to-date file, loaded every night,
adds only its new days.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import polars as pl

from dyelot.retail.sales.lines import LINE
from dyelot.retail.sales.precedence import ranked_exports
from dyelot.store.ledger import Run
from dyelot.store.log import Log
from dyelot.store.schemas import SCHEMAS, conform, scan_with_schema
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
        "undated": pl.Boolean(),  # null in format 1, which took every export as dated
        "date": pl.Date(),
        "digest": pl.UInt64(),
        "details": pl.UInt64(),  # the digest of the other fields, if the export has any
        "lines": pl.Int64(),
        "with_id": pl.Int64(),
        "cancelled": pl.Int64(),
        "batch": pl.String(),
    },
)
"""A row for each chunk of each export."""

# What makes two chunks the same sales. Any field that is added to `LINE` is one of the details.
_IDENTITY = ["date", "sku", "quantity", "revenue", "currency", "order_id", "channel"]
_SAME_SALES = ["date", "digest", "lines"]
SAME_LINE = ["sku", "quantity", "revenue", "currency", "channel"]
"""What two exports' lines must agree on to be one sale. An older export may lack the details."""


class Export(NamedTuple):
    """One file of a load, as its pointers describe it."""

    file: int
    source: str
    overlap: str
    undated: bool


def line_hash(names: Iterable[str]) -> pl.Expr:
    """Hash some fields of a line together, so that it matters which field holds which value."""
    mixed = pl.lit(0, pl.UInt64)
    for seed, name in enumerate(names):
        odd = 2 * seed + 1
        mixed ^= pl.col(name).cast(LINE[name]).hash(seed) * odd
    return mixed.hash()


def batch_target(writer: Writer, batch: str) -> Path:
    """Return where a batch belongs. It has the columns that the `sales` table had at the time."""
    return writer.layout.private / "sales" / "batches" / f"{batch}.parquet"


def batch_file(writer: Writer, batch: str) -> Path:
    """Return where a batch can be read."""
    target = batch_target(writer, batch)
    return writer.changes.pending(target) or target


def add_export(writer: Writer, run: Run, export: Export, lines: pl.DataFrame) -> int:
    """Stage an export's pointers, and the chunks that are new. Returns their count of lines."""
    changes = writer.changes
    batch = f"{run.number}-{export.file}"
    same = [*_SAME_SALES, "details"]
    known = POINTERS.scan(changes).filter(feed=run.name).select(*same, "batch").unique(same)
    chunks = _chunks(lines).join(known, on=same, how="left", nulls_equal=True)
    pointers = chunks.sort("date").collect(engine="streaming")
    new = pointers.filter(pl.col("batch").is_null())
    if new.height:
        fresh = lines.lazy().with_columns(feed=pl.lit(run.name))
        if new.height < pointers.height:
            fresh = fresh.filter(pl.col("date").is_in(new["date"].implode()))
        path = changes.stage(batch_target(writer, batch))
        conform(SCHEMAS["sales"], fresh).sink_parquet(path, compression=COMPRESSION)
    about = {"feed": run.name, "run": run.number, **export._asdict()}
    pointers = pointers.with_columns(
        pl.col("batch").fill_null(batch), **{name: pl.lit(value) for name, value in about.items()}
    )
    POINTERS.add(changes, pointers)
    POINTERS.compact(changes)
    return int(new["lines"].sum())


def _chunks(lines: pl.DataFrame) -> pl.LazyFrame:
    """Describe each day. Should Polars change its hash, one is stored again, but counted once."""
    stated = [name for name in LINE if name not in _IDENTITY and lines[name].count()]
    hashed = lines.lazy().with_columns(digest=line_hash(_IDENTITY))
    details = pl.lit(None, pl.UInt64)
    if stated:
        hashed = hashed.with_columns(details=_details_hash(stated))
        details = pl.col("details").sum()
    return hashed.group_by("date").agg(
        digest=pl.col("digest").sum(),
        details=details,
        lines=pl.len().cast(pl.Int64),
        with_id=pl.col("order_id").count(),
        cancelled=pl.col("quantity").null_count(),
    )


def _details_hash(names: list[str]) -> pl.Expr:
    """Start from the line's own digest, so that it matters which line has which details."""
    mixed = pl.col("digest")
    for name in names:
        mixed ^= pl.col(name).hash(seed=list(LINE).index(name))
    return mixed.hash()


def feed_pointers(writer: Writer, feed: str) -> pl.DataFrame:
    """Return the pointers of a feed's loads that count, with their export's `rank` and span."""
    loads = [run for run in writer.loads("sales") if run.name == feed]
    counting = pl.col("run").is_in([run.number for run in loads])
    pointers = POINTERS.scan(writer.changes).filter(counting).collect()
    return pointers.join(ranked_exports(pointers, loads), on=["run", "file"]).sort("rank", "date")


def standing_chunks(writer: Writer, feed: str) -> pl.DataFrame:
    """Return a feed's chunks that count, each as the latest export that has it points at it."""
    # A repeat of a file must not take back what its first load was told.
    told = pl.col("overlap").replace("check", None).drop_nulls().last().over(_SAME_SALES)
    return (
        feed_pointers(writer, feed)
        .with_columns(overlap=told.fill_null("check"))
        .unique(_SAME_SALES, keep="last", maintain_order=True)
    )


def scan_chunks(writer: Writer, chunks: pl.DataFrame) -> pl.LazyFrame:
    """Return the lines of some chunks, with their `rank`."""
    parts = []
    for (batch,), own in chunks.sort("batch").group_by("batch", maintain_order=True):
        lines = scan_with_schema(SCHEMAS["sales"], [batch_file(writer, batch)])
        within = pl.col("date").is_between(own["date"].min(), own["date"].max())
        ranks = own.lazy().select("date", "rank")
        parts.append(lines.filter(within).join(ranks, on="date", maintain_order="left"))
    return pl.concat(parts)

"""Every export of stock that a feed has had, and the `stock` table that they come to.

The table has a file for each feed and month, so a night rewrites only one.
"""

import datetime as dt
from collections.abc import Sequence

import polars as pl

from dyelot.retail.stock.read import FIGURES, KEY
from dyelot.store.chunk_log import ChunkLog
from dyelot.store.layout import safe_file_stem
from dyelot.store.ledger import Run
from dyelot.store.log import Log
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
_SAME = ("date", "digest", "rows")
STOCK_LOG = ChunkLog(
    table="stock", pointers=POINTERS, chunk_key=_SAME, size_column="rows", by_month=True
)
_MONTH = pl.col("date").dt.strftime("%Y-%m")
_RANK, _IS_WHOLE = pl.col("rank"), pl.col("location").is_null()
IS_LATEST = (_RANK.max().over(KEY) == _RANK) & (
    _RANK.max().over("date", "sku", _IS_WHOLE) == _RANK.max().over("date", "sku")
)
"""A count without a location is of all of them, so it displaces theirs, and theirs displace it."""


def add_export(
    writer: Writer, run: Run, file: int, counts: pl.DataFrame, exported: dt.date | None
) -> int:
    """Stage an export in the log, and return how many of its counts were not stored already."""
    digests = counts.lazy().select("date", digest=pl.struct(*KEY, *FIGURES).hash())
    chunks = digests.group_by("date").agg(pl.col("digest").sum(), rows=pl.len().cast(pl.Int64))
    chunks = chunks.with_columns(exported=pl.lit(exported, pl.Date).fill_null(pl.col("date").max()))
    if not counts["date"].is_sorted():
        counts = counts.sort("date", maintain_order=True)
    return STOCK_LOG.add_export(writer, run, file, counts.lazy(), chunks)


def standing_chunks(writer: Writer) -> pl.DataFrame:
    """Return the chunks of the loads that count, each once, with its `rank` from the oldest."""
    return (
        STOCK_LOG.active_pointers(writer)
        .sort("exported", "run", "file")
        .unique(["feed", *_SAME], keep="last", maintain_order=True)
        .with_row_index("rank")
        .collect()
    )


def publish_stock(writer: Writer, runs: Sequence[Run]) -> list[str]:
    """Stage the months of the `stock` table that some runs have counts in."""
    changes = writer.changes
    theirs = pl.col("run").is_in([run.number for run in runs])
    touched = POINTERS.scan(changes).filter(theirs).select("feed", _MONTH).unique().collect().rows()
    months = standing_chunks(writer).with_columns(month=_MONTH)
    parts = []
    for (feed, month), chunks in months.group_by("feed", "month"):
        parts.append(f"{safe_file_stem(feed)}-{month}")
        if (feed, month) in touched and not STOCK_LOG.publish_whole_batch(
            writer, chunks, parts[-1]
        ):
            changes.publish("stock", _latest(writer, chunks), parts[-1])
    changes.keep_only_parts("stock", parts)
    return []


def _latest(writer: Writer, chunks: pl.DataFrame) -> pl.LazyFrame:
    """Where exports count the same thing, keep the later's count."""
    is_shared = pl.col("date").is_duplicated()
    alone, shared = chunks.filter(~is_shared), chunks.filter(is_shared)
    parts = [STOCK_LOG.scan(writer, alone)] if alone.height else []
    if shared.height:
        parts.append(STOCK_LOG.scan(writer, shared).filter(IS_LATEST))
    return pl.concat(parts)

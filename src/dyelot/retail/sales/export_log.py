"""Every export of sales that a feed has had, stored as a chunk for each day."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from dyelot.retail.sales.lines import LINE
from dyelot.retail.sales.precedence import ranked_exports
from dyelot.store.chunk_log import ChunkLog
from dyelot.store.ledger import Run
from dyelot.store.log import Log
from dyelot.store.writer import Writer

POINTERS = Log(
    "sales/pointers",
    {
        "feed": pl.String(),
        "run": pl.Int32(),
        "file": pl.Int32(),
        "source": pl.String(),
        "overlap": pl.String(),
        "undated": pl.Boolean(),  # null if that was not recorded
        "date": pl.Date(),
        "digest": pl.UInt64(),
        "details": pl.UInt64(),  # the digest of the other fields, if the export has any
        "lines": pl.Int64(),
        "with_id": pl.Int64(),
        "cancelled": pl.Int64(),
        "batch": pl.String(),
        "place": pl.String(),  # the location of all the export's lines, if they have only one
    },
)
"""A row for each chunk of each export."""

# What makes two chunks the same sales. Any field that is added to `LINE` is one of the details.
_IDENTITY = ["date", "sku", "quantity", "revenue", "currency", "order_id", "channel"]
_SAME_SALES = ["date", "digest", "lines"]
SAME_LINE = ["sku", "quantity", "revenue", "currency", "channel"]
"""What two exports' lines must agree on to be one sale. An older export may lack the details."""

SALES_LOG = ChunkLog(
    table="sales", pointers=POINTERS, chunk_key=(*_SAME_SALES, "details"), size_column="lines"
)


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


def add_export(writer: Writer, run: Run, export: Export, lines: pl.DataFrame) -> int:
    """Stage an export in the log, and return how many of its lines were not stored already."""
    locations = lines["location"].unique()
    chunks = _chunks(lines).with_columns(
        place=pl.lit(locations[0] if len(locations) == 1 else None, pl.String),
        source=pl.lit(export.source),
        overlap=pl.lit(export.overlap),
        undated=export.undated,
    )
    return SALES_LOG.add_export(writer, run, export.file, lines.lazy(), chunks)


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
    """Return a hash of the named columns of each sales line.

    The line's own digest is mixed in, so the hashes change if two lines swap their details.
    """
    mixed = pl.col("digest")
    for name in names:
        mixed ^= pl.col(name).hash(seed=list(LINE).index(name))
    return mixed.hash()


def feed_pointers(writer: Writer, feed: str) -> pl.DataFrame:
    """Return the pointers of a feed's loads that count, with their export's `rank` and span."""
    loads = [run for run in writer.loads("sales") if run.name == feed]
    pointers = SALES_LOG.active_pointers(writer).filter(feed=feed).collect()
    return pointers.join(ranked_exports(pointers, loads), on=["run", "file"]).sort("rank", "date")


def standing_chunks(writer: Writer, feed: str) -> pl.DataFrame:
    """Return a feed's chunks that count, each as the latest export that has it points at it.

    Exports of different places never repeat each other. A chunk keeps its `place` only if every
    chunk of its day has one, since an export without a place may hold the same sales.
    """
    place, same = pl.col("place"), [*_SAME_SALES, "place"]
    # Reloading a file keeps the `--overlap` option of its first load.
    told = pl.col("overlap").replace("check", None).drop_nulls().last().over(same)
    return (
        feed_pointers(writer, feed)
        .with_columns(place=pl.when(place.is_not_null().all().over("date")).then(place))
        .with_columns(overlap=told.fill_null("check"))
        .unique(same, keep="last", maintain_order=True)
    )


def is_at(place: str | None) -> pl.Expr:
    """Return whether each chunk could hold sales of an export whose only location is `place`."""
    return (pl.col("place") == pl.lit(place, pl.String)).fill_null(True)


def scan_chunks(writer: Writer, chunks: pl.DataFrame) -> pl.LazyFrame:
    """Return the lines of some chunks, with their `rank`."""
    return SALES_LOG.scan(writer, chunks)

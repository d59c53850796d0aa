"""Tell of counts on which a load and other exports differ."""

from collections.abc import Sequence

import polars as pl

from dyelot.errors import InputError
from dyelot.feedback.summary import pluralise
from dyelot.retail.stock.export_log import IS_LATEST, STOCK_LOG, standing_chunks
from dyelot.retail.stock.read import FIGURES, KEY, StockFile
from dyelot.store.ledger import Run
from dyelot.store.writer import Writer


def refuse_rival_files(files: Sequence[StockFile]) -> None:
    """Raise if two files of one load, which end on the same date, differ on a count.

    Neither is the later, and they are more likely two places than two versions.
    """
    if len(files) < 2:
        return
    rows = pl.concat(
        file.counts.lazy().with_columns(name=pl.lit(file.reading.name), last=pl.col("date").max())
        for file in files
    )
    distinct = rows.unique(["last", *KEY, *FIGURES], keep="first", maintain_order=True)
    rivals = distinct.filter(pl.len().over("last", *KEY) > 1).sort(KEY, maintain_order=True)
    pair = rivals.head(2).collect()
    if pair.height:
        raise InputError(
            f"{pair['name'][0]} and {pair['name'][1]} differ on {pair['sku'][0]!r} for "
            f"{pair['date'][0]}. If they are two places, load each under its own --feed. If they "
            "are two days, load each with its own --date."
        )


def tell_of_rivals(writer: Writer, run: Run) -> list[str]:
    """Say how many counts this load replaced, and how many of its own gave way."""
    chunks = standing_chunks(writer).filter(feed=run.name)
    is_own = pl.col("run") == run.number
    shared = chunks.filter(is_own.any().over("date"), (~is_own).any().over("date"))
    if shared.is_empty():
        return []
    counts = STOCK_LOG.scan(writer, shared).with_columns(
        stands=IS_LATEST, own=pl.col("rank").is_in(shared.filter(is_own)["rank"].implode())
    )
    lost = counts.filter(~pl.col("stands").any().over(*KEY, *FIGURES)).collect()
    replaced, beaten = lost.filter(own=False).height, lost.filter("own").height
    notes = []
    if replaced:
        notes.append(
            f"Earlier exports give other figures for {pluralise(replaced, 'count')}, and these "
            "replace them. If this is another place, undo the load and give it its own --feed."
        )
    if beaten:
        notes.append(
            f"A later export prevails on {pluralise(beaten, 'count')}. If this one is the newer, "
            "load it with --date."
        )
    return notes

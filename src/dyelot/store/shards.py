"""Work on tables of millions of rows in bounded memory."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import polars as pl

from dyelot.store.transaction import ROW_GROUP, Transaction

SHARD_SIZE = 125_000  # items worked on at once
_SAMPLED = 100  # one id in so many says where to cut
_ROW = "_row"


def shards(ids: pl.LazyFrame) -> list[pl.Expr]:
    """Return filters that part `item_id` into ranges of about `SHARD_SIZE` of these, in order."""
    item = pl.col("item_id")
    if ids.select(pl.len()).collect().item() <= SHARD_SIZE:
        return [pl.lit(True)]
    sample = ids.select(item.gather_every(_SAMPLED)).collect()["item_id"].sort()
    step = SHARD_SIZE // _SAMPLED
    cuts = sample.gather_every(step, offset=step).unique().sort().to_list()
    return [
        item < cuts[0],
        *((item >= low) & (item < high) for low, high in pairwise(cuts)),
        item >= cuts[-1],
    ]


class SpilledFrames:
    """Frames that are put aside one by one, to be read as one. All but the first wait on disk."""

    def __init__(self, changes: Transaction) -> None:
        self.height = 0
        self._changes = changes
        self._parts: list[pl.LazyFrame] = []

    def add(self, rows: pl.DataFrame) -> None:
        """Put a frame aside."""
        self.height += rows.height
        if self._parts:
            path = self._changes.scratch()
            rows.write_parquet(path, compression="lz4", row_group_size=ROW_GROUP)
            self._parts.append(pl.scan_parquet(path, glob=False))
        else:
            self._parts.append(rows.lazy())

    def parts(self) -> Iterator[pl.DataFrame]:
        """Yield the frames again."""
        return (part.collect() for part in self._parts)

    def scan(self) -> pl.LazyFrame:
        """Return them as one."""
        return pl.concat(self._parts, how="diagonal_relaxed")


def repeated_hashes(rows: pl.LazyFrame, column: str) -> pl.Series:
    """Return the hashes of a column that stand more than once. Only hashes are ever in memory."""
    hashes = rows.select(pl.col(column).hash()).collect().to_series().sort()
    return hashes.filter(hashes == hashes.shift()).unique()


def first_of_each(rows: pl.LazyFrame, column: str, by: Sequence[pl.Expr] = ()) -> pl.LazyFrame:
    """Keep one row for each value of a column: the first, after sorting `by`. Order is kept.

    Only hashes and the few repeated rows are ever in memory.
    """
    shared = repeated_hashes(rows, column)
    if shared.is_empty():
        return rows
    rows = rows.with_row_index(_ROW)
    may_repeat = pl.col(column).hash().is_in(shared.implode())
    alike = rows.filter(may_repeat).sort(*by, _ROW).select(_ROW, column).collect()
    later = alike.filter(~pl.col(column).is_first_distinct())[_ROW]
    return rows.filter(~pl.col(_ROW).is_in(later.implode())).drop(_ROW)

"""Process tables of millions of rows in bounded memory, by sharding and by spilling to disk."""

import operator
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.store.transaction import ROW_GROUP_SIZE, Transaction

SHARD_SIZE = 125_000  # items that are processed at once
_SAMPLE_STEP = 100  # the shards' boundaries are chosen from a sample of one id in this many
_ROW = "_row"


def shard_filters(ids: pl.LazyFrame) -> list[pl.Expr]:
    """Return filters that split `ids` into ascending `item_id` ranges of about `SHARD_SIZE` rows.

    Together the ranges cover every possible id, so the filters can be applied to other tables too.
    """
    item = pl.col("item_id")
    if ids.select(pl.len()).collect().item() <= SHARD_SIZE:
        return [pl.lit(True)]
    sample = ids.select(item.gather_every(_SAMPLE_STEP)).collect()["item_id"].sort()
    step = SHARD_SIZE // _SAMPLE_STEP
    boundaries = sample.gather_every(step, offset=step).unique().sort().to_list()
    return [
        item < boundaries[0],
        *((item >= low) & (item < high) for low, high in pairwise(boundaries)),
        item >= boundaries[-1],
    ]


class SpilledFrames:
    """A list of data frames that are spilled to temporary Parquet files, to save memory.

    A single frame stays in memory, so a small table never touches the disk. `height` is the total
    number of rows.
    """

    def __init__(self, changes: Transaction) -> None:
        self.height = 0
        self._changes = changes
        self._frames: list[pl.LazyFrame] = []

    def add(self, rows: pl.DataFrame) -> None:
        """Append a frame. Once there are several, they are all written to temporary files."""
        self.height += rows.height
        if len(self._frames) == 1:
            self._frames = [self._spill(self._frames[0].collect())]
        self._frames.append(self._spill(rows) if self._frames else rows.lazy())

    def _spill(self, rows: pl.DataFrame) -> pl.LazyFrame:
        path = self._changes.scratch_path()
        rows.write_parquet(path, compression="lz4", row_group_size=ROW_GROUP_SIZE)
        return pl.scan_parquet(path, glob=False)

    def iter_frames(self) -> Iterator[pl.DataFrame]:
        """Yield the frames in the order in which they were added, loading one at a time."""
        return (frame.collect() for frame in self._frames)

    def scan(self) -> pl.LazyFrame:
        """Return all the frames concatenated, lazily. Columns that a frame lacks are null."""
        return pl.concat(self._frames, how="diagonal_relaxed")


def repeated_hashes(rows: pl.LazyFrame, column: str) -> pl.Series:
    """Return the hashes that occur more than once in a column, to find duplicates in little memory.

    Only the hashes are loaded. An empty result proves that the values are unique, but a repeated
    hash may be a collision of different values.
    """
    hashes = _sorted_hashes(rows, column)
    repeats = pl.Series(column, hashes[1:][hashes[1:] == hashes[:-1]])
    return repeats.set_sorted().unique()


def count_distinct(rows: pl.LazyFrame, column: str) -> int:
    """Return the number of different hashes in a column, in less memory than `n_unique` needs."""
    hashes = _sorted_hashes(rows, column)
    return len(hashes) - int(np.count_nonzero(hashes[1:] == hashes[:-1]))


def _sorted_hashes(rows: pl.LazyFrame, column: str) -> NDArray[np.uint64]:
    """Return a column's hashes. NumPy sorts them in place, and twice as fast as Polars does."""
    series = rows.select(pl.col(column).hash()).collect(engine="streaming").to_series()
    hashes = np.concatenate([chunk.to_numpy() for chunk in series.get_chunks()])
    hashes.sort()
    return hashes


def drop_duplicates(rows: pl.LazyFrame, column: str, by: Sequence[pl.Expr] = ()) -> pl.LazyFrame:
    """Drop duplicate rows, keeping the first row for each value of `column`.

    Among duplicates, the first is chosen by sorting on `by` and then on position. The remaining
    rows keep their order. Only hashes and the few duplicated rows are ever in memory.
    """
    duplicate_hashes = repeated_hashes(rows, column)
    if duplicate_hashes.is_empty():
        return rows
    rows = rows.with_row_index(_ROW)
    may_repeat = pl.col(column).hash().is_in(duplicate_hashes.implode())
    candidates = rows.filter(may_repeat).sort(*by, _ROW).select(_ROW, column).collect()
    rows_to_drop = candidates.filter(~pl.col(column).is_first_distinct())[_ROW]
    return rows.filter(~pl.col(_ROW).is_in(rows_to_drop.implode())).drop(_ROW)


def differs_from_previous_row(*columns: str) -> pl.Expr:
    """Return whether any of the columns differs from the previous row. Two nulls are equal."""
    return pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in columns)


def distinct_rows(rows: pl.DataFrame, *columns: str) -> pl.DataFrame:
    """Keep the first row with each combination of `columns`. Nothing is copied if all differ."""
    # Duplicates are usually neighbours, such as an item's sizes, and those are quick to drop.
    rows = rows.filter(differs_from_previous_row(*columns) | (pl.int_range(pl.len()) == 0))
    hashes = (pl.col(name).hash(seed) for seed, name in enumerate(columns))
    combined = rows.lazy().select(combined=reduce(operator.xor, hashes))
    if repeated_hashes(combined, "combined").is_empty():
        return rows
    return rows.unique(columns, keep="first", maintain_order=True)

"""Settle the days on which lines without order ids meet another export's."""

import datetime as dt
import os
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from dyelot.errors import InputError
from dyelot.retail.sales.export_log import SAME_LINE, line_hash, scan_chunks
from dyelot.store.writer import Writer

REBUILT = "rebuilt"
"""The `overlap` of lines that a repair took from the table, which may be several exports'."""
_CHUNK = ["date", "rank"]


class Settled(NamedTuple):
    """What is left of some chunks."""

    staying: pl.DataFrame
    only_orders: pl.DataFrame
    """The `date` and `rank` of those among them whose lines without an id do not count."""


@dataclass(frozen=True, eq=False)
class _Chunk:
    """One export's lines that are in question on one day."""

    date: dt.date
    rank: int
    loaded: tuple[int, int]
    """Its run, and its file in that."""
    source: str
    overlap: str
    has_ids: bool
    tally: pl.DataFrame
    """How often (`len`) it has each distinct `line`."""

    @property
    def size(self) -> int:
        return int(self.tally["len"].sum())

    def holds(self, other: "_Chunk") -> bool:
        """Whether it has all the other's lines."""
        both = other.tally.join(self.tally, on="line", how="left", suffix="_here")
        return bool((both["len"] <= both["len_here"].fill_null(0)).all())


def settle_days(writer: Writer, chunks: pl.DataFrame) -> Settled:
    """Drop what another export repeats or corrects. Raises where that cannot be told."""
    lacks_ids = pl.col("with_id") < pl.col("lines")
    shared = chunks.filter(
        pl.len().over("date", "place") > 1, lacks_ids.any().over("date", "place")
    )
    if shared.is_empty():
        return Settled(chunks, shared.select(_CHUNK))
    # Where every export has ids, only the odd lines without one are in question.
    whole_day = pl.col("date").is_in(shared.filter(with_id=0)["date"].implode())
    lines = scan_chunks(writer, shared).filter(whole_day | pl.col("order_id").is_null())
    losers = []
    for rivals in _rivals(shared, lines):
        corrected = [old for old in rivals if any(_corrects(writer, new, old) for new in rivals)]
        losers += corrected + _losers(
            [one for one in rivals if one.rank not in {c.rank for c in corrected}]
        )
    lost = pl.DataFrame(
        [(loser.date, loser.rank) for loser in losers], shared.select(_CHUNK).schema, orient="row"
    )
    staying = chunks.join(lost.filter(whole_day), on=_CHUNK, how="anti")
    return Settled(staying, lost.filter(~whole_day))


def _rivals(shared: pl.DataFrame, lines: pl.LazyFrame) -> list[list[_Chunk]]:
    """Return each day's chunks, oldest first."""
    counts = lines.group_by(*_CHUNK, line=line_hash(SAME_LINE)).len().collect(engine="streaming")
    tallies = counts.partition_by(_CHUNK, as_dict=True, include_key=False)
    days: dict[tuple[dt.date, str | None], list[_Chunk]] = {}
    for row in shared.sort("rank").iter_rows(named=True):
        date, rank = row["date"], row["rank"]
        if (date, rank) in tallies:
            chunk = _Chunk(
                date,
                rank,
                loaded=(row["run"], row["file"]),
                source=row["source"],
                overlap=row["overlap"],
                has_ids=row["with_id"] > 0,
                tally=tallies[date, rank],
            )
            days.setdefault((date, row["place"]), []).append(chunk)
    return list(days.values())


def _corrects(writer: Writer, new: _Chunk, old: _Chunk) -> bool:
    """Return whether a chunk is from a later load of the same file, in a job, for the same date."""
    later, earlier = writer.runs[new.loaded[0]], writer.runs[old.loaded[0]]
    return (
        later.is_job_step
        and later.is_dated_export
        and later.number > earlier.number
        and (later.date, new.source) == (earlier.date, old.source)
        and set(earlier.source_ids) <= set(later.source_ids)
    )


def _losers(rivals: list[_Chunk]) -> list[_Chunk]:
    """Return the chunks of one day, given oldest first, that another makes needless."""
    start = max((i for i, chunk in enumerate(rivals) if chunk.overlap == "replace"), default=0)
    losers = rivals[:start]
    kept: list[_Chunk] = []
    some_lack_ids = not all(chunk.has_ids for chunk in rivals)
    for chunk in sorted(rivals[start:], key=lambda c: (c.size, c.has_ids, c.rank), reverse=True):
        if any(_repeats(chunk, other) for other in kept):
            losers.append(chunk)
            continue
        for other in kept:
            orders_tell = chunk.has_ids and other.has_ids and some_lack_ids
            if not (_add_up(chunk, other) or orders_tell):
                raise _ambiguous(chunk, other)
        kept.append(chunk)
    return losers


def _add_up(one: _Chunk, other: _Chunk) -> bool:
    return "add" in (one.overlap, other.overlap)


def _repeats(chunk: _Chunk, other: _Chunk) -> bool:
    """Whether a chunk is part of another. One that was said to add must be all of it."""
    if _add_up(chunk, other) and chunk.size != other.size and other.overlap != REBUILT:
        return False
    return other.holds(chunk)


def _ambiguous(one: _Chunk, other: _Chunk) -> InputError:
    as_loaded = sorted((one, other), key=lambda chunk: chunk.loaded)
    earlier, later = (os.path.basename(chunk.source) for chunk in as_loaded)
    return InputError(
        f"{later} and {earlier} both have sales on {one.date}, without order ids, and "
        "neither holds all the other's lines, so they may or may not be the same sales. If "
        f"{later} has other sales, load it under its own --feed, or with --overlap add. If it "
        "corrects those days, load it with --overlap replace. If it has order ids, name them "
        "with --map order_id=COLUMN."
    )

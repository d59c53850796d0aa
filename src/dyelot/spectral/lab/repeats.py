"""Store a lab's record only once, however many loads repeat it.

Many labs export their whole file every night. Each stored record has a `number`, and a load that
repeats stored records keeps only the ranges of their numbers. So the load can still be undone, and
its date still counts.
"""

import numpy as np
import polars as pl

from dyelot.spectral.lab.conditions import CONDITIONS
from dyelot.spectral.lab.pairing import RECORD_KEY
from dyelot.store.log import Log

REPEATS = Log(
    "qc/repeats",
    {
        "run": pl.Int32(),
        "date": pl.Date(),
        "file": pl.String(),
        "first": pl.Int64(),
        "last": pl.Int64(),
        "records": pl.Int64(),  # how many of the load's records the range stands for
    },
)
"""One row for each range of stored records that a load repeated."""
_CONTENT = [*RECORD_KEY, *CONDITIONS, "excluded_curve_id", "above_id"]


def split_repeats(records: pl.DataFrame, stored: pl.LazyFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the records that must be stored, and the ranges of `stored` that the others repeat.

    The tables say where a record was first seen, whatever the order of loading. So a record is
    stored again if its date, file and line come before those of its stored copy.
    """
    place = ["date", "file", "line"]
    earliest = stored.drop_nulls("number").sort(place).unique(_CONTENT, keep="first")
    copies = earliest.select(*_CONTENT, *place, "number").collect()
    rows = records.join(copies, _CONTENT, "left", nulls_equal=True, maintain_order="left")
    is_repeat = pl.col("line_right").fill_null(0) <= pl.col("line").fill_null(0)
    for name in ("file", "date"):
        theirs, ours = pl.col(f"{name}_right"), pl.col(name)
        is_repeat = (theirs < ours) | ((theirs == ours) & is_repeat)
    is_repeat = is_repeat.fill_null(False)
    number = pl.col("number")
    ranges = (
        rows.filter(is_repeat)
        .sort("file", "number")
        .group_by("file", range=(number.diff() > 1).fill_null(False).cum_sum())
        .agg(pl.first("date"), first=number.min(), last=number.max(), records=pl.len())
    )
    return rows.filter(~is_repeat).select(records.columns), ranges.drop("range")


def repeated_records(stored: pl.DataFrame, ranges: pl.DataFrame) -> pl.DataFrame:
    """Return the stored records that the ranges repeat, with a repeat's `run`, `date` and `file`.

    Only a record's earliest and latest repeats are returned, since no other affects the tables.
    Their `line` is not known.
    """
    ranges = ranges.sort("date", "file", "run")
    bounds = ranges.select("first", pl.col("last") + 1).rows()
    size = max((end for _, end in bounds), default=0)
    earliest, latest = np.full((2, size), -1)
    for index, (start, end) in enumerate(bounds):
        latest[start:end] = index
    for index, (start, end) in reversed(list(enumerate(bounds))):
        earliest[start:end] = index
    chosen = pl.DataFrame(
        {"number": np.tile(np.arange(size), 2), "index": np.concatenate([earliest, latest])}
    ).filter(pl.col("index") >= 0)
    loads = ranges.select("run", "date", "file")[chosen["index"]].with_columns(chosen["number"])
    repeats = stored.drop("run", "date", "file").join(loads.unique(), on="number")
    return repeats.with_columns(line=pl.lit(None, pl.Int64)).select(stored.columns)

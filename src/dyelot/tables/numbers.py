"""Columns of measurements, read as arrays."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.tables.fields import overflow, refuse_overflow
from dyelot.tables.table import ROW, Table

_MISSING = ("nan", "na", "n/a", "#n/a", "null", "none")
Batch = tuple[pl.DataFrame, NDArray[Any]]


def number_batches(
    table: Table, columns: Sequence[int], label: int | None, rows: int, *, exact: bool = False
) -> Iterator[Batch]:
    """Yield `ROW` and the `text` of the column `label`, with an array of the numbers in `columns`.

    Numbers are float32 unless `exact`. An empty cell is NaN, and an empty row is passed over.
    """
    kind, names = pl.Float64() if exact else pl.Float32(), [f"c{i}" for i in columns]
    text = pl.lit(None, pl.String) if label is None else table.text(label)
    described = pl.col(ROW), text.alias("text"), overflow(table).alias("overflow")
    start = 0
    if table.parsed:  # the fast way serves until some cell is not a plain number
        parsed = table.parsed(dict.fromkeys(names, kind)).select(*described, *names)
        for batch in parsed.collect_batches(chunk_size=rows):
            values = batch.select(names).to_numpy(order="c", writable=True)
            if not np.isfinite(values.sum()):
                break
            refuse_overflow(table, batch)
            start += batch.height
            yield batch.select(ROW, "text"), values
        else:
            return
    cells = {name: table.text(i) for name, i in zip(names, columns, strict=True)}
    for batch in (
        table.rows.slice(start).select(*described, **cells).collect_batches(chunk_size=rows)
    ):
        yield from _from_text(table, batch, columns, kind)


def _from_text(
    table: Table, batch: pl.DataFrame, columns: Sequence[int], kind: pl.DataType
) -> Iterator[Batch]:
    names = [f"c{i}" for i in columns]
    repeated = pl.all_horizontal(pl.col(f"c{i}").eq_missing(table.header[i]) for i in columns)
    batch = batch.filter(pl.any_horizontal(pl.col("text", *names).is_not_null()), ~repeated)
    refuse_overflow(table, batch)
    plain = pl.col(names).str.replace(",", ".", literal=True).str.strip_chars_end(" %nm")
    values = batch.select(plain.cast(kind, strict=False)).to_numpy(order="c", writable=True)
    for place in np.flatnonzero(~np.isfinite(values).all(axis=0)).tolist():
        odd = batch.filter(~np.isfinite(values[:, place])).select(ROW, cell=names[place])
        for row, cell in (
            odd.filter(~pl.col("cell").str.to_lowercase().is_in(_MISSING)).head(1).rows()
        ):
            raise table.fault(row, f"{cell[:40]!r} is not a number", columns[place])
    if batch[names[-1]].has_nulls() and (row := table.first_short(max(columns) + 1)) is not None:
        raise table.fault(row, f"it has fewer than the header's {len(table.header)} cells")
    for row in batch.filter(np.isnan(values).all(axis=1))[ROW][:1]:
        raise table.fault(row, "it has no values")
    if batch.height:
        yield batch.select(ROW, "text"), values

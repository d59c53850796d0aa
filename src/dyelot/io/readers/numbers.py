"""Measurements, parsed from text and read as arrays.

A measurement has a decimal point or a decimal comma, and its digits are never grouped.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.io.readers.fields import overflow, refuse_overflow
from dyelot.io.readers.table import ROW, Table

_MISSING = ("nan", "na", "n/a", "#n/a", "null", "none")
_ALL_ROWS = 2**32 - 1
_UNIT_CHARACTERS = " %nm"  # what may follow the number in a table's cell
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,2})?")
Batch = tuple[pl.DataFrame, NDArray[Any]]


def parse_column(text: pl.Expr, kind: pl.DataType) -> pl.Expr:
    """Parse a column of measurements. Text that is not a number becomes null."""
    return text.str.replace(",", ".", literal=True).cast(kind, strict=False)


def parse_cells(text: pl.Expr, kind: pl.DataType) -> pl.Expr:
    """Parse a table's cells, in which a unit may follow the number."""
    return parse_column(text.str.strip_chars_end(_UNIT_CHARACTERS), kind)


def parse_lists(texts: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Parse texts of measurements between commas. Returns also which have one that is none."""
    number = pl.element().str.strip_chars().cast(pl.Float64, strict=False)
    lists = texts.to_frame("text").lazy().select(pl.col("text").str.split(",").list.eval(number))
    numbers = lists.collect(engine="streaming").to_series()
    is_wrong = pl.element().is_infinite().fill_null(True)
    return numbers, numbers.list.eval(is_wrong).list.any()


def is_number(text: str) -> bool:
    """Whether a text is one measurement, and nothing else."""
    return bool(_NUMBER.fullmatch(text))


def parse_line(texts: Sequence[str]) -> list[float]:
    """Parse the measurements of one line, which are too few to be worth a query.

    Raises a `ValueError` that quotes the first text that is not a number, or is infinite.
    """
    try:
        values = list(map(float, texts))  # the fast way serves if all are plain numbers
        if math.inf not in values and -math.inf not in values and "_" not in "".join(texts):
            return values
    except ValueError:
        pass
    return [_parse_one(text) for text in texts]


def _parse_one(text: str) -> float:
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        raise ValueError(_not_a_number(text)) from None
    if math.isinf(value) or "_" in text:  # Python would read 1_0 as ten
        raise ValueError(_not_a_number(text))
    return value


def _not_a_number(text: str) -> str:
    return f"{text[:40]!r} is not a number"


def number_batches(
    table: Table,
    columns: Sequence[int],
    label: int | None,
    rows: int,
    *,
    exact: bool = False,
    body: Callable[[], range] | None = None,
    ragged: bool = False,
) -> Iterator[Batch]:
    """Yield `ROW` and the `text` of the column `label`, with an array of the numbers in `columns`.

    Numbers are float32 unless `exact`. An empty cell is NaN, and an empty row is passed over.
    `body` gives the rows that hold the data, and is asked only if some cell is no plain number.
    Lines may end early if the table is `ragged`.
    """
    kind = pl.Float64() if exact else pl.Float32()
    names = [f"c{i}" for i in columns]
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
    remaining = table.rows.slice(start).select(*described, **cells)
    within = body() if body else range(_ALL_ROWS)
    remaining = remaining.filter(pl.col(ROW).is_between(within.start, within.stop, closed="left"))
    for batch in remaining.collect_batches(chunk_size=rows):
        kept, values = _from_text(table, batch, columns, kind, range(0) if ragged else within)
        if kept.height:
            yield kept, values


def _from_text(
    table: Table, batch: pl.DataFrame, columns: Sequence[int], kind: pl.DataType, whole: range
) -> Batch:
    """Parse a batch of cells, less empty rows and repeated headers, or raise for a fault.

    The rows in `whole` must not end early.
    """
    names = [f"c{i}" for i in columns]
    filled = pl.any_horizontal(pl.col("text", *names).is_not_null())
    repeated = pl.all_horizontal(pl.col(f"c{i}").eq_missing(table.header[i]) for i in columns)
    batch = batch.filter(filled, ~repeated)
    refuse_overflow(table, batch)
    values = batch.select(parse_cells(pl.col(names), kind)).to_numpy(order="c", writable=True)
    _refuse_words(table, batch, columns, values)
    if batch[names[-1]].has_nulls():
        short = table.first_short(max(columns) + 1)
        if short is not None and short in whole:
            raise table.fault(short, f"it has fewer than the header's {len(table.header)} cells")
    valueless = batch.filter(np.isnan(values).all(axis=1))
    if not valueless.is_empty():
        raise table.fault(valueless[ROW][0], "it has no values")
    return batch.select(ROW, "text"), values


def _refuse_words(
    table: Table, batch: pl.DataFrame, columns: Sequence[int], values: NDArray[Any]
) -> None:
    """Raise for a cell that gave no number, unless it is empty or says that it is missing."""
    unparsed = ~np.isfinite(values)
    for place in np.flatnonzero(unparsed.any(axis=0)).tolist():
        column = columns[place]
        cells = batch.filter(unparsed[:, place]).select(ROW, cell=table.cell(column))
        words = cells.filter(~pl.col("cell").str.to_lowercase().is_in(_MISSING))
        if not words.is_empty():
            raise table.fault(words[ROW][0], _not_a_number(words["cell"][0]), column)

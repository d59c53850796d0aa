"""Parse measurements, such as reflectance values, from text into numbers and arrays.

A measurement has a decimal point or a decimal comma, and never has a thousands separator.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.io.readers.fields import has_extra_cells, refuse_extra_cells
from dyelot.io.readers.table import ROW, Table

_MISSING_VALUE_WORDS = ("nan", "na", "n/a", "#n/a", "null", "none")
_MAX_ROW_NUMBER = 2**32 - 1
_UNIT_CHARACTERS = " %nm"  # stripped from the end of a cell, as in `45 %` or `400 nm`
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,2})?")
Batch = tuple[pl.DataFrame, NDArray[Any]]
"""The `ROW` and label `text` of some rows, and their numbers with shape (rows, columns)."""


def parse_number_column(text: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Parse texts with a decimal point or comma as numbers. Any other text becomes null."""
    return text.str.replace(",", ".", literal=True).cast(dtype, strict=False)


def parse_number_cells(text: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Parse a table's cells as numbers, ignoring a trailing `%` or `nm`. Other text gives null."""
    return parse_number_column(text.str.strip_chars_end(_UNIT_CHARACTERS), dtype)


def parse_number_lists(texts: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Parse texts of comma-separated numbers into lists of floats.

    Returns the lists, and a boolean series that marks each list with an entry that is infinite or
    could not be parsed.
    """
    number = pl.element().str.strip_chars().cast(pl.Float64, strict=False)
    lists = texts.to_frame("text").lazy().select(pl.col("text").str.split(",").list.eval(number))
    numbers = lists.collect(engine="streaming").to_series()
    is_invalid = pl.element().is_infinite().fill_null(True)
    return numbers, numbers.list.eval(is_invalid).list.any()


def is_number(text: str) -> bool:
    """Return whether a whole text is one number, which may have a decimal point or comma."""
    return bool(_NUMBER.fullmatch(text))


def parse_number_line(texts: Sequence[str]) -> list[float]:
    """Parse the numbers of one line in plain Python, which is faster than Polars for so few.

    Raises a `ValueError` that quotes the first text that is not a number or is infinite.
    """
    try:
        values = list(map(float, texts))  # fast path, for when all are plain numbers
        if math.inf not in values and -math.inf not in values and "_" not in "".join(texts):
            return values
    except ValueError:
        pass
    return [_parse_number(text) for text in texts]


def _parse_number(text: str) -> float:
    """Parse a number with a decimal point or comma. Raise `ValueError` if invalid or infinite."""
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        raise ValueError(_not_a_number_message(text)) from None
    if math.isinf(value) or "_" in text:  # Python would read 1_0 as ten
        raise ValueError(_not_a_number_message(text))
    return value


def _not_a_number_message(text: str) -> str:
    return f"{text[:40]!r} is not a number"


def read_number_batches(
    table: Table,
    columns: Sequence[int],
    label_column: int | None,
    batch_size: int,
    *,
    exact: bool = False,
    body: Callable[[], range] | None = None,
    ragged: bool = False,
) -> Iterator[Batch]:
    """Read a table's numeric `columns` in batches, and yield a frame and an array for each batch.

    The frame has each row's index (`ROW`) and its `text` in `label_column`, such as a sample's
    name. The array has shape (rows, columns). An empty cell becomes NaN, and an empty row is
    skipped.

    - `exact` makes the array float64 instead of float32.
    - `body` returns the range of the rows that hold data. It is called only when the cells must be
      parsed from text.
    - `ragged` allows a line with too few cells, which is otherwise an error. Its missing cells
      become NaN.
    """
    dtype = pl.Float64() if exact else pl.Float32()
    names = [f"c{i}" for i in columns]
    text = pl.lit(None, pl.String) if label_column is None else table.text(label_column)
    row_details = pl.col(ROW), text.alias("text"), has_extra_cells(table).alias("overflow")
    start = 0
    if table.scan_with_types:  # fast path, used until a batch has a cell that is not a plain number
        parsed = table.scan_with_types(dict.fromkeys(names, dtype)).select(*row_details, *names)
        for batch in parsed.collect_batches(chunk_size=batch_size):
            values = batch.select(names).to_numpy(order="c", writable=True)
            if not np.isfinite(values.sum()):
                break
            refuse_extra_cells(table, batch)
            start += batch.height
            yield batch.select(ROW, "text"), values
        else:
            return
    cells = {name: table.text(i) for name, i in zip(names, columns, strict=True)}
    remaining = table.rows.slice(start).select(*row_details, **cells)
    data_rows = body() if body else range(_MAX_ROW_NUMBER)
    remaining = remaining.filter(
        pl.col(ROW).is_between(data_rows.start, data_rows.stop, closed="left")
    )
    for batch in remaining.collect_batches(chunk_size=batch_size):
        kept, values = _parse_text_batch(
            table, batch, columns, dtype, range(0) if ragged else data_rows
        )
        if kept.height:
            yield kept, values


def _parse_text_batch(
    table: Table,
    batch: pl.DataFrame,
    columns: Sequence[int],
    dtype: pl.DataType,
    full_width_rows: range,
) -> Batch:
    """Parse a batch of text cells as numbers, skipping empty rows and repeats of the header.

    Returns a frame of each row's index (`ROW`) and label (`text`), such as a sample's name, and an
    array of the numbers in `columns`. Raises `InputError` for:

    - a cell that is not a number,
    - a row with too many cells or with no values, or
    - a row with too few cells, if its index is in `full_width_rows`.
    """
    names = [f"c{i}" for i in columns]
    is_filled = pl.any_horizontal(pl.col("text", *names).is_not_null())
    is_repeated_header = pl.all_horizontal(
        pl.col(f"c{i}").eq_missing(table.header[i]) for i in columns
    )
    batch = batch.filter(is_filled, ~is_repeated_header)
    refuse_extra_cells(table, batch)
    values = batch.select(parse_number_cells(pl.col(names), dtype)).to_numpy(
        order="c", writable=True
    )
    _refuse_non_numbers(table, batch, columns, values)
    if batch[names[-1]].has_nulls():
        short_row = table.find_short_row(max(columns) + 1)
        if short_row is not None and short_row in full_width_rows:
            raise table.error_at(
                short_row,
                f"the row has fewer cells than the header's {len(table.header)} columns. "
                "Complete the row, or delete it.",
            )
    rows_without_values = batch.filter(np.isnan(values).all(axis=1))
    if not rows_without_values.is_empty():
        raise table.error_at(
            rows_without_values[ROW][0],
            "the row has no values: every measurement is blank or marked as missing. "
            "Fill in the row, or delete it.",
        )
    return batch.select(ROW, "text"), values


def _refuse_non_numbers(
    table: Table, batch: pl.DataFrame, columns: Sequence[int], values: NDArray[Any]
) -> None:
    """Raise for a cell that gave no finite number, unless it is empty or says `n/a` or similar."""
    unparsed = ~np.isfinite(values)
    for position in np.flatnonzero(unparsed.any(axis=0)).tolist():
        column = columns[position]
        cells = batch.filter(unparsed[:, position]).select(ROW, cell=table.cell(column))
        invalid = cells.filter(~pl.col("cell").str.to_lowercase().is_in(_MISSING_VALUE_WORDS))
        if not invalid.is_empty():
            raise table.error_at(invalid[ROW][0], _not_a_number_message(invalid["cell"][0]), column)

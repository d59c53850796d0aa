"""Build a table from records that each name their own fields, as in JSON and XML."""

from collections.abc import Callable, Iterator

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers import limits
from dyelot.io.readers.table import Table, with_positional_columns

Record = dict[str, str | None]

_CHUNK_CELLS = 200_000  # limits how many cells are held as Python objects at a time


def table_from_records(
    file_name: str,
    records: Iterator[Record],
    describe_row: Callable[[int], str],
    empty_message: str,
) -> Table:
    """Build a `Table` with a row for each record and a text column for each distinct field.

    A record is a dict of one JSON object's or XML element's fields. `describe_row` says where a row
    is in the file. If there are no fields at all, raises `InputError` with the file's name followed
    by `empty_message`.
    """
    columns: dict[str, None] = {}
    chunks = []
    height = filled_cells = 0
    for chunk in _chunk_records(records):
        columns |= dict.fromkeys(key for record in chunk for key in record)
        height += len(chunk)
        filled_cells += sum(map(len, chunk))
        _refuse_oversized(file_name, height, len(columns), filled_cells)
        keys = list(columns) or [""]  # a frame needs a column to count its empty rows
        cells = {f"c{i}": [record.get(key) for record in chunk] for i, key in enumerate(keys)}
        chunks.append(pl.DataFrame(cells, dict.fromkeys(cells, pl.String)))
    if not columns:
        raise InputError(f"{file_name} {empty_message}")
    rows = with_positional_columns(pl.concat(chunks, how="diagonal").lazy())
    return Table(file_name, list(columns), rows, describe_row, has_typed_cells=True)


def _chunk_records(records: Iterator[Record]) -> Iterator[list[Record]]:
    """Group records (dicts of one row's cells) into lists of about `_CHUNK_CELLS` cells each."""
    chunk, cells = [], 0
    for record in records:
        chunk.append(record)
        cells += len(record) + 1
        if cells >= _CHUNK_CELLS:
            yield chunk
            chunk, cells = [], 0
    if chunk:
        yield chunk


def _refuse_oversized(file_name: str, height: int, width: int, filled_cells: int) -> None:
    """Raise if the JSON or XML rows so far have too many fields or cells, or are too sparse."""
    cells = height * max(width, 1)
    limits.enforce_limit(file_name, width, limits.MAX_FIELDS, "different fields")
    limits.enforce_limit(file_name, cells, limits.MAX_RECORD_CELLS, "cells")
    if limits.is_too_sparse(cells, filled_cells):
        raise InputError(
            f"{file_name} is not a table: its first {height:,} records have {width:,} different "
            "fields, and each record has very few of them. Records must mostly share their fields."
        )

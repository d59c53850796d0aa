"""Make a table of records that each name their own fields, as those of JSON and XML do."""

from collections.abc import Callable, Iterator

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers import limits
from dyelot.io.readers.table import Table, by_position

Record = dict[str, str | None]

_CHUNK = 200_000  # cells held as Python objects at a time


def from_records(
    name: str, records: Iterator[Record], place: Callable[[int], str], if_none: str
) -> Table:
    """Give each field a column. `if_none` ends the message for a file without any."""
    columns: dict[str, None] = {}
    chunks = []
    height = filled = 0
    for chunk in _chunks(records):
        columns |= dict.fromkeys(key for record in chunk for key in record)
        height += len(chunk)
        filled += sum(map(len, chunk))
        _refuse_vast(name, height, len(columns), filled)
        keys = list(columns) or [""]  # a frame needs a column to count its empty rows
        cells = {f"c{i}": [record.get(key) for record in chunk] for i, key in enumerate(keys)}
        chunks.append(pl.DataFrame(cells, dict.fromkeys(cells, pl.String)))
    if not columns:
        raise InputError(f"{name} {if_none}")
    rows = by_position(pl.concat(chunks, how="diagonal").lazy())
    return Table(name, list(columns), rows, place, typed=True)


def _chunks(records: Iterator[Record]) -> Iterator[list[Record]]:
    chunk, cells = [], 0
    for record in records:
        chunk.append(record)
        cells += len(record) + 1
        if cells >= _CHUNK:
            yield chunk
            chunk, cells = [], 0
    if chunk:
        yield chunk


def _refuse_vast(name: str, height: int, width: int, filled: int) -> None:
    cells = height * max(width, 1)
    limits.refuse_over(name, width, limits.MOST_FIELDS, "different fields")
    limits.refuse_over(name, cells, limits.MOST_RECORD_CELLS, "cells")
    if limits.is_too_sparse(cells, filled):
        raise InputError(
            f"{name} is not a table: its first {height:,} records have {width:,} different "
            "fields, and each has hardly any of them"
        )

"""Formats with a structure of their own: Excel workbooks, Parquet, JSON Lines and XML."""

import json
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from dyelot.errors import InputError
from dyelot.tables.table import HEADER_ROWS, HeaderScore, Table, best_header, by_position
from dyelot.tables.xml import LINE, elements

Record = dict[str, str | None]

_CHUNK = 50_000  # records held as Python objects at a time


def read_workbook(path: Path, name: str, score: HeaderScore, scratch: Path) -> Table:
    """Read the visible sheet whose header fits best. Two with the same header are ambiguous."""
    frames = _visible_sheets(path, name)
    headers = {
        title: best_header(frame.head(HEADER_ROWS).rows(), score) for title, frame in frames.items()
    }
    filled = [title for title in frames if frames[title].height > headers[title].row + 1]
    if not filled:
        raise InputError(f"{name} has no rows")
    title = max(filled, key=lambda title: headers[title].score)
    header = headers[title]
    twins = [other for other in filled if headers[other].cells == header.cells]
    if len(twins) > 1:
        raise InputError(
            f"{name} has the same columns on the sheets {', '.join(map(repr, twins))}. "
            "Put their rows on one sheet, or hide those that should not be read."
        )
    rows = by_position(frames[title].slice(header.row + 1).lazy())
    first_row = header.row + 2  # under the header, in a sheet that counts from 1

    def place(row: int) -> str:
        return f"sheet {title!r}, row {first_row + row}"

    return Table(name, header.cells, rows, place, typed=True)


def _visible_sheets(path: Path, name: str) -> dict[str, pl.DataFrame]:
    """Return each sheet's cells as text, by its title."""
    import fastexcel

    try:
        book = fastexcel.read_excel(path.read_bytes())
        sheets = [
            book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
            for title in book.sheet_names
        ]
        return {sheet.name: sheet.to_polars() for sheet in sheets if sheet.visible == "visible"}
    except fastexcel.FastExcelError as error:
        raise InputError(
            f"{name} is not a readable workbook: {str(error).splitlines()[0]}"
        ) from None


def read_parquet(path: Path, name: str, score: HeaderScore, scratch: Path) -> Table:
    """Read a Parquet file as it is typed."""
    frame = pl.scan_parquet(path, glob=False)
    header = frame.collect_schema().names()
    rows = by_position(frame)

    def parsed(kinds: Mapping[str, pl.DataType]) -> pl.LazyFrame:
        return rows.with_columns(pl.col(c).cast(kind, strict=False) for c, kind in kinds.items())

    return Table(name, header, rows, lambda row: f"row {row + 1}", typed=True, parsed=parsed)


def read_json_lines(path: Path, name: str, score: HeaderScore, scratch: Path) -> Table:
    """Read an object a line. Numbers keep their spelling, since they may be ids."""
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)

    def records() -> Iterator[Record]:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, start=1):
                try:
                    record = decoder.decode(line) if line.strip() else {}
                    yield {key: _text(value) for key, value in record.items()}
                except (ValueError, AttributeError, RecursionError):
                    raise InputError(f"{name}, line {number}: not a JSON object") from None

    return _from_records(name, records(), lambda row: f"line {row + 1}", "is empty")


def read_xml(path: Path, name: str, score: HeaderScore, scratch: Path) -> Table:
    """Read a row for each `item` or `entry`, with a column for each kind of child."""
    lines = []

    def records() -> Iterator[Record]:
        for item in elements(path, name, ("item", "entry")):
            cells: Record = {}
            for child in item:
                text = (child.text or "").strip()
                if child.tag in cells and cells[child.tag] != text:
                    text = f"{cells[child.tag]}|{text}"
                cells[child.tag] = text
            lines.append(item.attrib[LINE])
            yield cells

    return _from_records(
        name, records(), lambda row: f"line {lines[row]}", "has no <item> or <entry>"
    )


def _from_records(
    name: str, records: Iterator[Record], place: Callable[[int], str], if_none: str
) -> Table:
    columns: dict[str, None] = {}
    chunks = []
    while chunk := list(islice(records, _CHUNK)):
        columns |= dict.fromkeys(key for record in chunk for key in record)
        keys = list(columns) or [""]  # a frame needs a column to count its empty rows
        cells = {f"c{i}": [record.get(key) for record in chunk] for i, key in enumerate(keys)}
        chunks.append(pl.DataFrame(cells, dict.fromkeys(cells, pl.String)))
    if not columns:
        raise InputError(f"{name} {if_none}")
    rows = by_position(pl.concat(chunks, how="diagonal").lazy())
    return Table(name, list(columns), rows, place, typed=True)


def _text(value: Any) -> str | None:
    if isinstance(value, list):
        return "|".join(str(entry) for entry in value if entry is not None)
    return None if value is None else str(value)

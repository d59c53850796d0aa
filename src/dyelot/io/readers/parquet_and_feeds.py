"""Parquet files, and XML feeds."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from xml.etree.ElementTree import Element

import polars as pl

from dyelot.io.readers.records import Record, from_records
from dyelot.io.readers.table import HeaderScore, Table, by_position
from dyelot.io.readers.xml import LINE, PREFIX, elements


def read_parquet(path: Path, name: str, score: HeaderScore, scratch: Path) -> Table:
    """Read a Parquet file as it is typed."""
    frame = pl.scan_parquet(path, glob=False)
    header = frame.collect_schema().names()
    rows = by_position(frame)

    def parsed(kinds: Mapping[str, pl.DataType]) -> pl.LazyFrame:
        return rows.with_columns(pl.col(c).cast(kind, strict=False) for c, kind in kinds.items())

    return Table(name, header, rows, lambda row: f"row {row + 1}", typed=True, parsed=parsed)


def read_xml(path: Path, name: str, score: HeaderScore, scratch: Path) -> Table:
    """Read a row for each `item` or `entry`, with a column for each kind of child."""
    lines = []

    def records() -> Iterator[Record]:
        for item in elements(path, name, ("item", "entry")):
            lines.append(item.attrib[LINE])
            yield _cells(item)

    return from_records(
        name, records(), lambda row: f"line {lines[row]}", "has no <item> or <entry>"
    )


def _cells(item: Element) -> Record:
    """Join repeated children by `|`. Of one name in two namespaces, a prefixed one wins."""
    cells: Record = {}
    prefixes: dict[str, str] = {}  # of the children that each cell is from
    for child in item:
        tag, text, prefix = child.tag, (child.text or "").strip(), child.get(PREFIX, "")
        if not cells.get(tag) or (text and prefix and not prefixes[tag]):
            cells[tag], prefixes[tag] = text, prefix
        elif prefix == prefixes[tag] and text != cells[tag]:
            cells[tag] = f"{cells[tag]}|{text}"
    return cells

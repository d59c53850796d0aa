"""Read Parquet files and XML product feeds as tables."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from xml.etree.ElementTree import Element

import polars as pl

from dyelot.io.readers.records import Record, table_from_records
from dyelot.io.readers.table import HeaderScore, Table, with_positional_columns
from dyelot.io.readers.xml import LINE_ATTRIBUTE, PREFIX_ATTRIBUTE, iter_elements


def read_parquet(path: Path, file_name: str, score_header: HeaderScore, scratch: Path) -> Table:
    """Read a Parquet file lazily as a `Table`, keeping the types of its columns."""
    frame = pl.scan_parquet(path, glob=False)
    header = frame.collect_schema().names()
    rows = with_positional_columns(frame)

    def cast_columns(dtypes: Mapping[str, pl.DataType]) -> pl.LazyFrame:
        return rows.with_columns(
            pl.col(column).cast(dtype, strict=False) for column, dtype in dtypes.items()
        )

    return Table(
        file_name,
        header,
        rows,
        lambda row: f"row {row + 1}",
        has_typed_cells=True,
        scan_with_types=cast_columns,
    )


def read_xml(path: Path, file_name: str, score_header: HeaderScore, scratch: Path) -> Table:
    """Read an XML feed as a `Table`: a row per `item` or `entry`, and a column per child tag."""
    line_numbers = []

    def records() -> Iterator[Record]:
        """Yield each XML item's text by tag, and note the item's line number for messages."""
        for item in iter_elements(path, file_name, ("item", "entry")):
            line_numbers.append(item.attrib[LINE_ATTRIBUTE])
            yield _item_to_record(item)

    return table_from_records(
        file_name,
        records(),
        lambda row: f"line {line_numbers[row]}",
        "has no <item> or <entry> elements to read as the rows of an XML feed",
    )


def _item_to_record(item: Element) -> Record:
    """Return the text of an element's children by tag, joining repeated children with `|`.

    If a tag occurs both with and without a namespace prefix, as `g:id` and `id` do, the prefixed
    child is used.
    """
    cells: Record = {}
    prefixes: dict[str, str] = {}  # the namespace prefix that each cell's text came from
    for child in item:
        tag, text, prefix = child.tag, (child.text or "").strip(), child.get(PREFIX_ATTRIBUTE, "")
        if not cells.get(tag) or (text and prefix and not prefixes[tag]):
            cells[tag], prefixes[tag] = text, prefix
        elif prefix == prefixes[tag] and text != cells[tag]:
            cells[tag] = f"{cells[tag]}|{text}"
    return cells

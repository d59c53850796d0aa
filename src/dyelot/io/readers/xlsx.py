"""Measure the size and find the merged cells of each sheet in an XLSX workbook.

The sheets' XML is searched with regular expressions, which is far faster than parsing it.
"""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from string import ascii_uppercase, digits
from xml.etree import ElementTree
from zipfile import ZipFile

import polars as pl

from dyelot.io.readers import limits
from dyelot.io.readers.sheet_layout import MergedRange, SheetLayout

_BLOCK_BYTES = 1 << 22
# Matches the opening tag of a cell that has content.
_FILLED_CELL = r"[<:]c(?: [^<>]*[^/<>])?>\s*<[^/]"
_CELL_WITH_REFERENCE_FIRST = '<c r="'
_CELL_REFERENCE = r"""\br=["']([A-Z]{1,3}\d{1,9})["']"""
_ROW_NUMBER = r"""row [^<>]*\br=["'](\d{1,9})"""
_SHARED_STRING_CELL = r"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>\d{1,9}"""
_MERGE = re.compile(r"""mergeCell ref=["']([A-Z]{1,3})(\d+):[A-Z]{1,3}(\d+)""")
_ALPHABET_SIZE = 26


def read_xlsx_layouts(book: ZipFile) -> dict[str, SheetLayout]:
    """Return the size and merged cells of each visible sheet in an XLSX file, by sheet title.

    XLSX stores a repeated string once, but reading it makes a copy for each cell. The size of those
    copies, `text_bytes`, is measured only if it could exceed `MAX_REPEATED_TEXT_BYTES`.
    """
    string_lengths = _shared_string_lengths(book)
    longest = int(string_lengths.to_numpy().max(initial=0))
    sheet_paths = _visible_sheet_paths(book)
    layouts = {title: SheetLayout() for title in sheet_paths}
    for title, layout in layouts.items():
        for block in _iter_xml_blocks(book, sheet_paths[title]):
            _add_block(layout, block)
    if (
        longest * sum(layout.filled_cells for layout in layouts.values())
        > limits.MAX_REPEATED_TEXT_BYTES
    ):
        for title, layout in layouts.items():
            layout.text_bytes = _shared_string_bytes(book, sheet_paths[title], string_lengths)
    return layouts


def _add_block(layout: SheetLayout, block: str) -> None:
    """Update a sheet's layout with the filled and merged cells in one block of its XML."""
    if "mergeCell " in block:
        for letters, top, bottom in _MERGE.findall(block):
            layout.merges.append(MergedRange(_column_index(letters), int(top) - 1, int(bottom) - 1))
    cells = _find_all(block, _FILLED_CELL)
    layout.filled_cells += cells.len()
    references = _cell_references(cells)
    if references.has_nulls():
        _add_cells_without_references(layout, block)
    rows = references.str.strip_chars_start(ascii_uppercase).cast(pl.Int64).drop_nulls()
    layout.height = max(layout.height, int(rows.to_numpy().max(initial=0)))
    for letters in references.str.strip_chars_end(digits).drop_nulls().unique():
        layout.width = max(layout.width, _column_index(letters) + 1)


def _cell_references(cell_tags: pl.Series) -> pl.Series:
    """Extract the reference, such as `B12`, from each cell's opening tag, or null if it has none.

    Nearly every program writes the reference as the first attribute, which allows a fast path.
    """
    if cell_tags.str.starts_with(_CELL_WITH_REFERENCE_FIRST).all():
        return cell_tags.str.split_exact('"', 1).struct[1]
    return cell_tags.str.extract(_CELL_REFERENCE)


def _add_cells_without_references(layout: SheetLayout, block: str) -> None:
    """Extend a sheet's height and width for cells whose XML has no reference, such as `B12`.

    Such a cell comes directly after the cell before it, so the size is estimated by counting the
    row and cell tags in `block`, a piece of the sheet's XML.
    """
    rows = pl.Series(block.split("row>"))
    row_numbers = rows.str.extract(_ROW_NUMBER).cast(pl.Int64).drop_nulls()
    layout.height = int(row_numbers.to_numpy().max(initial=layout.height + rows.len()))
    widths = rows.str.count_matches(r"[<:]c[ />]")
    layout.width = int(widths.to_numpy().max(initial=layout.width))


def _column_index(letters: str) -> int:
    """Convert column letters to an index from 0: `A` is 0, and `AA` is 26."""
    number = 0
    for letter in letters:
        number = _ALPHABET_SIZE * number + ord(letter) - ord("A") + 1
    return number - 1


def _visible_sheet_paths(book: ZipFile) -> dict[str, str]:
    """Return the path of each visible worksheet inside the ZIP archive, by sheet title."""
    relationships = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
    targets = {
        relationship.get("Id"): relationship.get("Target", "") for relationship in relationships
    }
    sheet_paths = {}
    for sheet in ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        attributes = {key.rpartition("}")[2]: value for key, value in sheet.items()}
        target = targets[attributes["id"]]
        if attributes.get("state", "visible") == "visible" and "chartsheets/" not in target:
            zip_path = PurePosixPath("/xl", target.removeprefix("xl/"))
            sheet_paths[attributes["name"]] = str(zip_path).lstrip("/")
    return sheet_paths


def _iter_xml_blocks(book: ZipFile, zip_path: str) -> Iterator[str]:
    """Yield the XML of one file in the archive as blocks of text, without loading all of it.

    Where possible, a block is cut at the end of a row or shared string, or before a merged range.
    """
    rest = b""
    with book.open(zip_path) as file:
        while block := file.read(_BLOCK_BYTES):
            block = rest + block
            end = max(block.rfind(b"row>"), block.rfind(b"</si>"), block.rfind(b"<mergeCell "))
            if end <= 0:
                end = len(block)
            yield block[:end].decode("latin-1")
            rest = block[end:]
    yield rest.decode("latin-1")


def _find_all(block: str, pattern: str) -> pl.Series:
    """Return every match of a regular expression in a block of XML."""
    return pl.Series([block]).str.extract_all(pattern).explode().drop_nulls()


def _shared_string_lengths(book: ZipFile) -> pl.Series:
    """Return the approximate length in bytes of each entry in the workbook's shared strings."""
    zip_path = "xl/sharedStrings.xml"
    if zip_path not in book.namelist():
        return pl.Series(dtype=pl.Int64)
    starts, offset = [], 0
    for block in _iter_xml_blocks(book, zip_path):
        starts += [offset + match.start() for match in re.finditer(r"<(?:\w+:)?si\b", block)]
        offset += len(block)
    return pl.Series([*starts, offset]).diff().drop_nulls()


def _shared_string_bytes(book: ZipFile, zip_path: str, string_lengths: pl.Series) -> int:
    """Return the total bytes of a sheet's shared strings, once each cell has its own copy."""
    total = 0
    for block in _iter_xml_blocks(book, zip_path):
        string_indexes = _find_all(block, _SHARED_STRING_CELL).str.extract(r"(\d+)$").cast(pl.Int64)
        total += int(
            string_lengths.gather(
                string_indexes.filter(string_indexes < string_lengths.len())
            ).sum()
        )
    return total

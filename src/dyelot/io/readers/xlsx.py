"""Outline the sheets of an XLSX workbook. Its XML is searched as text, which is far faster."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from string import ascii_uppercase, digits
from xml.etree import ElementTree
from zipfile import ZipFile

import polars as pl

from dyelot.io.readers import limits
from dyelot.io.readers.sheet_layout import Merge, Outline

_BLOCK = 1 << 22
_CELL = r"[<:]c(?: [^<>]*[^/<>])?>\s*<[^/]"  # the start of one that is filled
_PLACE_FIRST = '<c r="'
_PLACE = r"""\br=["']([A-Z]{1,3}\d{1,9})["']"""
_ROW_NUMBER = r"""row [^<>]*\br=["'](\d{1,9})"""
_SHARED_CELL = r"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>\d{1,9}"""
_MERGE = re.compile(r"""mergeCell ref=["']([A-Z]{1,3})(\d+):[A-Z]{1,3}(\d+)""")
_LETTERS = 26


def outline_xlsx(book: ZipFile) -> dict[str, Outline]:
    """Return each visible sheet's outline by its title."""
    lengths = _shared_lengths(book)
    longest = int(lengths.to_numpy().max(initial=0))
    parts = _visible_parts(book)
    outlines = {title: Outline() for title in parts}
    for title, sheet in outlines.items():
        for block in _blocks(book, parts[title]):
            _add_block(sheet, block)
    if longest * sum(sheet.filled for sheet in outlines.values()) > limits.MOST_REPEATED:
        for title, sheet in outlines.items():
            sheet.text_bytes = _shared_bytes(book, parts[title], lengths)
    return outlines


def _add_block(sheet: Outline, block: str) -> None:
    if "mergeCell " in block:
        for letters, top, bottom in _MERGE.findall(block):
            sheet.merges.append(Merge(_column_number(letters), int(top) - 1, int(bottom) - 1))
    cells = _found(block, _CELL)
    sheet.filled += cells.len()
    places = _places(cells)
    if places.has_nulls():
        _add_unplaced(sheet, block)
    rows = places.str.strip_chars_start(ascii_uppercase).cast(pl.Int64).drop_nulls()
    sheet.height = max(sheet.height, int(rows.to_numpy().max(initial=0)))
    for letters in places.str.strip_chars_end(digits).drop_nulls().unique():
        sheet.width = max(sheet.width, _column_number(letters) + 1)


def _places(cells: pl.Series) -> pl.Series:
    """Return the likes of `B12` from the starts of cells. Nearly every program writes it first."""
    if cells.str.starts_with(_PLACE_FIRST).all():
        return cells.str.split_exact('"', 1).struct[1]
    return cells.str.extract(_PLACE)


def _add_unplaced(sheet: Outline, block: str) -> None:
    """Measure cells that do not say where they are: each follows the one before it."""
    rows = pl.Series(block.split("row>"))
    numbered = rows.str.extract(_ROW_NUMBER).cast(pl.Int64).drop_nulls()
    sheet.height = int(numbered.to_numpy().max(initial=sheet.height + rows.len()))
    widths = rows.str.count_matches(r"[<:]c[ />]")
    sheet.width = int(widths.to_numpy().max(initial=sheet.width))


def _column_number(letters: str) -> int:
    number = 0
    for letter in letters:
        number = _LETTERS * number + ord(letter) - ord("A") + 1
    return number - 1


def _visible_parts(book: ZipFile) -> dict[str, str]:
    """Return where each visible worksheet is in the ZIP, by its title."""
    links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    parts = {}
    for sheet in ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        attributes = {key.rpartition("}")[2]: value for key, value in sheet.items()}
        target = targets[attributes["id"]]
        if attributes.get("state", "visible") == "visible" and "chartsheets/" not in target:
            part = PurePosixPath("/xl", target.removeprefix("xl/"))
            parts[attributes["name"]] = str(part).lstrip("/")
    return parts


def _blocks(book: ZipFile, part: str) -> Iterator[str]:
    """Yield a part's XML in blocks that end after a row or a shared string, where they can."""
    rest = b""
    with book.open(part) as file:
        while block := file.read(_BLOCK):
            block = rest + block
            end = max(block.rfind(b"row>"), block.rfind(b"</si>"), block.rfind(b"<mergeCell "))
            if end <= 0:
                end = len(block)
            yield block[:end].decode("latin-1")
            rest = block[end:]
    yield rest.decode("latin-1")


def _found(block: str, pattern: str) -> pl.Series:
    return pl.Series([block]).str.extract_all(pattern).explode().drop_nulls()


def _shared_lengths(book: ZipFile) -> pl.Series:
    """Return about how long each text is that cells refer to by number."""
    part = "xl/sharedStrings.xml"
    if part not in book.namelist():
        return pl.Series(dtype=pl.Int64)
    starts, offset = [], 0
    for block in _blocks(book, part):
        starts += [offset + found.start() for found in re.finditer(r"<(?:\w+:)?si\b", block)]
        offset += len(block)
    return pl.Series([*starts, offset]).diff().drop_nulls()


def _shared_bytes(book: ZipFile, part: str, lengths: pl.Series) -> int:
    """Add up the text of a sheet's cells, each of which gets a copy of its own."""
    total = 0
    for block in _blocks(book, part):
        numbers = _found(block, _SHARED_CELL).str.extract(r"(\d+)$").cast(pl.Int64)
        total += int(lengths.gather(numbers.filter(numbers < lengths.len())).sum())
    return total

"""What the reader of workbooks does not tell: how far cells reach, and which are merged.

It lays out a sheet's whole rectangle in memory, and aborts the process if that fails. So the XML
is searched first, as text, which is many times faster than parsing it.
"""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

import polars as pl

from dyelot.errors import InputError
from dyelot.tables import limits

_BLOCK = 1 << 22
_PLACE = r"""\br=["']([A-Z]{1,3})(\d{1,9})["']"""
_FILLED_CELL = r"[<:]c(?: [^<>]*[^/<>])?><[^/]"
_SHARED_CELL = r"""t=["']s["'][^<>]*><(?:\w+:)?v>\d{1,9}"""
_MERGE = re.compile(r"""mergeCell ref=["']([A-Z]{1,3})(\d+):[A-Z]{1,3}(\d+)""")
_LETTERS = 26


class Merge(NamedTuple):
    """The first column of some merged cells, counted from 0."""

    column: int
    top: int
    bottom: int


def survey(path: Path, name: str) -> dict[str, list[Merge]] | None:
    """Return the merges of each visible sheet by its title, or raise for a workbook past a limit.

    Gives None for an ODS file, which is a ZIP of other parts.
    """
    with ZipFile(path) as book:
        unpacked = sum(part.file_size for part in book.infolist())
        limits.refuse_over(name, unpacked, limits.MOST_WORKBOOK, "bytes when unpacked")
        if "xl/workbook.xml" not in book.namelist():
            return None
        lengths = _shared_lengths(book)
        longest = lengths.to_numpy().max(initial=0)
        merges = {}
        cells = shared = 0
        for title, part in _visible_parts(book).items():
            sheet = _Sheet()
            for block in _blocks(book, part):
                sheet.add(block)
            sheet.refuse_stray(f"{name}, sheet {title!r}")
            cells += sheet.cells
            limits.refuse_over(name, cells, limits.MOST_WORKBOOK_CELLS, "cells")
            if shared + int(longest) * sheet.filled > limits.MOST_REPEATED:
                shared += _shared_bytes(book, part, lengths)
                limits.refuse_over(name, shared, limits.MOST_REPEATED, "bytes of text")
            merges[title] = sheet.merges
        return merges


class _Sheet:
    """What has been seen of a sheet's XML."""

    def __init__(self) -> None:
        self.filled = 0
        self.last_row = 0
        self.last_column = "A"
        self.merges: list[Merge] = []

    @property
    def cells(self) -> int:
        return self.last_row * (_column_number(self.last_column) + 1)

    def add(self, block: str) -> None:
        if "mergeCell " in block:
            for letters, top, bottom in _MERGE.findall(block):
                self.merges.append(Merge(_column_number(letters), int(top) - 1, int(bottom) - 1))
        tags = _found(block, _FILLED_CELL)
        self.filled += tags.len()
        letters, rows = tags.str.extract_groups(_PLACE).struct.unnest().drop_nulls().get_columns()
        if not rows.is_empty():
            self.last_row = max(self.last_row, int(rows.cast(pl.Int64).to_numpy().max()))
            self.last_column = max(self.last_column, *letters.unique(), key=_column_number)

    def refuse_stray(self, where: str) -> None:
        if limits.is_too_sparse(self.cells, self.filled):
            raise InputError(
                f"{where}: a stray cell stands far from the table, which thus reaches to column "
                f"{self.last_column} and row {self.last_row}. Delete it: Ctrl+End leads there."
            )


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

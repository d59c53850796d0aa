"""An instrument's printout: columns of numbers, with free text above and below.

The numbers say where the table is and how it is split, since the text around them obeys no rule.
"""

import csv
import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import polars as pl

from dyelot.io.readers.numbers import is_number, parse_line
from dyelot.io.readers.table import Table, by_position
from dyelot.spectral.spectra.grids import FEWEST_BANDS, is_grid, is_wavelength_heading
from dyelot.spectral.spectra.readers.block import Source

_SEPARATORS = ("\t", ";", "|", " ", ",")  # the comma is last, since it may be the decimal mark
_MOST_BYTES = 2_000_000  # a larger or a wider file is a program's table, and no printout
_MOST_COLUMNS = 64
_MOST_LINES = 30_000
_TITLE_LINES = 500  # how far down the numbers are looked for
MAX_HEADER_LINES = 12  # a table may be headed by names, units, dates and colour values
_NO_HEADING = re.compile(r"[:=]$|^[>*=-]{2}")  # a setting, or a marker
_NUMBER_FIRST = re.compile(r'\s*"?\d')
_SPACED_HEADING = re.compile(r'"([^"]*)"|(\S+(?: [(\[][^)\]]*[)\]])?)')  # `Wavelength (nm)` is one


class Printout(NamedTuple):
    """A table, and what stands around it."""

    table: Table
    titles: list[list[str]]
    """The cells of each line above the header."""


def parse_printout(source: Source) -> Printout | None:
    """Find the table in a text file whose wavelengths run down the first column."""
    if source.path.stat().st_size > _MOST_BYTES:
        return None
    lines = [line.rstrip("\n") for _, line in source.lines()]
    if len(lines) > _MOST_LINES:
        return None
    for start, line in enumerate(lines[:_TITLE_LINES]):
        if _NUMBER_FIRST.match(line):
            for separator in _SEPARATORS:
                if _starts_numbers(lines, start, separator):
                    return _printout(source, lines, start, separator)
    return None


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return [quoted or bare for quoted, bare in _SPACED_HEADING.findall(line)]
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _starts_numbers(lines: Sequence[str], start: int, separator: str) -> bool:
    """Whether the lines from `start` each hold a wavelength and its values."""
    wavelengths = []
    for line in islice(filter(str.strip, lines[start:]), FEWEST_BANDS):
        cells = _cells(line, separator)
        if not 1 < len(cells) <= _MOST_COLUMNS or not is_number(cells[0]):
            return False
        if separator == " " and (cells[0].endswith(",") or not is_number(cells[1])):
            return False
        wavelengths += parse_line(cells[:1])
    return is_grid(wavelengths)


def _printout(source: Source, lines: list[str], start: int, separator: str) -> Printout | None:
    rows = [_cells(line, separator) for line in lines]
    width = max(i for row in rows[start : start + FEWEST_BANDS] for i, c in enumerate(row) if c) + 1
    top = _header_line(rows, start, width)
    is_headed = top is not None and is_wavelength_heading(rows[top][0])
    if not is_headed and _goes_on_above(rows[:start]):
        return None
    if top is None:
        header, first, titles = [""] * width, start, rows[:start]
    else:
        header, first, titles = rows[top], top + 1, rows[:top]
    if len(header) > _MOST_COLUMNS or any("\\x" in cell for cell in header):
        return None  # escapes stand for another encoding, which the reader of tables explains
    body = rows[first:]
    columns = {  # one more than the header has, to catch a cell too many
        str(i): pl.Series([row[i] if i < len(row) else None for row in body], dtype=pl.String)
        for i in range(len(header) + 1)
    }

    def first_short(cells: int) -> int | None:
        return next((n for n, row in enumerate(body) if any(row) and len(row) < cells), None)

    table = Table(
        source.name,
        header,
        by_position(pl.LazyFrame(columns)),
        lambda row: f"line {first + row + 1}",
        first_short=first_short,
    )
    return Printout(table, titles)


def _header_line(rows: Sequence[list[str]], start: int, width: int) -> int | None:
    """Of the lines just above the numbers, choose the one that heads the wavelengths."""
    above = [n for n in range(start) if any(rows[n])][-MAX_HEADER_LINES:]
    fitting = [n for n in above if len(rows[n]) >= width]
    headed = [
        n
        for n in fitting
        if is_wavelength_heading(rows[n][0]) and not _NO_HEADING.search(rows[n][0])
    ]
    if headed:  # `nm` under `Wavelength` is a row of units
        return headed[-1] - 1 if headed[-1] - 1 in headed else headed[-1]
    if not above or above[-1] not in fitting:
        return None
    last = rows[above[-1]]
    has_words_to_spare = any(last[len(rows[start]) :]) and not is_number(last[-1])
    return None if _NO_HEADING.search(last[0]) or has_words_to_spare else above[-1]


def _goes_on_above(above: Sequence[list[str]]) -> bool:
    """Whether the last line is data too, so that these are the ids of some other layout."""
    last = next(filter(any, reversed(above)), [])
    return len(last) > 1 and is_number(last[-1] or last[1]) and not _NO_HEADING.search(last[0])

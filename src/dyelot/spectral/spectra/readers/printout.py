"""Parse an instrument's printout: columns of numbers, with free text above and below them.

The free text follows no rules, so the table's position and delimiter are inferred from the numbers.
"""

import csv
import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import polars as pl

from dyelot.io.readers.numbers import is_number, parse_number_line
from dyelot.io.readers.table import Table, with_positional_columns
from dyelot.spectral.spectra.grids import MIN_BANDS, is_wavelength_grid, is_wavelength_heading
from dyelot.spectral.spectra.readers.block import Source

_DELIMITERS = ("\t", ";", "|", " ", ",")  # the comma is last, since it may be the decimal mark
# A file beyond any of these three limits is a table that a program exported, not a printout.
_MAX_BYTES = 2_000_000
_MAX_COLUMNS = 64
_MAX_LINES = 30_000
_MAX_TITLE_LINES = 500  # lines that are searched for the start of the numbers
MAX_HEADER_LINES = 12  # a header may have rows of names, units, dates and colour values
_SETTING_OR_MARKER = re.compile(r"[:=]$|^[>*=-]{2}")  # such as `Averages:` or `>>>Begin<<<`
_STARTS_WITH_DIGIT = re.compile(r'\s*"?\d')
# A unit in brackets stays with the word before it, so `Wavelength (nm)` is one cell.
_SPACE_DELIMITED_CELL = re.compile(r'"([^"]*)"|(\S+(?: [(\[][^)\]]*[)\]])?)')


class Printout(NamedTuple):
    """The table in an instrument's printout, and the title lines above it."""

    table: Table
    titles: list[list[str]]
    """The cells of each line above the header."""


def parse_printout(source: Source) -> Printout | None:
    """Return the table in a text file whose first column holds wavelengths, or else None."""
    if source.path.stat().st_size > _MAX_BYTES:
        return None
    lines = [line.rstrip("\n") for _, line in source.lines()]
    if len(lines) > _MAX_LINES:
        return None
    for start, line in enumerate(lines[:_MAX_TITLE_LINES]):
        if _STARTS_WITH_DIGIT.match(line):
            for delimiter in _DELIMITERS:
                if _data_starts_at(lines, start, delimiter):
                    return _build_printout(source, lines, start, delimiter)
    return None


def _split_line(line: str, delimiter: str) -> list[str]:
    """Split a line into trimmed cells, keeping quoted text together."""
    if delimiter == " ":
        return [quoted or bare for quoted, bare in _SPACE_DELIMITED_CELL.findall(line)]
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _data_starts_at(lines: Sequence[str], start: int, delimiter: str) -> bool:
    """Return whether the first few lines from `start` each split into a wavelength and values.

    A space is rejected as the delimiter if the first cell ends in a comma, or if the second cell is
    not a number.
    """
    wavelengths = []
    for line in islice(filter(str.strip, lines[start:]), MIN_BANDS):
        cells = _split_line(line, delimiter)
        if not 1 < len(cells) <= _MAX_COLUMNS or not is_number(cells[0]):
            return False
        if delimiter == " " and (cells[0].endswith(",") or not is_number(cells[1])):
            return False
        wavelengths += parse_number_line(cells[:1])
    return is_wavelength_grid(wavelengths)


def _build_printout(
    source: Source, lines: list[str], data_start: int, delimiter: str
) -> Printout | None:
    """Split an instrument's text output into a table and the lines above it (the titles).

    `data_start` is the index of the first line of numbers. Returns None, which leaves the file to
    the general table reader, in these cases:

    - The first column seems to hold ids rather than wavelengths.
    - The header has too many columns.
    - The header has bytes that could not be decoded.
    """
    rows = [_split_line(line, delimiter) for line in lines]
    first_data_rows = rows[data_start : data_start + MIN_BANDS]
    column_count = max(i for row in first_data_rows for i, cell in enumerate(row) if cell) + 1
    header_row = _find_header_row(rows, data_start, column_count)
    has_wavelength_heading = header_row is not None and is_wavelength_heading(rows[header_row][0])
    if not has_wavelength_heading and _ends_with_data_row(rows[:data_start]):
        return None  # the first column holds the ids of another layout, not wavelengths
    if header_row is None:
        header, body_start, titles = [""] * column_count, data_start, rows[:data_start]
    else:
        header, body_start, titles = rows[header_row], header_row + 1, rows[:header_row]
    # A byte that could not be decoded appears as `\xNN`. The general table reader reports that.
    if len(header) > _MAX_COLUMNS or any("\\x" in cell for cell in header):
        return None
    body = rows[body_start:]
    columns = {  # one more column than the header has, to detect a row with an extra cell
        str(i): pl.Series([row[i] if i < len(row) else None for row in body], dtype=pl.String)
        for i in range(len(header) + 1)
    }

    def first_short_row(min_cells: int) -> int | None:
        """Return the index of the first non-empty row with fewer than `min_cells` cells."""
        return next((n for n, row in enumerate(body) if any(row) and len(row) < min_cells), None)

    table = Table(
        source.name,
        header,
        with_positional_columns(pl.LazyFrame(columns)),
        lambda row: f"line {body_start + row + 1}",
        find_short_row=first_short_row,
    )
    return Printout(table, titles)


def _find_header_row(rows: Sequence[list[str]], data_start: int, column_count: int) -> int | None:
    """Return the index of the header among the rows just above the data, or None if none fits.

    A row that starts with a wavelength heading is preferred. Otherwise the header is the last
    non-empty row above the data, unless that row:

    - has fewer than `column_count` cells
    - is an instrument setting (`Averages: 10`) or a marker (`>>>Begin<<<`)
    - has more words than the data have columns, as a sentence would
    """
    above = [n for n in range(data_start) if any(rows[n])][-MAX_HEADER_LINES:]
    wide_enough = [n for n in above if len(rows[n]) >= column_count]
    wavelength_headers = [
        n
        for n in wide_enough
        if is_wavelength_heading(rows[n][0]) and not _SETTING_OR_MARKER.search(rows[n][0])
    ]
    if wavelength_headers:
        lowest = wavelength_headers[-1]
        # `nm` directly under `Wavelength` starts a row of units, and the header is the row above.
        return lowest - 1 if lowest - 1 in wavelength_headers else lowest
    if not above or above[-1] not in wide_enough:
        return None
    last_row = rows[above[-1]]
    has_extra_words = any(last_row[len(rows[data_start]) :]) and not is_number(last_row[-1])
    return None if _SETTING_OR_MARKER.search(last_row[0]) or has_extra_words else above[-1]


def _ends_with_data_row(rows: Sequence[list[str]]) -> bool:
    """Return whether the last non-empty row looks like a row of data.

    Such a row has several cells and ends in a number. If its last cell is empty, its second is
    tested instead. An instrument setting (`Averages: 10`) or a marker (`>>>Begin<<<`) is not data.
    """
    last_row = next(filter(any, reversed(rows)), [])
    return (
        len(last_row) > 1
        and is_number(last_row[-1] or last_row[1])
        and not _SETTING_OR_MARKER.search(last_row[0])
    )

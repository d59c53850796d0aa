"""CSV and TSV."""

import csv
import itertools
import re
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers import limits
from dyelot.io.readers.table import HEADER_ROWS, ROW, Header, HeaderScore, Table, best_header

_SEPARATORS = ",;\t|"
_SPACED = re.compile(r" *[\d.eE+-]+( +[\d.eE+-]+)+\s*")  # numbers in columns, as instruments write
_SPACED_COMMAS = re.compile(r" *-?\d+(,\d+)?( +-?\d+,\d+)+\s*")
_NUMBER = re.compile(r"\s*[+-]?\d+([.,]\d+)?([eE][+-]?\d+)?\s*")
_ESCAPE = re.compile(r'\\[\\"]')
_FOOTER_START = re.compile(r"(?i)[#>*]|(grand )?totals?\b|end of|[^\W\d][^\d:]*:\s")
_FOOTER_LINES = 10  # how far above the end the empty line before a footer is looked for
_BLOCK = 1 << 19  # bytes checked at a time
_TAIL = 65_536  # bytes at the end of a file in which its last line is looked for
csv.field_size_limit(max(csv.field_size_limit(), 1 << 24))  # product descriptions run long


@dataclass(frozen=True)
class _File:
    """A file as Python's `csv` reads it: slowly, but leniently, and knowing each record's line."""

    path: Path
    name: str
    separator: str
    titles: int
    """How many lines stand above the header."""
    backslashes: bool = False
    """Whether a backslash escapes a quotation mark, as PHP and MySQL write it."""

    def records(self) -> Iterator[tuple[int, list[str]]]:
        """Yield the cells of the header and of each record after it, with their first line."""
        with self.path.open(encoding="utf-8-sig") as file:
            lines: Iterator[str] = itertools.islice(file, self.titles, None)
            if self.separator == " ":
                lines = map(str.strip, lines)
            if self.backslashes:
                lines = map(_doubled_quotes, lines)
            # Tab-separated exports quote nothing, so a cell may well start with a quotation mark.
            strict = self.separator != "\t"
            reader = csv.reader(
                lines, delimiter=self.separator, skipinitialspace=True, strict=strict
            )
            line = self.titles + 1
            try:
                for cells in reader:
                    if not strict and any("\n" in cell and "\t" in cell for cell in cells):
                        raise csv.Error
                    yield line, cells
                    line = self.titles + reader.line_num + 1
            except csv.Error:
                raise InputError(
                    f"{self.name}, line {line}: a quotation mark is not closed"
                ) from None

    def place(self, row: int) -> str:
        line, _ = next(itertools.islice(self.records(), row + 1, None))
        return f"line {line}"

    def first_short(self, width: int) -> int | None:
        for row, (_, cells) in enumerate(self.records(), start=-1):  # the header is before row 0
            if any(cells) and len(cells) < width:
                return row
        return None

    def fits(self, width: int) -> bool:
        """Whether every quotation is closed, and no record has a filled cell too many."""
        try:
            return not any(any(cells[width:]) for _, cells in self.records())
        except InputError:
            return False


def _doubled_quotes(line: str) -> str:
    return _ESCAPE.sub(lambda found: '""' if found[0] == '\\"' else found[0], line)


def read_delimited(path: Path, name: str, score: HeaderScore, scratch: Path) -> Table:
    """Read a UTF-8 file, finding its separator and its header."""
    separator, header = _separator_and_header(path, name, score)
    if not any(header.cells):
        raise InputError(f"{name} is empty")
    file = _File(path, name, separator, titles=header.row)
    _, cells = next(file.records())
    headings = [cell.strip() for cell in cells]
    width = len(headings)
    _refuse_hollow(path, name, width)
    is_regular = separator != " " and _is_regular(path, separator)
    if not is_regular and _escapes_quotes(file, width):
        file = replace(file, backslashes=True)
    if _may_be_cut(path, separator, width):
        _refuse_cut(file, width)
    regular = file if is_regular else _rewritten(file, scratch / "regular.csv")
    parsed = partial(_scan, regular, width)
    return Table(
        name,
        headings,
        parsed({}),
        file.place,
        parsed=parsed,
        first_short=cache(file.first_short),
        ends_abruptly=_ends_abruptly(path),
    )


def _refuse_hollow(path: Path, name: str, width: int) -> None:
    """Short lines under a vast header take little room in a file, and much in memory."""
    size = path.stat().st_size
    if width > limits.NARROW and size < limits.SMALL_TEXT:
        cells = width * path.read_bytes().count(b"\n")
        missing = cells - size  # at least, since a cell that is there takes a byte
        limits.refuse_over(name, missing, limits.MOST_MISSING_CELLS, "cells missing from its lines")


def _separator_and_header(path: Path, name: str, score: HeaderScore) -> tuple[str, Header]:
    """Choose the separator that gives the best header."""
    with path.open(encoding="utf-8-sig") as file:
        lines: list[str] = []
        while len(lines) < HEADER_ROWS and (line := file.readline(limits.LONGEST_LINE + 1)):
            limits.refuse_over(name, len(line), limits.LONGEST_LINE, "bytes in one line")
            limits.refuse_over(
                name, max(map(line.count, _SEPARATORS)), limits.MOST_COLUMNS, "columns"
            )
            lines.append(line)
    headers = {}
    for separator in _likely_separators(lines):
        rows = [_cells(line, separator) for line in lines]
        headers[separator] = best_header(rows, score)
    best = max(headers, key=lambda tried: (headers[tried].merit, len(headers[tried].cells)))
    return best, headers[best]


def _likely_separators(lines: list[str]) -> str:
    """Let a line of bare numbers decide, whatever the titles above it or its decimal commas."""
    if not lines:
        return _SEPARATORS
    middle = lines[len(lines) // 2]
    if _SPACED.fullmatch(middle) or _SPACED_COMMAS.fullmatch(middle):
        return " "
    for line, separator in itertools.product((middle, lines[-1]), "\t;"):
        cells = line.strip().rstrip(separator).split(separator)
        if len(cells) > 1 and all(map(_NUMBER.fullmatch, cells)):
            return separator
    return _SEPARATORS


def _escapes_quotes(file: _File, width: int) -> bool:
    """Whether a file can be read only if its backslashes escape the quotation marks after them."""
    with file.path.open("rb") as lines:
        if not any(b'\\"' in line for line in lines):
            return False
    return not file.fits(width) and replace(file, backslashes=True).fits(width)


def _rewritten(file: _File, target: Path) -> _File:
    """Copy a file's records in a form that Polars can read."""
    with target.open("w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out, delimiter=file.separator, lineterminator="\n")
        writer.writerows(cells for _, cells in file.records())
    return _File(target, file.name, file.separator, titles=0)


def _scan(file: _File, width: int, kinds: Mapping[str, pl.DataType]) -> pl.LazyFrame:
    """Read the rows as text but for `kinds`, with a spare column to catch a cell too many."""
    rows = pl.scan_csv(
        file.path,
        separator=file.separator,
        skip_lines=file.titles,
        has_header=False,
        schema={f"c{i}": pl.String() for i in range(width + 1)} | dict(kinds),
        missing_columns="insert",
        truncate_ragged_lines=True,
        ignore_errors=bool(kinds),
        glob=False,
    )
    return rows.slice(1).with_row_index(ROW)


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _last_lines(path: Path) -> list[bytes]:
    """Split the end of a file at its line breaks. If it ends in one, the last part is empty."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _TAIL, 0))
        return re.split(b"[\r\n]", file.read())


def _ends_abruptly(path: Path) -> bool:
    *others, last = _last_lines(path)
    return bool(others and last.strip())


def _may_be_cut(path: Path, separator: str, width: int) -> bool:
    """Whether the file ends without a line break, in a line of too few cells."""
    last = _last_lines(path)[-1].decode(errors="replace")
    return bool(last) and len(_cells(last, separator)) < width


def _refuse_cut(file: _File, width: int) -> None:
    """Raise if the last record has fewer cells than the one before it, and is no footer."""
    *earlier, (line, last) = deque(file.records(), maxlen=_FOOTER_LINES)
    above = [cells for _, cells in earlier]
    if above and any(last) and len(last) < len(above[-1]) and not _is_footer(last, above, width):
        raise InputError(
            f"{file.name}, line {line}: the file is cut short in the middle of this line"
        )


def _is_footer(last: list[str], above: list[list[str]], width: int) -> bool:
    """Whether a short line stands apart from the table, or starts as the line above does not."""
    short = itertools.takewhile(lambda cells: len(cells) < width or not any(cells), reversed(above))
    if not all(map(any, short)):
        return True
    start, start_above = last[0].strip(), above[-1][0].strip()
    if _FOOTER_START.match(start):
        return not _FOOTER_START.match(start_above) or len(above[-1]) < width
    return " " in start and start[:1].isalpha() and not any(map(str.isalpha, start_above))


def _is_regular(path: Path, separator: str) -> bool:
    """Whether lines end in a line feed and quotes only ever wrap whole cells.

    Polars needs both, and hand-made files often lack them: `5" heel`, or a space before a quote.
    """
    beside_quote = np.zeros(256, np.bool_)
    beside_quote[list(b'\n\r"\xbf' + separator.encode())] = True  # 0xbf ends a byte-order mark
    in_quotes = False
    with path.open("rb") as file:
        while block := file.read(_BLOCK) + file.readline(_BLOCK):
            if b"\r" in block and block.count(b"\r") != block.count(b"\r\n"):
                return False
            if b'"' not in block:
                continue
            data = np.frombuffer(b"\n" + block + b"\n", np.uint8)
            places = np.flatnonzero(data == ord('"'))
            if in_quotes:
                closing, opening = places[::2], places[1::2]
            else:
                opening, closing = places[::2], places[1::2]
            before, after = data[opening - 1], data[closing + 1]
            if not (beside_quote[before].all() and beside_quote[after].all()):
                return False
            if len(places) % 2 == 1:
                in_quotes = not in_quotes
    return not in_quotes

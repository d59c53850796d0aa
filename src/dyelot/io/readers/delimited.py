"""Read CSV, TSV and other delimited text, detecting the separator and the header row."""

import csv
import itertools
import re
from array import array
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers import limits
from dyelot.io.readers.table import (
    MAX_HEADER_SEARCH_ROWS,
    ROW,
    Header,
    HeaderScore,
    Table,
    find_header,
)

_SEPARATORS = ",;\t|"
# Lines of numbers separated by spaces, as instruments write them, with decimal points or commas.
_SPACED_NUMBERS = re.compile(r" *[\d.eE+-]+( +[\d.eE+-]+)+\s*")
_SPACED_COMMA_NUMBERS = re.compile(r" *-?\d+(,\d+)?( +-?\d+,\d+)+\s*")
_NUMBER = re.compile(r"\s*[+-]?\d+([.,]\d+)?([eE][+-]?\d+)?\s*")
_BACKSLASH_ESCAPE = re.compile(r'\\[\\"]')
_FOOTER_START = re.compile(r"(?i)[#>*]|(grand )?totals?\b|end of|[^\W\d][^\d:]*:\s")
_MAX_FOOTER_LINES = 10  # the last lines that are searched for the empty line above a footer
_BLOCK_BYTES = 1 << 19  # how much of a file is checked at a time
_TAIL_BYTES = 65_536  # how much of the end of a file is read to find its last line
csv.field_size_limit(max(csv.field_size_limit(), 1 << 24))  # product descriptions can be long


@dataclass(frozen=True)
class _CsvFile:
    """A delimited file, read with Python's `csv` module.

    That is slower than Polars, but tolerates irregular quoting and gives each record's line number.
    """

    path: Path
    name: str
    separator: str
    title_lines: int
    """The number of lines above the header."""
    backslash_escapes: bool = False
    """Whether a backslash escapes a quotation mark, as PHP and MySQL write it."""

    def records(self) -> Iterator[tuple[int, list[str]]]:
        """Yield the line number and cells of each CSV row (record), starting with the header.

        A record may span several lines, and has the number of its first line, counted from 1.
        """
        with self.path.open(encoding="utf-8-sig") as file:
            lines: Iterator[str] = itertools.islice(file, self.title_lines, None)
            if self.separator == " ":
                lines = map(str.strip, lines)
            if self.backslash_escapes:
                lines = map(_convert_backslash_quotes, lines)
            # Tab-separated exports quote nothing, so a cell may start with an unmatched quote.
            strict = self.separator != "\t"
            reader = csv.reader(
                lines, delimiter=self.separator, skipinitialspace=True, strict=strict
            )
            line = self.title_lines + 1
            try:
                for cells in reader:
                    if not strict and any("\n" in cell and "\t" in cell for cell in cells):
                        raise csv.Error  # an unmatched quote has swallowed the next line
                    yield line, cells
                    line = self.title_lines + reader.line_num + 1
            except csv.Error:
                raise InputError(
                    f"{self.name}, line {line}: a quotation mark is not closed. "
                    "Add the closing mark, or remove the opening one."
                ) from None

    def row_describer(self) -> Callable[[int], str]:
        """Return a function that says where a data row (counted from 0) is, such as "line 12".

        However many rows it is asked for, it reads the file once, and only as far as it must.
        """
        unread_lines = (line for line, _ in itertools.islice(self.records(), 1, None))
        lines = array("L")

        def describe_row(row: int) -> str:
            lines.extend(itertools.islice(unread_lines, max(row + 1 - len(lines), 0)))
            return f"line {lines[row]}"

        return describe_row

    def find_short_row(self, width: int) -> int | None:
        """Return the index of the first non-empty row with fewer than `width` cells, if any."""
        for row, (_, cells) in enumerate(self.records(), start=-1):  # the header is before row 0
            if any(cells) and len(cells) < width:
                return row
        return None

    def parses_cleanly(self, width: int) -> bool:
        """Return whether every quote is closed and no record has a value beyond `width` cells."""
        try:
            return not any(any(cells[width:]) for _, cells in self.records())
        except InputError:
            return False


def _convert_backslash_quotes(line: str) -> str:
    """Replace each backslash-escaped quotation mark by the doubled one of standard CSV."""
    return _BACKSLASH_ESCAPE.sub(lambda match: '""' if match[0] == '\\"' else match[0], line)


def read_delimited(path: Path, file_name: str, score_header: HeaderScore, scratch: Path) -> Table:
    """Read a delimited UTF-8 file as a `Table`, detecting its separator and its header row.

    A file that Polars cannot parse as it is gets rewritten as standard CSV in `scratch`.
    """
    separator, header = _detect_separator_and_header(path, file_name, score_header)
    if not any(header.cells):
        raise InputError(f"{file_name} is empty")
    file = _CsvFile(path, file_name, separator, title_lines=header.row)
    _, cells = next(file.records())
    headings = [cell.strip() for cell in cells]
    width = len(headings)
    _refuse_too_many_missing_cells(path, file_name, width)
    is_standard = separator != " " and _is_standard_csv(path, separator)
    if not is_standard and _uses_backslash_escapes(file, width):
        file = replace(file, backslash_escapes=True)
    if _may_be_truncated(path, separator, width):
        _refuse_truncated(file, width)
    standard_file = file if is_standard else _write_standard_csv(file, scratch / "regular.csv")
    scan = partial(_scan_rows, standard_file, width)
    return Table(
        file_name,
        headings,
        scan({}),
        file.row_describer(),
        scan_with_types=scan,
        find_short_row=cache(file.find_short_row),
        ends_abruptly=_lacks_final_line_break(path),
    )


def _refuse_too_many_missing_cells(path: Path, file_name: str, width: int) -> None:
    """Raise for a small file with a very wide header and many short lines.

    The cells that are missing from those lines take no room in the file, but would in memory.
    """
    size = path.stat().st_size
    if width > limits.MAX_NARROW_COLUMNS and size < limits.SMALL_FILE_BYTES:
        cells = width * path.read_bytes().count(b"\n")
        missing = cells - size  # a lower bound: a cell that is present takes a byte or more
        limits.enforce_limit(
            file_name,
            missing,
            limits.MAX_MISSING_CELLS,
            "cells missing from lines that are shorter than its header",
        )


def _detect_separator_and_header(
    path: Path, file_name: str, score_header: HeaderScore
) -> tuple[str, Header]:
    """Return the separator that gives the best header in a file's first lines, and that header."""
    with path.open(encoding="utf-8-sig") as file:
        lines: list[str] = []
        while len(lines) < MAX_HEADER_SEARCH_ROWS and (
            line := file.readline(limits.MAX_LINE_BYTES + 1)
        ):
            limits.enforce_limit(file_name, len(line), limits.MAX_LINE_BYTES, "bytes in one line")
            limits.enforce_limit(
                file_name, max(map(line.count, _SEPARATORS)), limits.MAX_COLUMNS, "columns"
            )
            lines.append(line)
    headers = {}
    for separator in _likely_separators(lines):
        rows = [_split_line(line, separator) for line in lines]
        headers[separator] = find_header(rows, score_header)
    best = max(
        headers, key=lambda candidate: (headers[candidate].sort_key, len(headers[candidate].cells))
    )
    return best, headers[best]


def _likely_separators(lines: list[str]) -> str:
    """Return the column separators that are worth trying for these lines, as one string.

    If a sample line holds only numbers, its separator is the only candidate. That keeps decimal
    commas, and punctuation in title lines, from being taken for the separator.
    """
    if not lines:
        return _SEPARATORS
    middle = lines[len(lines) // 2]
    if _SPACED_NUMBERS.fullmatch(middle) or _SPACED_COMMA_NUMBERS.fullmatch(middle):
        return " "
    for line, separator in itertools.product((middle, lines[-1]), "\t;"):
        cells = line.strip().rstrip(separator).split(separator)
        if len(cells) > 1 and all(map(_NUMBER.fullmatch, cells)):
            return separator
    return _SEPARATORS


def _uses_backslash_escapes(file: _CsvFile, width: int) -> bool:
    """Return whether a file parses correctly only if a backslash escapes a quotation mark."""
    with file.path.open("rb") as lines:
        if not any(b'\\"' in line for line in lines):
            return False
    return not file.parses_cleanly(width) and replace(file, backslash_escapes=True).parses_cleanly(
        width
    )


def _write_standard_csv(file: _CsvFile, target: Path) -> _CsvFile:
    """Rewrite a file at `target` as standard CSV that Polars can parse, without title lines."""
    with target.open("w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out, delimiter=file.separator, lineterminator="\n")
        writer.writerows(cells for _, cells in file.records())
    return _CsvFile(target, file.name, file.separator, title_lines=0)


def _scan_rows(file: _CsvFile, width: int, dtypes: Mapping[str, pl.DataType]) -> pl.LazyFrame:
    """Scan the data rows lazily, as text except for the columns that `dtypes` gives a type.

    A cell that does not parse as its type becomes null. The header has `width` columns, and one
    spare column after them catches rows that have too many cells.
    """
    rows = pl.scan_csv(
        file.path,
        separator=file.separator,
        skip_lines=file.title_lines,
        has_header=False,
        schema={f"c{i}": pl.String() for i in range(width + 1)} | dict(dtypes),
        missing_columns="insert",
        truncate_ragged_lines=True,
        ignore_errors=bool(dtypes),
        glob=False,
    )
    return rows.slice(1).with_row_index(ROW)


def _split_line(line: str, separator: str) -> list[str]:
    """Split one line of delimited text into cells, respecting quotation marks."""
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _last_lines(path: Path) -> list[bytes]:
    """Return the lines at the end of a file. The last is empty if the file ends in a line break."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
        return re.split(b"[\r\n]", file.read())


def _lacks_final_line_break(path: Path) -> bool:
    """Return whether a file has several lines, and text after its last line break."""
    *earlier, last = _last_lines(path)
    return bool(earlier and last.strip())


def _may_be_truncated(path: Path, separator: str, width: int) -> bool:
    """Return whether a file ends without a line break, in a line of fewer than `width` cells."""
    last = _last_lines(path)[-1].decode(errors="replace")
    return bool(last) and len(_split_line(last, separator)) < width


def _refuse_truncated(file: _CsvFile, width: int) -> None:
    """Raise if the last record has fewer cells than the record before it and is not a footer."""
    *earlier, (line, last) = deque(file.records(), maxlen=_MAX_FOOTER_LINES)
    above = [cells for _, cells in earlier]
    if above and any(last) and len(last) < len(above[-1]) and not _is_footer(last, above, width):
        raise InputError(
            f"{file.name}, line {line}: the file is cut short in the middle of this line. "
            "Export or copy the file again."
        )


def _is_footer(last: list[str], above: list[list[str]], width: int) -> bool:
    """Return whether a short last line is a footer, as opposed to a truncated data row.

    `last` holds that line's cells, `above` the rows before it, and `width` is the number of
    columns. The line is a footer if any of these holds:

    - An empty line separates it from the last full row.
    - It starts with a label such as `Total`, unless the row above is a full row that does so too.
    - It starts with several words, and the first cell of the row above has no letters.
    """
    short_lines_above = itertools.takewhile(
        lambda cells: len(cells) < width or not any(cells), reversed(above)
    )
    if not all(map(any, short_lines_above)):
        return True
    first_cell, first_cell_above = last[0].strip(), above[-1][0].strip()
    if _FOOTER_START.match(first_cell):
        return not _FOOTER_START.match(first_cell_above) or len(above[-1]) < width
    return (
        " " in first_cell
        and first_cell[:1].isalpha()
        and not any(map(str.isalpha, first_cell_above))
    )


def _is_standard_csv(path: Path, separator: str) -> bool:
    """Return whether lines end in LF or CRLF, and quotation marks only enclose whole cells.

    Polars needs both conditions. Files edited by hand often break the second, with `5" heel` or a
    space before a quotation mark.
    """
    allowed_beside_quote = np.zeros(256, np.bool_)
    # 0xbf is the last byte of a UTF-8 byte-order mark.
    allowed_beside_quote[list(b'\n\r"\xbf' + separator.encode())] = True
    in_quotes = False
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES) + file.readline(_BLOCK_BYTES):
            if b"\r" in block and block.count(b"\r") != block.count(b"\r\n"):
                return False
            if b'"' not in block:
                continue
            data = np.frombuffer(b"\n" + block + b"\n", np.uint8)
            quote_offsets = np.flatnonzero(data == ord('"'))
            if in_quotes:
                closing, opening = quote_offsets[::2], quote_offsets[1::2]
            else:
                opening, closing = quote_offsets[::2], quote_offsets[1::2]
            before, after = data[opening - 1], data[closing + 1]
            if not (allowed_beside_quote[before].all() and allowed_beside_quote[after].all()):
                return False
            if len(quote_offsets) % 2 == 1:
                in_quotes = not in_quotes
    return not in_quotes

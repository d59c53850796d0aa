"""CSV and TSV."""

import csv
import itertools
import re
from collections import deque
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from dyelot.errors import InputError
from dyelot.tables.table import HEADER_ROWS, ROW, HeaderScore, Table, best_header

_SEPARATORS = ",;\t|"
_SPACED = re.compile(r" *[\d.eE+-]+( +[\d.eE+-]+)+\s*")  # numbers in columns, as instruments write
_BLOCK = 1 << 19
csv.field_size_limit(max(csv.field_size_limit(), 1 << 24))  # product descriptions run long


def read_delimited(path: Path, name: str, score: HeaderScore, scratch: Path) -> Table:
    """Read a UTF-8 file, finding its separator and its header."""
    with path.open(encoding="utf-8-sig") as file:
        lines = list(itertools.islice(file, HEADER_ROWS))
    header, separator = max(
        (
            (best_header([_cells(line, separator) for line in lines], score), separator)
            for separator in (
                " " if _SPACED.fullmatch(lines[len(lines) // 2] if lines else "") else _SEPARATORS
            )
        ),
        key=lambda found: (found[0].score, found[0].width, len(found[0].cells)),
    )
    if not any(header.cells):
        raise InputError(f"{name} is empty")

    def records() -> Iterator[tuple[int, list[str]]]:
        """Yield the header and each record after it, with the line on which it starts."""
        with path.open(encoding="utf-8-sig") as file:
            body: Iterator[str] = itertools.islice(file, header.row, None)
            body = map(str.strip, body) if separator == " " else body
            # Tab-separated exports quote nothing, so a cell may well start with a quotation mark.
            strict = separator != "\t"
            reader = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=strict)
            line = header.row + 1
            try:
                for record in reader:
                    if not strict and any("\n" in cell and "\t" in cell for cell in record):
                        raise csv.Error
                    yield line, record
                    line = header.row + reader.line_num + 1
            except csv.Error:
                raise InputError(f"{name}, line {line}: a quotation mark is not closed") from None

    def place(row: int) -> str:
        return f"line {next(itertools.islice(records(), row + 1, None))[0]}"

    cells = [cell.strip() for cell in next(records())[1]]
    if _may_be_cut(path, separator, len(cells)):
        *before, (line, last) = deque(records(), 2)
        if before and any(last) and len(last) < len(before[0][1]):
            raise InputError(
                f"{name}, line {line}: the file is cut short in the middle of this line"
            )
    source, skip = path, header.row
    if separator == " " or not _is_regular(path, separator):
        source, skip = scratch / "regular.csv", 0
        with source.open("w", encoding="utf-8", newline="") as out:
            writer = csv.writer(out, delimiter=separator, lineterminator="\n")
            writer.writerows(record for _, record in records())

    def parsed(kinds: Mapping[str, pl.DataType]) -> pl.LazyFrame:
        rows = pl.scan_csv(
            source,
            separator=separator,
            skip_lines=skip,
            has_header=False,
            schema={f"c{i}": pl.String() for i in range(len(cells) + 1)} | dict(kinds),
            missing_columns="insert",
            truncate_ragged_lines=True,
            ignore_errors=bool(kinds),
            glob=False,
        )
        return rows.slice(1).with_row_index(ROW)

    @cache
    def first_short(width: int) -> int | None:
        short = (
            row
            for row, (_, record) in enumerate(records(), -1)
            if any(record) and len(record) < width
        )
        return next(short, None)

    return Table(name, cells, parsed({}), place, parsed=parsed, first_short=first_short)


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _may_be_cut(path: Path, separator: str, width: int) -> bool:
    """Whether the file ends without a line break, in a line of too few cells."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 65_536, 0))
        last = re.split(b"[\r\n]", file.read())[-1].decode(errors="replace")
    return bool(last) and len(_cells(last, separator)) < width


def _is_regular(path: Path, separator: str) -> bool:
    """Whether lines end in a line feed and quotes only ever wrap whole cells.

    Polars needs both, and hand-made files often lack them: `5" heel`, or a space before a quote.
    """
    beside_quote = np.zeros(256, np.bool_)
    beside_quote[list(b'\n\r"\xbf' + separator.encode())] = True  # 0xbf ends a byte-order mark
    quotes = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK) + file.readline(_BLOCK):
            if b"\r" in block and block.count(b"\r") != block.count(b"\r\n"):
                return False
            if b'"' in block:
                data = np.frombuffer(b"\n" + block + b"\n", np.uint8)
                places = np.flatnonzero(data == ord('"'))
                opening, closing = places[quotes % 2 :: 2], places[1 - quotes % 2 :: 2]
                if not (
                    beside_quote[data[opening - 1]].all() and beside_quote[data[closing + 1]].all()
                ):
                    return False
                quotes += len(places)
    return quotes % 2 == 0

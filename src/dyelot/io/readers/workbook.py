"""Excel and OpenDocument workbooks."""

import zlib
from bisect import bisect_right
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Literal
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile, is_zipfile

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers import limits
from dyelot.io.readers.duplicate_sheets import without_repeats
from dyelot.io.readers.ods import outline_ods
from dyelot.io.readers.sheet_layout import Merge, refuse_vast
from dyelot.io.readers.sheets import (
    WorkbookSheet,
    align,
    fitting_sheets,
    main_sheet,
    refuse_headless,
)
from dyelot.io.readers.table import HEADER_ROWS, ROW, SHEET, HeaderScore, Table, best_header
from dyelot.io.readers.xlsx import outline_xlsx

if TYPE_CHECKING:
    from fastexcel import ExcelReader

_BROKEN = (BadZipFile, KeyError, NotImplementedError, ParseError, ValueError, zlib.error)


def read_workbook(
    path: Path, name: str, score: HeaderScore, scratch: Path, *, one_sheet: bool = False
) -> Table:
    """Read the visible sheet whose header is best, and those that fit it, as one table.

    With `one_sheet`, only the best is read, and a second with the same header is ambiguous.
    """
    book, every_sheet = _open(path, name, score)
    sheets = [sheet for sheet in every_sheet if not sheet.rows.is_empty()]
    if not sheets:
        raise InputError(f"{name} has no rows")
    main = main_sheet(sheets, score)
    if one_sheet:
        _refuse_twins(name, sheets, main)
    else:
        refuse_headless(name, every_sheet, main)
    fitting = [main] if one_sheet else fitting_sheets(name, sheets, main, score)
    header, aligned = align(fitting, main, score)
    read, reasons = without_repeats(name, aligned)
    if reasons:  # the columns that only those had must go too
        fitting = [sheet for sheet in fitting if sheet.title not in reasons]
        header, read = align(fitting, main_sheet(fitting, score), score)
    table = _stacked(name, header, read, book)
    return replace(table, notes=_notes(name, sheets, read, reasons))


def _open(path: Path, name: str, score: HeaderScore) -> tuple["ExcelReader", list[WorkbookSheet]]:
    """Return a workbook, with its sheets. A hidden one has no cells."""
    import fastexcel

    try:
        merges = _checked_merges(path, name) if is_zipfile(path) else None
        book = fastexcel.read_excel(path.read_bytes())
        if merges is None:  # XLS, whose sheets are small
            merges = {title: [] for title in book.sheet_names}
        cells = {title: _cells(book, title, "string") for title in merges}
    except InputError:
        raise
    except (fastexcel.FastExcelError, *_BROKEN) as error:
        why = str(error).splitlines()[0]
        raise InputError(f"{name} is not a readable workbook: {why}") from None
    return book, [_sheet(name, title, cells[title], merges[title], score) for title in cells]


def _checked_merges(path: Path, name: str) -> dict[str, list[Merge]]:
    """Return the merges of an XLSX or ODS file by sheet, or raise if it is past a limit."""
    with ZipFile(path) as book:
        unpacked = sum(part.file_size for part in book.infolist())
        limits.refuse_over(name, unpacked, limits.MOST_WORKBOOK, "bytes when unpacked")
        outlines = outline_ods(book) if "content.xml" in book.namelist() else outline_xlsx(book)
    refuse_vast(name, outlines)
    return {title: sheet.merges for title, sheet in outlines.items()}


def _cells(book: "ExcelReader", title: str, kind: Literal["string", "boolean"]) -> pl.DataFrame:
    """Return a sheet's cells from its first row, with columns named by their place from 0."""
    sheet = book.load_sheet(title, header_row=None, skip_rows=0, dtypes=kind)
    if sheet.visible != "visible":
        return pl.DataFrame()
    places = {column.name: str(column.absolute_index) for column in sheet.selected_columns}
    return sheet.to_polars().rename(places)


def _sheet(
    name: str, title: str, cells: pl.DataFrame, merges: list[Merge], score: HeaderScore
) -> WorkbookSheet:
    """Fill merged cells downwards, and find the header. A title merged across stays one cell."""
    sources: dict[str, dict[int, int]] = {}  # by column, the row that each row takes its value from
    count = 0
    for column, top, bottom in merges:
        below = range(top + 1, min(bottom + 1, cells.height))
        count += len(below)
        limits.refuse_over(name, count, limits.MOST_MERGED_CELLS, "merged cells")
        if below and str(column) in cells.columns:
            sources.setdefault(str(column), {}).update(dict.fromkeys(below, top))
    for place, tops in sources.items():
        source = pl.int_range(pl.len()).replace(tops)
        cells = cells.with_columns(pl.col(place).gather(source))
    header = best_header(cells.head(HEADER_ROWS).rows(), score)
    first = header.row + 1
    filled = {at: [row - first for row in rows if row >= first] for at, rows in sources.items()}
    return WorkbookSheet(title, header, cells.slice(first), filled)


def _refuse_twins(name: str, sheets: list[WorkbookSheet], main: WorkbookSheet) -> None:
    twins = [sheet.title for sheet in sheets if sheet.header.cells == main.header.cells]
    if len(twins) > 1:
        raise InputError(
            f"{name} has the same columns on the sheets {', '.join(map(repr, twins))}. "
            "Put their rows on one sheet, or hide those that should not be read."
        )


def _stacked(
    name: str, header: list[str], sheets: list[WorkbookSheet], book: "ExcelReader"
) -> Table:
    """Put the rows of aligned sheets under one another."""
    starts = [0, *accumulate(sheet.rows.height for sheet in sheets[:-1])]
    columns = [f"c{i}" for i in range(len(header))]
    frames = [sheet.aligned.with_columns(pl.lit(sheet.title).alias(SHEET)) for sheet in sheets]
    rows = pl.concat(frames, how="diagonal").select(*columns, *([SHEET] if sheets[1:] else []))

    def place(row: int) -> str:
        at = bisect_right(starts, row) - 1
        first = sheets[at].header.row + 2  # under the header, in a sheet that counts from 1
        return f"sheet {sheets[at].title!r}, row {first + row - starts[at]}"

    filled: dict[int, list[int]] = {}
    for sheet, start in zip(sheets, starts, strict=True):
        for own, shared in zip(sheet.rows.columns, sheet.names, strict=True):
            for row in sheet.filled.get(own, []):
                filled.setdefault(int(shared.removeprefix("c")), []).append(start + row)
    numbers = cache(partial(_numbers, book, sheets))
    return Table(
        name,
        header,
        rows.lazy().with_row_index(ROW),
        place,
        typed=True,
        number_rows=lambda column: numbers()[f"c{column}"].is_not_null().arg_true(),
        merged_rows=filled,
    )


def _numbers(book: "ExcelReader", sheets: list[WorkbookSheet]) -> pl.DataFrame:
    """Read the sheets again as truth values: a number gives one, and text gives null."""
    frames = []
    for sheet in sheets:
        rows = _cells(book, sheet.title, "boolean").slice(sheet.header.row + 1)
        for place, merged in sheet.filled.items():
            is_merged = pl.int_range(pl.len()).is_in(merged)
            source = pl.when(~is_merged).then(pl.int_range(pl.len())).forward_fill()
            rows = rows.with_columns(pl.col(place).gather(source))
        frames.append(replace(sheet, rows=rows).aligned)
    return pl.concat(frames, how="diagonal")


def _notes(
    name: str, sheets: list[WorkbookSheet], read: list[WorkbookSheet], reasons: dict[str, str]
) -> list[str]:
    if len(sheets) == 1:
        return []
    titles = [sheet.title for sheet in read]
    noun = "sheets" if len(read) > 1 else "sheet"
    notes = [f"{name}: read the {noun} {', '.join(map(repr, titles))}."]
    for sheet in sheets:
        if sheet.title not in titles:
            why = reasons.get(sheet.title, "it has other columns")
            notes.append(f"{name}: the sheet {sheet.title!r} was not read, since {why}.")
    return notes

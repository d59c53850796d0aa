"""Read Excel and OpenDocument workbooks as tables."""

import codecs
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

from dyelot.errors import InputError, suggest_choice
from dyelot.io.readers import limits
from dyelot.io.readers.duplicate_sheets import drop_duplicate_sheets
from dyelot.io.readers.ods import read_ods_layouts
from dyelot.io.readers.sheet_layout import MergedRange, refuse_oversized_workbook
from dyelot.io.readers.sheets import (
    ALL_SHEETS,
    SheetChoice,
    WorkbookSheet,
    align_columns,
    choose_main_sheet,
    matching_sheets,
    refuse_sheet_without_header,
)
from dyelot.io.readers.table import (
    MAX_HEADER_SEARCH_ROWS,
    ROW,
    SHEET,
    HeaderScore,
    Table,
    find_header,
)
from dyelot.io.readers.xlsx import read_xlsx_layouts

if TYPE_CHECKING:
    from fastexcel import ExcelReader

_START_BYTES = 256
_CORRUPT_FILE_ERRORS = (
    BadZipFile,
    KeyError,
    NotImplementedError,
    ParseError,
    ValueError,
    zlib.error,
)


def read_workbook(
    path: Path,
    file_name: str,
    score_header: HeaderScore,
    scratch: Path,
    *,
    choice: SheetChoice = ALL_SHEETS,
) -> Table:
    """Read a workbook as one `Table`, combining the visible sheets with the same kind of rows.

    The sheet with the best header decides which kind that is, and sheets that duplicate or sum
    other sheets are skipped. With `choice.single`, only the best sheet is read, and a second sheet
    with the same header is an error.
    """
    book, all_sheets = _load_workbook(path, file_name, score_header)
    all_sheets = [sheet for sheet in all_sheets if any(sheet.header.cells)]
    chosen = _chosen_sheets(file_name, all_sheets, choice)
    sheets = [sheet for sheet in chosen if not sheet.rows.is_empty()]
    if not sheets:
        raise InputError(f"{file_name} has no rows")
    main = choose_main_sheet(sheets, score_header)
    if choice.single:
        _refuse_identical_headers(file_name, sheets, main)
        matching = [main]
    elif choice.only:
        matching = sheets
    else:
        refuse_sheet_without_header(file_name, chosen, main)
        matching = matching_sheets(file_name, sheets, main, score_header)
    header, aligned = align_columns(matching, main, score_header)
    used_sheets, skip_reasons = (
        (aligned, {}) if choice.only else drop_duplicate_sheets(file_name, aligned)
    )
    if skip_reasons:  # align again, to drop the columns that only the skipped sheets had
        matching = [sheet for sheet in matching if sheet.title not in skip_reasons]
        header, used_sheets = align_columns(
            matching, choose_main_sheet(matching, score_header), score_header
        )
    table = _concatenate_sheets(file_name, header, used_sheets, book)
    unchosen = {sheet.title for sheet in all_sheets} - {sheet.title for sheet in chosen}
    reasons = skip_reasons | dict.fromkeys(unchosen, "the feed's reading leaves it out")
    reported = [sheet for sheet in all_sheets if not sheet.rows.is_empty()]
    notes = _notes_on_sheets(file_name, reported, used_sheets, reasons)
    return replace(table, notes=notes, duplicate_sheets=list(skip_reasons))


def _chosen_sheets(
    file_name: str, sheets: list[WorkbookSheet], choice: SheetChoice
) -> list[WorkbookSheet]:
    """Return the sheets that `choice` allows. Raises if a sheet that it asks for is missing."""
    titles = [sheet.title for sheet in sheets]
    for title in choice.only:
        if title not in titles:
            hint = suggest_choice(title, titles)
            raise InputError(f"--sheet: {file_name} has no visible sheet {title!r}. {hint}")
    wanted = set(choice.only) or set(titles) - set(choice.skipped)
    return [sheet for sheet in sheets if sheet.title in wanted]


def _load_workbook(
    path: Path, file_name: str, score_header: HeaderScore
) -> tuple["ExcelReader", list[WorkbookSheet]]:
    """Return a workbook's reader and its sheets. A hidden sheet is left out or has no cells."""
    import fastexcel

    _refuse_markup(path, file_name)
    try:
        merges = _check_size_and_find_merges(path, file_name) if is_zipfile(path) else None
        book = fastexcel.read_excel(path.read_bytes())
        if merges is None:  # an old XLS file, whose sheets are too small to need the checks
            merges = {title: [] for title in book.sheet_names}
        cells = {title: _read_cells(book, title, "string") for title in merges}
    except InputError:
        raise
    except (fastexcel.FastExcelError, *_CORRUPT_FILE_ERRORS) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"{file_name} is not a readable workbook: {reason}") from None
    return book, [
        _build_sheet(file_name, title, cells[title], merges[title], score_header) for title in cells
    ]


def _refuse_markup(path: Path, file_name: str) -> None:
    """Raise for a web page or an XML file with a workbook's suffix, as some systems export."""
    with path.open("rb") as file:
        start = file.read(_START_BYTES).removeprefix(codecs.BOM_UTF8).lstrip()
    if start.startswith(b"<"):
        raise InputError(
            f"{file_name} holds HTML or XML, and is not a real workbook, so no option can read it. "
            "Open it in a spreadsheet program, and save it as XLSX or CSV."
        )


def _check_size_and_find_merges(path: Path, file_name: str) -> dict[str, list[MergedRange]]:
    """Return each sheet's merged ranges in an XLSX or ODS file, after checking the size limits."""
    with ZipFile(path) as book:
        unpacked_bytes = sum(member.file_size for member in book.infolist())
        limits.enforce_limit(
            file_name, unpacked_bytes, limits.MAX_WORKBOOK_BYTES, "bytes when unpacked"
        )
        layouts = (
            read_ods_layouts(book) if "content.xml" in book.namelist() else read_xlsx_layouts(book)
        )
    refuse_oversized_workbook(file_name, layouts)
    return {title: layout.merges for title, layout in layouts.items()}


def _read_cells(
    book: "ExcelReader", title: str, dtype: Literal["string", "boolean"]
) -> pl.DataFrame:
    """Return all of a sheet's cells as `dtype`, in columns named "0", "1", ... by position.

    A hidden sheet gives an empty frame.
    """
    sheet = book.load_sheet(title, header_row=None, skip_rows=0, dtypes=dtype)
    if sheet.visible != "visible":
        return pl.DataFrame()
    index_by_name = {column.name: str(column.absolute_index) for column in sheet.selected_columns}
    return sheet.to_polars().rename(index_by_name)


def _build_sheet(
    file_name: str,
    title: str,
    cells: pl.DataFrame,
    merges: list[MergedRange],
    score_header: HeaderScore,
) -> WorkbookSheet:
    """Build a `WorkbookSheet` by copying merged values downwards and finding the header row.

    Values are not copied sideways, so a title that is merged across columns stays one cell.
    """
    # For each column, maps a merged row to the top row of its merged range.
    source_rows: dict[str, dict[int, int]] = {}
    merged_count = 0
    for column, top, bottom in merges:
        rows_below = range(top + 1, min(bottom + 1, cells.height))
        merged_count += len(rows_below)
        limits.enforce_limit(file_name, merged_count, limits.MAX_MERGED_CELLS, "merged cells")
        if rows_below and str(column) in cells.columns:
            source_rows.setdefault(str(column), {}).update(dict.fromkeys(rows_below, top))
    for column_name, top_by_row in source_rows.items():
        source = pl.int_range(pl.len()).replace(top_by_row)
        cells = cells.with_columns(pl.col(column_name).gather(source))
    header = find_header(cells.head(MAX_HEADER_SEARCH_ROWS).rows(), score_header)
    first_data_row = header.row + 1
    merged_rows = {
        column_name: [row - first_data_row for row in rows if row >= first_data_row]
        for column_name, rows in source_rows.items()
    }
    return WorkbookSheet(title, header, cells.slice(first_data_row), merged_rows)


def _refuse_identical_headers(
    file_name: str, sheets: list[WorkbookSheet], main: WorkbookSheet
) -> None:
    """Raise if another sheet has exactly the same header as the main sheet."""
    titles = [sheet.title for sheet in sheets if sheet.header.cells == main.header.cells]
    if len(titles) > 1:
        raise InputError(
            f"{file_name} has the same columns on the sheets {', '.join(map(repr, titles))}. "
            "Only one sheet can be read, so put their rows on one sheet, or hide the other sheets."
        )


def _concatenate_sheets(
    file_name: str, header: list[str], sheets: list[WorkbookSheet], book: "ExcelReader"
) -> Table:
    """Concatenate the rows of sheets whose columns have been aligned into one `Table`."""
    starts = [0, *accumulate(sheet.rows.height for sheet in sheets[:-1])]
    columns = [f"c{i}" for i in range(len(header))]
    frames = [sheet.aligned_rows.with_columns(pl.lit(sheet.title).alias(SHEET)) for sheet in sheets]
    rows = pl.concat(frames, how="diagonal").select(*columns, *([SHEET] if sheets[1:] else []))

    def describe_row(row: int) -> str:
        """Return the sheet and row number of a row of the combined table, for a message."""
        index = bisect_right(starts, row) - 1
        first_data_row = sheets[index].header.row + 2  # below the header; sheets count from 1
        return f"sheet {sheets[index].title!r}, row {first_data_row + row - starts[index]}"

    merged_rows: dict[int, list[int]] = {}
    for sheet, start in zip(sheets, starts, strict=True):
        for sheet_column, table_column in zip(sheet.rows.columns, sheet.table_columns, strict=True):
            for row in sheet.merged_rows.get(sheet_column, []):
                merged_rows.setdefault(int(table_column.removeprefix("c")), []).append(start + row)
    numeric_cells = cache(partial(_read_numeric_cells, book, sheets))
    return Table(
        file_name,
        header,
        rows.lazy().with_row_index(ROW),
        describe_row,
        has_typed_cells=True,
        number_rows=lambda column: numeric_cells()[f"c{column}"].is_not_null().arg_true(),
        merged_rows=merged_rows,
    )


def _read_numeric_cells(book: "ExcelReader", sheets: list[WorkbookSheet]) -> pl.DataFrame:
    """Return the sheets' rows with a non-null value wherever a cell is stored as a number.

    The sheets are read again as booleans, because a number converts to a boolean while text
    converts to null.
    """
    frames = []
    for sheet in sheets:
        rows = _read_cells(book, sheet.title, "boolean").slice(sheet.header.row + 1)
        for column_name, merged_rows in sheet.merged_rows.items():
            is_merged = pl.int_range(pl.len()).is_in(merged_rows)
            source = pl.when(~is_merged).then(pl.int_range(pl.len())).forward_fill()
            rows = rows.with_columns(pl.col(column_name).gather(source))
        frames.append(replace(sheet, rows=rows).aligned_rows)
    return pl.concat(frames, how="diagonal")


def _notes_on_sheets(
    file_name: str,
    sheets: list[WorkbookSheet],
    used_sheets: list[WorkbookSheet],
    skip_reasons: dict[str, str],
) -> list[str]:
    """Return notes on which sheets were read and why the others were not.

    A workbook with only one sheet gets no notes.
    """
    if len(sheets) == 1:
        return []
    titles = [sheet.title for sheet in used_sheets]
    noun = "sheets" if len(used_sheets) > 1 else "sheet"
    notes = [f"{file_name}: read the {noun} {', '.join(map(repr, titles))}."]
    for sheet in sheets:
        if sheet.title not in titles:
            reason = skip_reasons.get(sheet.title, "its columns do not match those that were read")
            notes.append(f"{file_name}: the sheet {sheet.title!r} was not read, since {reason}.")
    return notes

"""Write a workbook that people can use as it is: formats, swatches, frozen headers and filters."""

import io
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import polars as pl

from dyelot.errors import InputError
from dyelot.io.scratch import scratch_folder

MOST_ROWS = 1_048_575  # under a header
_LONGEST_CELL = 32_767
_MOST_FILLS = 40_000  # a workbook has room for about 64,000 formats
_COARSE = 0xF8F8F8  # leaves 32,768 colours, each within 4 of 255 of the true one
_SWATCH = "Swatch"
_NARROWEST, _WIDEST, _WIDEST_NOTE = 9, 45, 110  # characters of a column
_MARGIN = 3  # for a filter's button
_DECIMALS = 3  # with their point
_HEADING_HEIGHT = 45  # points, for three lines
_TEXT = "@"


class OutputSheet(NamedTuple):
    """One table of a workbook."""

    title: str
    rows: pl.DataFrame
    """Its columns' names are the headings."""
    formats: Mapping[str, str] = {}
    """The number format of any column. Text stays text, and other numbers are whole."""
    inks: pl.Series | None = None
    """The hex code of each row's swatch."""
    frozen: int = 1
    """How many columns stay in sight."""


def workbook(sheets: Sequence[OutputSheet]) -> bytes:
    """Return an XLSX file. Raises for what Excel could not hold, before any work."""
    from xlsxwriter import Workbook

    for sheet in sheets:
        _refuse_past_limits(sheet)
    inks = pl.concat(
        [pl.Series([], dtype=pl.String), *(s.inks for s in sheets if s.inks is not None)]
    )
    is_coarse = inks.n_unique() > _MOST_FILLS
    content = io.BytesIO()
    with scratch_folder() as scratch:
        options = {"constant_memory": True, "tmpdir": str(scratch), "use_zip64": True}
        with Workbook(content, options) as book:
            style = cache(lambda **properties: book.add_format({"valign": "top", **properties}))
            for sheet in sheets:
                if is_coarse and sheet.inks is not None:
                    sheet = sheet._replace(inks=_coarsened(sheet.inks))
                _write(book.add_worksheet(sheet.title), sheet, style)
    return content.getvalue()


def _refuse_past_limits(sheet: OutputSheet) -> None:
    if sheet.rows.height > MOST_ROWS:
        raise InputError(
            f"the sheet {sheet.title} would have {sheet.rows.height:,} rows, and Excel holds "
            f"{MOST_ROWS:,}. Export one --category at a time, or read the store's tables."
        )
    for column in sheet.rows.select(pl.col(pl.String)):
        long = column.filter(column.str.len_chars() > _LONGEST_CELL)
        if len(long):
            raise InputError(
                f"the sheet {sheet.title} would have a cell of {len(long[0]):,} characters under "
                f"{column.name}, and Excel holds {_LONGEST_CELL:,}. It starts {long[0][:40]!r}."
            )


def _coarsened(inks: pl.Series) -> pl.Series:
    middle = (0xFFFFFF - _COARSE + 0x010101) // 2
    coarse = {
        ink: f"#{int(ink[1:], 16) & _COARSE | middle:06x}" for ink in inks.drop_nulls().unique()
    }
    return inks.replace(coarse)


def _write(page: Any, sheet: OutputSheet, style: Any) -> None:
    """Write a sheet row by row. `style` gives the one format that has some properties."""
    first = 0 if sheet.inks is None else 1
    heading = style(bold=True, bottom=1, text_wrap=True, valign="bottom", bg_color="#f3f4f6")
    page.set_row(0, _HEADING_HEIGHT)
    page.write_row(0, 0, [_SWATCH] * first + sheet.rows.columns, heading)
    writers = []
    for at, column in enumerate(sheet.rows, start=first):
        is_text = column.dtype == pl.String
        is_note = is_text and at == first + sheet.rows.width - 1
        page.set_column(at, at, _width(column, _WIDEST_NOTE if is_note else _WIDEST))
        spelling = _TEXT if is_text else sheet.formats.get(column.name, "#,##0")
        writers.append(
            (at, _writer(page, column.dtype), style(num_format=spelling, text_wrap=is_note))
        )
    inks = [None] * sheet.rows.height if sheet.inks is None else sheet.inks
    for row, (ink, cells) in enumerate(
        zip(inks, sheet.rows.fill_nan(None).iter_rows(), strict=True), 1
    ):
        if ink:
            page.write_blank(row, 0, None, style(bg_color=ink, border=1, border_color="#c5ccd6"))
        for cell, (at, write, look) in zip(cells, writers, strict=True):
            if cell is not None:
                write(row, at, cell, look)
    page.freeze_panes(1, first + sheet.frozen)
    page.autofilter(0, 0, sheet.rows.height, first + sheet.rows.width - 1)
    page.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
    page.set_landscape()
    page.fit_to_pages(1, 0)
    page.repeat_rows(0)


def _writer(page: Any, kind: pl.DataType) -> Any:
    """Never `write` itself, which takes text for formulas and links."""
    if kind == pl.String:
        return page.write_string
    if kind == pl.Boolean:
        return page.write_boolean
    return page.write_datetime if kind == pl.Date else page.write_number


def _width(column: pl.Series, widest: int) -> int:
    is_float = column.dtype.is_float()
    spelt = (column.cast(pl.Int64, strict=False) if is_float else column).cast(pl.String)
    longest = (
        int(spelt.str.len_chars().fill_null(0).to_numpy().max(initial=0)) + _DECIMALS * is_float
    )
    needed = max(longest, *map(len, column.name.split()))
    return min(max(needed + _MARGIN, _NARROWEST), widest)

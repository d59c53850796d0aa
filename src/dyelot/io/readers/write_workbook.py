"""Write XLSX workbooks with number formats, colour swatches, frozen headers and filters."""

import io
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import polars as pl

from dyelot.errors import InputError
from dyelot.io.scratch import scratch_folder

MAX_DATA_ROWS = 1_048_575  # Excel's limit, less the header row
_MAX_CELL_CHARACTERS = 32_767
_MAX_SWATCH_COLOURS = 40_000  # a workbook has room for about 64,000 formats
# Keeps 5 bits of each RGB channel. That leaves 32,768 colours, with an error of up to 4 in 255.
_QUANTISATION_MASK = 0xF8F8F8
_SWATCH_HEADING = "Swatch"
# Widths are in characters.
_MIN_COLUMN_WIDTH = 9
_MAX_COLUMN_WIDTH = 45
_MAX_NOTE_COLUMN_WIDTH = 110
_FILTER_BUTTON_WIDTH = 3
_DECIMALS_WIDTH = 3  # a decimal point and two digits
_HEADER_HEIGHT_POINTS = 45  # enough for three lines
_TEXT_FORMAT = "@"


class OutputSheet(NamedTuple):
    """A table to be written as one sheet of a workbook."""

    title: str
    rows: pl.DataFrame
    """The data. The names of its columns become the headings."""
    formats: Mapping[str, str] = {}
    """Excel number formats by column name. Other numeric columns are shown as whole numbers."""
    swatch_colours: pl.Series | None = None
    """The hex colour of each row, which is shown as a swatch in an extra first column."""
    frozen_columns: int = 1
    """How many columns, besides the swatch, stay in view when the sheet is scrolled sideways."""


def build_workbook(sheets: Sequence[OutputSheet]) -> bytes:
    """Return the bytes of an XLSX file that holds these sheets.

    Raises `InputError` before writing anything if a sheet exceeds Excel's limits. Swatch colours
    are rounded if there are more of them than Excel has cell formats for.
    """
    from xlsxwriter import Workbook

    for sheet in sheets:
        _check_excel_limits(sheet)
    colours = pl.concat(
        [
            pl.Series([], dtype=pl.String),
            *(s.swatch_colours for s in sheets if s.swatch_colours is not None),
        ]
    )
    has_too_many_colours = colours.n_unique() > _MAX_SWATCH_COLOURS
    content = io.BytesIO()
    with scratch_folder() as scratch:
        options = {"constant_memory": True, "tmpdir": str(scratch), "use_zip64": True}
        with Workbook(content, options) as book:
            get_format = cache(
                lambda **properties: book.add_format({"valign": "top", **properties})
            )
            for sheet in sheets:
                if has_too_many_colours and sheet.swatch_colours is not None:
                    sheet = sheet._replace(swatch_colours=_quantise_colours(sheet.swatch_colours))
                _write_sheet(book.add_worksheet(sheet.title), sheet, get_format)
    return content.getvalue()


def _check_excel_limits(sheet: OutputSheet) -> None:
    """Raise if a sheet has more rows, or a longer text in a cell, than Excel can hold."""
    if sheet.rows.height > MAX_DATA_ROWS:
        raise InputError(
            f"the sheet {sheet.title} would have {sheet.rows.height:,} rows, but Excel's limit is "
            f"{MAX_DATA_ROWS:,}. Export one --category at a time, or read the store's Parquet "
            "tables directly."
        )
    for column in sheet.rows.select(pl.col(pl.String)):
        too_long = column.filter(column.str.len_chars() > _MAX_CELL_CHARACTERS)
        if len(too_long):
            raise InputError(
                f"the sheet {sheet.title} would have a cell of {len(too_long[0]):,} characters "
                f"under {column.name}, but Excel's limit for a cell is {_MAX_CELL_CHARACTERS:,}. "
                f"Shorten the text in that column that starts with {too_long[0][:40]!r}."
            )


def _quantise_colours(colours: pl.Series) -> pl.Series:
    """Round hex colours to 32 levels a channel, so that they need fewer Excel cell formats."""
    # The mask rounds each channel down. Adding half a step (0x040404) centres it in its level.
    half_step = (0xFFFFFF - _QUANTISATION_MASK + 0x010101) // 2
    quantised = {
        colour: f"#{int(colour[1:], 16) & _QUANTISATION_MASK | half_step:06x}"
        for colour in colours.drop_nulls().unique()
    }
    return colours.replace(quantised)


def _write_sheet(worksheet: Any, sheet: OutputSheet, get_format: Any) -> None:
    """Write a table to an XlsxWriter worksheet, with swatches, a frozen header and filters.

    `get_format` returns the cached cell format with the given properties. A last column of text is
    treated as notes: it may be wider, and its text wraps.
    """
    first_data_column = 0 if sheet.swatch_colours is None else 1
    header_format = get_format(
        bold=True, bottom=1, text_wrap=True, valign="bottom", bg_color="#f3f4f6"
    )
    worksheet.set_row(0, _HEADER_HEIGHT_POINTS)
    worksheet.write_row(
        0, 0, [_SWATCH_HEADING] * first_data_column + sheet.rows.columns, header_format
    )
    writers = []
    for index, column in enumerate(sheet.rows, start=first_data_column):
        is_text = column.dtype == pl.String
        is_note = is_text and index == first_data_column + sheet.rows.width - 1
        worksheet.set_column(
            index,
            index,
            _column_width(column, _MAX_NOTE_COLUMN_WIDTH if is_note else _MAX_COLUMN_WIDTH),
        )
        number_format = _TEXT_FORMAT if is_text else sheet.formats.get(column.name, "#,##0")
        writers.append(
            (
                index,
                _cell_writer(worksheet, column.dtype),
                get_format(num_format=number_format, text_wrap=is_note),
            )
        )
    colours = [None] * sheet.rows.height if sheet.swatch_colours is None else sheet.swatch_colours
    for row, (colour, cells) in enumerate(
        zip(colours, sheet.rows.fill_nan(None).iter_rows(), strict=True), 1
    ):
        if colour:
            worksheet.write_blank(
                row, 0, None, get_format(bg_color=colour, border=1, border_color="#c5ccd6")
            )
        for cell, (index, write, cell_format) in zip(cells, writers, strict=True):
            if cell is not None:
                write(row, index, cell, cell_format)
    worksheet.freeze_panes(1, first_data_column + sheet.frozen_columns)
    worksheet.autofilter(0, 0, sheet.rows.height, first_data_column + sheet.rows.width - 1)
    worksheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
    worksheet.set_landscape()
    worksheet.fit_to_pages(1, 0)
    worksheet.repeat_rows(0)


def _cell_writer(worksheet: Any, dtype: pl.DataType) -> Any:
    """Return the worksheet's method for writing cells of this type.

    The generic `write` is never used, because it would turn some texts into formulas or links.
    """
    if dtype == pl.String:
        return worksheet.write_string
    if dtype == pl.Boolean:
        return worksheet.write_boolean
    return worksheet.write_datetime if dtype == pl.Date else worksheet.write_number


def _column_width(column: pl.Series, max_width: int) -> int:
    """Return the width in characters that fits a column's values and each word of its heading."""
    is_float = column.dtype.is_float()
    texts = (column.cast(pl.Int64, strict=False) if is_float else column).cast(pl.String)
    longest = (
        int(texts.str.len_chars().fill_null(0).to_numpy().max(initial=0))
        + _DECIMALS_WIDTH * is_float
    )
    needed = max(longest, *map(len, column.name.split()))
    return min(max(needed + _FILTER_BUTTON_WIDTH, _MIN_COLUMN_WIDTH), max_width)

"""Read a file of sales. Only the listed fields are ever kept from it."""

from functools import partial
from typing import NamedTuple

import polars as pl

from dyelot.feedback.read_summary import ReadSummary
from dyelot.io.readers.dates import parse_dates
from dyelot.io.readers.distinct_values import distinct_texts
from dyelot.io.readers.fields import refuse_extra_cells
from dyelot.io.readers.read import open_table
from dyelot.io.readers.table import ROW
from dyelot.io.remote.source_files import SourceFile
from dyelot.retail.sales.amounts import settle_amounts
from dyelot.retail.sales.arithmetic import has
from dyelot.retail.sales.cells import collect_cells
from dyelot.retail.sales.columns import header_score, open_sheet
from dyelot.retail.sales.continued import with_order_fields, with_order_states
from dyelot.retail.sales.evidence import find_amounts
from dyelot.retail.sales.flags import apply_flags
from dyelot.retail.sales.lines import derive_lines
from dyelot.retail.sales.meanings import apply_statuses, apply_types
from dyelot.retail.sales.sheet import SalesSheet
from dyelot.retail.sales.subtotals import without_totals
from dyelot.retail.sales.totals import describe_sales
from dyelot.settings import SalesSettings


class SalesFile(NamedTuple):
    """What a file of sales holds."""

    lines: pl.DataFrame
    """As `LINE`."""
    reading: ReadSummary
    ends_abruptly: bool


def read_sales(file: SourceFile, options: SalesSettings, timezone: str | None) -> SalesFile:
    """Return a file's lines, or raise for the first that cannot be read."""
    score = partial(header_score, options.map)
    with open_table(file.path, score, encoding=options.encoding, name=file.location) as table:
        sheet = open_sheet(table, options)
        find_amounts(sheet)
        cells = _cells_of_lines(sheet, options, timezone)
        cells = apply_flags(sheet, cells)
        cells = settle_amounts(sheet, cells)
        cells = apply_statuses(sheet, cells)
        lines = derive_lines(sheet, cells, _read_dates(sheet, cells, options, timezone))
    sheet.reading.notes += table.notes
    if lines.is_empty():
        sheet.reading.notes.append(f"{table.name} has no lines.")
    sheet.reading.totals = (
        describe_sales(lines.lazy().drop_nulls("quantity")) | sheet.reading.totals
    )
    return SalesFile(lines, sheet.reading, table.ends_abruptly)


def _cells_of_lines(
    sheet: SalesSheet, options: SalesSettings, timezone: str | None
) -> pl.DataFrame:
    """Return the cells of the rows that are lines of sales, each with its order's fields."""
    table, columns = sheet.table, sheet.columns
    cells = collect_cells(table, columns, options, timezone)
    refuse_extra_cells(table, cells)
    if has(cells, *sheet.dialect.needs):
        cells = sheet.dialect.lines(cells, sheet.reading)
    cells = with_order_states(sheet, cells)  # they may stand on a row that sums the order
    cells = without_totals(sheet, cells)
    cells = with_order_fields(sheet, cells)
    cells = apply_types(sheet, cells)
    for field in ("date", "quantity"):
        if field in columns and cells[field].has_nulls():
            empty = cells.filter(pl.col(field).is_null())
            raise table.error_at(empty[ROW][0], "it is empty", columns[field])
    return cells


def _read_dates(
    sheet: SalesSheet, cells: pl.DataFrame, options: SalesSettings, timezone: str | None
) -> pl.DataFrame:
    return parse_dates(
        sheet.table,
        distinct_texts(cells, "date"),
        sheet.columns["date"],
        order=options.date_order,
        timezone=timezone,
    )

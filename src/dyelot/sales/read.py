"""Read a file of sales. Only the listed fields are ever selected from it."""

import polars as pl

from dyelot.feedback.summary import counted
from dyelot.remote.copies import local_copy
from dyelot.sales.cells import collect_cells
from dyelot.sales.columns import USUAL, find_columns, find_dialect
from dyelot.sales.lines import derive_lines, is_cancelled
from dyelot.settings import Settings
from dyelot.tables.dates import parse_dates
from dyelot.tables.fields import Fields, plain, refuse_overflow, select_fields
from dyelot.tables.read import open_table
from dyelot.tables.spellings import distinct_spellings
from dyelot.tables.table import ROW, Table

LINE = {
    "date": pl.Date(),
    "sku": pl.String(),
    "quantity": pl.Int64(),
    "revenue": pl.Float64(),
    **dict.fromkeys(("currency", "order_id", "channel"), pl.String()),
    "price": pl.Float64(),
    "discount": pl.Float64(),
}
"""A line of a cancelled order has a null quantity: it only displaces that order's earlier lines.

`price` is a unit's and `discount` the line's, both as the file states them, sign and all.
"""

_TOTAL_WORDS = ("total", "totals", "grandtotal", "sum", "totaal", "summe")
_CENT = 0.01  # a row of totals is nearer than this to the sum of the lines above it


def read_sales(location: str, settings: Settings, notes: list[str]) -> pl.DataFrame:
    """Return a file's lines as `LINE`, or raise for the first that cannot be read."""
    sales = settings.sales
    fields = Fields(USUAL, sales.map)
    with (
        local_copy(location, settings.downloads) as path,
        open_table(path, fields.score, encoding=sales.encoding, name=location) as table,
    ):
        dialect = find_dialect(table)
        columns = find_columns(table, dialect, sales.map)
        rows = dialect.lines(select_fields(table, columns))
        cells = collect_cells(table, rows, columns, settings)
        refuse_overflow(table, cells)
        cells = _without_total(table, cells, notes)
        _refuse_empty(table, cells, columns)
        dates = _read_dates(table, cells, columns["date"], settings)
        notes.extend(_remarks(table, cells))
        return derive_lines(cells, dates, columns.keys(), sales.currency)


def _without_total(table: Table, cells: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Pass over a spreadsheet's closing row of totals."""
    if cells.is_empty() or not _ends_in_total(cells):
        return cells
    notes.append(f"{table.name}, {table.place(cells[ROW][-1])}: passed over as a row of totals.")
    return cells.head(-1)


def _ends_in_total(cells: pl.DataFrame) -> bool:
    """Whether the last row calls itself a total, or has no name and adds up the others."""
    last = cells.row(-1, named=True)
    words = plain(" ".join(last[name] or "" for name in ("date", "sku")))
    if words:
        return words in _TOTAL_WORDS
    for name in ("quantity", "revenue"):
        if last.get(name) is not None:
            above = float(cells[name].sum()) - last[name]
            if abs(above - last[name]) < _CENT:
                return True
    return False


def _refuse_empty(table: Table, cells: pl.DataFrame, columns: dict[str, int]) -> None:
    for name in ("date", "quantity"):
        if name in columns and cells[name].has_nulls():
            empty = cells.filter(pl.col(name).is_null())
            raise table.fault(empty[ROW][0], "it is empty", columns[name])


def _read_dates(table: Table, cells: pl.DataFrame, column: int, settings: Settings) -> pl.DataFrame:
    spellings = distinct_spellings(cells, "date")
    return parse_dates(
        table, spellings, column, order=settings.sales.date_order, timezone=settings.timezone
    )


def _remarks(table: Table, cells: pl.DataFrame) -> list[str]:
    if cells.is_empty():
        return [f"{table.name} has no lines."]
    cancelled = cells.select(is_cancelled(cells.columns).sum()).item()
    if cancelled:
        return [f"{table.name}: {counted(cancelled, 'line')} of cancelled orders left out."]
    return []

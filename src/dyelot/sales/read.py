"""Read a file of sales. Only the listed fields are ever selected from it."""

import polars as pl

from dyelot.remote.copies import local_copy
from dyelot.sales.cells import collect_cells
from dyelot.sales.columns import USUAL, find_columns, find_dialect
from dyelot.sales.lines import finished
from dyelot.settings import Settings
from dyelot.tables.dates import parse_dates
from dyelot.tables.fields import (
    Fields,
    plain,
    refuse_overflow,
    select_fields,
)
from dyelot.tables.read import open_table
from dyelot.tables.spellings import distinct_spellings
from dyelot.tables.table import ROW, Table

LINE = {
    "date": pl.Date(),
    "sku": pl.String(),
    "quantity": pl.Int64(),
    "revenue": pl.Float64(),
    **dict.fromkeys(("currency", "order_id", "channel"), pl.String()),
}
"""A line of a cancelled order has a null quantity: it only displaces that order's earlier lines."""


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
        lines = collect_cells(table, rows, columns, settings)
        refuse_overflow(table, lines)
        lines = _without_total(table, lines, notes)
        for name in ["date", "quantity"][: 1 + ("quantity" in columns)]:
            for row in (
                lines.filter(pl.col(name).is_null())[ROW][:1] if lines[name].has_nulls() else ()
            ):
                raise table.fault(row, "it is empty", columns[name])
        spellings = distinct_spellings(lines, "date")
        dates = parse_dates(
            table, spellings, columns["date"], order=sales.date_order, timezone=settings.timezone
        )
        return finished(table, lines, dates, columns, sales.currency, notes)


def _without_total(table: Table, lines: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Pass over a spreadsheet's closing row of totals."""
    for last in lines.tail(1).to_dicts():
        words = plain(" ".join(last[name] or "" for name in ("date", "sku")))
        sums = [name for name in ("quantity", "revenue") if last.get(name) is not None]
        adds_up = any(abs(float(lines[name].sum()) - 2 * last[name]) < 0.01 for name in sums)
        if words in ("total", "totals", "grandtotal", "sum", "totaal", "summe") or (
            not words and adds_up
        ):
            notes.append(f"{table.name}, {table.place(last[ROW])}: passed over as a row of totals.")
            return lines.head(-1)
    return lines

"""Fill in what a file writes only once: an order's fields, or a day's date."""

import polars as pl

from dyelot.retail.sales.cells import AMOUNTS
from dyelot.retail.sales.dialects.dialect import without
from dyelot.retail.sales.sheet import SalesSheet

_ORDER_FIELDS = ("date", "currency", "channel")
_STATES = ("status", "payment_status", "cancelled", "type")


def with_order_fields(sheet: SalesSheet, cells: pl.DataFrame) -> pl.DataFrame:
    """Repeat on each line what stands on the first line of its order or day."""
    is_dated_by_day = _writes_each_date_once(cells)
    if "order_id" in cells.columns:
        cells = _with_order_ids(cells)
        cells = with_order_states(sheet, _repeated(cells, _gaps(cells, _ORDER_FIELDS)))
    if is_dated_by_day and cells["date"].has_nulls():
        cells = cells.with_columns(pl.col("date").forward_fill())
        sheet.explain("date", "(written once for each day's lines)")
    amounts = [name for name in AMOUNTS if name in cells.columns]
    if not amounts or not cells["sku"].has_nulls():
        return cells
    is_heading = pl.all_horizontal(pl.col("sku", *amounts).is_null())
    return without(cells, is_heading, "that only head an order or a day", sheet.reading)


def with_order_states(sheet: SalesSheet, cells: pl.DataFrame) -> pl.DataFrame:
    """A status or a type is the order's if every order's first line has one, or its vendor says."""
    gaps = _gaps(cells, _STATES) if "order_id" in cells.columns else []
    if gaps and not sheet.dialect.is_vendors:
        first_lines = cells.drop_nulls("order_id").filter(pl.col("order_id").is_first_distinct())
        is_dated = "cancelled" in gaps and cells["cancelled"].str.contains(r"\d\d").any()
        gaps = [
            f for f in gaps if not first_lines[f].has_nulls() or (f == "cancelled" and is_dated)
        ]
    return _repeated(cells, gaps)


def _gaps(cells: pl.DataFrame, fields: tuple[str, ...]) -> list[str]:
    return [f for f in fields if f in cells.columns and 0 < cells[f].count() < cells.height]


def _repeated(cells: pl.DataFrame, fields: list[str]) -> pl.DataFrame:
    if not fields:
        return cells
    filled = pl.col(fields).forward_fill().over("order_id")
    has_id = pl.col("order_id").is_not_null()
    return cells.with_columns(pl.when(has_id).then(filled).otherwise(pl.col(fields)))


def _with_order_ids(cells: pl.DataFrame) -> pl.DataFrame:
    """A line with neither id nor date continues the order above, if no id is ever repeated."""
    order = pl.col("order_id")
    continues = order.is_null() & pl.col("date").is_null()
    if not (cells["date"].has_nulls() and cells.select(continues.any()).item()):
        return cells
    if cells["order_id"].drop_nulls().is_duplicated().any():
        return cells
    starts = (~continues).cum_sum()
    return cells.with_columns(order.first().over(starts))


def _writes_each_date_once(cells: pl.DataFrame) -> bool:
    """Whether blank dates are a habit. One blank among repeated dates is a gap instead."""
    dates = cells["date"]
    if not dates.has_nulls():
        return False
    written = dates.drop_nulls()
    days_with_blanks = (dates.is_null() & dates.shift().is_not_null()).sum()
    return days_with_blanks >= 2 and not (written == written.shift()).any()

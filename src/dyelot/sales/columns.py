"""Which columns of a file of sales are which fields."""

from collections.abc import Mapping

import polars as pl

from dyelot.errors import InputError
from dyelot.sales.dialects import DIALECTS
from dyelot.sales.dialects.dialect import Dialect
from dyelot.sales.dialects.usual import USUAL_LINES
from dyelot.tables.fields import Fields, missing_field, plain, select_fields
from dyelot.tables.table import Table

USUAL = USUAL_LINES.fields

_ORDERS_TO_TELL = 5


def find_dialect(table: Table) -> Dialect:
    """Return the first dialect that fits a table's header."""
    return next(dialect for dialect in DIALECTS if dialect.fits(table.header))


def find_columns(table: Table, dialect: Dialect, mapped: Mapping[str, str]) -> dict[str, int]:
    """Return the position of each field that the table has."""
    columns = Fields(dialect.fields, mapped).locate(table)
    if not columns:  # its first line may be a customer's, so none of it is quoted
        raise InputError(
            f"{table.name} has no header that names date and sku. Add one, or pass --map "
            "date=COLUMN --map sku=COLUMN."
        )
    for field in ("date", "sku"):
        if field not in columns:
            raise missing_field(table, field)
    if "revenue" not in mapped and _is_order_total(table, columns):
        del columns["revenue"]
    return columns


def _is_order_total(table: Table, columns: dict[str, int]) -> bool:
    """Whether a column called just `Total` repeats an order's total on each of its lines."""
    heading = table.header[columns["revenue"]] if {"revenue", "order_id"} <= columns.keys() else ""
    if plain(heading) not in ("total", "totalprice", "amount"):
        return False
    head = select_fields(table, columns).head(5000).collect().filter(pl.len().over("order_id") > 1)
    repeats = head.group_by("order_id").agg(same=pl.col("revenue").drop_nulls().n_unique() == 1)[
        "same"
    ]
    if repeats.is_empty() or not repeats.all():
        return False
    if "price" not in columns:
        if len(repeats) >= _ORDERS_TO_TELL:
            raise InputError(
                f"{table.name}: {heading!r} is the same on all the lines of an order, so it "
                "may be the order's total. If it is each line's, pass --map "
                f"revenue={heading}. If not, pass --map revenue= to leave it out."
            )
        return False

    def rough(name: str) -> pl.Expr:
        return (
            pl.col(name).str.extract(r"\d+(?:[.,]\d+)?", 0).str.replace(",", ".").cast(pl.Float64)
        )

    line = rough("price") * (rough("quantity") if "quantity" in columns else 1)
    return not head.select(((rough("revenue") - line).abs() < 0.02).all()).item()

"""Which columns of a file of sales are which fields."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from dyelot.errors import InputError
from dyelot.sales.dialects import DIALECTS
from dyelot.sales.dialects.dialect import Dialect
from dyelot.sales.dialects.usual import USUAL_LINES
from dyelot.tables.amounts import amount_sizes
from dyelot.tables.fields import Fields, missing_field, plain, select_fields
from dyelot.tables.table import Table

USUAL = USUAL_LINES.fields

_VAGUE_TOTALS = ("total", "totalprice", "amount")  # could be a line's or its order's
_SAMPLE = 5000  # the first lines, which decide between the two
_ORDERS_TO_TELL = 5  # fewer may repeat a total by chance
_ROUNDING = 0.02  # a line's total is nearer than this to its quantity times its price


def find_dialect(table: Table) -> Dialect:
    """Return the first dialect that fits a table's header."""
    return next(dialect for dialect in DIALECTS if dialect.fits(table.header))


def find_columns(table: Table, dialect: Dialect, mapped: Mapping[str, str]) -> dict[str, int]:
    """Return the position of each field that the table has."""
    fields = Fields(dialect.fields, mapped)
    columns = fields.locate(_without_discount_rates(table, fields))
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


def _without_discount_rates(table: Table, fields: Fields) -> Table:
    """Blank a heading such as `Line discount %`, which in `plain` spelling passes for an amount."""
    if "discount" not in fields.usual or "discount" in fields.mapped:
        return table
    names = fields.names("discount")
    header = ["" if "%" in cell and plain(cell) in names else cell for cell in table.header]
    return replace(table, header=header)


def _is_order_total(table: Table, columns: dict[str, int]) -> bool:
    """Whether a column called just `Total` repeats an order's total on each of its lines."""
    if "revenue" not in columns or "order_id" not in columns:
        return False
    heading = table.header[columns["revenue"]]
    if plain(heading) not in _VAGUE_TOTALS:
        return False
    sample = select_fields(table, columns).head(_SAMPLE).collect()
    lines = sample.filter(pl.len().over("order_id") > 1)
    orders = lines.group_by("order_id").agg(repeats=pl.col("revenue").drop_nulls().n_unique() == 1)
    if orders.is_empty() or not orders["repeats"].all():
        return False
    if "price" in columns:
        return not _totals_follow_prices(lines)
    if orders.height >= _ORDERS_TO_TELL:
        raise InputError(
            f"{table.name}: {heading!r} is the same on all the lines of an order, so it "
            "may be the order's total. If it is each line's, pass --map "
            f"revenue={heading}. If not, pass --map revenue= to leave it out."
        )
    return False


def _totals_follow_prices(lines: pl.DataFrame) -> bool:
    """Whether each total that is stated is its line's quantity times its price."""
    lines = lines.drop_nulls("revenue")
    totals = amount_sizes(lines["revenue"])
    if totals.has_nulls():
        return False
    expected = amount_sizes(lines["price"])
    if "quantity" in lines.columns:
        expected *= amount_sizes(lines["quantity"])
    return ((totals - expected).abs() < _ROUNDING).all()

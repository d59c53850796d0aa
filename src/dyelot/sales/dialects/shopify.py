"""Shopify's order export.

Its `Total` is the whole order's, and `Name` is the order's number. `Billing Name` is never read.
"""

import polars as pl

from dyelot.sales.dialects.dialect import Dialect
from dyelot.sales.dialects.usual import USUAL_LINES

_FIELDS = {
    **USUAL_LINES.fields,
    "order_id": "name",
    "revenue": "",
    "channel": "source",
    "cancelled": "cancelledat",
    "discount": "lineitemdiscount",
}
_ORDER_FIELDS = ("date", "currency", "channel", "cancelled", "status")


def _lines(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Repeat an order's own fields, which stand on its first line only."""
    present = rows.collect_schema()
    own = [field for field in _ORDER_FIELDS if field in present]
    return rows.with_columns(pl.col(own).forward_fill().over("order_id"))


SHOPIFY_ORDERS = Dialect(
    marks=("name", "lineitemquantity", "createdat"), fields=_FIELDS, lines=_lines
)

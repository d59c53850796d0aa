"""Square's details of items. `Net Sales` is the line's, after its discount."""

import polars as pl

from dyelot.feedback.read_summary import ReadSummary
from dyelot.retail.sales.dialects.dialect import Dialect, without
from dyelot.retail.sales.dialects.usual import FIELDS

_FIELDS = {
    **FIELDS,
    "sku": "sku",
    "quantity": "qty",
    "revenue": "netsales",
    "discount": "discounts",
    "product_type": "itemizationtype",
}


def _lines(cells: pl.DataFrame, reading: ReadSummary) -> pl.DataFrame:
    """A gift card is a sale only once it is spent."""
    return without(cells, pl.col("product_type") == "Gift Card", "of gift cards", reading)


SQUARE = Dialect(
    name="Square's items",
    marks=("pricepointname", "netsales", "sku"),
    fields=_FIELDS,
    lines=_lines,
    needs=("product_type",),
)

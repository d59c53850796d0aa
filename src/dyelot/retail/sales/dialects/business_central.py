"""Business Central's posted sales lines. `No.` is a SKU only on a line whose `Type` is `Item`."""

import polars as pl

from dyelot.feedback.read_summary import ReadSummary
from dyelot.retail.sales.dialects.dialect import Dialect, without
from dyelot.retail.sales.dialects.usual import FIELDS

_FIELDS = {
    **FIELDS,
    "sku": "no",
    "price": "unitpriceexclvat unitpriceexcltax unitprice",
    "revenue": "amount lineamountexclvat lineamountexcltax lineamount",
    "discount_percent": "",
    "type": "documenttype",
    "product_type": "type",
}


def _lines(cells: pl.DataFrame, reading: ReadSummary) -> pl.DataFrame:
    is_other = pl.col("product_type").str.to_lowercase().ne_missing("item")
    return without(cells, is_other, "that are no item", reading)


BUSINESS_CENTRAL = Dialect(
    name="Business Central's sales lines",
    marks=("selltocustomerno", "documentno", "type", "no"),
    fields=_FIELDS,
    lines=_lines,
    needs=("product_type",),
)

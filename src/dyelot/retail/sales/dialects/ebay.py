"""eBay's orders report.

An order of several items has a row that sums them. `Sold For` is the price of a unit, and
`Total Price` the order's, with postage.
"""

import polars as pl

from dyelot.feedback.read_summary import ReadSummary
from dyelot.retail.sales.dialects.dialect import Dialect, without
from dyelot.retail.sales.dialects.usual import FIELDS

_FIELDS = {
    **FIELDS,
    "date": "saledate verkauftam",
    "sku": "customlabel bestandseinheit itemnumber",
    "price": "soldfor saleprice verkauftfür",
    "revenue": "",
    "order_id": "ordernumber bestellnummer salesrecordnumber",
    "type": "",
    "item": "itemnumber artikelnummer",
}


def _lines(cells: pl.DataFrame, reading: ReadSummary) -> pl.DataFrame:
    """Its summary may be the only row of an order that has the date."""
    cells = cells.with_columns(pl.col("date").forward_fill().over("order_id"))
    is_no_item = pl.all_horizontal(pl.col({"sku", "item"} & set(cells.columns)).is_null())
    return without(cells, is_no_item, "that sum an order, or close the file", reading)


EBAY = Dialect(
    name="eBay's orders",
    marks=("salesrecordnumber verkaufsprotokollnummer", _FIELDS["order_id"], _FIELDS["date"]),
    fields=_FIELDS,
    lines=_lines,
    needs=("order_id",),
)

"""Magento's order items.

A configurable or a bundle has a row, and each of its parts one more that repeats it. `row_total` is
before the discount, and an order is `closed` once it has been refunded.
"""

import polars as pl

from dyelot.feedback.read_summary import ReadSummary
from dyelot.retail.sales.dialects.dialect import Dialect, without
from dyelot.retail.sales.dialects.usual import FIELDS

_FIELDS = {
    **FIELDS,
    "sku": "sku itemsku productsku",
    "order_id": f"incrementid orderincrementid {FIELDS['order_id']}",
    "revenue": "rowtotal baserowtotal",
    "currency": "ordercurrencycode currency",
    "type": "",
    "item": "itemid",
    "parent": "parentitemid",
    "product_type": "producttype",
}


def _lines(cells: pl.DataFrame, reading: ReadSummary) -> pl.DataFrame:
    is_part = ~pl.col("parent").str.to_lowercase().is_in(["null", "\\n", "0"])
    if {"item", "product_type"} <= set(cells.columns):
        cells = _with_variants_skus(cells, cells.filter(is_part))
    return without(cells, is_part, "that repeat their parent item", reading)


def _with_variants_skus(cells: pl.DataFrame, parts: pl.DataFrame) -> pl.DataFrame:
    """A configurable's own SKU may be the style's. Its one part has the variant's."""
    variants = parts.select(item="parent", variant="sku").unique("item")
    variant = pl.when(pl.col("product_type") == "configurable").then("variant")
    cells = cells.join(variants, on="item", how="left", maintain_order="left")
    return cells.with_columns(sku=pl.coalesce(variant, "sku")).drop("variant")


MAGENTO = Dialect(
    name="Magento's order items",
    marks=("qtyordered", "parentitemid incrementid rowtotal qtycanceled qtyinvoiced"),
    fields=_FIELDS,
    lines=_lines,
    needs=("parent",),
    statuses={"closed": "refunded"},
    before_discount=True,
)

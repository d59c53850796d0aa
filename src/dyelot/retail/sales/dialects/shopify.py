"""Shopify's order export.

Its `Total` is the whole order's, and `Name` is the order's number. `Billing Name` is never read.
Neither a partial refund nor a discount on the whole order says which lines it is for.
"""

import polars as pl

from dyelot.feedback.read_summary import ReadSummary
from dyelot.retail.sales.dialects.dialect import Dialect
from dyelot.retail.sales.dialects.usual import FIELDS

_FIELDS = {
    **FIELDS,
    "date": "createdat",
    "order_id": "name",
    "revenue": "",
    "channel": "source",
    "status": "financialstatus",
    "cancelled": "cancelledat",
    "discount": "lineitemdiscount",
    "item": "lineitemname",
    "refunded_amount": "refundedamount",
    "order_discount": "discountamount",
}


def _lines(cells: pl.DataFrame, reading: ReadSummary) -> pl.DataFrame:
    """A variant without a SKU goes by its name, as it does in the catalogue."""
    _note_unitemised(cells, reading)
    if "item" not in cells.columns:
        return cells
    name = pl.when(pl.col("item") != "Tip").then("item")
    return cells.with_columns(sku=pl.coalesce("sku", name))


def _note_unitemised(cells: pl.DataFrame, reading: ReadSummary) -> None:
    amounts = {}
    if {"refunded_amount", "status"} <= set(cells.columns):
        partly = cells.filter(pl.col("status").cast(pl.String).str.to_lowercase() != "refunded")
        amounts["refunded in part"] = float(partly["refunded_amount"].sum())
    if "order_discount" in cells.columns:
        of_lines = cells["discount"].abs().sum() if "discount" in cells.columns else 0
        amounts["discounted on whole orders"] = float(cells["order_discount"].sum()) - float(
            of_lines
        )
    for what, amount in amounts.items():
        if round(amount, 2) > 0:
            reading.notes.append(
                f"{reading.name}: {amount:,.2f} was {what}. The export does not say for which "
                "lines, so it is not taken off. Shopify's sales report by variant has it."
            )


SHOPIFY_ORDERS = Dialect(
    name="Shopify's orders",
    marks=("name", "lineitemquantity", "createdat"),
    fields=_FIELDS,
    lines=_lines,
)

"""Which columns of a file of sales are which fields."""

from collections.abc import Mapping

import polars as pl

from dyelot.errors import InputError
from dyelot.tables.fields import Fields, missing_field, plain, select_fields
from dyelot.tables.table import Table

USUAL = {
    "date": (
        "date orderdate saledate salesdate invoicedate transactiondate purchasedate tdat "
        "createdat soldat datetime timestamp day datum created"
    ),
    "sku": (
        "sku lineitemsku variantsku productvariantsku productsku itemsku stockcode skuid skucode "
        "articleid itemid productid itemcode productcode articlenumber item article product"
    ),
    "quantity": "quantity lineitemquantity qty netquantity units unitssold quantitysold qtysold "
    "qtyordered quantityordered pieces menge aantal",
    "price": "price unitprice lineitemprice itemprice priceeach sellingprice saleprice preis prijs",
    "revenue": "revenue linetotal netsales netrevenue netamount lineamount rowtotal salesamount "
    "totalprice amount sales total",
    "currency": "currency currencycode",
    "order_id": "orderid ordernumber orderno ordername invoiceno invoicenumber invoiceid invoice "
    "transactionid receiptid receipt order",
    "channel": "channel saleschannel saleschannelid",
    "status": "orderstatus financialstatus status",
}
# Shopify's `Total` is the whole order's, and `Name` is its number. `Billing Name` is never read.
_SHOPIFY = USUAL | {
    "order_id": "name",
    "revenue": "",
    "channel": "source",
    "cancelled": "cancelledat",
    "discount": "lineitemdiscount",
}
_ORDERS_TO_TELL = 5


def find_columns(table: Table, mapped: Mapping[str, str]) -> tuple[dict[str, int], bool]:
    """Return each field's position, and whether the table is Shopify's order export."""
    shopify = {"name", "lineitemquantity", "createdat"} <= set(map(plain, table.header))
    columns = Fields(_SHOPIFY if shopify else USUAL, mapped).locate(table)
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
    return columns, shopify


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

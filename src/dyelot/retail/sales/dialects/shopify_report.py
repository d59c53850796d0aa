"""Shopify's sales reports. A return is a row of its own, and the net columns have it already."""

from dyelot.retail.sales.dialects.dialect import Dialect
from dyelot.retail.sales.dialects.usual import FIELDS

_FIELDS = {
    **FIELDS,
    "date": f"day {FIELDS['date']} hour",
    "sku": "productvariantsku variantsku",
    "quantity": "netitemssold netquantity quantityordered ordereditemquantity",
    "net_quantity": "",
    "refunded_quantity": "",
    "price": "",
    "revenue": "netsales grosssales totalsales",
    "discount": "discounts",
    "order_id": "ordername order orderid",
    "status": "",  # the order's, today. Its sale and its return each stand on their own day.
    "type": "",
}

SHOPIFY_REPORT = Dialect(
    name="Shopify's sales report",
    marks=("productvariantsku variantsku", "netitemssold netquantity", "netsales grosssales"),
    fields=_FIELDS,
)

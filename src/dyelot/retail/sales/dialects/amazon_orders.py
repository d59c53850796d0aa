"""Amazon's order reports. `item-price` is the whole line's, before its promotion."""

from dyelot.retail.sales.dialects.dialect import Dialect
from dyelot.retail.sales.dialects.usual import FIELDS

_FIELDS = {
    **FIELDS,
    "date": "purchasedate",
    "sku": "sku merchantsku sellersku",
    "quantity": "quantity quantitypurchased quantityshipped shippedquantity",
    "price": "",
    "revenue": "itemprice",
    "discount": "itempromotiondiscount itempromodiscount",
    "order_id": "amazonorderid orderid",
    "type": "",
}

AMAZON_ORDERS = Dialect(
    name="Amazon's orders",
    marks=("amazonorderid quantitypurchased", "purchasedate", "sku merchantsku sellersku"),
    fields=_FIELDS,
    before_discount=True,
)

"""WooCommerce's orders, as its export plug-ins write them: a row a line, with its order's fields.

`Item Cost` is the price of a unit. `Discount Amount` is a coupon's, on the whole order, and the
lines have it taken off already.
"""

from dyelot.retail.sales.dialects.dialect import Dialect
from dyelot.retail.sales.dialects.usual import FIELDS

_FIELDS = {
    **FIELDS,
    "sku": "sku productsku itemsku lineitemsku variationid productid",
    "price": "itemcost itemprice",
    "revenue": "orderlinewotax orderlinetotal itemtotal linetotal",
    "discount": "",
    "type": "",
}

WOOCOMMERCE = Dialect(
    name="WooCommerce's orders",
    marks=("quantityrefund itemcost", "ordernumber orderid", "orderstatus orderdate"),
    fields=_FIELDS,
)

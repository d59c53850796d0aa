"""The ways in which systems lay out their sales, recognised by their headers."""

from dyelot.sales.dialects.dialect import Dialect
from dyelot.sales.dialects.shopify import SHOPIFY_ORDERS
from dyelot.sales.dialects.usual import USUAL_LINES

DIALECTS: tuple[Dialect, ...] = (SHOPIFY_ORDERS, USUAL_LINES)
"""The first that fits a file reads it. The usual one fits any, so it stays last."""

"""The ways in which systems lay out their sales, recognised by their headers."""

from dyelot.retail.sales.dialects.amazon_orders import AMAZON_ORDERS
from dyelot.retail.sales.dialects.amazon_transactions import AMAZON_SETTLEMENT, AMAZON_TRANSACTIONS
from dyelot.retail.sales.dialects.business_central import BUSINESS_CENTRAL
from dyelot.retail.sales.dialects.dialect import Dialect
from dyelot.retail.sales.dialects.ebay import EBAY
from dyelot.retail.sales.dialects.ledger import LEDGER
from dyelot.retail.sales.dialects.magento import MAGENTO
from dyelot.retail.sales.dialects.shopify import SHOPIFY_ORDERS
from dyelot.retail.sales.dialects.shopify_report import SHOPIFY_REPORT
from dyelot.retail.sales.dialects.square import SQUARE
from dyelot.retail.sales.dialects.sumup import SUMUP
from dyelot.retail.sales.dialects.usual import USUAL_LINES
from dyelot.retail.sales.dialects.woocommerce import WOOCOMMERCE

DIALECTS: tuple[Dialect, ...] = (
    SHOPIFY_ORDERS,
    SHOPIFY_REPORT,
    AMAZON_SETTLEMENT,
    AMAZON_TRANSACTIONS,
    AMAZON_ORDERS,
    EBAY,
    MAGENTO,
    WOOCOMMERCE,
    SQUARE,
    SUMUP,
    BUSINESS_CENTRAL,
    LEDGER,
    USUAL_LINES,
)
"""The first that fits a file reads it. The usual one fits any, so it stays last."""

"""Shops' own exports, recognised by their headers."""

from dyelot.catalogues.exports.akeneo import AKENEO
from dyelot.catalogues.exports.bigcommerce import BIGCOMMERCE
from dyelot.catalogues.exports.export import Export
from dyelot.catalogues.exports.google import GOOGLE
from dyelot.catalogues.exports.magento import MAGENTO
from dyelot.catalogues.exports.prestashop import PRESTASHOP
from dyelot.catalogues.exports.shopify import SHOPIFY
from dyelot.catalogues.exports.woocommerce import WOOCOMMERCE

EXPORTS: tuple[Export, ...] = (
    SHOPIFY,
    WOOCOMMERCE,
    MAGENTO,
    GOOGLE,
    BIGCOMMERCE,
    PRESTASHOP,
    AKENEO,
)

"""The product export formats of shop systems, each of which is recognised by its header."""

from dyelot.products.catalogues.exports.akeneo import AKENEO
from dyelot.products.catalogues.exports.bigcommerce import BIGCOMMERCE
from dyelot.products.catalogues.exports.export import Export
from dyelot.products.catalogues.exports.google import GOOGLE
from dyelot.products.catalogues.exports.magento import MAGENTO
from dyelot.products.catalogues.exports.prestashop import PRESTASHOP
from dyelot.products.catalogues.exports.shopify import SHOPIFY
from dyelot.products.catalogues.exports.woocommerce import WOOCOMMERCE

EXPORTS: tuple[Export, ...] = (
    SHOPIFY,
    WOOCOMMERCE,
    MAGENTO,
    GOOGLE,
    BIGCOMMERCE,
    PRESTASHOP,
    AKENEO,
)

"""Read Shopify's `products.json`, from a storefront or the admin API, like its CSV export."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from typing import Any

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers.read import format_suffix
from dyelot.io.readers.table import Table, with_positional_columns

_OPTION_NUMBERS = (1, 2, 3)
_HEADER = [
    *("Handle", "Title", "Type", "Status", "Image Src", "Variant SKU", "Variant Image"),
    *("Variant Price", "Variant Compare At Price"),
    *(f"Option{n} {part}" for n in _OPTION_NUMBERS for part in ("Name", "Value")),
]
_DOCUMENT_START = re.compile(rb'\W*\{\s*"products?"\s*:|\W*\[\s*\{')
_REQUIRED_KEYS = (b'"handle"', b'"variants"', b'"option1"')
_PEEK_BYTES = 1 << 20
_MAX_BYTES = 100_000_000  # a page of 250 products takes a few megabytes


def read_products_json(path: str, name: str, encoding: str) -> Table | None:
    """Read Shopify's `products.json` as a table with the columns of Shopify's CSV export.

    Returns None for any other file, including one that cannot be opened, so that the general reader
    handles it and reports its errors. `name` is what messages call the file.
    """
    if format_suffix(path) != ".json":
        return None
    try:
        with (gzip.open if path.lower().endswith(".gz") else open)(path, "rb") as file:
            text = file.read(_PEEK_BYTES)
            if not _DOCUMENT_START.match(text) or not all(key in text for key in _REQUIRED_KEYS):
                return None
            text += file.read(_MAX_BYTES)
    except (OSError, EOFError, zlib.error):
        return None
    if len(text) > _MAX_BYTES:
        raise InputError(
            f"{name} is over the limit of {_MAX_BYTES // 10**6} MB for Shopify's products.json. "
            "Save the products in several smaller files, and load those together."
        )
    try:
        document = json.loads(
            text.decode(encoding).lstrip("\ufeff"), parse_int=str, parse_float=str
        )
        rows = [row for product in _product_list(document) for row in _variant_rows(product)]
        cells = pl.DataFrame(rows, dict.fromkeys(_HEADER, pl.String), orient="row")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{name} cannot be read as Shopify's products.json: {error}") from None
    return Table(
        name, _HEADER, with_positional_columns(cells.lazy()), lambda row: f"variant {row + 1}"
    )


def _product_list(document: Any) -> Any:
    """Return the products in parsed JSON: a list, `{"products": ...}` or `{"product": ...}`."""
    if isinstance(document, list):
        return document
    return document["products"] if "products" in document else [document["product"]]


def _variant_rows(product: dict[str, Any]) -> Iterator[list[str | None]]:
    """Yield one row for each variant of a Shopify product, with the cells in `_HEADER`'s order."""
    images = product.get("images") or []
    gallery = "|".join(map(_image_url, images))
    product_cells = [product["handle"], product.get("title"), product.get("product_type")]
    options = product.get("options") or []
    option_names = dict(enumerate((option["name"] for option in options), start=1))
    for variant in product["variants"]:
        row = [
            *product_cells,
            product.get("status"),
            gallery,
            variant.get("sku"),
            _variant_photo(variant, images),
        ]
        row += [variant.get("price"), variant.get("compare_at_price")]
        for n in _OPTION_NUMBERS:
            row += [option_names.get(n, f"Option {n}"), variant.get(f"option{n}")]
        yield row


def _variant_photo(variant: dict[str, Any], images: list[Any]) -> str | None:
    """Return the URL of a variant's featured image, or else of a product image linked to it."""
    if variant.get("featured_image"):
        return _image_url(variant["featured_image"])
    for image in images:
        if isinstance(image, dict) and (
            variant.get("id") in (image.get("variant_ids") or ())
            or (variant.get("image_id") and variant["image_id"] == image.get("id"))
        ):
            return _image_url(image)
    return None


def _image_url(image: str | dict[str, str]) -> str:
    """Return the URL of a Shopify image, which is either a bare URL or an object with a `src`."""
    return image if isinstance(image, str) else image["src"]

"""Shopify's `products.json`, from a storefront or the admin API, laid out as its CSV export."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from typing import Any

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers.read import suffix_of
from dyelot.io.readers.table import Table, by_position

_OPTIONS = (1, 2, 3)
_HEADER = [
    *("Handle", "Title", "Type", "Status", "Image Src", "Variant SKU", "Variant Image"),
    *("Variant Price", "Variant Compare At Price"),
    *(f"Option{n} {part}" for n in _OPTIONS for part in ("Name", "Value")),
]
_OPENING = re.compile(rb'\W*\{\s*"products?"\s*:|\W*\[\s*\{')
_KEYS = (b'"handle"', b'"variants"', b'"option1"')
_PEEK_BYTES = 1 << 20
_MOST_BYTES = 100_000_000  # a page of 250 products has a few million


def read_products_json(path: str, name: str, encoding: str) -> Table | None:
    """Return None for any other file, whose faults are for its own reader to tell."""
    if suffix_of(path) != ".json":
        return None
    try:
        with (gzip.open if path.lower().endswith(".gz") else open)(path, "rb") as file:
            text = file.read(_PEEK_BYTES)
            if not _OPENING.match(text) or not all(key in text for key in _KEYS):
                return None
            text += file.read(_MOST_BYTES)
    except (OSError, EOFError, zlib.error):
        return None
    if len(text) > _MOST_BYTES:
        raise InputError(f"{name} is over {_MOST_BYTES // 10**6} MB. Save it in several parts.")
    try:
        document = json.loads(
            text.decode(encoding).lstrip("\ufeff"), parse_int=str, parse_float=str
        )
        rows = [row for product in _products(document) for row in _rows(product)]
        cells = pl.DataFrame(rows, dict.fromkeys(_HEADER, pl.String), orient="row")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{name} cannot be read as Shopify's products: {error}") from None
    return Table(name, _HEADER, by_position(cells.lazy()), lambda row: f"variant {row + 1}")


def _products(document: Any) -> Any:
    if isinstance(document, list):
        return document
    return document["products"] if "products" in document else [document["product"]]


def _rows(product: dict[str, Any]) -> Iterator[list[str | None]]:
    images = product.get("images") or []
    gallery = "|".join(map(_address, images))
    own = [product["handle"], product.get("title"), product.get("product_type")]
    options = product.get("options") or []
    names = dict(enumerate((option["name"] for option in options), start=1))
    for variant in product["variants"]:
        row = [*own, product.get("status"), gallery, variant.get("sku"), _photo(variant, images)]
        row += [variant.get("price"), variant.get("compare_at_price")]
        for n in _OPTIONS:
            row += [names.get(n, f"Option {n}"), variant.get(f"option{n}")]
        yield row


def _photo(variant: dict[str, Any], images: list[Any]) -> str | None:
    if variant.get("featured_image"):
        return _address(variant["featured_image"])
    for image in images:
        if isinstance(image, dict) and (
            variant.get("id") in (image.get("variant_ids") or ())
            or (variant.get("image_id") and variant["image_id"] == image.get("id"))
        ):
            return _address(image)
    return None


def _address(image: str | dict[str, str]) -> str:
    return image if isinstance(image, str) else image["src"]

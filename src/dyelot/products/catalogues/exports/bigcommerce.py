"""BigCommerce's product export. A product's variants and images follow it, a row each."""

import polars as pl

from dyelot.io.readers.fields import identifier
from dyelot.io.readers.table import ROW
from dyelot.products.catalogues.exports.export import Export

_FIELDS = {
    "kind": "item",
    "id": "id",
    "title": "name",
    "sku": "sku",
    "options": "options",
    "category": "categories",
    "visible": "isvisible",
    "image": "variantimageurl",
    "exported": "internalimageurlexport",
    "imported": "imageurlimport",
    "thumbnail": "imageisthumbnail",
}
# As in `Type=Swatch|Name=Color|Value=Red[#f00]Type=Rectangle|Name=Size|Value=S`.
_OPTION_START = r"[\s|]*Type=[^|]*\|Name="
_SWATCH = r"\[[^\]]*\]"


def _variants(rows: pl.DataFrame) -> pl.DataFrame:
    kind = pl.col("kind").str.to_lowercase()
    is_product, is_variant = kind == "product", kind == "variant"
    rows = rows.with_columns(product=pl.when(is_product).then(ROW).forward_fill())
    own = pl.col("title", "category", "visible")
    terms = pl.col("season", "full_price", "cost")
    thumbnail_first = pl.coalesce("exported", "imported").sort_by(
        pl.col("thumbnail").str.to_lowercase().ne_missing("true"), maintain_order=True
    )
    name = pl.coalesce(identifier(pl.col("sku")), "id:" + pl.col("id"), "title")
    options = pl.col("options").str.replace_all(_SWATCH, "").str.replace_all(_OPTION_START, "\n")
    rows = rows.with_columns(
        own.first().over("product"),
        terms.fill_null(terms.first().over("product")),
        style=name.filter(is_product).first().over("product"),
        gallery=thumbnail_first.str.join("|").over("product"),
        options=options.str.replace_all("|Value=", "=", literal=True).str.split("\n"),
    )
    stands_alone = is_product & ~is_variant.any().over("product")
    return rows.filter(is_variant | stands_alone).with_columns(
        offered=~pl.col("visible").str.to_lowercase().is_in(["false", "0", "n"]).fill_null(False)
    )


BIGCOMMERCE = Export(
    "BigCommerce's products",
    ("kind", "sku", "options", "image"),
    _FIELDS,
    _variants,
    takes_map=True,
)

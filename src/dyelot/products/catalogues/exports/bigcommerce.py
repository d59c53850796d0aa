"""Read BigCommerce's product export.

Each product's row is followed by one row for each of its variants and images.
"""

import polars as pl

from dyelot.io.readers.fields import normalise_ids
from dyelot.io.readers.table import ROW
from dyelot.io.readings.vocabulary import usual_headings
from dyelot.products.catalogues.exports.export import Export

_FIELDS = usual_headings("catalogue_presets", "bigcommerce")
# Options look like `Type=Swatch|Name=Color|Value=Red[#f00]Type=Rectangle|Name=Size|Value=S`.
_OPTION_START = r"[\s|]*Type=[^|]*\|Name="
_SWATCH_CODE = r"\[[^\]]*\]"


def _to_variants(rows: pl.DataFrame) -> pl.DataFrame:
    """Return one row for each BigCommerce variant, and for each product that has no variants.

    A variant takes its title, category, visibility and gallery from the product row above it, and
    also its season, price and cost where it has none.
    """
    kind = pl.col("kind").str.to_lowercase()
    is_product, is_variant = kind == "product", kind == "variant"
    rows = rows.with_columns(product=pl.when(is_product).then(ROW).forward_fill())
    product_fields = pl.col("title", "category", "visible")
    commercial_fields = pl.col("season", "full_price", "cost")
    thumbnail_first = pl.coalesce("exported", "imported").sort_by(
        pl.col("thumbnail").str.to_lowercase().ne_missing("true"), maintain_order=True
    )
    product_id = pl.coalesce(normalise_ids(pl.col("sku")), "id:" + pl.col("id"), "title")
    options = (
        pl.col("options").str.replace_all(_SWATCH_CODE, "").str.replace_all(_OPTION_START, "\n")
    )
    rows = rows.with_columns(
        product_fields.first().over("product"),
        commercial_fields.fill_null(commercial_fields.first().over("product")),
        style=product_id.filter(is_product).first().over("product"),
        gallery=thumbnail_first.str.join("|").over("product"),
        options=options.str.replace_all("|Value=", "=", literal=True).str.split("\n"),
    )
    is_simple_product = is_product & ~is_variant.any().over("product")
    return rows.filter(is_variant | is_simple_product).with_columns(
        offered=~pl.col("visible").str.to_lowercase().is_in(["false", "0", "n"]).fill_null(False)
    )


BIGCOMMERCE = Export(
    "BigCommerce's products",
    ("kind", "sku", "options", "image"),
    _FIELDS,
    _to_variants,
    allows_column_mapping=True,
)

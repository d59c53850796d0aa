"""Read Shopify's product export, with either its old or its new headings.

The fields of a product are filled in only on its first row. `Image Src` lists the product's
gallery, one photo on each row, and is unrelated to the variant on that row.
"""

import polars as pl

from dyelot.io.readings.vocabulary import usual_headings
from dyelot.products.catalogues.exports.export import Export, colour_from_options, options_as_list

OPTION_NUMBERS = (1, 2, 3)
_FIELDS = usual_headings("catalogue_presets", "shopify", OPTION_NUMBERS)


_OPTION_PAIRS = [(pl.col(f"name{n}"), pl.col(f"value{n}")) for n in OPTION_NUMBERS]


def line_item_name() -> pl.Expr:
    """Return a variant's name as it appears in a Shopify order, such as `Tee - Red / S`.

    A product's default variant has just the product's title, such as `Tee`.
    """
    values = pl.concat_str(
        [value for _, value in _OPTION_PAIRS], separator=" / ", ignore_nulls=True
    )
    variant = pl.when(~values.is_in(["", "Default Title"])).then(values)
    return pl.col("title") + (" - " + variant).fill_null("")


def _to_variants(rows: pl.DataFrame) -> pl.DataFrame:
    """Return one row for each Shopify variant, with its product's fields and gallery filled in.

    Rows that only add a gallery photo are dropped. A variant without a SKU gets the name that
    orders give it, such as `Tee - Red / S`, as its SKU. `label` is Shopify's colour field for the
    whole product. `offered` (for sale) is false for draft and archived products.
    """
    product_fields = pl.col(
        "title", "type", "taxonomy", "status", "label", *(f"name{n}" for n in OPTION_NUMBERS)
    )
    gallery = pl.col("gallery").sort_by(
        pl.col("position").cast(pl.Int32, strict=False), nulls_last=True, maintain_order=True
    )
    rows = rows.with_columns(
        product_fields.drop_nulls().first().over("style"), gallery.str.join("|").over("style")
    )
    is_variant = pl.any_horizontal(
        pl.col("sku", *(f"value{n}" for n in OPTION_NUMBERS)).is_not_null()
    )
    return rows.filter(is_variant | ~is_variant.any().over("style")).with_columns(
        sku=pl.coalesce("sku", line_item_name()),
        colour=colour_from_options(_OPTION_PAIRS),
        options=options_as_list(_OPTION_PAIRS),
        category=pl.coalesce("type", pl.col("taxonomy").str.split(" > ").list.last()),
        label=pl.col("label").str.replace_all("; ?", " / "),
        offered=~pl.col("status").str.to_lowercase().is_in(["draft", "archived"]).fill_null(False),
    )


SHOPIFY = Export("Shopify's products", ("style", "gallery"), _FIELDS, _to_variants)

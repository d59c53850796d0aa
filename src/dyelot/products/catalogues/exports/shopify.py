"""Shopify's product export, with its old headers or its new ones.

A product's own fields stand on its first row only. `Image Src` is the product's gallery, one
photo a row, and has nothing to do with that row's variant.
"""

import polars as pl

from dyelot.products.catalogues.exports.export import Export, colour_option, listed_options

OPTIONS = (1, 2, 3)
_FIELDS = {
    "style": "handle urlhandle",
    "title": "title",
    "type": "type producttype customproducttype",
    "taxonomy": "productcategory standardizedproducttype",
    "status": "status",
    "sku": "variantsku sku",
    "gallery": "imagesrc productimageurl",
    "position": "imageposition",
    "image": "variantimage variantimageurl",
    "label": "colorproductmetafieldsshopifycolorpattern",
    **{f"name{n}": f"option{n}name" for n in OPTIONS},
    **{f"value{n}": f"option{n}value" for n in OPTIONS},
}


_NAMED_VALUES = [(pl.col(f"name{n}"), pl.col(f"value{n}")) for n in OPTIONS]


def line_item_name() -> pl.Expr:
    """Return what an order calls a variant: `Tee - Red / S`, or `Tee` if it is the only one."""
    values = pl.concat_str(
        [value for _, value in _NAMED_VALUES], separator=" / ", ignore_nulls=True
    )
    variant = pl.when(~values.is_in(["", "Default Title"])).then(values)
    return pl.col("title") + (" - " + variant).fill_null("")


def _variants(rows: pl.DataFrame) -> pl.DataFrame:
    own = pl.col("title", "type", "taxonomy", "status", "label", *(f"name{n}" for n in OPTIONS))
    gallery = pl.col("gallery").sort_by(
        pl.col("position").cast(pl.Int32, strict=False), nulls_last=True, maintain_order=True
    )
    rows = rows.with_columns(
        own.drop_nulls().first().over("style"), gallery.str.join("|").over("style")
    )
    is_variant = pl.any_horizontal(pl.col("sku", *(f"value{n}" for n in OPTIONS)).is_not_null())
    return rows.filter(is_variant | ~is_variant.any().over("style")).with_columns(
        sku=pl.coalesce("sku", line_item_name()),
        colour=colour_option(_NAMED_VALUES),
        options=listed_options(_NAMED_VALUES),
        category=pl.coalesce("type", pl.col("taxonomy").str.split(" > ").list.last()),
        label=pl.col("label").str.replace_all("; ?", " / "),
        offered=~pl.col("status").str.to_lowercase().is_in(["draft", "archived"]).fill_null(False),
    )


SHOPIFY = Export("Shopify's products", ("style", "gallery"), _FIELDS, _variants)

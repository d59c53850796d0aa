"""Shopify's product export, with its old headers or its new ones.

A product's own fields stand on its first row only. `Image Src` is the product's gallery, one
photo a row, and has nothing to do with that row's variant.
"""

import polars as pl

from dyelot.catalogues.exports.export import Export, colour_option

_OPTIONS = (1, 2, 3)
_SIZE = "(?i)size|length|width|taille|größe|maat|talla|taglia"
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
    **{f"name{n}": f"option{n}name" for n in _OPTIONS},
    **{f"value{n}": f"option{n}value" for n in _OPTIONS},
}


def _pictured(n: int) -> pl.Expr:
    """An option of any name but size is a colourway if its values have photos of their own."""
    value = pl.col(f"value{n}")
    is_size = pl.col(f"name{n}").str.contains(_SIZE)
    photos = pl.col("image").drop_nulls().n_unique()
    several_photos = photos.over("style") > 1
    one_for_each_value = (photos.over("style", value) <= 1).all().over("style")
    return pl.when(~is_size, several_photos, one_for_each_value).then(value)


def _variants(rows: pl.DataFrame) -> pl.DataFrame:
    own = pl.col("title", "type", "taxonomy", "status", "label", *(f"name{n}" for n in _OPTIONS))
    gallery = pl.col("gallery").sort_by(
        pl.col("position").cast(pl.Int32, strict=False), nulls_last=True, maintain_order=True
    )
    rows = rows.with_columns(
        own.drop_nulls().first().over("style"), gallery.str.join("|").over("style")
    )
    is_variant = pl.any_horizontal(pl.col("sku", *(f"value{n}" for n in _OPTIONS)).is_not_null())
    return rows.filter(is_variant | ~is_variant.any().over("style")).with_columns(
        colour=pl.coalesce(
            colour_option((pl.col(f"name{n}"), pl.col(f"value{n}")) for n in _OPTIONS),
            *map(_pictured, _OPTIONS),
        ),
        category=pl.coalesce("type", pl.col("taxonomy").str.split(" > ").list.last()),
        label=pl.col("label").str.replace_all("; ?", " / "),
        offered=~pl.col("status").str.to_lowercase().is_in(["draft", "archived"]).fill_null(False),
    )


SHOPIFY = Export("a Shopify", ("style", "gallery"), _FIELDS, _variants)

"""Read Magento 2's product export.

A configurable product is a style. It lists its variants, which are simple products, with their
colours.
"""

import polars as pl

from dyelot.io.readings.vocabulary import usual_headings
from dyelot.products.catalogues.exports.export import COLOUR_OPTION_NAMES, Export

_FIELDS = usual_headings("catalogue_presets", "magento")
_COLOUR_ATTRIBUTE = rf'(?i)(?:^|,)(?:{COLOUR_OPTION_NAMES})="?([^,"]+)'
_COST_ATTRIBUTE = r'(?:^|,)cost="?(\d+(?:\.\d+)?)'
_NON_OPTION_ATTRIBUTE = "(?:^|,)(?:sku|price|display|image|default)=[^,]*"
# The number of levels between the root category and a product's category, tried deepest first.
_CATEGORY_DEPTHS = (3, 2, 1, 0)


def _clean_products(rows: pl.DataFrame) -> pl.DataFrame:
    """Return one row for each simple or configurable Magento product, with its fields parsed.

    Grouped and bundle products are dropped. `more` holds the additional photos, and `label` is the
    shop's name for the colour. A product is for sale (`offered`) unless Magento's `online` status
    is 0 or 2, which both mean disabled.
    """
    # Other store views repeat a product in another language.
    default_view_first = rows.sort(pl.col("view").is_not_null(), maintain_order=True)
    rows = default_view_first.unique("sku", keep="first", maintain_order=True)
    is_bundle = pl.col("type").is_in(["grouped", "bundle"]).fill_null(False)
    base_image = pl.col("image").replace("no_selection", None)
    return rows.filter(~is_bundle).with_columns(
        image=_strip_leading_slashes(base_image),
        more=_strip_leading_slashes(pl.col("more")),
        label=pl.coalesce("color", pl.col("attributes").str.extract(_COLOUR_ATTRIBUTE)),
        cost=pl.coalesce(
            "cost", pl.col("attributes").str.extract(_COST_ATTRIBUTE).cast(pl.Float64)
        ),
        category=pl.coalesce(_category_path(depth) for depth in _CATEGORY_DEPTHS),
        offered=~pl.col("online").is_in(["0", "2"]).fill_null(False),
    )


def _strip_leading_slashes(photos: pl.Expr) -> pl.Expr:
    """Remove each photo path's leading slash, so that it is relative to Magento's media folder."""
    return photos.str.replace_all(r"(^|[|,])/", "$1")


def _category_path(depth: int) -> pl.Expr:
    """Return a product's first category path with at least `depth` + 1 levels below the root.

    The root is left out, so `Default/Men/Tops` gives `Men/Tops` at a depth of 0 or 1, and null at a
    depth of 2.
    """
    return pl.col("category").str.extract(rf"(?:^|,)[^/,]+/((?:[^/,]+/){{{depth}}}[^,]+)")


def _parent_details(products: pl.DataFrame) -> pl.DataFrame:
    """Return one row for each `sku` that a configurable product lists as a variation.

    The row has the variation's colour and options, and the parent product's details and gallery.
    """
    variation = pl.col("variations")
    return (
        products.drop_nulls("variations")
        .with_columns(variation.str.split("|"))
        .explode("variations")
        .select(
            "title",
            "category",
            "offered",
            style="sku",
            gallery=pl.concat_str("image", "more", separator="|", ignore_nulls=True),
            sku=variation.str.extract("(?:^|,)sku=([^,]+)"),
            colour=variation.str.extract(_COLOUR_ATTRIBUTE),
            options=variation.str.replace_all(_NON_OPTION_ATTRIBUTE, "").str.split(","),
        )
        .unique("sku", keep="first")
    )


def _to_variants(rows: pl.DataFrame) -> pl.DataFrame:
    """Return one variant for each simple Magento product, joined to its configurable parent.

    A product without a parent is its own style. A variant is for sale (`offered`) only if its
    parent is too.
    """
    products = _clean_products(rows)
    simple = products.filter(pl.col("variations").is_null()).join(
        _parent_details(products),
        on="sku",
        how="full",
        coalesce=True,
        suffix=" of parent",
        maintain_order="left_right",
    )
    return simple.with_columns(
        style=pl.coalesce("style", "sku"),
        title=pl.coalesce("title of parent", "title"),
        category=pl.coalesce("category of parent", "category"),
        offered=pl.all_horizontal(pl.col("offered", "offered of parent").fill_null(True)),
    )


MAGENTO = Export("Magento's products", ("sku", "attribute_set", "type"), _FIELDS, _to_variants)

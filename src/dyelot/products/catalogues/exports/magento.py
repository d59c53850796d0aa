"""Magento 2's product export. A configurable product lists its simple ones, with their colours."""

import polars as pl

from dyelot.products.catalogues.exports.export import COLOUR_WORDS, Export

_FIELDS = {
    "sku": "sku",
    "view": "storeviewcode",
    "attribute_set": "attributesetcode",
    "type": "producttype",
    "category": "categories",
    "title": "name",
    "online": "productonline",
    "image": "baseimage",
    "more": "additionalimages",
    "attributes": "additionalattributes",
    "color": "color",
    "variations": "configurablevariations",
}
_COLOUR = rf'(?i)(?:^|,)(?:{COLOUR_WORDS})="?([^,"]+)'
_COST = r'(?:^|,)cost="?(\d+(?:\.\d+)?)'
_NO_OPTION = "(?:^|,)(?:sku|price|display|image|default)=[^,]*"
_DEPTHS = (3, 2, 1, 0)  # of the categories between the root and a product's own, the deepest first


def _products(rows: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each simple or configurable product."""
    # Other store views repeat a product in another language.
    default_view_first = rows.sort(pl.col("view").is_not_null(), maintain_order=True)
    rows = default_view_first.unique("sku", keep="first", maintain_order=True)
    is_set = pl.col("type").is_in(["grouped", "bundle"]).fill_null(False)
    base = pl.col("image").replace("no_selection", None)
    return rows.filter(~is_set).with_columns(
        image=_in_media_folder(base),
        more=_in_media_folder(pl.col("more")),
        label=pl.coalesce("color", pl.col("attributes").str.extract(_COLOUR)),
        cost=pl.coalesce("cost", pl.col("attributes").str.extract(_COST).cast(pl.Float64)),
        category=pl.coalesce(_category(depth) for depth in _DEPTHS),
        offered=~pl.col("online").is_in(["0", "2"]).fill_null(False),
    )


def _in_media_folder(photos: pl.Expr) -> pl.Expr:
    """A leading slash means the media folder, not the disk's root."""
    return photos.str.replace_all(r"(^|[|,])/", "$1")


def _category(depth: int) -> pl.Expr:
    """Return the first of a product's paths that is at least so deep, without its root."""
    return pl.col("category").str.extract(rf"(?:^|,)[^/,]+/((?:[^/,]+/){{{depth}}}[^,]+)")


def _parents(products: pl.DataFrame) -> pl.DataFrame:
    """Return what configurable products say of each `sku` that they list."""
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
            colour=variation.str.extract(_COLOUR),
            options=variation.str.replace_all(_NO_OPTION, "").str.split(","),
        )
        .unique("sku", keep="first")
    )


def _variants(rows: pl.DataFrame) -> pl.DataFrame:
    products = _products(rows)
    simple = products.filter(pl.col("variations").is_null()).join(
        _parents(products),
        on="sku",
        how="full",
        coalesce=True,
        suffix=" above",
        maintain_order="left_right",
    )
    return simple.with_columns(
        style=pl.coalesce("style", "sku"),
        title=pl.coalesce("title above", "title"),
        category=pl.coalesce("category above", "category"),
        offered=pl.all_horizontal(pl.col("offered", "offered above").fill_null(True)),
    )


MAGENTO = Export("Magento's products", ("sku", "attribute_set", "type"), _FIELDS, _variants)

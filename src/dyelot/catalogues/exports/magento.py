"""Magento 2's product export. A configurable product lists its simple ones, with their colours."""

import polars as pl

from dyelot.catalogues.exports.export import COLOUR_WORDS, Export

_FIELDS = {
    "sku": "sku",
    "view": "storeviewcode",
    "attribute_set": "attributesetcode",
    "type": "producttype",
    "category": "categories",
    "title": "name",
    "online": "productonline",
    "base": "baseimage",
    "more": "additionalimages",
    "attributes": "additionalattributes",
    "color": "color",
    "variations": "configurablevariations",
}
_COLOUR = rf'(?i)(?:^|,)(?:{COLOUR_WORDS})="?([^,"]+)'


def _variants(rows: pl.DataFrame) -> pl.DataFrame:
    photos = pl.concat_str(
        pl.col("base").replace("no_selection", None), "more", separator="|", ignore_nulls=True
    )
    # Other store views repeat a product in another language.
    rows = rows.sort(pl.col("view").is_not_null(), maintain_order=True).unique(
        "sku", keep="first", maintain_order=True
    )
    rows = rows.filter(~pl.col("type").is_in(["grouped", "bundle"]).fill_null(False)).with_columns(
        image=photos.str.replace_all(
            r"(^|[|,])/", "$1"
        ),  # under the media folder, not the disk's root
        label=pl.coalesce("color", pl.col("attributes").str.extract(_COLOUR)),
        category=pl.coalesce(
            pl.col("category").str.extract(rf"(?:^|,)[^/,]+/((?:[^/,]+/){{{depth}}}[^,]+)")
            for depth in (3, 2, 1, 0)
        ),
        offered=~pl.col("online").is_in(["0", "2"]).fill_null(False),
    )
    variation = pl.col("variations")
    parents = (
        rows.drop_nulls("variations")
        .with_columns(variation.str.split("|"))
        .explode("variations")
        .select(
            *("title", "category", "offered"),
            style="sku",
            gallery="image",
            sku=variation.str.extract("(?:^|,)sku=([^,]+)"),
            colour=variation.str.extract(_COLOUR),
        )
        .unique("sku", keep="first")
    )
    simple = rows.filter(variation.is_null()).join(
        parents, on="sku", how="full", coalesce=True, suffix=" above", maintain_order="left_right"
    )
    return simple.with_columns(
        style=pl.coalesce("style", "sku"),
        title=pl.coalesce("title above", "title"),
        category=pl.coalesce("category above", "category"),
        offered=pl.all_horizontal(pl.col("offered", "offered above").fill_null(True)),
    )


MAGENTO = Export("a Magento", ("sku", "attribute_set", "type"), _FIELDS, _variants)

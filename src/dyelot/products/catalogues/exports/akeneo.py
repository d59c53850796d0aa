"""Akeneo's export of product models. Those at the lowest level are the colourways."""

import polars as pl

from dyelot.io.readers.fields import identifier
from dyelot.products.catalogues.exports.export import Export

_FIELDS = {
    "sku": "code",
    "family_variant": "familyvariant",
    "parent": "parent",
    "category": "categories",
    "title": "name nameenus nameengb variationnameenus",
    "label": "color colour",
    "image": "variationimage",
    "gallery": "image image1 picture",
}


def _variants(rows: pl.DataFrame) -> pl.DataFrame:
    parents = rows.select("title", "category", "gallery", parent="sku").unique("parent")
    lowest = rows.join(rows, left_on="sku", right_on="parent", how="anti", maintain_order="left")
    lowest = lowest.join(parents, on="parent", how="left", suffix=" above", maintain_order="left")
    # A model repeats what it inherits, so a photo that its siblings have too is their parent's.
    family = pl.coalesce("parent", "sku")
    gallery = pl.coalesce("gallery", "gallery above")
    return lowest.with_columns(
        style=identifier(pl.col("sku")),
        siblings=identifier(pl.col("parent")),
        title=pl.coalesce("title", "title above"),
        category=pl.coalesce("category", "category above").str.split(",").list.first(),
        gallery=pl.when(pl.len().over(family, gallery) == 1).then(gallery),
    )


AKENEO = Export(
    "Akeneo's product models", ("sku", "family_variant"), _FIELDS, _variants, takes_map=True
)

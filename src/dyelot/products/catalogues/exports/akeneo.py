"""Read Akeneo's export of product models. The models at the lowest level are the colourways."""

import polars as pl

from dyelot.io.readers.fields import normalise_ids
from dyelot.io.readings.vocabulary import usual_headings
from dyelot.products.catalogues.exports.export import Export

_FIELDS = usual_headings("catalogue_presets", "akeneo")


def _to_variants(rows: pl.DataFrame) -> pl.DataFrame:
    """Return one variant for each Akeneo product model that has no child models.

    A missing title, category or gallery is taken from the parent model. A gallery is dropped if
    several children of one parent have it, since it may show another child's colour.
    """
    parents = rows.select("title", "category", "gallery", parent="sku").unique("parent")
    leaves = rows.join(rows, left_on="sku", right_on="parent", how="anti", maintain_order="left")
    leaves = leaves.join(
        parents, on="parent", how="left", suffix=" of parent", maintain_order="left"
    )
    # The export repeats a parent's photos in the row of each child that inherits them.
    sibling_group = pl.coalesce("parent", "sku")
    gallery = pl.coalesce("gallery", "gallery of parent")
    return leaves.with_columns(
        style=normalise_ids(pl.col("sku")),
        parent_style=normalise_ids(pl.col("parent")),
        title=pl.coalesce("title", "title of parent"),
        category=pl.coalesce("category", "category of parent").str.split(",").list.first(),
        gallery=pl.when(pl.len().over(sibling_group, gallery) == 1).then(gallery),
    )


AKENEO = Export(
    "Akeneo's product models",
    ("sku", "family_variant"),
    _FIELDS,
    _to_variants,
    allows_column_mapping=True,
)

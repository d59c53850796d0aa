"""Read a Google Merchant Center or Meta product feed, whether it is a table, RSS or Atom."""

import polars as pl

from dyelot.io.readers.fields import normalise_ids
from dyelot.io.readings.vocabulary import usual_headings
from dyelot.products.catalogues.exports.export import Export, options_as_list

_FIELDS = {
    field: " ".join(f"{name} g{name}" for name in names.split())  # `gid` is the XML tag `g:id`
    for field, names in usual_headings("catalogue_presets", "google").items()
}
_HIDDEN_STATUSES = ["archived", "staging", "hidden"]  # only Meta's feeds have these


def _differ_only_in_size() -> pl.Expr:
    """Return a mask of the item groups whose variants differ only in size.

    In such a group each size has one photo, and all variants have the same pattern, material and
    title, apart from the size in the title.
    """
    title, size = (pl.col(n).str.to_lowercase().str.extract_all(r"\w+") for n in ("title", "size"))
    title_without_size = title.list.set_difference(size).list.sort().list.join(" ")
    other_attributes = pl.concat_str(
        title_without_size, "pattern", "material", separator="|", ignore_nulls=True
    )
    one_photo_per_size = pl.col("size").is_not_null() & (
        pl.col("image").n_unique().over("group", "size") == 1
    )
    return one_photo_per_size.all().over("group") & (other_attributes.n_unique().over("group") == 1)


def _to_variants(rows: pl.DataFrame) -> pl.DataFrame:
    """Return one variant for each row of a Google or Meta feed, with its item group as its style.

    Variants that state no colour are split into colourways by their photos, unless they differ only
    in size. Each such colourway takes its first SKU as its id.
    """
    has_group = pl.col("group").is_not_null()
    photos_differ = pl.col("image").n_unique().over("group") > 1
    split_by_photo = has_group & pl.col("label").is_null() & photos_differ & ~_differ_only_in_size()
    style = (
        pl.when(split_by_photo)
        .then(pl.col("sku").min().over("group", "image"))
        .otherwise(pl.coalesce("group", "sku"))
    )
    return rows.with_columns(
        style=normalise_ids(style),
        parent_style=normalise_ids(pl.col("group")),
        colour=pl.when(has_group).then("label"),
        options=options_as_list([(pl.lit("size"), pl.col("size"))]),
        category=pl.coalesce(pl.col("type").str.split("|").list.first(), "taxonomy"),
        offered=~pl.col("status").str.to_lowercase().is_in(_HIDDEN_STATUSES).fill_null(False),
    )


GOOGLE = Export("a Google Merchant or Meta feed", ("sku", "image", "mark"), _FIELDS, _to_variants)

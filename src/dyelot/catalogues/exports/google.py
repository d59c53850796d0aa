"""Google Merchant Center's product feed, as a table or as RSS or Atom."""

import polars as pl

from dyelot.catalogues.exports.export import Export
from dyelot.tables.fields import identifier

_NAMES = {
    "sku": "id",
    "group": "itemgroupid",
    "title": "title",
    "label": "color colour",
    "main": "imagelink",
    "more": "additionalimagelink",
    "type": "producttype",
    "taxonomy": "googleproductcategory",
    "mark": "itemgroupid availability condition googleproductcategory",
}


def _with_prefixed(names: str) -> str:
    """Allow each name with the prefix of Google's namespace too, as in `g:id`."""
    return " ".join(f"{name} g{name}" for name in names.split())


_FIELDS = {field: _with_prefixed(names) for field, names in _NAMES.items()}


def _variants(rows: pl.DataFrame) -> pl.DataFrame:
    grouped = pl.col("group").is_not_null()
    # Variants that state no colour are told apart by their photos.
    by_photo = grouped & pl.col("label").is_null() & (pl.col("main").n_unique().over("group") > 1)
    style = (
        pl.when(by_photo)
        .then(pl.col("sku").min().over("group", "main"))
        .otherwise(pl.coalesce("group", "sku"))
    )
    return rows.with_columns(
        style=identifier(style),
        colour=pl.when(grouped).then("label"),
        image=pl.concat_str("main", "more", separator="|", ignore_nulls=True),
        gallery=pl.lit(None, pl.String),
        category=pl.coalesce(pl.col("type").str.split("|").list.first(), "taxonomy"),
        offered=True,
    )


GOOGLE = Export("a Google Merchant", ("sku", "main", "mark"), _FIELDS, _variants)

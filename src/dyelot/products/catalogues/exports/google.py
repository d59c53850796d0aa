"""Google Merchant Center's product feed, which is Meta's too, as a table or as RSS or Atom."""

import polars as pl

from dyelot.io.readers.fields import identifier
from dyelot.products.catalogues.exports.export import Export, listed_options

_NAMES = {
    "sku": "id",
    "group": "itemgroupid",
    "title": "title",
    "label": "color colour",
    "size": "size",
    "pattern": "pattern",
    "material": "material",
    "status": "status visibility",
    "image": "imagelink",
    "more": "additionalimagelink",
    "type": "producttype",
    "taxonomy": "googleproductcategory",
    "mark": "itemgroupid availability condition googleproductcategory",
}


def _with_prefixed(names: str) -> str:
    """Allow each name with the prefix of Google's namespace too, as in `g:id`."""
    return " ".join(f"{name} g{name}" for name in names.split())


_FIELDS = {field: _with_prefixed(names) for field, names in _NAMES.items()}
_NOT_SHOWN = ["archived", "staging", "hidden"]  # Meta's


def _differ_only_in_size() -> pl.Expr:
    """Whether each size in a group has one photo, and nothing else tells its variants apart."""
    title, size = (pl.col(n).str.to_lowercase().str.extract_all(r"\w+") for n in ("title", "size"))
    rest = title.list.set_difference(size).list.sort().list.join(" ")
    all_else = pl.concat_str(rest, "pattern", "material", separator="|", ignore_nulls=True)
    photo_each = pl.col("size").is_not_null() & (
        pl.col("image").n_unique().over("group", "size") == 1
    )
    return photo_each.all().over("group") & (all_else.n_unique().over("group") == 1)


def _variants(rows: pl.DataFrame) -> pl.DataFrame:
    grouped = pl.col("group").is_not_null()
    # Variants that state no colour are told apart by their photos.
    photos_differ = pl.col("image").n_unique().over("group") > 1
    by_photo = grouped & pl.col("label").is_null() & photos_differ & ~_differ_only_in_size()
    style = (
        pl.when(by_photo)
        .then(pl.col("sku").min().over("group", "image"))
        .otherwise(pl.coalesce("group", "sku"))
    )
    return rows.with_columns(
        style=identifier(style),
        siblings=identifier(pl.col("group")),
        colour=pl.when(grouped).then("label"),
        options=listed_options([(pl.lit("size"), pl.col("size"))]),
        category=pl.coalesce(pl.col("type").str.split("|").list.first(), "taxonomy"),
        offered=~pl.col("status").str.to_lowercase().is_in(_NOT_SHOWN).fill_null(False),
    )


GOOGLE = Export("a Google Merchant or Meta feed", ("sku", "image", "mark"), _FIELDS, _variants)

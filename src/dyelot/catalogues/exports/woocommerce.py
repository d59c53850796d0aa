"""WooCommerce's product export. A variation names its parent by SKU or as `id:123`."""

import polars as pl

from dyelot.catalogues.exports.export import Export, colour_option
from dyelot.tables.fields import identifier

_ATTRIBUTES = range(1, 11)
_FIELDS = {
    **{name: name for name in ("id", "type", "sku", "published", "parent")},
    "title": "name",
    "category": "categories",
    "image": "images",
    **{f"name{n}": f"attribute{n}name" for n in _ATTRIBUTES},
    **{f"value{n}": f"attribute{n}values" for n in _ATTRIBUTES},
}


def _variants(rows: pl.DataFrame) -> pl.DataFrame:
    kind, sku = pl.col("type").fill_null("").str.to_lowercase(), identifier(pl.col("sku"))
    colour = colour_option((pl.col(f"name{n}"), pl.col(f"value{n}")) for n in _ATTRIBUTES)
    rows = rows.filter(~kind.str.contains("grouped")).with_columns(
        style=pl.coalesce(sku, "id:" + pl.col("id")),
        colour=colour,
        category=pl.col("category")
        .str.extract(r"^((?:\\,|[^,])*)")
        .str.replace_all("\\,", ",", literal=True),
        offered=~identifier(pl.col("published")).is_in(["0", "-1"]).fill_null(False),
    )
    children, products = (
        rows.filter(kind.str.contains("variation")),
        rows.filter(~kind.str.contains("variation")),
    )
    theirs = (
        "style",
        "title",
        "category",
        pl.col("image").alias("gallery"),
        pl.col("offered").alias("shown"),
    )
    parents = pl.concat(
        products.select(*theirs, parent=name) for name in (sku, "id:" + pl.col("id"))
    ).unique("parent", keep="first")
    children = (
        children.with_columns(identifier(pl.col("parent")).alias("parent"))
        .join(parents, on="parent", how="left", suffix=" above", maintain_order="left")
        .with_columns(
            style=pl.coalesce("style above", "parent"),
            title=pl.coalesce("title above", "title"),
            category="category above",
            offered=pl.col("offered") & pl.col("shown").fill_null(True),
        )
    )
    single = products.join(children, on="style", how="anti").with_columns(
        label="colour", colour=None
    )
    return pl.concat([children, single], how="diagonal_relaxed")


WOOCOMMERCE = Export("a WooCommerce", ("type", "sku", "parent", "image"), _FIELDS, _variants)

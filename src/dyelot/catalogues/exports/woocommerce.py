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
_FIRST_CATEGORY = r"^((?:\\,|[^,])*)"  # a comma within a name has a backslash before it
_SKU = identifier(pl.col("sku"))
_ID = "id:" + pl.col("id")


def _under_parents(children: pl.DataFrame, products: pl.DataFrame) -> pl.DataFrame:
    """Give variations the style, the details and the gallery of their products."""
    parents = pl.concat(
        products.select("style", "title", "category", gallery="image", shown="offered", parent=name)
        for name in (_SKU, _ID)
    ).unique("parent", keep="first")
    return (
        children.with_columns(parent=identifier(pl.col("parent")))
        .join(parents, on="parent", how="left", suffix=" above", maintain_order="left")
        .with_columns(
            style=pl.coalesce("style above", "parent"),
            title=pl.coalesce("title above", "title"),
            category="category above",
            offered=pl.col("offered") & pl.col("shown").fill_null(True),
        )
    )


def _variants(rows: pl.DataFrame) -> pl.DataFrame:
    kind = pl.col("type").fill_null("").str.to_lowercase()
    category = pl.col("category").str.extract(_FIRST_CATEGORY)
    rows = rows.filter(~kind.str.contains("grouped")).with_columns(
        style=pl.coalesce(_SKU, _ID),
        colour=colour_option((pl.col(f"name{n}"), pl.col(f"value{n}")) for n in _ATTRIBUTES),
        category=category.str.replace_all("\\,", ",", literal=True),
        offered=~identifier(pl.col("published")).is_in(["0", "-1"]).fill_null(False),
    )
    is_variation = kind.str.contains("variation")
    products = rows.filter(~is_variation)
    children = _under_parents(rows.filter(is_variation), products)
    single = products.join(children, on="style", how="anti").with_columns(
        label="colour", colour=None
    )
    return pl.concat([children, single], how="diagonal_relaxed")


WOOCOMMERCE = Export("a WooCommerce", ("type", "sku", "parent", "image"), _FIELDS, _variants)

"""WooCommerce's product export. A variation names its parent by SKU or as `id:123`."""

import polars as pl

from dyelot.io.readers.fields import identifier
from dyelot.products.catalogues.exports.export import Export, colour_option, listed_options
from dyelot.products.catalogues.exports.woocommerce_headings import ATTRIBUTES, FIELDS

_NAMED_VALUES = [(pl.col(f"name{n}"), pl.col(f"value{n}")) for n in ATTRIBUTES]
# 0 is private, -1 a draft and 2 pending review, however a spreadsheet has spelt the number.
_PUBLISHED, _HAS_STATUS = r"^1([.,]0*)?(e\+?0+)?$", r"\d|^false$"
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
    published = identifier(pl.col("published")).str.to_lowercase()
    category = pl.col("category").str.extract(_FIRST_CATEGORY)
    is_footer = pl.all_horizontal(pl.col("type", "sku", "title", "image").is_null())
    rows = rows.filter(~kind.str.contains("grouped"), ~is_footer).with_columns(
        style=pl.coalesce(_SKU, _ID),
        colour=colour_option(_NAMED_VALUES),
        options=listed_options(_NAMED_VALUES),
        category=category.str.replace_all("\\,", ",", literal=True),
        offered=(
            published.str.contains(_PUBLISHED) | ~published.str.contains(_HAS_STATUS)
        ).fill_null(True),
    )
    is_variation = kind.str.contains("variation")
    products = rows.filter(~is_variation)
    children = _under_parents(rows.filter(is_variation), products)
    single = products.join(children, on="style", how="anti").with_columns(
        label="colour", colour=None
    )
    variants = pl.concat([children, single], how="diagonal_relaxed")
    return variants.with_columns(sku=_sku_or_id(rows.select(_SKU).to_series()))


def _sku_or_id(taken: pl.Series) -> pl.Expr:
    """Without a SKU of its own, or with only its parent's, a variant is known by its ID."""
    is_inherited = pl.col("parent").is_not_null() & (pl.col("style") == _SKU)
    free_id = pl.when(~pl.col("id").is_in(taken.implode())).then("id")
    return pl.when(_SKU.is_null() | is_inherited).then(free_id).otherwise("sku")


WOOCOMMERCE = Export(
    "WooCommerce's products", ("type", "sku", "parent", "image"), FIELDS, _variants
)

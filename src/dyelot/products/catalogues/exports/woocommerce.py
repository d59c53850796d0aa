"""Read WooCommerce's product export. A variation refers to its parent by SKU or as `id:123`."""

import polars as pl

from dyelot.io.readers.fields import normalise_ids
from dyelot.io.readings.vocabulary import usual_headings
from dyelot.products.catalogues.exports.export import Export, colour_from_options, options_as_list

_ATTRIBUTE_NUMBERS = range(1, 11)
_FIELDS = usual_headings("catalogue_presets", "woocommerce", _ATTRIBUTE_NUMBERS)
_OPTION_PAIRS = [(pl.col(f"name{n}"), pl.col(f"value{n}")) for n in _ATTRIBUTE_NUMBERS]
# 1 means published, however a spreadsheet has formatted the number. 0 means private, -1 a draft
# and 2 pending review.
_PUBLISHED, _HAS_STATUS = r"^1([.,]0*)?(e\+?0+)?$", r"\d|^false$"
_FIRST_CATEGORY = r"^((?:\\,|[^,])*)"  # a comma within a name has a backslash before it
_SKU = normalise_ids(pl.col("sku"))
_ID_REFERENCE = "id:" + pl.col("id")


def _join_parents(variations: pl.DataFrame, products: pl.DataFrame) -> pl.DataFrame:
    """Give each variation the style, title, category and gallery of its parent product.

    A variation is for sale (`offered`) only if its parent is too.
    """
    parents = pl.concat(
        products.select(
            "style",
            "title",
            "category",
            gallery="image",
            parent_offered="offered",
            parent=reference,
        )
        for reference in (_SKU, _ID_REFERENCE)
    ).unique("parent", keep="first")
    return (
        variations.with_columns(parent=normalise_ids(pl.col("parent")))
        .join(parents, on="parent", how="left", suffix=" of parent", maintain_order="left")
        .with_columns(
            style=pl.coalesce("style of parent", "parent"),
            title=pl.coalesce("title of parent", "title"),
            category="category of parent",
            offered=pl.col("offered") & pl.col("parent_offered").fill_null(True),
        )
    )


def _to_variants(rows: pl.DataFrame) -> pl.DataFrame:
    """Return one row for each WooCommerce variation, and for each product without variations.

    Grouped products and footer rows are dropped. A row is for sale (`offered`) if it is published
    or states no status. In a product without variations, the colour's name moves from `colour` to
    `label`, since it describes the product but does not split it into colourways.
    """
    kind = pl.col("type").fill_null("").str.to_lowercase()
    published = normalise_ids(pl.col("published")).str.to_lowercase()
    category = pl.col("category").str.extract(_FIRST_CATEGORY)
    is_footer = pl.all_horizontal(pl.col("type", "sku", "title", "image").is_null())
    rows = rows.filter(~kind.str.contains("grouped"), ~is_footer).with_columns(
        style=pl.coalesce(_SKU, _ID_REFERENCE),
        colour=colour_from_options(_OPTION_PAIRS),
        options=options_as_list(_OPTION_PAIRS),
        category=category.str.replace_all("\\,", ",", literal=True),
        offered=(
            published.str.contains(_PUBLISHED) | ~published.str.contains(_HAS_STATUS)
        ).fill_null(True),
    )
    is_variation = kind.str.contains("variation")
    products = rows.filter(~is_variation)
    variations = _join_parents(rows.filter(is_variation), products)
    simple_products = products.join(variations, on="style", how="anti").with_columns(
        label="colour", colour=None
    )
    variants = pl.concat([variations, simple_products], how="diagonal_relaxed")
    return variants.with_columns(sku=_sku_or_id(rows.select(_SKU).to_series()))


def _sku_or_id(used_skus: pl.Series) -> pl.Expr:
    """Return each variant's SKU, or its WooCommerce ID if it has no SKU or only its parent's.

    The result is null if that ID is among `used_skus`, since the ID is then another product's SKU.
    """
    is_inherited = pl.col("parent").is_not_null() & (pl.col("style") == _SKU)
    unused_id = pl.when(~pl.col("id").is_in(used_skus.implode())).then("id")
    return pl.when(_SKU.is_null() | is_inherited).then(unused_id).otherwise("sku")


WOOCOMMERCE = Export(
    "WooCommerce's products", ("type", "sku", "parent", "image"), _FIELDS, _to_variants
)

"""PrestaShop's file of combinations: a row a variant, with its options in two lists."""

import polars as pl

from dyelot.io.readers.fields import identifier
from dyelot.products.catalogues.exports.export import Export, listed_options

_FIELDS = {
    "style": "productid productreference",
    "names": "attributenametypeposition",
    "values": "valuevalueposition",
    "sku": "reference",
    "image": "imageurlsxyz imageurls imageurl",
}
_MOST_OPTIONS = 8


def _entry(column: str, n: int) -> pl.Expr:
    """Return an entry of the likes of `Navy:0, S:1`, less its position."""
    entry = pl.col(column).str.extract_all("[^,;]+").list.get(n, null_on_oob=True)
    return entry.str.strip_chars().str.replace(r":\d+$", "")


def _variants(rows: pl.DataFrame) -> pl.DataFrame:
    # A name keeps its type, which is `color` for a swatch in any language.
    options = ((_entry("names", n), _entry("values", n)) for n in range(_MOST_OPTIONS))
    return rows.with_columns(style=identifier(pl.col("style")), options=listed_options(options))


PRESTASHOP = Export(
    "PrestaShop's combinations", ("style", "names", "values"), _FIELDS, _variants, takes_map=True
)

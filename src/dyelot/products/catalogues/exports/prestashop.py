"""Read PrestaShop's file of combinations.

Each row is a variant, with a list of its options' names and a list of their values.
"""

import polars as pl

from dyelot.io.readers.fields import normalise_ids
from dyelot.io.readings.vocabulary import usual_headings
from dyelot.products.catalogues.exports.export import Export, options_as_list

_FIELDS = usual_headings("catalogue_presets", "prestashop")
_MAX_OPTIONS = 8


def _list_entry(column: str, index: int) -> pl.Expr:
    """Return one entry of a list such as `Navy:0, S:1`, without its position suffix: `Navy`."""
    entry = pl.col(column).str.extract_all("[^,;]+").list.get(index, null_on_oob=True)
    return entry.str.strip_chars().str.replace(r":\d+$", "")


def _to_variants(rows: pl.DataFrame) -> pl.DataFrame:
    """Return one variant for each PrestaShop combination, pairing its options' names and values."""
    # An option's name keeps its type, as in `Ton:color`. A swatch is `color` in every language.
    options = ((_list_entry("names", n), _list_entry("values", n)) for n in range(_MAX_OPTIONS))
    return rows.with_columns(style=normalise_ids(pl.col("style")), options=options_as_list(options))


PRESTASHOP = Export(
    "PrestaShop's combinations",
    ("style", "names", "values"),
    _FIELDS,
    _to_variants,
    allows_column_mapping=True,
)

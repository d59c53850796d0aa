"""The column of a plain listing that says which items are one style."""

from collections.abc import Collection

import polars as pl

from dyelot.feedback.reading import Reading
from dyelot.feedback.summary import pluralise
from dyelot.io.readers.fields import identifier, plain
from dyelot.io.readers.table import Table

# Some are also names of `item_id`, and are the style's only where another column is the item's.
_HEADINGS = (
    "styleid stylecode stylenumber styleno styleref style parentid parentsku itemgroupid modelcode "
    "modelnumber modellnummer productid productcode stylename"
)
_NONE = r"(?i)^(\W*|0|#?n/?a|none|null|nan|tb[cd]|unknown)$"
_ROUNDED = r"^\d([.,]\d+)?[eE]\+\d\d$"
# A column holds looks such as "Boho" if its usual value has more items than this, or is a word and
# has more titles than that.
_MOST_COLOURWAYS, _MOST_TITLES = 40, 8
_LOOK = r"^[\pL -]+$"


def style_column(table: Table, taken: Collection[int]) -> dict[str, int]:
    """Find the column, if there is one."""
    free = {plain(name): at for at, name in enumerate(table.header) if at not in taken}
    found = [free[name] for name in _HEADINGS.split() if name in free]
    return {"style": found[0]} if found else {}


def with_listed_styles(
    table: Table, rows: pl.DataFrame, column: int, reading: Reading, *, is_mapped: bool
) -> pl.DataFrame:
    """Keep only the values of `style` that name one."""
    style = pl.col("style")
    if rounded := int(rows["style"].str.contains(_ROUNDED).sum()):
        reading.notes.append(
            f"Left {pluralise(rounded, 'cell')} of {table.header[column]!r} empty, which a "
            "spreadsheet has rounded."
        )
    is_name = ~style.str.contains(f"{_NONE}|{_ROUNDED}")
    rows = rows.with_columns(style=pl.when(is_name).then(identifier(style)))
    if is_mapped or not _holds_looks(rows):
        return rows
    del reading.columns["style"]
    reading.unused.append(f"{table.header[column]} (too many items share each value for a style)")
    return rows.drop("style")


def _holds_looks(rows: pl.DataFrame) -> bool:
    title = pl.col("title").hash() if "title" in rows else pl.lit(0)
    items = (
        rows.select(pl.col("item_id").hash(), "style", title=title).drop_nulls().unique("item_id")
    )
    size, titles, are_words = items.select(
        size=pl.len().over("style").median().fill_null(0),
        titles=pl.col("title").n_unique().over("style").median().fill_null(0),
        are_words=pl.col("style").str.contains(_LOOK).all(),
    ).row(0)
    return bool(size > _MOST_COLOURWAYS or (titles > _MOST_TITLES and are_words))

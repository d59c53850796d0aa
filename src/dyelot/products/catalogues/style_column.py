"""Find and clean a plain listing's style column, which groups the colourways of one product."""

from collections.abc import Collection

import polars as pl

from dyelot.feedback.summary import pluralise
from dyelot.io.readers.fields import normalise_heading, normalise_ids
from dyelot.io.readers.table import Table
from dyelot.io.readings.feed_file import FeedFile
from dyelot.io.readings.vocabulary import usual_headings

_STYLE_HEADINGS = usual_headings("catalogue", "grouping")["style"]
_MISSING_VALUE = r"(?i)^(\W*|0|#?n/?a|none|null|nan|tb[cd]|unknown)$"
_SCIENTIFIC_NOTATION = r"^\d([.,]\d+)?[eE]\+\d\d$"  # an id that a spreadsheet has rounded
# Beyond these medians, a column holds fashion themes such as "Boho", and not product styles.
_MAX_ITEMS_PER_STYLE = 40
_MAX_TITLES_PER_STYLE = 8  # applies only if all the values are words
_WORDS_ONLY = r"^[\pL -]+$"


def find_style_column(table: Table, used_columns: Collection[int]) -> dict[str, int]:
    """Return `{"style": index}` for the best unused column with a style's heading, or else `{}`."""
    unused = {
        normalise_heading(name): index
        for index, name in enumerate(table.header)
        if index not in used_columns
    }
    matches = [unused[name] for name in _STYLE_HEADINGS.split() if name in unused]
    return {"style": matches[0]} if matches else {}


def clean_styles(file: FeedFile, rows: pl.DataFrame, column: int) -> pl.DataFrame:
    """Set `style` to null where it is a filler such as "n/a", or an id that a spreadsheet rounded.

    Unless the reading has decided on the style, the column is dropped if it holds fashion themes
    such as "Boho".
    """
    style, heading = pl.col("style"), file.table.header[column]
    if rounded_count := int(rows["style"].str.contains(_SCIENTIFIC_NOTATION).sum()):
        file.summary.notes.append(
            f"Ignored {pluralise(rounded_count, 'cell')} in column {heading!r} where a spreadsheet "
            "has rounded the style id to a number like 1.23E+11. Export the file again with this "
            "column as text."
        )
    is_valid = ~style.str.contains(f"{_MISSING_VALUE}|{_SCIENTIFIC_NOTATION}")
    rows = rows.with_columns(style=pl.when(is_valid).then(normalise_ids(style)))
    if file.is_decided("style") or not _holds_fashion_themes(rows):
        if file.table.header.count(heading) == 1:
            file.reading.map.setdefault("style", (heading,))
        return rows
    file.decide("style")
    del file.summary.columns["style"]
    file.summary.unused.append(
        f"{heading} (not read as the style, since too many items share each value)"
    )
    return rows.drop("style")


def _holds_fashion_themes(rows: pl.DataFrame) -> bool:
    """Whether the `style` column holds broad themes such as "Boho", and not ids of products.

    It does if a typical value covers too many items, or if the values are words and a typical value
    covers too many different titles.
    """
    title = pl.col("title").hash() if "title" in rows else pl.lit(0)
    items = (
        rows.select(pl.col("item_id").hash(), "style", title=title).drop_nulls().unique("item_id")
    )
    median_items, median_titles, are_words = items.select(
        median_items=pl.len().over("style").median().fill_null(0),
        median_titles=pl.col("title").n_unique().over("style").median().fill_null(0),
        are_words=pl.col("style").str.contains(_WORDS_ONLY).all(),
    ).row(0)
    return bool(
        median_items > _MAX_ITEMS_PER_STYLE or (median_titles > _MAX_TITLES_PER_STYLE and are_words)
    )

"""Fill in what a file writes only once: an order's fields, or the date of a day's lines.

The reading's `fill_down` says for each column whether an empty cell repeats the one above. It is
decided by the first file in which that makes a difference.
"""

from collections.abc import Callable

import polars as pl

from dyelot.io.readings.feed_file import FeedFile
from dyelot.io.readings.rows import WHERE

_ORDER = pl.col("order_id")
_WRITTEN_DATE = "date as written"
_SAME_THROUGHOUT_AN_ORDER = ("date", "currency", "channel", "location")
_OF_AN_ORDER_OR_A_LINE = ("status", "payment_status", "cancelled", "type", "return_flag")


def fill_order_fields(file: FeedFile) -> None:
    """Repeat on each line of an order the fields that stand only on its first line."""
    if _WRITTEN_DATE not in file.rows:
        file.rows = file.rows.with_columns(pl.col("date").alias(_WRITTEN_DATE))
    if not file.has("order_id"):
        return
    sources = {WHERE: where} if (where := _where_of_orders(file)) else {}
    for field in (*_SAME_THROUGHOUT_AN_ORDER, *_OF_AN_ORDER_OR_A_LINE):
        sources |= file.columns_of(field)
    for name, source in sources.items():
        cells = file.rows[name]
        if not 0 < cells.count() < len(cells) or file.reading.fill_down.get(source) is False:
            continue
        filled = (
            pl.when(_ORDER.is_null()).then(name).otherwise(pl.col(name).forward_fill().over(_ORDER))
        )
        filled_cells = file.rows.select(filled).to_series()
        is_always_filled = name in _SAME_THROUGHOUT_AN_ORDER or (file.preset and name != WHERE)
        if filled_cells.count() > cells.count() and (
            is_always_filled or _fills_down(file, name, source, _is_written_once_per_order)
        ):
            file.rows = file.rows.with_columns(filled_cells)


def fill_continued_lines(file: FeedFile) -> None:
    """Give a line without a date the order or day above it, and drop the rows that head those."""
    if file.rows["date"].has_nulls() and file.has("order_id"):
        continues = _ORDER.is_null() & pl.col("date").is_null()
        if file.rows.select(continues.any()).item() and _fills_down(
            file, "order_id", file.source("order_id"), _never_repeats
        ):
            file.rows = file.rows.with_columns(_ORDER.first().over((~continues).cum_sum()))
            fill_order_fields(file)
    source = file.source("date")
    if file.rows["date"].has_nulls() and _fills_down(
        file, _WRITTEN_DATE, source, _is_written_once_per_day
    ):
        file.rows = file.rows.with_columns(pl.col("date").forward_fill())
    file.rows = file.rows.with_columns(pl.col(_other_fields_to_fill(file)).forward_fill())
    if (amounts := file.number_fields()) and file.rows["sku"].has_nulls():
        is_heading = pl.all_horizontal(pl.col("sku", *amounts).is_null())
        file.drop_rows(is_heading, "with no SKU and no amount")


def _where_of_orders(file: FeedFile) -> str | None:
    """Return `--where`, unless it tests free text, which is a remark on its own line alone."""
    where = file.reading.where
    headings = [file.table.header[column] for column in file.columns_in(filter(None, [where]))]
    is_remark = any(map(file.vocabulary.words("free_text").found_in, headings))
    return None if is_remark and not file.preset else where


def _other_fields_to_fill(file: FeedFile) -> list[str]:
    """Return the fields of text that the user has asked to fill down, other than within orders."""
    within_orders = (*_OF_AN_ORDER_OR_A_LINE, "order_id") if file.has("order_id") else ()
    fields = file.sources.keys() - {*within_orders, *file.number_fields()}
    return [field for field in fields if file.given.fill_down.get(file.source(field))]


def _fills_down(
    file: FeedFile, name: str, source: str, judge: Callable[[pl.DataFrame, str], bool]
) -> bool:
    """Return whether the reading fills a column down. If it does not say yet, `judge` decides."""
    if source not in file.reading.fill_down:
        file.reading.fill_down[source] = judge(file.rows, name)
    return file.reading.fill_down[source]


def _is_written_once_per_order(rows: pl.DataFrame, name: str) -> bool:
    """Return whether every order's first line has a value, or only first lines have dates."""
    is_first = _ORDER.is_first_distinct() & _ORDER.is_not_null()
    on_first_lines = not rows.filter(is_first)[name].has_nulls()
    if name == WHERE:
        on_later_lines = rows.filter(~is_first, _ORDER.is_not_null())[name].count()
        return on_first_lines and not on_later_lines
    has_dates = rows[name].cast(pl.String).str.contains(r"\d\d").any()
    return on_first_lines or (name.startswith("cancelled") and has_dates)


def _never_repeats(rows: pl.DataFrame, name: str) -> bool:
    return not rows[name].drop_nulls().is_duplicated().any()


def _is_written_once_per_day(rows: pl.DataFrame, name: str) -> bool:
    """Return whether empty dates are a habit. One among repeated dates is a gap instead."""
    dates = rows[name]
    written = dates.drop_nulls()
    days_with_blanks = (dates.is_null() & dates.shift().is_not_null()).sum()
    return days_with_blanks >= 2 and not (written == written.shift()).any()

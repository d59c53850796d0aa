"""Read an export of stock under its feed's reading. A count that it lacks is unknown, not zero."""

import datetime as dt
from typing import NamedTuple

import polars as pl

from dyelot.errors import InputError
from dyelot.feedback.read_summary import ReadSummary
from dyelot.feedback.summary import pluralise
from dyelot.io.readers.table import ROW
from dyelot.io.readings import audit, checks
from dyelot.io.readings.feed_file import FeedFile
from dyelot.io.readings.feed_readings import FeedReadings
from dyelot.io.readings.opening import open_feed_file
from dyelot.io.readings.rows import apply_where, drop_excluded_rows, read_rows
from dyelot.io.readings.sources import preset_columns
from dyelot.io.remote.source_files import SourceFile
from dyelot.products.catalogues.exports import shopify
from dyelot.retail.stock import sellable
from dyelot.retail.stock.layout import find_layout, is_available_stock
from dyelot.settings import StockSettings
from dyelot.store.shards import repeated_hashes

KEY = ["date", "sku", "location"]
"""The columns that say what a count is of."""
FIGURES = ["on_hand", "oversold", "received"]
_MAX_UNITS = 10**9  # a larger number is a barcode


class StockFile(NamedTuple):
    """The contents of one export of stock."""

    counts: pl.DataFrame
    """The columns `KEY` and `FIGURES`, with a row for each key."""
    reading: ReadSummary
    has_dates: bool


def read_stock(
    source: SourceFile,
    readings: FeedReadings,
    options: StockSettings,
    timezone: str | None,
    date: dt.date | None,
    *,
    describe_columns: bool = False,
) -> StockFile:
    """Return a file's counts, and add the reading with which it was read to `readings`.

    `date` is that of the counts if the file has no dates. With `describe_columns`, the summary has
    the units under each value of the columns that are not used.
    """
    with open_feed_file(source, readings, options, timezone) as file:
        find_layout(file)
        _read_rows_of_counts(file)
        sellable.refuse_movements(file)
        sellable.drop_unsellable_stock(file)
        sellable.settle_counts(file)
        _settle_dates_and_units(file, date)
        sellable.drop_sums(file)
        is_unknown = pl.col("on_hand").is_null() & pl.col("received").is_null()
        file.drop_rows(is_unknown, "whose stock is unknown, which is not zero")
        _account_for_unused_columns(file, describe_columns)
        counts = _one_row_per_key(file)
        summary = file.finish()
    if file.table.ends_abruptly:
        file.note("it ends without a line break. If it was cut short, its last count is wrong.")
    summary.dialect = summary.dialect or "a plain table of stock"
    summary.totals = describe_stock(counts.lazy()) | summary.totals
    return StockFile(counts, summary, file.has("date"))


def _read_rows_of_counts(file: FeedFile) -> None:
    """Read the rows, and leave out those that are no counts or that the user does not want."""
    is_shopify = file.preset is not None and file.preset.code == "shopify_variants"
    read_rows(file, audit.audited_columns(file), preset_columns(file) if is_shopify else None)
    audit.use_plain_columns(file)
    if is_shopify:
        _name_shopify_variants(file)
    drop_excluded_rows(file)
    sellable.drop_totals(file)
    apply_where(file)


def _name_shopify_variants(file: FeedFile) -> None:
    """Let a variant without a SKU go by its name, as it does in the catalogue and in orders."""
    absent = (name for name in ("title", "value1", "value2", "value3") if name not in file.rows)
    rows = file.rows.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
    rows = rows.with_columns(pl.col("title").drop_nulls().first().over("style"))
    name = pl.when(pl.col("value1").is_not_null()).then(shopify.line_item_name())
    file.rows = rows.with_columns(sku=pl.coalesce("sku", name))


def _settle_dates_and_units(file: FeedFile, date: dt.date | None) -> None:
    """Give every row a date and whole units, and deal with the bad lines."""
    if file.has("date"):
        checks.read_dates(file)
    elif date is None:
        raise InputError(
            f"{file.name} has no column of dates. Give the day of its counts with --date, or name "
            "the column with --map date=COLUMN."
        )
    elif date > checks.latest_likely_date():
        raise InputError(f"--date {date} is more than a year from now, so it is no day of a count.")
    else:
        file.summary.columns["date"] = f"none, so {date}"
        file.rows = file.rows.with_columns(date=date)
    for field in filter(file.has, ("on_hand", "received")):
        checks.mark_fractions(file, field)
        if file.rows.select(pl.max_horizontal(pl.max(field), -pl.min(field)) >= _MAX_UNITS).item():
            reason = pl.format("'{}' is not a likely number of units", field)
            file.mark_bad(pl.col(field).abs() >= _MAX_UNITS, reason, field)
    file.settle_bad_lines()
    types = {"on_hand": pl.Int64, "received": pl.Int64, "location": pl.String}
    file.rows = file.rows.with_columns(
        pl.col(name).cast(dtype) if file.has(name) else pl.lit(None, dtype).alias(name)
        for name, dtype in types.items()
    )


def _account_for_unused_columns(file: FeedFile, describe: bool) -> None:
    """Raise for an unused column that would change the totals, and list the others that look so."""
    if not file.unused_columns():
        return
    units = file.rows["on_hand"].clip(0).fill_null(0)
    deduction = None if is_available_stock(file) else "reserved"
    audit.refuse_unaccounted_columns(file, audit.Units(units, "on_hand", deduction))
    if not file.preset:
        audit.list_unused_columns(file, "units", "other_fields")
    if describe:
        file.summary.totals |= audit.describe_unused_columns(file, units)


def _one_row_per_key(file: FeedFile) -> pl.DataFrame:
    """Return a row for each `KEY`. What is oversold in one place cancels no stock in another."""
    on_hand = pl.col("on_hand")
    if file.rows.select(on_hand.min() < 0).item() or file.rows["on_hand"].has_nulls():
        file.rows = file.rows.with_columns(on_hand=on_hand.clip(0), oversold=(-on_hand).clip(0))
    else:
        file.rows = file.rows.with_columns(oversold=pl.lit(0, pl.Int64))
    rows, key = file.rows, pl.col("sku").hash() ^ pl.col("date").hash()
    if file.has("location"):
        key ^= pl.col("location").hash(seed=1)
    if repeated_hashes(rows.lazy().select(key=key), "key").is_empty():
        return rows.select(*KEY, *FIGURES)
    if (file.reading.repeats or (file.preset and file.preset.repeats)) == "add":
        figures = pl.col(FIGURES)
        sums = pl.when(figures.count() > 0).then(figures.sum())
        return rows.group_by(KEY, maintain_order=True).agg(sums)
    _refuse_different_repeats(file)
    file.drop_rows(~pl.struct(KEY).is_first_distinct(), "repeating another, cell for cell")
    return file.rows.select(*KEY, *FIGURES)


def _refuse_different_repeats(file: FeedFile) -> None:
    """Raise for rows of one key that differ in any cell. They may be parts or versions."""
    cells = file.table.rows.select(ROW, cells=pl.struct(pl.col(r"^c\d+$")).hash()).collect()
    distinct = file.rows.join(cells, on=ROW).sort(ROW).unique([*KEY, "cells"], maintain_order=True)
    again = distinct.filter(~pl.struct(KEY).is_first_distinct())
    if again.height:
        raise file.table.error_at(
            again[ROW][0],
            f"{again['sku'][0]!r} is counted twice on {again['date'][0]}. If a column tells the "
            "counts apart, name it with --map location=COLUMN, --map date=COLUMN or --map "
            "sku=COLUMN. If they are parts of one count, such as bins, pass --repeats add.",
        )


def describe_stock(counts: pl.LazyFrame) -> dict[str, str]:
    """Return facts for a summary, which a user can check against their own system."""
    days = counts.group_by("date").agg(pl.len(), pl.col(FIGURES).sum()).sort("date").collect()
    if days.is_empty():
        return {"Counts": "none"}
    first, last = days["date"][0], days["date"][-1]
    when = f"on {last}" if first == last else f"on {days.height:,} dates from {first} to {last}"
    on_hand = f"{pluralise(days['on_hand'][-1], 'unit')} on {last}"
    if days["oversold"][-1]:
        on_hand += f", and {days['oversold'][-1]:,} oversold"
    received = int(days["received"].sum())
    return {
        "Counts": f"{days['len'].sum():,} {when}",
        "On hand": on_hand,
        "Received": pluralise(received, "unit") if received else "",
    }

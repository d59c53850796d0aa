"""Read a file of stock. A count that it does not give is unknown, and never zero."""

import datetime as dt
from functools import partial
from typing import NamedTuple

import polars as pl

from dyelot.errors import InputError
from dyelot.feedback.read_summary import ReadSummary
from dyelot.feedback.summary import pluralise
from dyelot.io.readers.amounts import parse_amounts, protect_decimal_point, quote_amount
from dyelot.io.readers.dates import parse_dates, truncate_timestamps
from dyelot.io.readers.distinct_values import distinct_texts
from dyelot.io.readers.fields import normalise_ids, refuse_rounded_ids
from dyelot.io.readers.read import open_table
from dyelot.io.readers.table import ROW, Table
from dyelot.io.remote.source_files import SourceFile
from dyelot.retail.sales.subtotals import ONLY_TOTAL, WITH_TOTAL
from dyelot.retail.stock.layout import COLUMN, header_score, lay_out
from dyelot.settings import StockSettings
from dyelot.store.shards import repeated_hashes

KEY = ["date", "sku", "location"]
"""What a count is of."""
FIGURES = ["on_hand", "oversold", "received"]
_UNKNOWN = ["not stocked", "parent", "n/a", "#n/a", "na", "nan", "null", "none", "unknown", "?"]
_UNKNOWN += ["-", "–", "—", "unlimited", "not tracked", "untracked"]
_TOTALS = {
    "date": f"{ONLY_TOTAL}|{WITH_TOTAL}",
    "sku": rf"{ONLY_TOTAL}|\stotal$",  # a SKU may be a name, and start with the word
    "location": rf"{ONLY_TOTAL}|{WITH_TOTAL}|^all( (locations|stores|warehouses|sites))?$",
}
_MOST = 10**9  # units: more is a barcode, or a stand-in for "plenty"


class StockFile(NamedTuple):
    """What a file of stock holds."""

    counts: pl.DataFrame
    """`KEY` and `FIGURES`, a row for each key."""
    reading: ReadSummary
    has_dates: bool


def read_stock(
    file: SourceFile, options: StockSettings, timezone: str | None, date: dt.date | None
) -> StockFile:
    """Return a file's counts, or raise for the first that cannot be read.

    `date` is that of a file without dates.
    """
    score = partial(header_score, options.map)
    with open_table(file.path, score, encoding=options.encoding, name=file.location) as table:
        rows, dialect, columns, reading = lay_out(table, options)
        refuse_rounded_ids(table, rows, "sku", columns["sku"])
        rows = _without_totals(rows.with_columns(sku=normalise_ids(pl.col("sku"))), reading)
        has_dates = "date" in rows.columns
        if has_dates:
            rows = _with_dates(table, rows, columns.get("date", 0), options, timezone)
        else:
            rows = _on_date(table, rows, date, reading)
        rows = _without_sums(_with_numbers(table, rows, columns, options), reading)
        known = rows.filter(pl.any_horizontal(pl.col("on_hand", "received").is_not_null()))
        reading.leave_out("whose stock is unknown, which is not zero", rows.height - known.height)
        add = dialect.is_itemised or options.repeats == "add"
        counts = _each_once(table, known, reading, add=add)
    if table.ends_abruptly:
        reading.notes.append(
            f"{table.name} ends without a line break. If it was cut short, its last count is wrong."
        )
    reading.totals = describe_stock(counts.lazy())
    return StockFile(counts, reading, has_dates)


def _without_totals(rows: pl.DataFrame, reading: ReadSummary) -> pl.DataFrame:
    is_total = pl.lit(False)
    for name in (name for name in KEY if name in rows.columns):
        texts = rows[name].unique().drop_nulls()
        totals = texts.filter(texts.str.contains(_TOTALS[name]))
        is_total |= pl.col(name).is_in(totals.implode()).fill_null(False)
    lines = rows.filter(~is_total)
    reading.leave_out("as totals", rows.height - lines.height)
    reading.leave_out("without a SKU", lines["sku"].null_count())
    return lines.drop_nulls("sku")


def _without_sums(rows: pl.DataFrame, reading: ReadSummary) -> pl.DataFrame:
    """Leave out a row without a location that is the sum of its SKU's locations."""
    if not 0 < rows["location"].null_count() < rows.height:
        return rows
    is_located, on_hand = pl.col("location").is_not_null(), pl.col("on_hand")
    is_sum = is_located.any() & (on_hand == (on_hand * is_located).sum())
    parts = rows.filter(is_located | ~is_sum.over("date", "sku").fill_null(False))
    reading.leave_out("as totals", rows.height - parts.height)
    return parts


def _on_date(
    table: Table, rows: pl.DataFrame, date: dt.date | None, reading: ReadSummary
) -> pl.DataFrame:
    if date is None:
        raise InputError(
            f"{table.name} has no column of dates. Give the day of its counts with --date, or name "
            "the column with --map date=COLUMN."
        )
    reading.columns["date"] = f"none, so {date}"
    return rows.with_columns(date=date)


def _with_dates(
    table: Table, rows: pl.DataFrame, column: int, options: StockSettings, timezone: str | None
) -> pl.DataFrame:
    if rows["date"].has_nulls():
        raise table.error_at(rows.filter(pl.col("date").is_null())[ROW][0], "it is empty", column)
    rows = rows.with_columns(
        date=truncate_timestamps(pl.col("date"), keep_zoned_times=timezone is not None)
    )
    dates = parse_dates(
        table,
        distinct_texts(rows, "date"),
        column,
        order=options.date_order,
        timezone=timezone,
    )
    return rows.with_columns(pl.col("date").replace_strict(*dates, default=None).cast(pl.Date))


def _with_numbers(
    table: Table, rows: pl.DataFrame, columns: dict[str, int], settings: StockSettings
) -> pl.DataFrame:
    """Read `on_hand` and `received`. Only the cells that are not plain digits cost any time."""
    places = {"on_hand": pl.col(COLUMN), "received": pl.lit(columns.get("received", 0))}
    for field, place in places.items():
        number = pl.col(field).cast(pl.Int64, strict=False)
        is_odd = number.is_null() | (number.abs() >= _MOST)
        odd = rows.filter(is_odd, pl.col(field).is_not_null()).select(ROW, at=place, text=field)
        odd = odd.filter(~pl.col("text").str.to_lowercase().is_in(_UNKNOWN))
        spelt = _read_spellings(table, odd.unique("text", keep="first"), settings.decimal)
        others = pl.col(field).replace_strict(*spelt, default=None, return_dtype=pl.Int64)
        rows = rows.with_columns(pl.coalesce(number, others) if odd.height else number)
    return rows


def _read_spellings(table: Table, cells: pl.DataFrame, decimal: str | None) -> pl.DataFrame:
    """Return the `value` of each `text`, such as `1,200` or `(3)`, given its column as `at`."""
    if cells.is_empty():
        return pl.DataFrame(schema={"text": pl.String, "value": pl.Int64})
    by_column = {
        at: own.select(
            ROW, spelt="text", text=protect_decimal_point(pl.col("text"), table.is_number(at))
        )
        for (at,), own in cells.partition_by("at", as_dict=True).items()
    }
    parsed = parse_amounts(table, by_column, decimal)
    found = []
    for at, own in by_column.items():
        own = own.join(parsed[at], on="text").sort(ROW)
        value = pl.col("value")
        is_wrong = (value % 1 != 0) | (value.abs() >= _MOST) | pl.col("currency").is_not_null()
        wrong = own.filter(is_wrong)
        if wrong.height:
            message = f"{quote_amount(wrong['text'][0])} is not a likely, whole number of units"
            raise table.error_at(wrong[ROW][0], message, at)
        found.append(own.select(text="spelt", value=value.cast(pl.Int64)))
    return pl.concat(found)


def _each_once(
    table: Table, rows: pl.DataFrame, reading: ReadSummary, *, add: bool
) -> pl.DataFrame:
    """Return a row for each `KEY`. What is oversold in one place cancels no stock in another."""
    on_hand = pl.col("on_hand")
    rows = rows.with_columns(on_hand=on_hand.clip(0), oversold=(-on_hand).clip(0))
    keys = rows.lazy().select(key=pl.struct(KEY).hash())
    if repeated_hashes(keys, "key").is_empty():
        return rows.select(*KEY, *FIGURES)
    if add:
        figures = pl.col(FIGURES)
        return rows.group_by(KEY, maintain_order=True).agg(
            pl.when(figures.count() > 0).then(figures.sum())
        )
    _refuse_repeats(table, rows)
    once = rows.unique(KEY, keep="first", maintain_order=True)
    reading.leave_out("that repeat another, cell for cell", rows.height - once.height)
    return once.select(*KEY, *FIGURES)


def _refuse_repeats(table: Table, rows: pl.DataFrame) -> None:
    """Rows of one key that differ in any cell may be parts of a count, or versions of it."""
    cells = table.rows.select(ROW, cells=pl.struct(pl.col(r"^c\d+$")).hash()).collect()
    distinct = (
        rows.join(cells, on=ROW).sort(ROW).unique([*KEY, COLUMN, "cells"], maintain_order=True)
    )
    again = distinct.filter(~pl.struct(KEY).is_first_distinct())
    if again.height:
        raise table.error_at(
            again[ROW][0],
            f"{again['sku'][0]!r} is counted twice on {again['date'][0]}. If a column tells the "
            "counts apart, name it with --map location=COLUMN or --map date=COLUMN. If they are "
            "parts of one, such as bins, pass --repeats add.",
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

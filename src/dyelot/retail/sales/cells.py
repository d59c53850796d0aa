"""Collect the cells of a file of sales in small types, with its amounts as numbers."""

import polars as pl

from dyelot.io.readers.amounts import (
    MAX_AMOUNT,
    may_have_thousands_point,
    parse_amounts,
    parse_plain_amount,
    protect_decimal_point,
    proves_decimal_point,
    quote_amount,
)
from dyelot.io.readers.dates import truncate_timestamps
from dyelot.io.readers.distinct_values import distinct_texts, map_categories
from dyelot.io.readers.fields import (
    refuse_rounded_ids,
    select_fields,
    strip_float_suffix,
    strip_id_quoting,
)
from dyelot.io.readers.table import ROW, Table
from dyelot.retail.sales.workbooks import refuse_other_sheets, with_merged_amounts_once
from dyelot.settings import SalesSettings

UNITS = ("quantity", "net_quantity", "refunded_quantity", "cancelled_quantity")
MONEY = ("price", "revenue", "discount", "refunded_amount", "order_discount")
AMOUNTS = (*UNITS, *MONEY)
_ACCOUNTING_ZERO = r"^(\p{Sc}\s*-|-\s*\p{Sc})$"
_IDS = ("sku", "order_id")
_SAMPLE = 1000  # the first lines, which choose the fastest way to read, and never the reading


def collect_cells(
    table: Table, columns: dict[str, int], options: SalesSettings, timezone: str | None
) -> pl.DataFrame:
    """Collect the fields of a table.

    The `AMOUNTS` become numbers, and their symbols fill in `currency`. `date` stays
    as its spelling.
    """
    amounts = {name: columns[name] for name in AMOUNTS if name in columns}
    cells = _with_amounts(table, columns, amounts, options, timezone)
    cells = with_merged_amounts_once(table, cells, amounts)
    refuse_other_sheets(table, cells)
    for field in _IDS:
        if field in columns:
            refuse_rounded_ids(table, cells, field, columns[field])
            has_points = cells.lazy().select(pl.col(field).str.ends_with(".0").any())
            if has_points.collect(engine="streaming").item():
                cells = cells.with_columns(strip_float_suffix(pl.col(field)).alias(field))
    return cells


def _compact(field: str, timezone: str | None) -> pl.Expr:
    text = pl.col(field)
    if field == "date":
        return (
            truncate_timestamps(text, keep_zoned_times=timezone is not None)
            .cast(pl.Categorical)
            .alias(field)
        )
    if field in _IDS:
        return strip_id_quoting(text).alias(field)
    if field in ("currency", "channel", "status", "payment_status", "line_status", "type"):
        return text.cast(pl.Categorical)
    return text


def _collect(rows: pl.LazyFrame) -> pl.DataFrame:
    # Pushed down, the filter of empty rows would have every cell trimmed twice.
    flags = pl.QueryOptFlags(predicate_pushdown=False)
    return rows.collect(engine="streaming", optimizations=flags)


def _with_amounts(
    table: Table,
    columns: dict[str, int],
    amounts: dict[str, int],
    options: SalesSettings,
    timezone: str | None,
) -> pl.DataFrame:
    compact = [_compact(field, timezone) for field in columns if field not in amounts]
    rows, decimal = select_fields(table, columns).with_columns(compact), options.decimal
    if not amounts:
        return _collect(rows)
    if decimal != ",":
        # A space or a blank is no plain number either, so such a file takes the other path.
        untrimmed = select_fields(table, columns, () if table.has_typed_cells else amounts)
        cells = _with_plain_amounts(table, untrimmed.with_columns(compact), amounts, decimal)
        if cells is not None:
            return cells
    return _with_spelt_amounts(table, rows, amounts, decimal)


def _with_plain_amounts(
    table: Table, rows: pl.LazyFrame, amounts: dict[str, int], decimal: str | None
) -> pl.DataFrame | None:
    """Take the fast path, or return None if some amount in the file is not plainly a number."""
    sample = rows.head(_SAMPLE).select(*amounts).collect()
    numbers = {
        name: parse_plain_amount(
            pl.col(name),
            integers_only=name in UNITS,
            allow_point=sample[name].str.contains(".", literal=True).any(),
        )
        for name in amounts
    }
    doubts = [pl.col(name).is_not_null() & numbers[name].is_null() for name in amounts]
    if decimal is None:
        doubts += [
            may_have_thousands_point(pl.col(name)) for name in _unsettled(table, sample, amounts)
        ]
    missed = pl.any_horizontal(doubts)
    if sample.select(missed.any()).item():  # this saves reading it all in vain
        return None
    cells = _collect(rows.with_columns(**numbers, missed=missed))
    return None if cells["missed"].any() else cells.drop("missed")


def _unsettled(table: Table, sample: pl.DataFrame, amounts: dict[str, int]) -> list[str]:
    """Return the amounts in which a point might yet turn out to group thousands."""
    if table.has_typed_cells:  # a typed number proves nothing about the text beside it
        return [name for name, column in amounts.items() if not table.is_numeric(column)]
    return [] if proves_decimal_point(pl.concat(sample.get_columns())) else list(amounts)


def _with_spelt_amounts(
    table: Table, rows: pl.LazyFrame, amounts: dict[str, int], decimal: str | None
) -> pl.DataFrame:
    if table.has_typed_cells:
        rows = rows.with_columns(
            protect_decimal_point(pl.col(name), table.is_number(column)).alias(name)
            for name, column in amounts.items()
        )
    rows = rows.with_columns(pl.col(*amounts).str.replace(_ACCOUNTING_ZERO, "0"))
    cells = _collect(rows.with_columns(pl.col(*amounts).cast(pl.Categorical)))
    spellings = {column: distinct_texts(cells, name) for name, column in amounts.items()}
    if "discount" in amounts:
        _refuse_rates(table, spellings[amounts["discount"]], amounts["discount"])
    parsed = parse_amounts(table, spellings, decimal)
    for name, column in amounts.items():
        _refuse_unlikely(table, spellings[column].join(parsed[column], on="text"), name, column)
        if name not in UNITS:
            cells = _with_symbols(cells, name, parsed[column])
        values = map_categories(pl.col(name), parsed[column]["text"], parsed[column]["value"])
        cells = cells.with_columns(values.alias(name))
    return cells


def _refuse_rates(table: Table, spellings: pl.DataFrame, column: int) -> None:
    rates = spellings.filter(pl.col("text").str.contains("%", literal=True)).sort(ROW)
    if not rates.is_empty():
        raise table.error_at(
            rates[ROW][0],
            f"{quote_amount(rates['text'][0])} is a percentage, and a discount must be an amount "
            "of "
            "money. Pass --map discount= to leave it out, and --map revenue=COLUMN if a column "
            "has each line's total after its discount.",
            column,
        )


def _refuse_unlikely(table: Table, parsed: pl.DataFrame, name: str, column: int) -> None:
    """Raise for the first amount that is too large, or is a fraction of a unit."""
    unlikely = pl.col("value").abs() >= MAX_AMOUNT
    expected = "a likely amount"
    if name in UNITS:
        unlikely |= pl.col("value") % 1 != 0
        expected = "a whole number of units"
    wrong = parsed.filter(unlikely).sort(ROW)
    if not wrong.is_empty():
        raise table.error_at(
            wrong[ROW][0], f"{quote_amount(wrong['text'][0])} is not {expected}", column
        )


def _with_symbols(cells: pl.DataFrame, name: str, parsed: pl.DataFrame) -> pl.DataFrame:
    """Give a line that has no currency yet the one that its amount is spelt with."""
    if parsed["currency"].is_null().all():
        return cells
    currency = map_categories(pl.col(name), parsed["text"], parsed["currency"])
    if "currency" in cells.columns:
        currency = pl.coalesce(pl.col("currency").cast(pl.String), currency)
    return cells.with_columns(currency=currency)

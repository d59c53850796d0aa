"""Collect the cells of a file of sales in small types, with its amounts as numbers."""

import polars as pl

from dyelot.settings import Settings
from dyelot.tables.amounts import LARGEST, MOST_QUOTED, parse_amounts, plain_amount, point_may_group
from dyelot.tables.dates import coarse
from dyelot.tables.fields import identifier
from dyelot.tables.spellings import distinct_spellings, looked_up
from dyelot.tables.table import ROW, Table

UNITS = ("quantity", "refunded_quantity", "cancelled_quantity")
MONEY = ("price", "revenue", "discount", "tax", "fees", "refunded_amount", "order_total")
AMOUNTS = (*UNITS, *MONEY)
_SAMPLE = 1000  # the first lines, which decide whether to try the fast path


def collect_cells(
    table: Table, rows: pl.LazyFrame, columns: dict[str, int], settings: Settings
) -> pl.DataFrame:
    """Collect `rows`, whose fields are text.

    The `AMOUNTS` become numbers, and their symbols fill in `currency`. `date` stays
    as its spelling.
    """
    decimal = settings.sales.decimal
    amounts = {name: columns[name] for name in AMOUNTS if name in columns}
    rows = rows.with_columns(_compact(field, settings) for field in columns if field not in amounts)
    if not amounts:
        return _collect(rows)
    if _may_be_plain(rows, list(amounts), decimal):
        cells = _with_plain_amounts(rows, list(amounts))
        if cells is not None:
            return cells
    return _with_spelt_amounts(table, rows, amounts, decimal)


def _compact(field: str, settings: Settings) -> pl.Expr:
    text = pl.col(field)
    if field == "date":
        return coarse(text, zoned=settings.timezone is not None).cast(pl.Categorical).alias(field)
    if field in ("sku", "order_id"):
        return identifier(text).alias(field)
    if field in ("currency", "channel", "status", "line_status", "type"):
        return text.cast(pl.Categorical)
    return text


def _collect(rows: pl.LazyFrame) -> pl.DataFrame:
    # Pushed down, the filter of empty rows would have every cell trimmed twice.
    flags = pl.QueryOptFlags(predicate_pushdown=False)
    return rows.collect(engine="streaming", optimizations=flags)


def _may_be_plain(rows: pl.LazyFrame, names: list[str], decimal: str | None) -> bool:
    """Whether a point in an amount can be taken for the decimal mark."""
    if decimal:
        return decimal == "."
    sample = rows.head(_SAMPLE).select(names).collect()
    return not point_may_group(pl.concat(sample.get_columns()))


def _with_plain_amounts(rows: pl.LazyFrame, names: list[str]) -> pl.DataFrame | None:
    """Take the fast path, or return None if some amount is not a plain number."""
    numbers = {name: plain_amount(pl.col(name), whole=name in UNITS) for name in names}
    missed = [pl.col(name).is_not_null() & numbers[name].is_null() for name in names]
    cells = _collect(rows.with_columns(**numbers, missed=pl.any_horizontal(missed)))
    return None if cells["missed"].any() else cells.drop("missed")


def _with_spelt_amounts(
    table: Table, rows: pl.LazyFrame, amounts: dict[str, int], decimal: str | None
) -> pl.DataFrame:
    cells = _collect(rows.with_columns(pl.col(*amounts).cast(pl.Categorical)))
    spellings = {column: distinct_spellings(cells, name) for name, column in amounts.items()}
    parsed = parse_amounts(table, spellings, decimal)
    for name, column in amounts.items():
        _refuse_unlikely(table, spellings[column].join(parsed[column], on="text"), name, column)
        if name not in UNITS:
            cells = _with_symbols(cells, name, parsed[column])
        values = looked_up(pl.col(name), parsed[column]["text"], parsed[column]["value"])
        cells = cells.with_columns(values.alias(name))
    return cells


def _refuse_unlikely(table: Table, parsed: pl.DataFrame, name: str, column: int) -> None:
    """Raise for the first amount that is too large, or is a fraction of a unit."""
    unlikely = pl.col("value").abs() >= LARGEST
    expected = "a likely amount"
    if name in UNITS:
        unlikely |= pl.col("value") % 1 != 0
        expected = "a whole number of units"
    wrong = parsed.filter(unlikely).sort(ROW)
    if not wrong.is_empty():
        text = wrong["text"][0][:MOST_QUOTED]
        raise table.fault(wrong[ROW][0], f"{text!r} is not {expected}", column)


def _with_symbols(cells: pl.DataFrame, name: str, parsed: pl.DataFrame) -> pl.DataFrame:
    """Give a line that has no currency yet the one that its amount is spelt with."""
    if parsed["currency"].is_null().all():
        return cells
    currency = looked_up(pl.col(name), parsed["text"], parsed["currency"])
    if "currency" in cells.columns:
        currency = pl.coalesce(pl.col("currency").cast(pl.String), currency)
    return cells.with_columns(currency=currency)

"""Work out what each line of sales says: its units, its revenue and its currency."""

from collections.abc import Collection

import polars as pl

from dyelot.sales.cells import AMOUNTS
from dyelot.tables.amounts import CURRENCY_CODES
from dyelot.tables.spellings import looked_up

_VOID = r"(?i)^(wc-)?(cancell?ed|void(ed)?|failed)$"
_BARE_SIGNS = ["$", "KR", "KR.", "¥"]  # each could be several currencies
_DECIMALS = 9  # of revenue: rounding to them drops the error of multiplying floats


def is_cancelled(fields: Collection[str]) -> pl.Expr:
    """Mark the lines of cancelled orders, by whichever of these fields tell."""
    cancelled = pl.lit(False)
    if "cancelled" in fields:
        cancelled |= pl.col("cancelled").is_not_null()
    if "status" in fields:
        cancelled |= pl.col("status").cast(pl.String).str.contains(_VOID).fill_null(False)
    return cancelled


def derive_lines(
    cells: pl.DataFrame, dates: pl.DataFrame, fields: Collection[str], currency: str | None
) -> pl.DataFrame:
    """Turn a file's cells into `LINE`.

    `dates` has the `date` for each `text`, `fields` are those that the file has columns for, and
    `currency` is the one that the user named.
    """
    rows = _with_every_field(cells)
    quantity = _quantity(fields)
    lines = rows.select(
        date=looked_up(pl.col("date"), dates["text"], dates["date"]),
        sku="sku",
        quantity=pl.when(~is_cancelled(fields)).then(quantity),
        revenue=_revenue(quantity),
        currency=pl.col("currency").cast(pl.Categorical),
        order_id="order_id",
        channel=pl.col("channel").cast(pl.Categorical),
        price="price",
        discount="discount",
    )
    codes = _currency_codes(rows, fields, currency)
    return lines.with_columns(currency=codes).collect(engine="streaming")


def _with_every_field(cells: pl.DataFrame) -> pl.LazyFrame:
    """Add as nulls the fields that a file may lack."""
    kinds = {
        **dict.fromkeys(AMOUNTS, pl.Float64()),
        **dict.fromkeys(("currency", "order_id", "channel"), pl.String()),
    }
    return cells.lazy().with_columns(
        pl.lit(None, kind).alias(name) for name, kind in kinds.items() if name not in cells.columns
    )


def _quantity(fields: Collection[str]) -> pl.Expr:
    """Without a column for it, a line is one unit, sold or refunded."""
    if "quantity" in fields:
        return pl.col("quantity").cast(pl.Int64)
    is_refund = pl.coalesce("revenue", "price") < 0
    return pl.when(is_refund).then(-1).otherwise(1).cast(pl.Int64)


def _revenue(quantity: pl.Expr) -> pl.Expr:
    """Return the line's total if it is stated, and else what its price comes to."""
    stated = pl.col("revenue")
    stated = pl.when(quantity < 0).then(-stated.abs()).otherwise(stated)  # however it is signed
    gross = quantity * pl.col("price")
    discounted = gross.abs() - pl.col("discount").abs().fill_null(0)
    is_refund = (quantity < 0) | (gross < 0)
    from_price = pl.when(is_refund).then(-discounted).otherwise(discounted)
    money = pl.coalesce(stated, from_price)
    return money.round(_DECIMALS) + 0.0  # adding zero turns -0.0 into 0.0


def _currency_codes(rows: pl.LazyFrame, fields: Collection[str], named: str | None) -> pl.Expr:
    """Spell `currency` as a code, and fill it in where a line states none."""
    distinct = pl.col("currency").unique().drop_nulls().cast(pl.String)
    spellings = rows.select(distinct).collect().to_series()
    codes = spellings.str.to_uppercase().replace(CURRENCY_CODES)
    default = None
    if named:
        default = named.upper()
        codes = codes.replace(_BARE_SIGNS, default)
    if "currency" not in fields and codes.n_unique() == 1:  # one symbol speaks for the whole file
        default = codes[0]
    stated = looked_up(pl.col("currency"), spellings, codes.cast(pl.Categorical))
    return stated.fill_null(pl.lit(default, pl.Categorical))

"""Work out each line of sales from its own row: its units, its revenue and its currency."""

import polars as pl

from dyelot.io.readers.amounts import CURRENCY_CODES
from dyelot.io.readers.distinct_values import map_categories
from dyelot.io.readings.cells import SYMBOL
from dyelot.io.readings.feed_file import FeedFile
from dyelot.io.readings.rows import distinct_words
from dyelot.retail.sales.arithmetic import mostly_equal
from dyelot.retail.sales.discounts import LINE_DISCOUNT
from dyelot.retail.sales.money import is_net_revenue
from dyelot.retail.sales.returns import CAME_BACK, RETURNED, VOID

LINE = {
    "date": pl.Date(),
    "sku": pl.String(),
    "quantity": pl.Int64(),
    "revenue": pl.Float64(),
    **dict.fromkeys(("currency", "order_id", "channel"), pl.String()),
    "price": pl.Float64(),
    "discount": pl.Float64(),
    "location": pl.String(),
}
"""A line that was called off has a null quantity, and only displaces its order's earlier lines.

`price` is a unit's and `discount` is the line's, both signed as the file states them.
"""

_BARE_SIGNS = ["$", "KR", "KR.", "¥"]  # each could be several currencies
_DECIMALS = 9  # of revenue; rounding to them drops the error of multiplying floats


def derive_lines(file: FeedFile) -> pl.DataFrame:
    """Return a row of `LINE` for each of the file's rows."""
    ordered = pl.col("quantity").cast(pl.Int64)
    if file.rows[RETURNED].any():
        ordered = pl.when(RETURNED).then(-ordered.abs()).otherwise(ordered)
    quantity, revenue = _less_refunds(file, ordered)
    lines = file.rows.lazy().select(
        "date",
        "sku",
        quantity=pl.when(~pl.col(VOID)).then(quantity),
        revenue=revenue.round(_DECIMALS) + 0.0,  # adding zero turns -0.0 into 0.0
        currency=_currency(file),
        order_id=_column_or_null(file, "order_id", pl.String()),
        channel=_column_or_null(file, "channel", pl.Categorical()),
        price=_column_or_null(file, "price", pl.Float64()),
        discount=_column_or_null(file, LINE_DISCOUNT, pl.Float64()),
        location=_column_or_null(file, "location", pl.Categorical()),
    )
    return lines.collect(engine="streaming")


def _column_or_null(file: FeedFile, name: str | None, dtype: pl.DataType) -> pl.Expr:
    return pl.col(name).cast(dtype) if name and name in file.rows else pl.lit(None, dtype)


def _revenue(file: FeedFile, quantity: pl.Expr) -> pl.Expr:
    """Return each line's total if it is stated, and otherwise what its price comes to."""
    stated = _column_or_null(file, file.chosen("revenue"), pl.Float64())
    discount = _column_or_null(file, LINE_DISCOUNT, pl.Float64()).abs().fill_null(0)
    if file.has("gross_revenue"):
        stated -= stated.sign() * discount
    if not file.has("signed_revenue"):
        stated = pl.when(quantity < 0).then(-stated.abs()).otherwise(stated)
    if not file.has("price"):
        return stated
    gross = quantity * pl.col("price")
    discounted = gross.abs() - discount
    is_refund = (quantity < 0) | (gross < 0)
    return pl.coalesce(stated, pl.when(is_refund).then(-discounted).otherwise(discounted))


def _less_refunds(file: FeedFile, ordered: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    """Return each line's units and revenue, after those that were refunded or cancelled."""
    deductions = [
        pl.col(f).abs() for f in ("refunded_quantity", "cancelled_quantity") if file.has(f)
    ]
    if file.has("net_quantity"):
        deductions = [pl.col("quantity") - pl.col("net_quantity")]
    elif file.has("returned"):
        deductions.append(pl.when(CAME_BACK).then(ordered))
    if not deductions:
        return ordered, _revenue(file, ordered)
    taken_off = (
        pl.when(ordered >= 0).then(pl.sum_horizontal(deductions)).otherwise(0).cast(pl.Int64)
    )
    kept = ordered - taken_off
    if units := file.rows.select(taken_off.filter(~pl.col(VOID)).sum()).item():
        file.summary.totals["Taken off"] = f"{units:,} refunded or cancelled, of the units ordered"
    _settle_net_revenue(file, kept, taken_off)
    revenue = _revenue(file, ordered)
    stated = _column_or_null(file, file.chosen("revenue"), pl.Float64())
    # A line of no units is a return by itself, and its amount is all that was paid back.
    alone = pl.coalesce(-stated.abs(), kept * _column_or_null(file, "price", pl.Float64()).abs())
    of_kept = pl.when(ordered > 0).then(revenue * kept / ordered).otherwise(alone)
    if file.has("net_revenue") or file.has("signed_revenue"):
        of_kept = pl.coalesce(stated, of_kept)
    return kept, pl.when(taken_off != 0).then(of_kept).otherwise(revenue)


def _settle_net_revenue(file: FeedFile, kept: pl.Expr, taken_off: pl.Expr) -> None:
    """Decide whether the stated total is that of the units which were kept."""
    if not file.has("revenue"):
        return
    refunded = file.rows.filter(taken_off != 0)
    if is_net_revenue(file):
        file.move("revenue", "net_revenue")
    elif refunded.is_empty():
        file.leave_open("revenue")
    elif file.has("price") and not file.is_stated("revenue"):
        of_kept = refunded.select(kept * pl.col("price")).to_series()
        if mostly_equal(of_kept, refunded["revenue"]):
            file.revise("revenue", "net_revenue", "the total of the units that were kept")


def _currency(file: FeedFile) -> pl.Expr:
    """Return each line's currency as a code, from its column, an amount's symbol or the reading."""
    money = map(file.chosen, ("price", "revenue", "discount"))
    names = [
        name for name in ("currency", *map(SYMBOL.format, filter(None, money))) if name in file.rows
    ]
    words = {word for name in names for word in distinct_words(file.rows[name])}
    spellings = pl.Series(sorted(words), dtype=pl.String)
    codes = spellings.str.to_uppercase().replace(CURRENCY_CODES | {"%": None})
    if file.given.currency:
        codes = codes.replace(_BARE_SIGNS, file.given.currency.upper())
    if file.is_first and not file.has("currency") and len(used := codes.drop_nulls().unique()) == 1:
        file.reading.currency = file.reading.currency or used[0]  # it speaks for the whole feed
    stated = (map_categories(pl.col(name), spellings, codes.cast(pl.Categorical)) for name in names)
    default = file.reading.currency.upper() if file.reading.currency else None
    return pl.coalesce(*stated, pl.lit(default, pl.Categorical))

"""Work out what each line of sales says: its units, its revenue and its currency."""

import polars as pl

from dyelot.feedback.summary import counted
from dyelot.sales.cells import AMOUNTS
from dyelot.tables.amounts import CURRENCY_CODES
from dyelot.tables.spellings import looked_up
from dyelot.tables.table import Table


def finished(
    table: Table,
    lines: pl.DataFrame,
    dates: pl.DataFrame,
    columns: dict[str, int],
    currency: str | None,
    notes: list[str],
) -> pl.DataFrame:
    def given(name: str) -> pl.Expr:
        return (
            pl.col(name)
            if name in lines.columns
            else pl.lit(None, pl.Float64 if name in AMOUNTS else pl.String)
        )

    quantity = pl.col("quantity").cast(pl.Int64)
    if "quantity" not in columns:  # a line is one unit, sold or refunded
        quantity = 1 - 2 * (pl.coalesce(given("revenue"), given("price"), 0) < 0).cast(pl.Int64)
    money = pl.coalesce(
        given("revenue"), quantity * given("price") - given("discount").fill_null(0)
    )
    money = pl.when(quantity < 0).then(-money.abs()).otherwise(money)  # however a refund is signed
    cancelled = given("cancelled").is_not_null() | given("status").cast(
        pl.Int8, strict=False
    ).eq_missing(1)
    if columns.keys() & {"cancelled", "status"} and (count := lines.select(cancelled.sum()).item()):
        notes.append(f"{table.name}: {counted(count, 'line')} of cancelled orders left out.")
    if lines.is_empty():
        notes.append(f"{table.name} has no lines.")
    found = lines.lazy().select(
        date=looked_up(pl.col("date"), dates["text"], dates["date"]),
        sku="sku",
        quantity=pl.when(~cancelled).then(quantity),
        revenue=money.round(9) + 0.0,
        currency=given("currency").cast(pl.Categorical),
        order_id=given("order_id"),
        channel=given("channel").cast(pl.Categorical),
    )
    spelt = (
        lines.lazy()
        .select(given("currency").unique().drop_nulls().cast(pl.String))
        .collect()
        .to_series()
    )
    codes = spelt.str.to_uppercase().replace(CURRENCY_CODES)
    if currency:  # a bare sign stands for the currency that the user named
        codes = codes.replace(["$", "KR", "KR.", "¥"], currency.upper())
    usual = (
        codes[0]
        if codes.n_unique() == 1 and "currency" not in columns
        else currency and currency.upper()
    )
    named = looked_up(pl.col("currency"), spelt, codes.cast(pl.Categorical)).fill_null(
        pl.lit(usual, pl.Categorical)
    )
    return found.with_columns(currency=named).collect(engine="streaming")

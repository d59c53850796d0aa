"""Work out what each line of sales says: its units, its revenue and its currency."""

from collections.abc import Collection

import polars as pl

from dyelot.io.readers.amounts import CURRENCY_CODES
from dyelot.io.readers.distinct_values import map_categories
from dyelot.io.readers.fields import normalise_heading
from dyelot.io.readers.table import SHEET
from dyelot.retail.sales.arithmetic import has, mostly_equal
from dyelot.retail.sales.cells import AMOUNTS
from dyelot.retail.sales.meanings import RETURNED, VOID
from dyelot.retail.sales.sheet import SalesSheet

LINE = {
    "date": pl.Date(),
    "sku": pl.String(),
    "quantity": pl.Int64(),
    "revenue": pl.Float64(),
    **dict.fromkeys(("currency", "order_id", "channel"), pl.String()),
    "price": pl.Float64(),
    "discount": pl.Float64(),
}
"""A line that was called off has a null quantity: it only displaces its order's earlier lines.

`price` is a unit's and `discount` the line's, both signed as the file states them.
"""

_BARE_SIGNS = ["$", "KR", "KR.", "¥"]  # each could be several currencies
_DECIMALS = 9  # of revenue: rounding to them drops the error of multiplying floats
_UNNAMED_SHEET = r"(?i)^(sheet|tabelle|feuil|blad|hoja|foglio|page|part)\s*\d*$"


def derive_lines(sheet: SalesSheet, cells: pl.DataFrame, dates: pl.DataFrame) -> pl.DataFrame:
    """Turn a file's cells into `LINE`. `dates` has the `date` for each `text`."""
    date = map_categories(pl.col("date"), dates["text"], dates["date"])
    rows = _with_every_field(_with_sheets_as_channels(sheet, cells, date))
    quantity = pl.col("quantity")
    if RETURNED in cells.columns:
        quantity = pl.when(RETURNED).then(-quantity.abs()).otherwise(quantity)
    quantity, revenue = _less_refunds(sheet, cells, quantity, _revenue(quantity))
    if VOID in cells.columns:
        quantity = pl.when(~pl.col(VOID)).then(quantity)
    lines = rows.select(
        date=date,
        sku="sku",
        quantity=quantity,
        revenue=revenue.round(_DECIMALS) + 0.0,  # adding zero turns -0.0 into 0.0
        currency=pl.col("currency").cast(pl.Categorical),
        order_id="order_id",
        channel=pl.col("channel").cast(pl.Categorical),
        price="price",
        discount="discount",
    )
    codes = _currency_codes(rows, sheet.columns, sheet.settings.currency)
    return lines.with_columns(currency=codes).collect(engine="streaming")


def _with_sheets_as_channels(sheet: SalesSheet, cells: pl.DataFrame, date: pl.Expr) -> pl.DataFrame:
    """Sheets that follow each other in time are periods, and those side by side are channels."""
    if SHEET not in cells.columns or "channel" in cells.columns or "channel" in sheet.settings.map:
        return cells
    days = cells.select(pl.col(SHEET).cast(pl.String), date=date)
    spans = days.group_by(SHEET).agg(first=pl.min("date"), last=pl.max("date")).sort("first")
    overlap = (spans["first"] <= spans["last"].shift()).any()
    if not overlap or spans[SHEET].str.contains(_UNNAMED_SHEET).any():
        return cells
    sheet.reading.columns["channel"] = "each sheet's name"
    return cells.with_columns(channel=SHEET)


def _with_every_field(cells: pl.DataFrame) -> pl.LazyFrame:
    """Add as nulls the fields that a file may lack."""
    kinds = {
        **dict.fromkeys(AMOUNTS, pl.Float64()),
        **dict.fromkeys(("currency", "order_id", "channel"), pl.String()),
    }
    return cells.lazy().with_columns(
        pl.lit(None, kind).alias(name) for name, kind in kinds.items() if name not in cells.columns
    )


def _less_refunds(
    sheet: SalesSheet, cells: pl.DataFrame, quantity: pl.Expr, revenue: pl.Expr
) -> tuple[pl.Expr, pl.Expr]:
    """Take a line's refunded or cancelled units off it, with their share of its revenue."""
    columns = [
        name for name in ("refunded_quantity", "cancelled_quantity") if name in cells.columns
    ]
    if "net_quantity" in cells.columns:
        taken_off = (pl.col("quantity") - pl.col("net_quantity")).fill_null(0)
    elif columns:
        taken_off = pl.sum_horizontal(pl.col(columns).abs())
    else:
        return quantity, revenue
    taken_off = pl.when(quantity >= 0).then(taken_off).otherwise(0).cast(pl.Int64)
    if units := cells.select(taken_off.sum()).item():
        sheet.reading.totals["Taken off"] = f"{units:,} refunded or cancelled, of the units ordered"
    kept = quantity - taken_off
    if _is_net(sheet, cells, kept, taken_off):
        return kept, revenue
    # A line of no units is a return by itself, and its amount is all that went back.
    pro_rata = pl.when(quantity > 0).then(revenue * kept / quantity)
    alone = pl.coalesce(-pl.col("revenue").abs(), kept * pl.col("price").abs())
    return kept, pl.when(taken_off != 0).then(pro_rata.otherwise(alone)).otherwise(revenue)


def _is_net(sheet: SalesSheet, cells: pl.DataFrame, kept: pl.Expr, taken_off: pl.Expr) -> bool:
    """Whether the stated revenue is that of the units kept already."""
    if not has(cells, "revenue"):
        return False
    if normalise_heading(sheet.heading("revenue")).startswith("net"):
        return True
    if sheet.dialect.is_vendors or not has(cells, "price"):
        return False
    refunded = cells.filter(taken_off != 0).select("revenue", of_kept=kept * pl.col("price"))
    return mostly_equal(refunded["of_kept"], refunded["revenue"])


def _revenue(quantity: pl.Expr) -> pl.Expr:
    """Return the line's total if it is stated, and else what its price comes to."""
    stated = pl.col("revenue")
    stated = pl.when(quantity < 0).then(-stated.abs()).otherwise(stated)  # however it is signed
    gross = quantity * pl.col("price")
    discounted = gross.abs() - pl.col("discount").abs().fill_null(0)
    is_refund = (quantity < 0) | (gross < 0)
    from_price = pl.when(is_refund).then(-discounted).otherwise(discounted)
    return pl.coalesce(stated, from_price)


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
    stated = map_categories(pl.col("currency"), spellings, codes.cast(pl.Categorical))
    return stated.fill_null(pl.lit(default, pl.Categorical))

"""Returns and voids that a file marks without a status or a type: by a yes, a count or a sign."""

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers.amounts import try_parse_amounts
from dyelot.retail.sales.arithmetic import has, money_fields
from dyelot.retail.sales.meanings import mark_returns
from dyelot.retail.sales.sheet import SalesSheet

_YES = ["yes", "y", "true", "t", "x", "ja", "oui", "si", "sí", "1"]
_NO = ["no", "n", "false", "f", "-", "nein", "nee", "non", "0", "null"]


def apply_flags(sheet: SalesSheet, cells: pl.DataFrame) -> pl.DataFrame:
    """Turn such marks into `cancelled`, `refunded_quantity` and `RETURNED`."""
    if has(cells, "cancelled"):  # a yes, or the day on which it was
        cells = cells.with_columns(pl.when(~_says("cancelled", _NO)).then("cancelled"))
    if has(cells, "returned", "quantity"):
        cells = _with_returned_units(sheet, cells)
    if has(cells, "return_flag"):
        cells = mark_returns(cells, _says("return_flag", _YES))
    return _with_refunds_by_sign(sheet, cells)


def _says(field: str, words: list[str]) -> pl.Expr:
    return pl.col(field).str.to_lowercase().is_in(words)


def _with_returned_units(sheet: SalesSheet, cells: pl.DataFrame) -> pl.DataFrame:
    """`Returned` may say yes or no, count units, or be money."""
    if has(cells, "refunded_quantity") or has(cells, "net_quantity"):
        sheet.forget("returned", "another column has the returns")
        return cells
    counts = try_parse_amounts(cells["returned"].replace("-", None))
    if counts is None and cells.select(_says("returned", _YES + _NO).all()).item():
        whole_line = pl.when(_says("returned", _YES)).then("quantity")
        return cells.with_columns(refunded_quantity=whole_line)
    if counts is None or (counts % 1 != 0).any() or cells["returned"].str.contains(r"\p{Sc}").any():
        sheet.forget("returned", "no units")
        return cells
    if (counts.abs() > cells["quantity"].abs()).any():
        heading = sheet.heading("returned")
        raise InputError(
            f"{sheet.name}: {heading!r} may be units or money. If units, pass --map "
            f"'refunded_quantity={heading}'. To leave it out, pass --map returned=."
        )
    return cells.with_columns(refunded_quantity=counts)


def _with_refunds_by_sign(sheet: SalesSheet, cells: pl.DataFrame) -> pl.DataFrame:
    """Where no quantity is negative, negative money for a SKU that also sells is a return."""
    money = money_fields(cells)
    if sheet.dialect.is_vendors or not money or not has(cells, "quantity"):
        return cells
    amount = pl.coalesce(money)
    if not cells.select((amount < 0).any() & (pl.col("quantity") >= 0).all()).item():
        return cells
    return mark_returns(cells, (amount < 0) & (amount > 0).any().over("sku"))

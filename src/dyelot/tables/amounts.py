"""Quantities and money as people spell them: `1.234,50 €`, `$1,234.50`, `(5.00)`, `5-`."""

from collections.abc import Mapping

import polars as pl

from dyelot.tables.table import ROW, Table

_UNIT = r"[A-Za-z]{0,2}\p{Sc}|[A-Z]{3}|kr\.?|zł|Kč"
_AMOUNT = (
    rf"^(?<open>[(+\-−]?)\s*(?<before>{_UNIT})?\s*(?<sign>[+\-−]?)\s*(?<digits>[.,]?\d(?:[\d.,'’\s]*\d)?)"
    rf"(?:[.,]-?)?\s*(?<after>{_UNIT})?\s*(?<close>[)\-]?)$"
)
CURRENCY_CODES = {
    "€": "EUR",
    "£": "GBP",
    "₹": "INR",
    "US$": "USD",
}  # a bare $ or kr could be several


def parse_amounts(
    table: Table, columns: Mapping[int, pl.DataFrame], decimal: str | None
) -> dict[int, pl.DataFrame]:
    """Read the distinct spellings in some columns, each as `text` with its first `ROW`.

    Returns `text`, `value` and `currency` by column. Unless `decimal` is given, all the columns
    together decide whether the point or the comma is the decimal mark.
    """
    rows = pl.concat(
        part.drop_nulls("text").with_columns(column=at) for at, part in columns.items()
    )
    rows = rows.sort(ROW).with_columns(pl.col("text").str.extract_groups(_AMOUNT).struct.unnest())
    rows = rows.with_columns(_reading(".", ",").alias("."), _reading(",", ".").alias(","))
    fitting = [mark for mark in decimal or ".," if not rows[mark].has_nulls()]
    if not fitting:
        mark = decimal or min(".,", key=lambda mark: rows[mark].null_count())
        wrong = rows.filter(pl.col(mark).is_null()).row(0, named=True)
        other = wrong["."] is not None or wrong[","] is not None
        why = f" with this file's decimal mark ({mark})" * other
        raise table.fault(
            wrong[ROW], f"{wrong['text'][:40]!r} is not a number{why}", wrong["column"]
        )
    unclear = rows.filter(pl.col(fitting[0]) != pl.col(fitting[-1]))
    for row, text, column in unclear.select(ROW, "text", "column").head(1).rows():
        raise table.fault(
            row,
            f"the mark in {text!r} could mark decimals or thousands, and no other line tells. "
            "Set decimal (--decimal) to '.' or ','.",
            column,
        )
    negative = pl.concat_str("open", "sign", "close", ignore_nulls=True).str.contains(r"[(\-−]")
    rows = rows.with_columns(
        value=pl.when(negative).then(-pl.col(fitting[0])).otherwise(fitting[0]),
        currency=pl.coalesce("before", "after").replace(CURRENCY_CODES),
    )
    return {at: rows.filter(column=at).select("text", "value", "currency") for at in columns}


def _reading(mark: str, grouping: str) -> pl.Expr:
    digits, group = pl.col("digits"), f"[{grouping}'’\\s]"
    valid = digits.str.contains(
        rf"^(\d*|[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}})([{mark}]\d+)?$"
    )
    plain = digits.str.replace_all(group, "").str.replace(",", ".", literal=True)
    value = (
        pl.when(valid)
        .then(plain)
        .otherwise(pl.col("text").str.extract(r"^\d+(\.\d+)?[eE][+-]?\d\d?$", 0))
    )
    return value.cast(pl.Float64, strict=False)

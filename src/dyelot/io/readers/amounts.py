"""Quantities and money as people spell them: `1.234,50 €`, `$1,234.50`, `(5.00)`, `5-`."""

from collections.abc import Mapping

import polars as pl

from dyelot.io.readers.table import ROW, Table

LARGEST = 1e12  # no likely amount reaches this
MOST_QUOTED = 40  # characters of a cell in a message
# A bare $ or kr could be several currencies.
CURRENCY_CODES = {"€": "EUR", "£": "GBP", "₹": "INR", "US$": "USD"}

_MARKS = (".", ",")
_PIN = "e0"
_UNIT = r"[A-Za-z]{0,2}\p{Sc}|[A-Z]{3}|kr\.?|zł|Kč"
_AMOUNT = (
    rf"^'?(?<open>[(+\-−]?)\s*(?<before>{_UNIT})?\s*(?<sign>[+\-−]?)\s*"
    r"(?<digits>[.,]?\d(?:[\d.,'’\s]*\d)?)(?:[.,]-?)?"
    rf"\s*(?<after>{_UNIT})?\s*(?<close>[)\-]?)"
    r"\s*(?:(?<side>(?i:cr|dr))\.?)?$"
)
_SCIENTIFIC = r"^-?(\d+(?:\.\d+)?[eE][+-]?\d\d?)$"
_POINT_OR_THOUSANDS = r"^-?[1-9]\d{0,2}\.\d{3}$"


def plain_amount(text: pl.Expr, *, whole: bool, pointed: bool = False) -> pl.Expr:
    """The fast path: read `12` or `-3.5`, and give null for what needs `parse_amounts`.

    A `whole` number may be spelt `3.0000` only if `pointed`, which is slower.
    """
    number = text.cast(pl.Int64 if whole and not pointed else pl.Float64, strict=False)
    likely = number.abs() < LARGEST
    if whole and pointed:
        return pl.when(likely, number == number.floor()).then(number.cast(pl.Int64, strict=False))
    return pl.when(likely).then(number)


def point_may_group(text: pl.Expr) -> pl.Expr:
    """Mark amounts like `24.000`, which need another to settle what their point is."""
    return text.str.slice(-len(".000"), 1) == "."


def settles_point(texts: pl.Series) -> bool:
    """Whether some amount, such as `24.50`, shows that the point is the decimal mark."""
    decimal = texts.str.contains(r"^-?\d*\.\d+$") & ~texts.str.contains(_POINT_OR_THOUSANDS)
    return decimal.any()


def pinned(text: pl.Expr, is_number: pl.Expr) -> pl.Expr:
    """Give typed numbers an exponent, with which they read the same under either decimal mark."""
    is_fraction = is_number & text.str.contains(r"^-?\d+\.\d+$")
    return pl.when(is_fraction).then(text + _PIN).otherwise(text)


def quoted(text: str) -> str:
    """Quote an amount in a message, as the file has it."""
    return repr(text.removesuffix(_PIN)[:MOST_QUOTED])


def try_amounts(texts: pl.Series) -> pl.Series | None:
    """Read a column as signed floats, or return None if it is not a column of amounts.

    Null stays null. Where the column allows either decimal mark, as `1,200` alone does, a mark is
    taken for the decimal one: `parse_amounts` is what refuses that.
    """
    texts = texts.cast(pl.String)
    spellings = texts.drop_nulls().unique().to_frame("text")
    if spellings.is_empty():
        return None
    readings = _readings(spellings)
    fitting = [mark for mark in _MARKS if not readings[mark].has_nulls()]
    if not fitting:
        return None
    mark = min(fitting, key=lambda mark: readings[mark].sum())
    values = readings.select(_signed(pl.col(mark))).to_series()
    return texts.replace_strict(readings["text"], values, default=None, return_dtype=pl.Float64)


def is_amount(texts: pl.Series) -> pl.Series:
    """Mark the texts that are an amount under either decimal mark."""
    readings = _readings(texts.to_frame("text"))
    return readings.select(pl.any_horizontal(pl.col(*_MARKS).is_not_null())).to_series()


def parse_amounts(
    table: Table, columns: Mapping[int, pl.DataFrame], decimal: str | None
) -> dict[int, pl.DataFrame]:
    """Read the distinct spellings in some columns, each as `text` with its first `ROW`.

    Returns `text`, `value` and `currency` by column. Unless `decimal` is given, all the columns
    together decide whether the point or the comma is the decimal mark.
    """
    spellings = pl.concat(
        part.drop_nulls("text").with_columns(column=at) for at, part in columns.items()
    )
    readings = _readings(spellings.sort(ROW))
    mark = _decimal_mark(table, readings, decimal)
    amounts = readings.with_columns(
        value=_signed(pl.col(mark)).over("column"),
        currency=pl.coalesce("before", "after").replace(CURRENCY_CODES),
    )
    return {at: amounts.filter(column=at).select("text", "value", "currency") for at in columns}


def _readings(spellings: pl.DataFrame) -> pl.DataFrame:
    """Add the groups of `_AMOUNT`, and under each of `_MARKS` the size if that marks decimals."""
    parts = spellings.with_columns(pl.col("text").str.extract_groups(_AMOUNT).struct.unnest())
    return parts.with_columns(_size(".", grouping=","), _size(",", grouping="."))


def _signed(size: pl.Expr) -> pl.Expr:
    """Give the sizes of one column's `_readings` their signs."""
    marks = pl.concat_str("open", "sign", "close", ignore_nulls=True)
    minus = marks.str.contains(r"[(\-−]") | pl.col("text").str.starts_with("-")
    return pl.when(minus | _is_contra(size)).then(-size).otherwise(size)


def _is_contra(size: pl.Expr) -> pl.Expr:
    """Mark the amounts whose `CR` or `DR` stands for a minus.

    A sale is a credit in the sales account and a debit in the customer's. So beside bare amounts
    the marked side is the exception, and where all are marked, the smaller side is.
    """
    side = pl.col("side").str.to_lowercase()
    credit, debit = side.eq_missing("cr"), side.eq_missing("dr")
    some_are_bare = (side.is_null() & (size != 0)).any()
    credit_is_smaller = (size * credit).sum() <= (size * debit).sum()
    credit_is_contra = pl.when(some_are_bare).then(credit.any()).otherwise(credit_is_smaller)
    return pl.when(credit_is_contra).then(credit).otherwise(debit)


def _size(mark: str, *, grouping: str) -> pl.Expr:
    digits = pl.col("digits")
    group = f"[{grouping}'’\\s]"
    grouped = rf"[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}}"
    valid = digits.str.contains(rf"^(\d*|{grouped})([{mark}]\d+)?$")
    plain = digits.str.replace_all(group, "").str.replace(",", ".", literal=True)
    number = pl.when(valid).then(plain).otherwise(pl.col("text").str.extract(_SCIENTIFIC))
    return number.cast(pl.Float64, strict=False).alias(mark)


def _decimal_mark(table: Table, readings: pl.DataFrame, decimal: str | None) -> str:
    """Return the mark that reads every amount. Raise if neither does, or both do and disagree."""
    allowed = (decimal,) if decimal else _MARKS
    fitting = [mark for mark in allowed if not readings[mark].has_nulls()]
    if not fitting:
        likeliest = min(allowed, key=lambda mark: readings[mark].null_count())
        wrong = readings.filter(pl.col(likeliest).is_null()).row(0, named=True)
        message = f"{wrong['text'][:MOST_QUOTED]!r} is not a number"
        if any(wrong[mark] is not None for mark in _MARKS):
            message += f" with this file's decimal mark ({likeliest})"
        raise table.fault(wrong[ROW], message, wrong["column"])
    if len(fitting) > 1:
        unclear = readings.filter(pl.col(".") != pl.col(","))
        if not unclear.is_empty():
            first = unclear.row(0, named=True)
            raise table.fault(
                first[ROW],
                f"the mark in {first['text']!r} could mark decimals or thousands, and no other "
                "line tells. Set decimal (--decimal) to '.' or ','.",
                first["column"],
            )
    return fitting[0]

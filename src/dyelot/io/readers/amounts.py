"""Parse quantities and money as people write them: `1.234,50 €`, `$1,234.50`, `(5.00)`, `5-`."""

from typing import NamedTuple

import polars as pl

from dyelot.io.readers.distinct_values import fitting_choices
from dyelot.io.readers.table import ROW, Table
from dyelot.settings import DecimalMark

MAX_AMOUNT = 1e12  # no plausible quantity or price is this large
_MAX_QUOTED_CHARACTERS = 40  # how much of a cell an error message shows
# A bare $ or kr is not listed, because either could mean several currencies.
CURRENCY_CODES = {
    **{"€": "EUR", "£": "GBP", "₹": "INR", "₽": "RUB", "Rp": "IDR", "Rp.": "IDR", "RM": "MYR"},
    **{"руб": "RUB", "руб.": "RUB", "грн": "UAH"},  # noqa: RUF001
    **{"US$": "USD", "AU$": "AUD", "A$": "AUD", "CA$": "CAD", "C$": "CAD", "NZ$": "NZD"},
}

_DECIMAL_MARKS: tuple[DecimalMark, ...] = (".", ",")
_ZERO_EXPONENT = "e0"
_CURRENCY = (
    r"(?:[A-Za-z]{1,2} ?)?\p{Sc}|[A-Z]{3}|RM|TL|R"
    r"|(?:kr|Kr|zł|Kč|Rp|Rs|Ft|Fr|lei|руб|р|грн|лв)\.?"  # noqa: RUF001  (these are Cyrillic)
)
_AMOUNT = (
    rf"^'?(?<open>[(+\-−]?)\s*(?<before>{_CURRENCY})?\s*(?<sign>[+\-−]?)\s*"
    r"(?<digits>[.,]?\d(?:[\d.,'’\s]*\d)?)(?:[.,]-?)?"
    rf"\s*(?<after>{_CURRENCY})?\s*(?<close>[)\-]?)"
    r"\s*(?:(?<side>(?i:cr|dr))\.?)?$"
)
_SCIENTIFIC = r"^-?(\d+(?:\.\d+)?[eE][+-]?\d\d?)$"
_AMBIGUOUS_POINT = r"^-?[1-9]\d{0,2}\.\d{3}$"


def parse_plain_amount(text: pl.Expr, *, as_integer: bool) -> pl.Expr:
    """Parse plain numbers such as `12` or `-3.5` quickly, giving null for any other text.

    The texts that give null need the slower `parse_amounts`. With `as_integer`, only integers are
    accepted, which is faster still.
    """
    number = text.cast(pl.Int64 if as_integer else pl.Float64, strict=False)
    return pl.when(number.abs() < MAX_AMOUNT).then(number)


def may_have_thousands_point(text: pl.Expr) -> pl.Expr:
    """Return whether each amount has a point before its last three characters, as `24.000` has.

    Such a point could be a decimal point or a thousands separator, and only another amount in the
    file can show which.
    """
    return text.str.slice(-len(".000"), 1) == "."


def proves_decimal_point(texts: pl.Series) -> bool:
    """Return whether any amount proves that the point is the decimal mark, as `24.50` does."""
    has_decimal_point = texts.str.contains(r"^-?\d*\.\d+$") & ~texts.str.contains(_AMBIGUOUS_POINT)
    return has_decimal_point.any()


def protect_decimal_point(text: pl.Expr, is_number: pl.Expr) -> pl.Expr:
    """Append `e0` to decimals that the file stores as numbers, so `1.125` becomes `1.125e0`.

    Scientific notation is parsed the same way under either decimal mark, so the point of such a
    number cannot be mistaken for a thousands separator. `is_number` marks these cells.
    """
    is_fraction = is_number & text.str.contains(r"^-?\d+\.\d+$")
    return pl.when(is_fraction).then(text + _ZERO_EXPONENT).otherwise(text)


def quote_amount(text: str) -> str:
    """Quote an amount for a message, shortened and without the `e0` that dyelot may have added."""
    return repr(text.removesuffix(_ZERO_EXPONENT)[:_MAX_QUOTED_CHARACTERS])


def try_parse_amounts(texts: pl.Series) -> pl.Series | None:
    """Parse a column of amounts as signed floats, or return None if any text is not an amount.

    Nulls stay null, and a column of only nulls gives None. If a separator could mark either
    decimals or thousands, as in `1,200` alone, it is taken to mark decimals. `parse_amounts` raises
    an error for that ambiguity instead.
    """
    texts = texts.cast(pl.String)
    distinct = texts.drop_nulls().unique().to_frame("text")
    if distinct.is_empty():
        return None
    candidates = _parse_with_each_mark(distinct)
    valid_marks = [mark for mark in _DECIMAL_MARKS if not candidates[mark].has_nulls()]
    if not valid_marks:
        return None
    mark = min(valid_marks, key=lambda mark: candidates[mark].sum())
    values = candidates.select(_apply_signs(pl.col(mark))).to_series()
    return texts.replace_strict(candidates["text"], values, default=None, return_dtype=pl.Float64)


def is_amount(texts: pl.Series) -> pl.Series:
    """Return whether each text is a valid amount with either a decimal point or a decimal comma."""
    candidates = _parse_with_each_mark(texts.to_frame("text"))
    return candidates.select(pl.any_horizontal(pl.col(*_DECIMAL_MARKS).is_not_null())).to_series()


class ParsedAmounts(NamedTuple):
    """The distinct texts of a table's amount columns, parsed."""

    amounts: pl.DataFrame
    """Each `ROW`, `column` and `text`, with its `value` and `currency`, or else a `problem`."""
    decimal: DecimalMark | None
    """The decimal mark that the amounts show, or None if they fit both marks."""


def parse_amounts(
    table: Table,
    texts: pl.DataFrame,
    decimal: DecimalMark | None = None,
    usual_decimal: DecimalMark | None = None,
) -> ParsedAmounts:
    """Parse the distinct texts of a table's amount columns into numbers and currencies.

    `texts` has each `text` with the index of its `column` and the first `ROW` that holds it. Unless
    `decimal` is given, the decimal mark is inferred from all the columns together. If they leave it
    ambiguous, `usual_decimal` is used, and without that `InputError` is raised.
    """
    candidates = _parse_with_each_mark(texts.drop_nulls("text").sort(ROW))
    if not decimal:
        candidates = _with_own_marks(candidates)
    marks = fitting_choices(candidates, [decimal] if decimal else _DECIMAL_MARKS)
    mark = usual_decimal if usual_decimal and usual_decimal in marks else marks[0]
    if len(marks) > 1 and not usual_decimal:
        _refuse_ambiguous_amounts(table, candidates)
    fits_other_mark = pl.any_horizontal(pl.col(*_DECIMAL_MARKS).is_not_null())
    problem = (
        pl.when(fits_other_mark)
        .then(pl.lit(f"is not a number when {mark!r} is the decimal mark, as it is for this file"))
        .otherwise(pl.lit("is not a number"))
    )
    amounts = candidates.select(
        ROW,
        "column",
        "text",
        value=_apply_signs(pl.col(mark)).over("column"),
        currency=pl.coalesce("before", "after").str.replace(" ", "").replace(CURRENCY_CODES),
        problem=pl.when(pl.col(mark).is_null()).then(problem),
    )
    return ParsedAmounts(amounts, mark if len(marks) == 1 else None)


def _parse_with_each_mark(distinct: pl.DataFrame) -> pl.DataFrame:
    """Parse the `text` column twice: once with a decimal point, and once with a decimal comma.

    Adds the named groups of `_AMOUNT`, and two columns named "." and "," that hold the unsigned
    value under that decimal mark, or null if the text is invalid under it.
    """
    parts = distinct.with_columns(pl.col("text").str.extract_groups(_AMOUNT).struct.unnest())
    return parts.with_columns(
        _parse_magnitude(".", grouping=","), _parse_magnitude(",", grouping=".")
    )


def _with_own_marks(candidates: pl.DataFrame) -> pl.DataFrame:
    """If columns clearly differ in their decimal marks, let each clear column keep its own.

    An export may write a quantity as `1.0` and a price as `0,90 €`.
    """
    point, comma = pl.col("."), pl.col(",")
    needs_point, needs_comma = (
        (one.is_not_null() & other.is_null()).any().over("column")
        for one, other in ((point, comma), (comma, point))
    )
    only_point, only_comma = needs_point & ~needs_comma, needs_comma & ~needs_point
    if not candidates.select(only_point.any() & only_comma.any()).item():
        return candidates
    own = pl.when(only_point).then(point).when(only_comma).then(comma)
    return candidates.with_columns(own.otherwise(mark).alias(mark) for mark in _DECIMAL_MARKS)


def _apply_signs(magnitude: pl.Expr) -> pl.Expr:
    """Negate the amounts that have a minus sign, brackets, or a `CR` or `DR` that means minus.

    The expression needs the columns that `_parse_with_each_mark` adds, for one column of a table.
    """
    sign_characters = pl.concat_str("open", "sign", "close", ignore_nulls=True)
    has_minus = sign_characters.str.contains(r"[(\-−]") | pl.col("text").str.starts_with("-")
    return (
        pl.when(has_minus | _has_negative_credit_or_debit_suffix(magnitude))
        .then(-magnitude)
        .otherwise(magnitude)
    )


def _has_negative_credit_or_debit_suffix(magnitude: pl.Expr) -> pl.Expr:
    """Return whether each amount's `CR` (credit) or `DR` (debit) suffix means that it is negative.

    A sale is a credit in the sales account but a debit in the customer's account, so the column
    must show which side is negative. If some amounts have no suffix, `CR` is negative, or `DR` if
    there is no `CR`. If every amount has a suffix, the side with the smaller total is negative.
    """
    side = pl.col("side").str.to_lowercase()
    credit, debit = side.eq_missing("cr"), side.eq_missing("dr")
    some_are_unmarked = (side.is_null() & (magnitude != 0)).any()
    credit_is_smaller = (magnitude * credit).sum() <= (magnitude * debit).sum()
    credit_is_negative = pl.when(some_are_unmarked).then(credit.any()).otherwise(credit_is_smaller)
    return pl.when(credit_is_negative).then(credit).otherwise(debit)


def _parse_magnitude(decimal_mark: str, *, grouping: str) -> pl.Expr:
    """Parse the `digits` column as an unsigned float, or null if it does not fit these marks.

    `grouping` is the thousands separator, and an apostrophe or a space may also group digits.
    Scientific notation in `text` is accepted too. The result is named after `decimal_mark`.
    """
    digits = pl.col("digits")
    separator = f"[{grouping}'’\\s]"
    grouped = rf"[1-9]\d{{0,2}}({separator}\d{{2,3}})*{separator}\d{{3}}"
    is_valid = digits.str.contains(rf"^(\d*|{grouped})([{decimal_mark}]\d+)?$")
    normalised = digits.str.replace_all(separator, "").str.replace(",", ".", literal=True)
    number = pl.when(is_valid).then(normalised).otherwise(pl.col("text").str.extract(_SCIENTIFIC))
    return number.cast(pl.Float64, strict=False).alias(decimal_mark)


def _refuse_ambiguous_amounts(table: Table, candidates: pl.DataFrame) -> None:
    """Raise for the first amount whose value depends on the decimal mark, such as `1,200`."""
    point, comma = pl.col("."), pl.col(",")
    for first in candidates.filter(point.ne_missing(comma)).head(1).iter_rows(named=True):
        raise table.error_at(
            first[ROW],
            f"the separator in {first['text']!r} could mark decimals or thousands, and no "
            "other amount in the file shows which. Set decimal (--decimal) to '.' or ','.",
            first["column"],
        )

"""Tell sales from returns and from what is neither, by each row's type and status."""

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers.fields import normalise_heading
from dyelot.retail.sales.arithmetic import has, money_fields
from dyelot.retail.sales.dialects.dialect import without
from dyelot.retail.sales.sheet import SalesSheet
from dyelot.retail.sales.words import RowType, status_meaning, type_meaning
from dyelot.settings import Meaning

RETURNED, VOID = "is_return", "is_void"
"""Columns that mark a return, however it is signed, and a line that was called off."""
_MOST_WORDS = 40  # a column with more distinct values holds no statuses or types
_MOST_NAMED = 12
_CODES = (("S", "R"), ("SI", "SC"), ("I", "C"))  # for a sale and a return
_STATUSES = ("status", "payment_status", "line_status")


def mark_returns(cells: pl.DataFrame, is_return: pl.Expr) -> pl.DataFrame:
    """Mark more lines as returns, beside any that are marked already."""
    if has(cells, RETURNED):
        is_return |= pl.col(RETURNED)
    return cells.with_columns(is_return.fill_null(False).alias(RETURNED))


def apply_types(sheet: SalesSheet, cells: pl.DataFrame) -> pl.DataFrame:
    """Leave out the rows that are no sale, and mark the returns."""
    if "type" not in cells.columns:
        return cells
    meanings = _type_meanings(sheet, cells)
    if not meanings:  # such as the products' type
        del sheet.reading.columns["type"]
        return cells.drop("type")
    for word in _words_meaning(meanings, "none"):
        cells = without(cells, pl.col("type") == word, f"of type {word!r}", sheet.reading)
    returns = _words_meaning(meanings, "return") + _words_meaning(meanings, "refunded")
    cells = cells.with_columns(pl.col("type").is_in(returns).alias(RETURNED))
    return _with_sales_positive(sheet, cells)


def _with_sales_positive(sheet: SalesSheet, cells: pl.DataFrame) -> pl.DataFrame:
    """A ledger of stock writes a sale as units going out, and money coming in."""
    money = money_fields(cells)
    if "quantity" not in cells.columns or not money:
        return cells
    sales = cells.select("quantity", money=money[0]).filter(cells[RETURNED].ne_missing(True))
    if 2 * ((sales["quantity"] < 0) & (sales["money"] > 0)).sum() <= sales.height:
        return cells
    sheet.explain("quantity", "(negative for a sale)")
    return cells.with_columns(-pl.col("quantity"))


def _words_meaning(meanings: dict[str, Meaning], meaning: Meaning) -> list[str]:
    return [word for word in meanings if meanings[word] == meaning]


def _distinct(cells: pl.DataFrame, field: str) -> list[str]:
    return sorted(cells[field].unique().drop_nulls().cast(pl.String))


def _told(sheet: SalesSheet, word: str) -> Meaning | None:
    told = {normalise_heading(known): meaning for known, meaning in sheet.settings.meanings.items()}
    return told.get(normalise_heading(word))


def _type_meanings(sheet: SalesSheet, cells: pl.DataFrame) -> dict[str, Meaning]:
    """Return nothing if the column is not one of row types."""
    words = _distinct(cells, "type")
    if len(words) > _MOST_WORDS:
        return {}
    found: dict[str, RowType | None] = {w: _told(sheet, w) or type_meaning(w) for w in words}
    for sale, refund in _CODES:
        if set(words) == {sale, refund}:
            found = {sale: found[sale] or "sale", refund: found[refund] or "return"}
    is_sure = sheet.dialect.is_vendors or "type" in sheet.settings.map
    if not is_sure and not {"sale", "return", "order"} & set(found.values()):
        return {}
    with_sku = set(_distinct(cells.drop_nulls("sku"), "type"))
    # A type that never has a SKU heads or pays for the lines that do.
    found |= {word: "none" for word in words if word not in with_sku and not _told(sheet, word)}
    kinds = set(found.values())
    meanings: dict[str, Meaning] = {}
    for word, kind in found.items():
        meaning = _settled(kind, kinds) or sheet.dialect.other_types
        if meaning is None:
            raise InputError(
                f"{sheet.name}: rows have {word!r} under {sheet.heading('type')!r}, which may or "
                f"may not be a sale. Say which with --means '{word}=sale', '{word}=return' or "
                f"'{word}=none'. If that column is no row type, pass --map type=."
            )
        meanings[word] = meaning
    return meanings


def _settled(kind: RowType | None, kinds: set[RowType | None]) -> Meaning | None:
    """Some types are sales only in a file that has no plainer word for one."""
    if kind == "order":
        return None if "sale" in kinds else "sale"
    if kind == "other_side":
        return None if kinds & {"sale", "order"} else "sale"
    return kind


def apply_statuses(sheet: SalesSheet, cells: pl.DataFrame) -> pl.DataFrame:
    """Mark the lines that were called off or refunded, and say what each status holds."""
    if not {"cancelled", *_STATUSES} & set(cells.columns):
        return cells
    void = pl.col("cancelled").is_not_null() if "cancelled" in cells.columns else pl.lit(False)
    for field in _STATUSES:
        if field in cells.columns:
            meanings = _status_meanings(sheet, cells, field)
            if normalise_heading(sheet.heading(field)) == "state" and set(meanings.values()) <= {
                "sale"
            }:
                del sheet.reading.columns[field]  # as likely an address's
                continue
            _tell_units(sheet, cells, field, meanings)
            cells = _with_returns(cells, field, meanings)
            void |= pl.col(field).is_in(_words_meaning(meanings, "none"))
            if refunded := _words_meaning(meanings, "refunded"):
                void |= _is_refunded_sale(cells, pl.col(field).is_in(refunded))
    cells = cells.with_columns(void.fill_null(False).alias(VOID))
    sheet.reading.leave_out("of cancelled, refunded or unfinished orders", int(cells[VOID].sum()))
    return cells


def _status_meanings(sheet: SalesSheet, cells: pl.DataFrame, field: str) -> dict[str, Meaning]:
    meanings: dict[str, Meaning] = {}
    unknown = []
    for word in _distinct(cells, field):
        meaning = _told(sheet, word) or sheet.dialect.statuses.get(normalise_heading(word))
        meaning = meaning or status_meaning(word)
        meanings[word] = meaning or "sale"
        if meaning is None:
            unknown.append(word)
    if (
        unknown
        and len(meanings) <= _MOST_WORDS
        and normalise_heading(sheet.heading(field)) != "state"
    ):
        sheet.note(
            f"the statuses {', '.join(map(repr, unknown[:_MOST_NAMED]))} are not known, and count "
            f"as sales. If one is none, pass --means '{unknown[0]}=none'."
        )
    return meanings


def _tell_units(
    sheet: SalesSheet, cells: pl.DataFrame, field: str, meanings: dict[str, Meaning]
) -> None:
    if not meanings or len(meanings) > _MOST_WORDS:
        return
    units = cells.drop_nulls(field).group_by(pl.col(field).cast(pl.String)).agg(pl.sum("quantity"))
    parts = [
        f"{word} {count:,}" + ("" if meanings[word] == "sale" else " (no sale)")
        for word, count in units.sort(-pl.col("quantity"), field).rows()
    ]
    sheet.reading.totals[f"Units by {field.replace('_', ' ')}"] = ", ".join(parts)


def _with_returns(cells: pl.DataFrame, field: str, meanings: dict[str, Meaning]) -> pl.DataFrame:
    """A refunded row is itself the return if it is negative, or if another row has the sale."""
    returned = pl.col(field).is_in(_words_meaning(meanings, "return"))
    if words := _words_meaning(meanings, "refunded"):
        refunded = pl.col(field).is_in(words)
        returned |= refunded & (pl.col("quantity") < 0)
        if "order_id" in cells.columns:
            is_sold = pl.col(field).is_in(_words_meaning(meanings, "sale"))
            has_sale = is_sold.any().over("order_id", "sku") & pl.col("order_id").is_not_null()
            returned |= refunded & has_sale
    return mark_returns(cells, returned)


def _is_refunded_sale(cells: pl.DataFrame, refunded: pl.Expr) -> pl.Expr:
    """It is left out, unless the file takes it off by itself, in a column or in another row."""
    is_taken_off = pl.col(RETURNED) | (pl.col("quantity") < 0)
    if "refunded_quantity" in cells.columns:
        is_taken_off |= pl.col("refunded_quantity").fill_null(0) != 0
    by = "order_id" if "order_id" in cells.columns else "sku"
    return refunded & ~(refunded & is_taken_off).any().over(by)

"""Check that the price and the total are what their headings say."""

from collections.abc import Callable
from typing import NoReturn

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers.amounts import try_parse_amounts
from dyelot.io.readers.table import ROW
from dyelot.io.readings.checks import refuse_running_totals
from dyelot.io.readings.feed_file import FeedFile
from dyelot.io.readings.flags import flag, map_flag
from dyelot.io.readings.headings import bare_heading
from dyelot.io.readings.rows import column_words
from dyelot.io.readings.sql import sql_name
from dyelot.io.readings.words import split_words
from dyelot.retail.sales import arithmetic
from dyelot.retail.sales.arithmetic import MIN_EVIDENCE, ROUNDING, gross_of, money_fields

_MAX_WITH_TAX = 1.3  # times the price; no tax is higher
_MAX_ODD_LINES = 0.1  # of a file's lines
_SAMPLED_LINES = 100_000
_RATIOS_OF_CENTS = (40, 130)  # of a price in cents to its listed price, after markdowns or tax


def settle_total(file: FeedFile) -> None:
    """Leave out a `revenue` that is not each line's, or raise if the reading already has it."""
    if not file.has("revenue") or file.column("revenue") is None:
        return
    rows = file.rows
    has_prices = file.has("price") and rows["price"].abs().sum()
    if has_prices and rows["revenue"].count() and not rows["revenue"].abs().sum():
        file.revise(
            "revenue", None, "zero on every line, as formulas are before they are calculated"
        )
    elif not file.is_stated("revenue") and _is_order_total(file):
        file.revise("revenue", None, "the whole order's")


def refuse_misleading_amounts(
    file: FeedFile, listed_prices: Callable[[], pl.LazyFrame] | None
) -> None:
    """Raise for amounts in cents, running totals, and a price and a total that do not fit."""
    money = money_fields(file)
    refuse_running_totals(file, "quantity", *money)
    _refuse_cents(file, money, listed_prices)
    if not money or file.is_stated(money[0]):
        return
    if money[0] != "price":
        _refuse_running_total(file, money[0])
    if _is_vague(file, money[0]):
        check = _refuse_excessive_total if len(money) == 2 else _refuse_swapped_amount
        check(file, money[0])


def refuse_unused_refunds(file: FeedFile, lines: pl.DataFrame) -> None:
    """Raise for an unused column of money that was paid back on lines which count in full."""
    money, words = money_fields(file), file.vocabulary.words
    if not money or file.preset or file.has("refunded_quantity") or is_net_revenue(file):
        return
    columns = [
        column
        for column, heading in file.unused_columns().items()
        if words("refund").found_in(heading)
        and all(word in words("refund") or word in words("money") for word in split_words(heading))
    ]
    for column, cells in column_words(file, columns).items():
        refunds = try_parse_amounts(cells.filter(lines["quantity"] > 0))
        if refunds is not None and (refunded := float(refunds.abs().sum())):
            heading = file.table.header[column]
            total = float(lines.drop_nulls("quantity")["revenue"].sum())
            paid = file.source_as_sql(money[0])
            if money[0] == "price" and file.has("quantity"):
                paid += f" * {file.source_as_sql('quantity')}"
            net = map_flag("net_revenue", f"{paid} - COALESCE(ABS({sql_name(heading)}), 0)")
            raise InputError(
                f"{file.name}: {heading!r} has money that was paid back. With it taken off, the "
                f"revenue is {total - refunded:,.2f}: pass {net}. If it is taken off already, the "
                f"revenue is {total:,.2f}: pass {flag('ignore', heading)}."
            )


def is_net_revenue(file: FeedFile) -> bool:
    """Return whether the total's field or its heading says that refunds have been taken off."""
    is_named_net = file.has("revenue") and split_words(file.source("revenue"))[:1] == ("net",)
    return is_named_net or file.has("net_revenue")


def _is_vague(file: FeedFile, field: str) -> bool:
    """Return whether a heading such as `Total` or `Price` leaves open what it is the amount of."""
    bare, words = bare_heading(file.source(field), file.vocabulary), file.vocabulary.words
    return bare in words("vague_total") or bare in words("vague_price")


def _is_order_total(file: FeedFile) -> bool:
    """Return whether the `revenue` is an order's total, on its first line or on every line."""
    lines = arithmetic.lines_with_one_value_per_order(file, "revenue")
    if not lines["revenue"].count():
        return False
    if file.has("price"):
        gross = gross_of(lines)
        of_orders = lines.select(pl.lit(gross).sum().over("order_id")).to_series()
        line_gap, order_gap = ((lines["revenue"] - own).abs().sum() for own in (gross, of_orders))
        fits_orders = _is_vague(file, "revenue") or order_gap < line_gap
        return fits_orders and not arithmetic.mostly_equal(gross, lines["revenue"])
    orders, heading = lines["order_id"].n_unique(), file.source("revenue")
    if _is_vague(file, "revenue"):
        is_doubtful = orders >= MIN_EVIDENCE or lines["revenue"].count() == orders
    else:  # a shop that has a single price may well repeat it on each line
        is_doubtful = orders >= MIN_EVIDENCE and lines["revenue"].n_unique() > 1
        is_doubtful &= not file.vocabulary.words("of_a_line").found_in(heading)
    if is_doubtful:
        raise InputError(
            f"{file.name}: {heading!r} has one value for all the lines of an order, so it may be "
            f"the order's total. If it is each line's, pass {map_flag('revenue', heading)}. To "
            f"leave it out, pass {map_flag('revenue')}."
        )
    return False


def _refuse_cents(
    file: FeedFile, money: list[str], listed_prices: Callable[[], pl.LazyFrame] | None
) -> None:
    """Raise for amounts in cents, as their heading, another amount or the listed prices show."""
    words, rows = file.vocabulary.words, file.rows.head(_SAMPLED_LINES)
    if not money and not (file.is_given("price") or file.is_given("revenue")):
        for heading in file.unused_columns().values():
            if words("cents").found_in(heading) and words("money").found_in(heading):
                is_price = words("vague_price").found_in(heading) and not words("total").found_in(
                    heading
                )
                _refuse_as_cents(file, {"price" if is_price else "revenue": heading}, "its heading")
    columns = {field: file.source(field) for field in money if file.column(field) is not None}
    if named := {f: h for f, h in columns.items() if words("cents").found_in(h)}:
        _refuse_as_cents(file, named, "its heading")
    each = {field: rows[field] / (1 if field == "price" else rows["quantity"]) for field in money}
    whole = {f: h for f, h in columns.items() if (rows[f] % 1 == 0).all() and not file.is_stated(f)}
    if not whole or file.has_currency(money[0], symbols_only=True):
        return
    for field, other in zip(money, reversed(money), strict=True):
        if field in whole and _are_cents(each[field], each[other]):
            _refuse_as_cents(file, {field: whole[field]}, repr(file.source(other)))
    field = next(iter(whole))
    listed = [at for at, h in file.unused_columns().items() if words("listed_price").found_in(h)]
    for column, cells in column_words(file, listed).items():
        if _are_cents(each[field], try_parse_amounts(cells.head(_SAMPLED_LINES))):
            _refuse_as_cents(file, whole, repr(file.table.header[column]))
    if listed_prices and (each[field].abs() > _RATIOS_OF_CENTS[0]).mean() == 1:
        prices = (
            rows.lazy()
            .select("sku")
            .join(listed_prices().unique("sku"), on="sku", how="left", maintain_order="left")
        )
        if _are_cents(each[field], prices.collect()["full_price"]):
            _refuse_as_cents(file, whole, "the catalogue's full_price")


def _are_cents(prices: pl.Series, true_prices: pl.Series | None) -> bool:
    """Return whether most prices are about a hundred times what they should be."""
    if true_prices is None:
        return False
    fits = (prices / true_prices).abs().fill_nan(None).drop_nulls().is_between(*_RATIOS_OF_CENTS)
    return 2 * fits.sum() > len(fits)


def _refuse_as_cents(file: FeedFile, headings: dict[str, str], witness: str) -> NoReturn:
    """Raise for the fields in `headings`, which `witness` shows to be in cents."""
    first, *_ = headings.values()
    in_cents, as_they_stand = (
        " ".join(
            map_flag(field, f"{sql_name(heading)} {sql}") for field, heading in headings.items()
        )
        for sql in ("/ 100", "* 1")
    )
    raise InputError(
        f"{file.name}: {first!r} seems to be in cents, judging by {witness}. "
        f"If it is, pass {in_cents}. To read it as it stands, pass {as_they_stand}."
    )


def _refuse_excessive_total(file: FeedFile, field: str) -> None:
    """Raise for a total that is often far above the quantity times the price."""
    rows = file.rows
    gross = (pl.col("price") * pl.col("quantity")).abs()
    is_excessive = (gross > 0) & (pl.col(field).abs() > _MAX_WITH_TAX * gross)
    if rows.select(is_excessive.sum()).item() > _MAX_ODD_LINES * rows.height:
        raise file.table.error_at(
            rows.filter(is_excessive)[ROW][0],
            "it is far more than the quantity times the price, so it may be an order's total or a "
            f"running total. If it is each line's, pass {map_flag(field, file.source(field))}. To "
            f"use the price instead, pass {map_flag('revenue')}.",
            file.column(field),
        )


def _refuse_running_total(file: FeedFile, field: str) -> None:
    """Raise for a total that rises by each line's amount, through the file or through a SKU."""
    rows = file.rows.head(_SAMPLED_LINES)
    for increase in (pl.col(field).diff(), pl.col(field).diff().over("sku")):
        increases = rows.with_columns(increase).drop_nulls(field)
        if increases.height < 2 or (increases[field] < 0).sum() > _MAX_ODD_LINES * increases.height:
            continue
        if file.has("price"):
            is_running = arithmetic.mostly_equal(gross_of(increases), increases[field])
            is_running &= not arithmetic.mostly_equal(gross_of(rows), rows[field])
        else:
            fitting, as_it_stands = (
                _count_pairs(each, field)["same_each"] for each in (increases, rows)
            )
            is_running = fitting >= max(2, increases.height / 4) and not as_it_stands
            is_running &= rows["quantity"].n_unique() > 1  # or the price may just be rising
        if is_running:
            heading = file.source(field)
            raise InputError(
                f"{file.name}: {heading!r} rises by each line's amount, so it is a running total. "
                "Name a column of each line's own amount with --map revenue=COLUMN, or leave it "
                f"out with {map_flag('revenue')}. If it is each line's, pass "
                f"{map_flag(field, heading)}."
            )


def _refuse_swapped_amount(file: FeedFile, field: str) -> None:
    """Raise for a lone `Price` that is the whole line's, or a lone `Amount` that is a unit's."""
    heading, rows = file.source(field), file.rows
    pairs = _count_pairs(rows, field)
    against, supporting = (pairs["grows"], pairs["stays"])[:: 1 if field == "price" else -1]
    if against >= 2 and supporting <= against / MIN_EVIDENCE:
        other, what = ("revenue", "grows") if field == "price" else ("price", "does not grow")
        raise InputError(
            f"{file.name}: {heading!r} {what} with the quantity, so it may be the {other}, and not "
            f"the {field}. Say which with {map_flag(other, heading)} or {map_flag(field, heading)}."
        )


def _count_pairs(rows: pl.DataFrame, field: str) -> dict[str, int]:
    """Count the pairs of one SKU's lines in which the amount for each unit is the same.

    Of the pairs with different quantities, also count those in which the amount `grows` in step
    with the quantity, and those in which it `stays` the same.
    """
    units, amount = pl.col("quantity").abs(), pl.col(field).abs()
    lines = rows.head(_SAMPLED_LINES).select("sku", units, amount).filter(units > 0, amount > 0)
    same_sku = pl.col("sku") == pl.col("sku").shift()
    same_each = same_sku & ((amount / units).diff().abs() < ROUNDING)
    counts = lines.sort("sku", maintain_order=True).select(
        same_each=same_each.sum(),
        grows=(same_each & (units != units.shift())).sum(),
        stays=(same_sku & (units != units.shift()) & (amount.diff().abs() < ROUNDING)).sum(),
    )
    return counts.row(0, named=True)

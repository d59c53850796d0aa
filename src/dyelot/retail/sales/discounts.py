"""Decide which kind of discount a column holds, and turn it into an amount for each line."""

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers.table import ROW
from dyelot.io.readings.cells import SYMBOL
from dyelot.io.readings.feed_file import FeedFile
from dyelot.io.readings.flags import map_flag
from dyelot.retail.sales import arithmetic
from dyelot.retail.sales.arithmetic import MIN_EVIDENCE, ROUNDING, gross_of

LINE_DISCOUNT = "line discount"
"""The column that has the money which comes off each line."""
_MAX_RATES = {"discount_percent": 100, "discount_fraction": 1}


def settle_discount(file: FeedFile) -> None:
    """Add `LINE_DISCOUNT` to rows that have a discount, and see if the total is before it."""
    field = file.chosen("discount")
    if field is None:
        return
    if not file.rows[field].abs().sum():
        file.leave_open(field, "revenue")
    else:
        if not file.is_decided(field) and not file.preset:
            _propose_kind(file, field)
        if file.has("discount", "price", "order_id") and not file.is_stated("discount"):
            _check_for_order_discount(file)
        field = file.chosen("discount")
        if (
            field
            and file.has("revenue", "price")
            and not file.is_stated("revenue")
            and _is_gross(file, field)
        ):
            file.revise("revenue", "gross_revenue", "before the discount")
    if field:
        _mark_impossible_discounts(file, field)
        file.settle_bad_lines()
        file.rows = file.rows.with_columns(_line_amount(file, field, field).alias(LINE_DISCOUNT))


def _line_amount(file: FeedFile, name: str, kind: str) -> pl.Expr:
    """Return the money off each line, if the column `name` holds this kind of discount.

    A cell that is written with `%` is a percentage under any kind.
    """
    value, units = pl.col(name), pl.col("quantity").abs()
    totals = [pl.col("price") * units] if file.has("price") else []
    totals += [pl.col("gross_revenue")] if file.has("gross_revenue") else []
    gross = pl.coalesce(*totals, pl.lit(None, pl.Float64)).abs()
    amounts = {
        "discount": value,
        "discount_percent": gross * value.abs() / 100,
        "discount_fraction": gross * value.abs(),
        "unit_discount": units * value.abs(),
    }
    if kind == "order_discount" and file.has("order_id"):
        share = (gross / gross.sum().over("order_id")).fill_nan(0)
        spread = value.abs().max().over("order_id") * share
        amounts[kind] = pl.when(pl.col("order_id").is_null()).then(value).otherwise(spread)
    amount = amounts.get(kind, value)
    if SYMBOL.format(name) in file.rows:
        is_rate = pl.col(SYMBOL.format(name)) == "%"
        amount = pl.when(is_rate).then(amounts["discount_percent"]).otherwise(amount)
    return amount if amount is value else amount.round(9)


def _propose_kind(file: FeedFile, field: str) -> None:
    """Decide the kind of discount by the file's arithmetic, or else by how it is written."""
    heading, given = file.source(field), file.rows.filter(pl.col(field) != 0)
    kind = _kind_by_arithmetic(file, field, given) or _kind_by_form(file, field, given)
    has_base = file.has("price") or file.has("gross_revenue")
    if kind and (has_base or kind == "discount"):
        if kind != field:
            file.move(field, kind)
    elif not has_base or (
        file.chosen("revenue") not in (None, "gross_revenue") and not _is_gross(file, field)
    ):
        file.forget(field, "the revenue is taken to be after it")
    else:
        raise InputError(
            f"{file.name}: {heading!r} may be an amount or a percentage, and no total shows which. "
            f"Pass {map_flag('discount', heading)}, {map_flag('discount_percent', heading)} or "
            f"{map_flag('discount_fraction', heading)}, or {map_flag('discount')} to leave it out."
        )


def _kind_by_arithmetic(file: FeedFile, field: str, given: pl.DataFrame) -> str | None:
    """Return the kind under which the price less the discount is the total, if there is one."""
    if file.has("revenue", "price"):
        is_amount = _kind_by_form(file, field, given) == "discount"
        for kind in ("discount", *(() if is_amount else _MAX_RATES), "unit_discount"):
            amounts = given.select(_line_amount(file, field, kind).abs()).to_series()
            if arithmetic.mostly_equal(gross_of(given).abs() - amounts, given["revenue"]):
                return kind
    return None


def _kind_by_form(file: FeedFile, field: str, given: pl.DataFrame) -> str | None:
    """Return the kind that the heading, or the way in which the discounts are written, shows."""
    heading, words, values = file.source(field), file.vocabulary.words, given[field].abs()
    symbols = given.get_column(SYMBOL.format(field), default=pl.Series([None], dtype=pl.String))
    has_rates = (symbols == "%").any()
    if words("percent").found_in(heading) or symbols.eq_missing("%").all():
        # A spreadsheet shows 0.2 as 20%.
        is_fraction = not has_rates and (values <= 1).all() and (values < 1).any()
        return "discount_fraction" if is_fraction else "discount_percent"
    if words("per_unit").found_in(heading):
        return "unit_discount"
    if has_rates:
        return None if symbols.has_nulls() else "discount"
    is_money = symbols.count() or (values > 100).any() or (given[field] < 0).all()
    return "discount" if is_money or words("discount_amount").found_in(heading) else None


def _is_gross(file: FeedFile, field: str) -> bool:
    """Return whether the total of every discounted line is still its quantity times its price."""
    if not file.has("revenue", "price"):
        return False
    lines = file.rows.select("quantity", "price", "revenue").filter(file.rows[field] != 0)
    gap = (gross_of(lines).abs() - lines["revenue"].abs()).abs().drop_nulls()
    return len(gap) > 0 and (gap < ROUNDING).all()


def _check_for_order_discount(file: FeedFile) -> None:
    """Take a discount for the order's if it stands only on first lines, or alike on all lines."""
    heading = file.source("discount")
    if file.vocabulary.words("of_a_line").found_in(heading):
        return
    if file.has("revenue") and not _is_gross(file, "discount"):
        return
    lines = arithmetic.lines_with_one_value_per_order(file, "discount")
    discounted = lines.with_columns(gross=gross_of(lines)).filter(pl.col("discount") != 0)
    unlike = discounted.filter(pl.col("gross").n_unique().over("order_id") > 1)
    orders = unlike["order_id"].n_unique()
    if orders == 1 and not file.is_decided("discount"):
        raise file.table.error_at(
            unlike[ROW][0],
            "it is the same on all the lines of this order. If it is the order's, pass "
            f"{map_flag('order_discount', heading)}. If it is each line's, pass "
            f"{map_flag('discount', heading)}.",
            file.column("discount"),
        )
    if orders > 1 or (not file.is_decided("discount") and _stands_on_first_lines(file.rows)):
        file.revise("discount", "order_discount", "the whole order's")


def _stands_on_first_lines(rows: pl.DataFrame) -> bool:
    """Return whether only the first line of an order has a discount, and that is no chance."""
    order, discount = pl.col("order_id"), pl.col("discount")
    later = rows.select(discount.filter(order == order.shift())).to_series()
    if later.is_empty() or (later != 0).any():
        return False
    first = rows.filter(order == order.shift(-1), order.ne_missing(order.shift()), discount != 0)
    writes_zeros_once = later.count() == 0 and (rows["discount"] == 0).any()
    exceeds_its_line = (first["discount"].abs() > gross_of(first).abs()).any()
    return writes_zeros_once or exceeds_its_line or first.height >= MIN_EVIDENCE


def _mark_impossible_discounts(file: FeedFile, field: str) -> None:
    """Make a bad line of each discount that the reading's kind of discount cannot explain."""
    value, other = (
        pl.col(field).abs(),
        "If the column holds another kind of discount, name it with --map",
    )
    if field in _MAX_RATES:
        limit = pl.lit(_MAX_RATES[field])
        if SYMBOL.format(field) in file.rows:
            limit = pl.when(pl.col(SYMBOL.format(field)) == "%").then(100).otherwise(limit)
        file.mark_bad(
            value > limit, f"as a {field}, it is more than the whole price. {other}", field
        )
    elif field == "order_discount" and file.has("order_id"):
        differs = (
            (value > 0) & (value != value.max().over("order_id")) & pl.col("order_id").is_not_null()
        )
        file.mark_bad(differs, f"it differs from the rest of its order. {other}", field)

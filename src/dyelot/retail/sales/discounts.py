"""Tell what kind of discount a column holds, and take it off once."""

import re

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers.amounts import try_parse_amounts
from dyelot.io.readers.table import ROW
from dyelot.retail.sales.arithmetic import ROUNDING, gross_of, has, mostly_equal, repeats_in_orders
from dyelot.retail.sales.sheet import SalesSheet
from dyelot.retail.sales.words import bare_heading

_NO_DISCOUNT = r"(?i)^(\p{Sc}?\s*[-–]|none|no|n/a)$"
_BEFORE_DISCOUNT = ("grosssales", "grossrevenue")


def with_discount(sheet: SalesSheet, cells: pl.DataFrame) -> pl.DataFrame:
    """Turn any discount into an amount for the line."""
    field = next((f for f in ("discount_percent", "some_discount") if has(cells, f)), None)
    if field and not has(cells, "discount"):
        amounts = _discount_amounts(sheet, cells, field)
        if amounts is not None:
            cells = cells.with_columns(discount=amounts)
    return _spread_over_orders(sheet, cells) if _is_order_discount(sheet, cells) else cells


def _discount_amounts(sheet: SalesSheet, cells: pl.DataFrame, field: str) -> pl.Series | None:
    texts = cells[field].str.replace(_NO_DISCOUNT, "0")
    if not texts.str.contains("[1-9]").any():
        sheet.forget(field, "no amounts")
        return None
    if not has(cells, "price") and not _is_before_discount(sheet, cells):
        sheet.forget(field, "the revenue is taken to be after it")
        return None
    signed = try_parse_amounts(texts.str.replace(r"(?i)\s*%?( off)?$", ""))
    if signed is None:
        _without_telling(sheet, cells, field, texts.is_not_null())
        return None
    values = signed.abs()
    gross = (gross_of(cells) if has(cells, "price") else cells["revenue"]).abs()
    readings = {
        "an amount for the line": values,
        "a percentage": gross * values / 100,
        "a fraction": gross * values,
        "an amount for each unit": values * cells["quantity"].abs(),
    }
    how = _by_arithmetic(cells, readings, given=values > 0)
    heading = "%" if field == "discount_percent" else sheet.heading(field)
    how = how or _by_form(heading, texts.filter(values > 0), signed.filter(values > 0))
    if how is None:
        _without_telling(sheet, cells, field, values > 0)
        return None
    del sheet.reading.columns[field]
    sheet.use("discount", sheet.columns[field], f"({how})")
    return readings[how].round(9)


def _by_arithmetic(
    cells: pl.DataFrame, readings: dict[str, pl.Series], given: pl.Series
) -> str | None:
    if not has(cells, "revenue", "price"):
        return None
    for how, amounts in readings.items():
        net = gross_of(cells).abs() - amounts
        if mostly_equal(net.filter(given), cells["revenue"].filter(given)):
            return how
    return None


def _by_form(heading: str, texts: pl.Series, signed: pl.Series) -> str | None:
    """Judge the discounts that are not zero by how they are written."""
    values, is_rate = signed.abs(), texts.str.contains("%", literal=True)
    if is_rate.any():
        return "a percentage" if is_rate.all() else None
    if re.search("(?i)%|percent|pct|rate|prozent", heading):  # a spreadsheet shows 0.2 as 20%
        return "a fraction" if (values <= 1).all() and (values < 1).any() else "a percentage"
    if re.search("(?i)unit|each", heading):
        return "an amount for each unit"
    if texts.str.contains(r"\p{Sc}").any() or (values > 100).any() or (signed < 0).all():
        return "an amount for the line"
    return None


def _without_telling(sheet: SalesSheet, cells: pl.DataFrame, field: str, given: pl.Series) -> None:
    """Do without a discount that cannot be read, if the revenue has it taken off. Or else raise."""
    if has(cells, "revenue", "price") and not _is_gross(cells, given):
        sheet.forget(field, "the revenue is taken to be after it")
        return
    heading = sheet.heading(field)
    raise InputError(
        f"{sheet.name}: {heading!r} may be an amount or a percentage, and no total tells. "
        f"Pass --map 'discount={heading}' or --map 'discount_percent={heading}', or --map "
        "discount= to leave it out."
    )


def _is_before_discount(sheet: SalesSheet, cells: pl.DataFrame) -> bool:
    if not has(cells, "revenue"):
        return False
    return (
        sheet.dialect.before_discount or bare_heading(sheet.heading("revenue")) in _BEFORE_DISCOUNT
    )


def _is_gross(cells: pl.DataFrame, discounted: pl.Series) -> bool:
    """Whether the revenue of discounted lines is still their quantity times their price."""
    lines = cells.filter(discounted)
    gap = (gross_of(lines).abs() - lines["revenue"].abs()).abs().drop_nulls()
    return len(gap) > 0 and (gap < ROUNDING).all()


def _is_order_discount(sheet: SalesSheet, cells: pl.DataFrame) -> bool:
    """Whether a discount stands once for each order: on its first line, or alike on all."""
    if sheet.is_settled("discount") or not has(cells, "discount", "price", "order_id"):
        return False
    is_discounted = cells["discount"] != 0
    if re.search("(?i)line|item", sheet.heading("discount")) or not is_discounted.any():
        return False
    if has(cells, "revenue") and not _is_gross(cells, is_discounted):
        return False
    return _stands_on_first_lines(cells) or _repeats_on_unlike_lines(sheet, cells)


def _stands_on_first_lines(cells: pl.DataFrame) -> bool:
    order, discount = pl.col("order_id"), pl.col("discount")
    later = cells.filter(order == order.shift())["discount"]
    if later.is_empty() or (later != 0).any():
        return False
    first = cells.filter(order == order.shift(-1), order.ne_missing(order.shift()))
    writes_zeros_once = later.count() == 0 and cells.select((discount == 0).any()).item()
    return writes_zeros_once or (first["discount"] != 0).sum() >= 2


def _repeats_on_unlike_lines(sheet: SalesSheet, cells: pl.DataFrame) -> bool:
    lines, _ = repeats_in_orders(cells, "discount")
    discounted = lines.with_columns(gross=gross_of(lines)).filter(pl.col("discount") != 0)
    unlike = discounted.filter(pl.col("gross").n_unique().over("order_id") > 1)
    if unlike["order_id"].n_unique() == 1:
        raise sheet.table.error_at(
            unlike[ROW][0],
            "it is the same on all the lines of this order, so it may be the order's. If it is "
            f"each line's, pass --map 'discount={sheet.heading('discount')}'.",
            sheet.columns["discount"],
        )
    return not unlike.is_empty()


def _spread_over_orders(sheet: SalesSheet, cells: pl.DataFrame) -> pl.DataFrame:
    sheet.explain("discount", "(the order's, spread over its lines)")
    gross = (pl.col("price") * pl.col("quantity")).abs()
    share = (gross / gross.sum().over("order_id")).fill_nan(0)
    spread = pl.col("discount").drop_nulls().first().over("order_id") * share
    return cells.with_columns(
        discount=pl.when(pl.col("order_id").is_null()).then("discount").otherwise(spread)
    )


def less_discount(sheet: SalesSheet, cells: pl.DataFrame) -> pl.DataFrame:
    """Take the discount off a revenue that is before it."""
    if not has(cells, "revenue", "discount"):
        return cells
    is_before = _is_before_discount(sheet, cells)
    if not is_before and not (has(cells, "price") and _is_gross(cells, cells["discount"] != 0)):
        return cells
    sheet.explain("revenue", "less the discount")
    revenue = pl.col("revenue")
    return cells.with_columns(revenue - revenue.sign() * pl.col("discount").abs().fill_null(0))

"""Check that the quantity, the price and the total are what their headings say."""

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers.fields import normalise_heading
from dyelot.io.readers.table import ROW
from dyelot.retail.sales.arithmetic import (
    ROUNDING,
    gross_of,
    has,
    money_fields,
    mostly_equal,
    repeats_in_orders,
)
from dyelot.retail.sales.discounts import less_discount, with_discount
from dyelot.retail.sales.sheet import SalesSheet
from dyelot.retail.sales.words import bare_heading

_VAGUE_TOTALS = ("total", "totalprice", "amount", "gesamt", "summe", "betrag", "totaal", "montant")
_VAGUE_PRICES = ("price", "itemprice", "saleprice", "preis", "prijs", "prix", "precio", "prezzo")
_FEW_UNITS = 4
_WITH_TAX = 1.3  # times a price: no tax is more
_ODD_LINES = 0.1  # of a file's
_TO_TELL = 5  # orders or pairs of lines: fewer may fit by chance
_SAMPLED_LINES = 100_000  # of whole SKUs from all over a file


def settle_amounts(sheet: SalesSheet, cells: pl.DataFrame) -> pl.DataFrame:
    """Return cells with a `quantity`, in which each of the other amounts is what its field says."""
    cells = _without_false_revenue(sheet, cells)
    cells = _with_quantity(sheet, cells)
    _refuse_swapped_money(sheet, cells)
    _refuse_excessive_total(sheet, cells)
    cells = with_discount(sheet, cells)
    return less_discount(sheet, cells)


def _without_false_revenue(sheet: SalesSheet, cells: pl.DataFrame) -> pl.DataFrame:
    if not has(cells, "revenue"):
        return cells
    if has(cells, "price") and cells["price"].abs().sum() and not cells["revenue"].abs().sum():
        sheet.forget("revenue", "zero on every line, as formulas are that were never calculated")
        return cells.drop("revenue")
    if not sheet.is_settled("revenue") and _is_order_total(sheet, cells):
        sheet.forget("revenue", "the whole order's")
        return cells.drop("revenue")
    return cells


def _is_order_total(sheet: SalesSheet, cells: pl.DataFrame) -> bool:
    """Whether a column such as `Total` has an order's total, on its first line or on each."""
    heading = sheet.heading("revenue")
    lines, orders = repeats_in_orders(cells, "revenue")
    if not orders or not lines["revenue"].count():
        return False
    if has(cells, "price"):
        of_orders = lines.with_columns(gross=gross_of(lines)).select(
            pl.sum("gross").over("order_id")
        )
        is_vague = bare_heading(heading) in _VAGUE_TOTALS
        fits_orders = is_vague or mostly_equal(of_orders["gross"], lines["revenue"])
        return fits_orders and not mostly_equal(gross_of(lines), lines["revenue"])
    on_first_lines = lines["revenue"].count() == orders
    if bare_heading(heading) in _VAGUE_TOTALS and (orders >= _TO_TELL or on_first_lines):
        raise InputError(
            f"{sheet.name}: {heading!r} has one value for all the lines of an order, so it "
            "may be the order's total. If it is each line's, pass --map "
            f"revenue={heading}. If not, pass --map revenue= to leave it out."
        )
    return False


def _with_quantity(sheet: SalesSheet, cells: pl.DataFrame) -> pl.DataFrame:
    """Without a column for it, the total over the price, or else one unit, sold or refunded."""
    if has(cells, "quantity"):
        return cells.cast({"quantity": pl.Int64})
    _refuse_units_as_revenue(sheet, cells)
    money = money_fields(cells)
    units = pl.lit(1)
    sheet.reading.columns["quantity"] = "one unit a line"
    if len(money) == 2 and "quantity" not in sheet.settings.map:
        ratio = (pl.col("revenue") / pl.col("price")).abs().fill_nan(None)
        ratios = cells.select(ratio.filter(ratio.is_finite())).to_series()
        if (ratios > 1.5).any():
            if not ((ratios - ratios.round()).abs() < 0.01).all():
                raise InputError(
                    f"{sheet.name} has no quantity, yet {sheet.heading('revenue')!r} is often far "
                    f"more than {sheet.heading('price')!r}. Name the column with --map "
                    "quantity=COLUMN, or if each line is one unit, pass --map quantity=."
                )
            units = pl.when(ratio.is_finite() & (ratio > 0.5)).then(ratio.round()).otherwise(1)
            sheet.reading.columns["quantity"] = "the revenue over the price"
    is_refund = pl.coalesce(*money) < 0 if money else pl.lit(False)
    return cells.with_columns(
        quantity=pl.when(is_refund).then(-units).otherwise(units).cast(pl.Int64)
    )


def _refuse_units_as_revenue(sheet: SalesSheet, cells: pl.DataFrame) -> None:
    """In a file without a quantity, `Sales` or `Amount` may be one."""
    if not has(cells, "revenue") or sheet.settings.map.keys() & {"quantity", "revenue"}:
        return
    heading, values = sheet.heading("revenue"), cells["revenue"].abs().drop_nulls()
    if has(cells, "price"):
        is_small = 2 * (cells["revenue"].abs() < cells["price"].abs() / 2).sum() > len(values)
    else:
        is_small = normalise_heading(heading) == "sales" or 2 * (values <= _FEW_UNITS).sum() > len(
            values
        )
    is_vague = normalise_heading(heading) in (*_VAGUE_TOTALS, "sales") and not has(
        cells, "currency"
    )
    if is_vague and is_small and (values > 1).any() and (values % 1 == 0).all():
        raise InputError(
            f"{sheet.name}: {heading!r} has only whole numbers, so it may be units or money. Say "
            f"which with --map 'quantity={heading}' or --map 'revenue={heading}'."
        )


def _refuse_excessive_total(sheet: SalesSheet, cells: pl.DataFrame) -> None:
    """A total far above the quantity times the price is an order's, or a running one."""
    if not has(cells, "price", "revenue") or sheet.is_settled("revenue"):
        return
    if bare_heading(sheet.heading("revenue")) not in _VAGUE_TOTALS:
        return
    gross = gross_of(cells).abs()
    is_excessive = (gross > 0) & (cells["revenue"].abs() > _WITH_TAX * gross)
    if is_excessive.sum() > _ODD_LINES * cells.height:
        heading = sheet.heading("revenue")
        raise sheet.table.error_at(
            cells[ROW].filter(is_excessive)[0],
            "it is far more than the quantity times the price. If it is each "
            f"line's total, pass --map 'revenue={heading}'. If not, pass --map revenue=.",
            sheet.columns["revenue"],
        )


def _refuse_swapped_money(sheet: SalesSheet, cells: pl.DataFrame) -> None:
    """A lone `Price` may be the line's, and a lone `Amount` a unit's. A SKU's lines tell."""
    lone = money_fields(cells)
    if len(lone) != 1 or sheet.is_settled(lone[0]):
        return
    (field,) = lone
    heading = sheet.heading(field)
    if bare_heading(heading) not in (*_VAGUE_PRICES, *_VAGUE_TOTALS):
        return
    grows, stays = _follows_quantity(cells, field)
    against, supporting = (grows, stays) if field == "price" else (stays, grows)
    if against >= 2 and supporting <= against / _TO_TELL:
        other = "revenue" if field == "price" else "price"
        what = "grows" if field == "price" else "does not grow"
        raise InputError(
            f"{sheet.name}: {heading!r} {what} with the quantity, so it may be the {other}, and "
            f"not the {field}. Say which with --map '{other}={heading}' or "
            f"--map '{field}={heading}'."
        )


def _follows_quantity(cells: pl.DataFrame, field: str) -> tuple[int, int]:
    """Among neighbouring lines of a SKU with unlike quantities, count how often an amount grows
    in step with the quantity, and how often it stays the same."""
    one_in = cells.height // _SAMPLED_LINES + 1
    units, amount = pl.col("quantity").abs(), pl.col(field).abs()
    sample = cells.lazy().select("sku", units, amount).filter(pl.col("sku").hash() % one_in == 0)
    lines = sample.filter(units > 0, amount > 0).collect(engine="streaming").sort("sku")
    is_pair = (pl.col("sku") == pl.col("sku").shift()) & (units != units.shift())
    each = amount / units
    grows, stays = lines.select(
        grows=(is_pair & ((each - each.shift()).abs() < ROUNDING)).sum(),
        stays=(is_pair & ((amount - amount.shift()).abs() < ROUNDING)).sum(),
    ).row(0)
    return grows, stays

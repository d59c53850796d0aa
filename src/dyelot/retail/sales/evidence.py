"""Look for units and money in the columns that no heading has claimed."""

import re
from itertools import permutations

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers.amounts import try_parse_amounts
from dyelot.io.readers.fields import normalise_heading, select_fields
from dyelot.retail.sales.arithmetic import ROUNDING, mostly_equal
from dyelot.retail.sales.sheet import SalesSheet

_UNITS = re.compile(
    r"qty|quant|\bunits\b|\bpcs\b|pieces|\bsold\b|\bcount\b|\bpairs\b|\bitems\b|menge|anzahl|stück"
    r"|aantal|cantidad|unidades|antal|qté",
    re.IGNORECASE,
)
_OTHER_UNITS = re.compile(
    r"stock|hand|invent|avail|refund|return|cancel|ship|fulfil|pack|case|min|max|back|bestand"
    r"|retour|price|value|amount|cost|date|\bby\b|\bto\b|\bvia\b",
    re.IGNORECASE,
)
_MONEY = re.compile(
    r"price|total|amount|sales|revenue|value|\bnet|gross|discount|refund|return|[€£$]|preis|betrag"
    r"|umsatz|rabatt|prix|montant|remise|prijs|bedrag|precio|importe",
    re.IGNORECASE,
)
_SURELY_MONEY = re.compile(r"price|discount|\btax|\bvat\b|cost|[€£$%]", re.IGNORECASE)
_NO_TAKINGS = re.compile(
    r"cost|tax|vat|discount|refund|return|due|balance|owed|paid|cash|card|profit|margin"
    r"|gift|voucher|points|cogs|cents|pence",
    re.IGNORECASE,
)
_NO_AMOUNT = re.compile(
    r"(\b|_)(id|no|nr|number|code|zip|postcode|phone|year|month|week|day|hour|time|size|age|store"
    r"|shop|till|register|line|row|ean|upc|barcode|größe|taille|filiale|kasse)(\b|_)|[a-z]ID\b|#"
    r"|nummer",
    re.IGNORECASE,
)
_GLANCE = 1000  # lines: a column that fails on these is no column of amounts
_MOST_UNITS = 1000  # in the usual line of a column that could be a quantity
_UNDISCOUNTED = 0.1  # of the lines, at least, in a column that is their total
_DEEPEST = 0.8  # of the price: few discounts are more
_MOST_TRIED = 12  # columns, against each other


def find_amounts(sheet: SalesSheet) -> None:
    """Find a quantity, a price or a total that no heading names. Raises if one is in doubt."""
    if _lacks_quantity(sheet) or _lacks_money(sheet):
        numbers = _numbers(sheet)
        if _lacks_quantity(sheet):
            _find_quantity(sheet, numbers)
        if _lacks_money(sheet) and "quantity" in sheet.columns:
            _find_money(sheet, numbers)
    if _lacks_total(sheet):
        _find_total(sheet)
    sheet.reading.unused += [
        repr(heading)
        for column, heading in _free_columns(sheet).items()
        if (_UNITS.search(heading) or _MONEY.search(heading))
        and not any(said.startswith(repr(heading)) for said in sheet.reading.unused)
    ]


def _lacks_quantity(sheet: SalesSheet) -> bool:
    return "quantity" not in sheet.columns and "quantity" not in sheet.settings.map


def _lacks_money(sheet: SalesSheet) -> bool:
    said = sheet.columns.keys() | sheet.settings.map.keys()
    return not (said & {"price", "revenue"} or sheet.dialect.is_vendors)


def _lacks_total(sheet: SalesSheet) -> bool:
    is_said = "revenue" in sheet.columns or sheet.is_settled("revenue")
    return {"quantity", "price"} <= sheet.columns.keys() and not is_said


def _free_columns(sheet: SalesSheet) -> dict[int, str]:
    taken = set(sheet.columns.values())
    return {at: heading for at, heading in enumerate(sheet.table.header) if at not in taken}


def _numbers(sheet: SalesSheet, *, at_a_glance: bool = False) -> dict[int, pl.Series]:
    """Read, from the lines that have a SKU, each column that holds nothing but amounts."""
    free = [at for at in _free_columns(sheet) if f"c{at}" in sheet.table.schema]
    known = [sheet.columns[f] for f in ("quantity", "price", "revenue") if f in sheet.columns]

    def lines(columns: list[int]) -> pl.LazyFrame:
        fields = {"sku": sheet.columns["sku"], **{str(at): at for at in columns}}
        return select_fields(sheet.table, fields).drop_nulls("sku").select(map(str, columns))

    if not free:
        return {}
    glance = lines(free).head(_GLANCE).collect()
    hopeful = [at for at in free if try_parse_amounts(glance[str(at)]) is not None]
    if not hopeful:
        return {}
    wanted = lines(hopeful + known)
    texts = (wanted.head(_GLANCE) if at_a_glance else wanted).collect(engine="streaming")
    read = {int(column.name): try_parse_amounts(column) for column in texts}
    return {at: values for at, values in read.items() if values is not None and values.count()}


def _find_quantity(sheet: SalesSheet, numbers: dict[int, pl.Series]) -> None:
    free = _free_columns(sheet)
    whole = [at for at in free if at in numbers and _could_be_units(numbers[at])]
    for at in whole:
        if _multiplies(sheet, at, numbers):
            sheet.use("quantity", at, "(times a price, it gives a total)")
            return
    named = [at for at in free if _UNITS.search(free[at]) and not _OTHER_UNITS.search(free[at])]
    if len(named) == 1 and named[0] in numbers:
        sheet.use("quantity", named[0])
        return
    doubtful = [
        at
        for at in whole
        if (numbers[at] != 1).any()
        and (at in named or not _is_named_otherwise(free[at], numbers[at]))
    ]
    doubtful += [at for at in named if at not in numbers and _has_numbers(sheet, at)]
    if doubtful:
        headings = " or ".join(repr(free[at]) for at in doubtful[:_MOST_TRIED])
        raise InputError(
            f"{sheet.name} has no column that is named like a quantity, but {headings} could be "
            f"one. If so, pass --map 'quantity={free[doubtful[0]]}'. If each line is one unit, "
            "pass --map quantity=."
        )


def _has_numbers(sheet: SalesSheet, at: int) -> bool:
    """Whether a column is mostly of numbers, though some cell is the likes of `n/a` or `2 pcs`."""
    if f"c{at}" not in sheet.table.schema:
        return False
    share = sheet.table.text(at).str.contains(r"^[-x]?\d+(\W0+| ?\w{1,6})?$").mean()
    return bool(sheet.table.rows.select(share > 0.5).collect().item())


def _is_named_otherwise(heading: str, values: pl.Series) -> bool:
    if normalise_heading(heading) in ("number", "no", "nr"):  # of the line, or of its units
        return values[0] == 1 and values.is_sorted()
    return bool(_NO_AMOUNT.search(heading) or _SURELY_MONEY.search(heading))


def _could_be_units(values: pl.Series) -> bool:
    is_mostly_small = 2 * (values.abs() <= _MOST_UNITS).sum() > values.count()
    return is_mostly_small and (values % 1 == 0).all()


def _multiplies(sheet: SalesSheet, at: int, numbers: dict[int, pl.Series]) -> bool:
    """Whether a column times the price gives the total, where a heading names either."""
    units = numbers[at]
    if (units.abs() == 1).all():
        return False
    others = [other for other in numbers if other != at][:_MOST_TRIED]
    prices = [sheet.columns["price"]] if "price" in sheet.columns else []
    totals = [sheet.columns["revenue"]] if "revenue" in sheet.columns else []
    if not prices:  # of two whole factors, either could be the quantity
        prices = [other for other in others if totals and not _could_be_units(numbers[other])]
    return any(
        mostly_equal(units * numbers[price], numbers[total])
        for price in prices
        for total in totals or others
        if price != total and {price, total} <= numbers.keys()
    )


def _find_money(sheet: SalesSheet, numbers: dict[int, pl.Series]) -> None:
    """Take a price and a total that fit, if they are the only such pair: a cost might fit too."""
    units = numbers.get(sheet.columns["quantity"])
    if units is None or (units.abs() == 1).all():
        return
    free = _free_columns(sheet)
    candidates = [at for at in free if at in numbers and not _NO_TAKINGS.search(free[at])]
    pairs = [
        (price, total)
        for price, total in permutations(candidates[:_MOST_TRIED], 2)
        if numbers[total].abs().sum() and mostly_equal(units * numbers[price], numbers[total])
    ]
    if len(pairs) == 1:
        ((price, total),) = pairs
        sheet.use("price", price)
        sheet.use("revenue", total, "(the quantity times the price)")


def _find_total(sheet: SalesSheet) -> None:
    """Take for what was paid a column that is at times quantity times price, and never more."""
    if not _like_totals(sheet, _numbers(sheet, at_a_glance=True), pl.lit(True)):
        return
    numbers = _numbers(sheet)
    totals = _like_totals(sheet, numbers, pl.col("units") > 1)  # which tells it from another price
    if totals:
        paid = min(totals, key=lambda at: numbers[at].abs().sum())
        sheet.use("revenue", paid, "(the quantity times the price, or less)")


def _like_totals(sheet: SalesSheet, numbers: dict[int, pl.Series], telling: pl.Expr) -> list[int]:
    units, prices = (numbers.get(sheet.columns[field]) for field in ("quantity", "price"))
    if units is None or prices is None:
        return []
    excess = pl.col("total") - pl.col("units") * pl.col("price")
    at_times_equal = (excess.filter(telling).abs() < ROUNDING).mean() >= _UNDISCOUNTED
    never_more = (excess < ROUNDING).all()
    seldom_little = (-excess > _DEEPEST * pl.col("units") * pl.col("price")).mean() <= _UNDISCOUNTED
    totals = []
    for at, heading in _free_columns(sheet).items():
        if at in numbers and not _NO_TAKINGS.search(heading):
            lines = pl.DataFrame({"units": units, "price": prices, "total": numbers[at]})
            lines = lines.select(pl.all().abs()).drop_nulls(["units", "price"]).fill_null(0)
            if lines.select(at_times_equal & never_more & seldom_little).item():
                totals.append(at)
    return totals

"""Which columns of a file of sales are which fields, by their headings."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from dyelot.errors import InputError
from dyelot.feedback.read_summary import ReadSummary
from dyelot.io.readers.fields import Fields, missing_field_error, normalise_heading
from dyelot.io.readers.table import Table
from dyelot.retail.sales.across import dates_down
from dyelot.retail.sales.dialects import DIALECTS
from dyelot.retail.sales.dialects.dialect import Dialect
from dyelot.retail.sales.sheet import SalesSheet
from dyelot.retail.sales.words import bare_heading
from dyelot.settings import SalesSettings

_DISCOUNT = re.compile(
    r"discount(?!ed|able)|^disc\b|rabatt|remise|korting|descuento|sconto", re.IGNORECASE
)
_NOT_A_LINES = re.compile(
    r"code|name|reason|type|order|cart|ship|tax|coupon|\bid\b|before|after|price|\bvor\b|nach",
    re.IGNORECASE,
)
_BARE_PRICES = ("price", "unitprice", "itemprice")
_SALE_PRICES = ("saleprice", "salesprice", "sellingprice", "discountedprice", "specialprice")


def find_dialect(header: Sequence[str]) -> Dialect:
    """Return the first dialect that fits a header."""
    names = set(map(normalise_heading, header))
    return next(dialect for dialect in DIALECTS if dialect.fits(names))


def header_score(mapped: Mapping[str, str], cells: Sequence[str]) -> float:
    """Count the fields that a row would provide as the header."""
    return Fields(find_dialect(cells).fields, mapped).score(cells)


def open_sheet(table: Table, settings: SalesSettings) -> SalesSheet:
    """Find the dialect, and the fields that the headings name."""
    dialect = find_dialect(table.header)
    if dialect.refusal:
        raise InputError(f"{table.name} is {dialect.name}: {dialect.refusal}.")
    fields = Fields(dialect.fields, settings.map)
    columns = _locate(table, fields, dialect)
    if not columns:  # its first line may be a customer's, so none of it is quoted
        raise InputError(
            f"{table.name} has no header that names date and sku. Add one, or pass --map "
            "date=COLUMN --map sku=COLUMN."
        )
    if "sku" not in columns:
        raise missing_field_error(table, "sku")
    sheet = SalesSheet(table, dialect, {}, settings, ReadSummary(table.name, dialect.name))
    if "payment_status" in columns and columns["payment_status"] == columns.get("status"):
        del columns["payment_status"]
    for field, column in columns.items():
        sheet.use(field, column)
    if "quantity" not in columns and "net_quantity" in columns:
        sheet.use("quantity", sheet.columns.pop("net_quantity"))
        del sheet.reading.columns["net_quantity"]
        _forget_refunds(sheet)
    if not (dialect.is_vendors or columns.keys() & {"discount", "discount_percent"}):
        _find_discount(sheet)
    if not dialect.is_vendors and "revenue" not in columns and "price" not in settings.map:
        _refuse_two_prices(table, columns)
    if "date" not in columns and not dates_down(sheet):
        raise missing_field_error(table, "date")
    return sheet


def _locate(table: Table, fields: Fields, dialect: Dialect) -> dict[str, int]:
    """A heading that is a field's name but for a qualifier serves if no other does."""
    # In `plain` spelling, `Line discount %` would pass for an amount.
    mapped = set(fields.mapped.values())
    header = [cell if cell in mapped else cell.replace("%", " percent") for cell in table.header]
    if [normalise_heading(cell) for cell in header].count("state") > 1:  # of two addresses
        header = ["" if normalise_heading(cell) == "state" else cell for cell in header]
    columns = fields.locate(replace(table, header=header))
    if dialect.is_vendors:
        return columns
    bare = [bare_heading(cell) for cell in header]
    for field in fields.usual_names:
        if field not in columns and field not in fields.mapped:
            free = [i for i in range(len(bare)) if i not in columns.values()]
            found = [i for name in fields.accepted_names(field) for i in free if bare[i] == name]
            if found:
                columns[field] = found[0]
    return columns


def _refuse_two_prices(table: Table, columns: dict[str, int]) -> None:
    """Beside a bare `Price`, a `Sale Price` may be what was paid, or only an offer on the day."""
    if (
        "price" not in columns
        or normalise_heading(table.header[columns["price"]]) not in _BARE_PRICES
    ):
        return
    for column, heading in enumerate(table.header):
        if normalise_heading(heading) in _SALE_PRICES and column not in columns.values():
            differing = table.rows.filter(table.text(column) != table.text(columns["price"]))
            if differing.head(1).collect().height:
                raise InputError(
                    f"{table.name} has both {table.header[columns['price']]!r} and {heading!r}, "
                    "and either could be what was paid. Name that with --map price=COLUMN."
                )


def _forget_refunds(sheet: SalesSheet) -> None:
    for field in ("refunded_quantity", "cancelled_quantity", "returned"):
        if field in sheet.columns:
            sheet.forget(field, "the quantity is net already")
            del sheet.columns[field]


def _find_discount(sheet: SalesSheet) -> None:
    """Take up a column that is some discount. `discounts` tells which kind."""
    if sheet.settings.map.keys() & {"discount", "discount_percent"}:
        return
    for column, heading in enumerate(sheet.table.header):
        is_free = column not in sheet.columns.values()
        if is_free and _DISCOUNT.search(heading) and not _NOT_A_LINES.search(heading):
            sheet.use("discount_percent" if "%" in heading else "some_discount", column)
            return

"""Sales whose dates are not in a column: a column a week, or a sheet a month."""

import re
from dataclasses import replace

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers.dates import parse_date_headings
from dyelot.io.readers.table import SHEET
from dyelot.retail.sales.sheet import SalesSheet

_LIKE_A_PERIOD = re.compile(
    r"^((jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)(r?uary|ch|il|e|y|ust|t?[eo]m?ber)?\b"
    r"|(w|wk|week|kw) ?\d|w/[ce]\b|\d{4}-)(?!.*total)",
    re.IGNORECASE,
)
_BLANKS = ["-", "–", "—"]


def dates_down(sheet: SalesSheet) -> bool:
    """Give the table a column of dates, if its headings or its sheets' names are dates."""
    return _from_headings(sheet) or _from_sheet_names(sheet)


def _from_headings(sheet: SalesSheet) -> bool:
    table = sheet.table
    dates = parse_date_headings(table.header, sheet.settings.date_order)
    periods = {column: date for column, date in enumerate(dates) if date}
    if not periods:
        return False
    _refuse_doubts(sheet, list(periods))
    # A total or a quantity beside them is that of all the periods together.
    for field in sheet.columns.keys() & {"quantity", "revenue", "discount", "some_discount"}:
        sheet.forget(field, "of all periods")
        del sheet.columns[field]
    date_at, units_at = _spare_columns(sheet, "the headings", "the cells under them")
    parts = [
        table.rows.with_columns(
            pl.lit(date.isoformat()).alias(f"c{date_at}"), table.text(column).alias(f"c{units_at}")
        ).filter(~pl.col(f"c{units_at}").is_in([*_BLANKS, table.header[column]]))
        for column, date in periods.items()
    ]
    sheet.table = replace(sheet.table, rows=pl.concat(parts), scan_with_types=None)
    sheet.columns |= {"date": date_at, "quantity": units_at}
    sheet.reading.dialect = "units with a column for each period"
    first, *_, last = 2 * [table.header[column] for column in periods]
    sheet.reading.columns["date and quantity"] = f"{first!r} to {last!r}"
    return True


def _refuse_doubts(sheet: SalesSheet, periods: list[int]) -> None:
    """Raise for a period whose heading is no date, and for cells that are money."""
    table = sheet.table
    for column, heading in enumerate(table.header):
        if column not in periods and _LIKE_A_PERIOD.search(heading):
            raise InputError(
                f"{sheet.name}: the heading {heading!r} looks like a period, but is no date. "
                f"Spell it as {table.header[periods[0]]!r} is."
            )
    has_sign = pl.any_horizontal(table.text(at).str.contains(r"\p{Sc}") for at in periods)
    if table.rows.select(has_sign.any()).collect().item():
        raise InputError(f"{sheet.name} has money under each period, and dyelot needs units.")


def _from_sheet_names(sheet: SalesSheet) -> bool:
    table = sheet.table
    if SHEET not in table.schema:
        return False
    names = table.rows.select(pl.col(SHEET).unique().cast(pl.String)).collect()[SHEET].to_list()
    dates = parse_date_headings(names, sheet.settings.date_order)
    if None in dates:
        return False
    (date_at,) = _spare_columns(sheet, "the sheet's name")
    spelt = pl.col(SHEET).cast(pl.String).replace(names, [str(date) for date in dates])
    sheet.table = replace(sheet.table, rows=table.rows.with_columns(spelt.alias(f"c{date_at}")))
    sheet.columns["date"] = date_at
    sheet.reading.columns["date"] = "each sheet's name"
    return True


def _spare_columns(sheet: SalesSheet, *headings: str) -> range:
    """Add to the header. A cell beyond the old one is then no longer seen as one too many."""
    header = [*sheet.table.header, "", *headings]
    sheet.table = replace(sheet.table, header=header)
    return range(len(header) - len(headings), len(header))

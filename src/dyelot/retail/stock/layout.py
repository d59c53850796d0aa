"""Lay a table of stock out as a row for each count, however its dates and locations are given."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from dyelot.errors import InputError
from dyelot.feedback.read_summary import ReadSummary
from dyelot.io.readers.dates import parse_date_headings
from dyelot.io.readers.fields import (
    Fields,
    missing_field_error,
    normalise_heading,
    refuse_extra_cells,
    select_fields,
)
from dyelot.io.readers.table import SHEET, Table
from dyelot.retail.stock.dialects import FIELDS, PLAIN, VAGUE, Dialect, find_dialect
from dyelot.settings import StockSettings

COLUMN = "column"
"""The position of the column that a row's `on_hand` came from."""
_OF_MOVEMENTS = {"eventtype", "movementtype", "transactiontype"}
_OF_SALES = {"orderid", "ordernumber", "invoiceno", "revenue", "netsales", "discount", "price"}
_AT_THE_END = re.compile(r"closing|ending|endof|end$")
_LAST_DAY = re.compile(r"(week|month|period)end(ing)?(date)?|we")
_FLAGS = ["0", "1", "true", "false", "yes", "no", "y", "n"]
_MAY_MATTER = re.compile(r"stock|hand|invent|avail|qty|quantity|recei|locat|warehouse|date|sku")
_UNNAMED_SHEET = re.compile(
    r"(sheet|tabelle|feuil|blad|hoja|foglio|page|part)\s*\d*", re.IGNORECASE
)


class LaidOut(NamedTuple):
    """A table of stock, not yet read as dates and numbers."""

    rows: pl.DataFrame
    """`ROW`, `COLUMN` and the `FIELDS` as text. `date` is absent if the file has none."""
    dialect: Dialect
    columns: dict[str, int]
    """The position of each field that has a column of its own."""
    reading: ReadSummary


def header_score(mapped: Mapping[str, str], cells: Sequence[str]) -> float:
    """Count the fields that a row would provide as the header."""
    return _fields(find_dialect(cells), mapped).score(cells)


def _fields(dialect: Dialect, mapped: Mapping[str, str]) -> Fields:
    return Fields(dict.fromkeys(FIELDS, "") | dialect.fields, mapped)


def lay_out(table: Table, settings: StockSettings) -> LaidOut:
    """Find the dialect and the fields, and give each count a row."""
    dialect = find_dialect(table.header)
    if "on_hand" in settings.map and dialect.places:
        dialect = PLAIN
    columns = _fields(dialect, settings.map).locate(table)
    if dialect is PLAIN and "on_hand" in columns and "on_hand" not in settings.map:
        columns["on_hand"] = _past_flags(table, columns["on_hand"])
    if dialect is PLAIN:
        _refuse_other_kinds(table, columns, settings)
    if "sku" not in columns:
        raise missing_field_error(table, "sku")
    told = {field: repr(table.header[columns[field]]) for field in FIELDS if field in columns}
    reading = ReadSummary(table.name, dialect.name, told, notes=[*table.notes])
    counts: dict[int, dict[str, str]]
    if "on_hand" in columns:
        counts = {columns["on_hand"]: {}}
    else:
        counts = _columns_of_counts(table, dialect, columns, settings, reading)
    rows = pl.concat(_rows(table, dialect, columns, at, own) for at, own in counts.items())
    reading.unused += [
        repr(heading)
        for at, heading in enumerate(table.header)
        if dialect is PLAIN
        and at not in {*columns.values(), *counts}
        and _MAY_MATTER.search(normalise_heading(heading))
    ]
    tidied = dialect.tidy(_with_sheet_names(rows, settings, reading))
    reading.leave_out("that are no stock for sale", rows.height - tidied.height)
    return LaidOut(tidied, dialect, columns, reading)


def _past_flags(table: Table, column: int) -> int:
    """`In stock` may only say yes or no, beside a column that has the count."""
    others = ["" if at == column else heading for at, heading in enumerate(table.header)]
    other = Fields({"on_hand": FIELDS["on_hand"]}, {}).locate(replace(table, header=others))
    if not other:
        return column
    is_flag = table.text(column).str.to_lowercase().is_in(_FLAGS).all()
    return other["on_hand"] if table.rows.select(is_flag).collect().item() else column


def _refuse_other_kinds(table: Table, columns: dict[str, int], settings: StockSettings) -> None:
    names = set(map(normalise_heading, table.header))
    is_vague = "on_hand" in columns and normalise_heading(table.header[columns["on_hand"]]) in VAGUE
    if is_vague and "on_hand" not in settings.map and names & (_OF_MOVEMENTS | _OF_SALES):
        what = "movements" if names & _OF_MOVEMENTS else "sales"
        raise InputError(
            f"{table.name} lists {what}, not what was on hand. Export the balances, such as "
            "Amazon's summary view, or name their column with --map on_hand=COLUMN."
        )
    endings = [
        heading for heading in table.header if _LAST_DAY.fullmatch(normalise_heading(heading))
    ]
    if endings and "date" not in columns and "date" not in settings.map:
        raise InputError(
            f"{table.name}: {endings[0]!r} is the last day of a period, and on_hand is as of the "
            "start of its date. If the counts are of that day's start, or near enough, pass "
            f"--map 'date={endings[0]}'."
        )


def _columns_of_counts(
    table: Table,
    dialect: Dialect,
    columns: dict[str, int],
    settings: StockSettings,
    reading: ReadSummary,
) -> dict[int, dict[str, str]]:
    """Find a column for each location or each date, with the field that its heading gives."""
    counts: dict[int, dict[str, str]] = {}
    if dialect.places:
        counts = {at: {"location": name} for at, name in dialect.places(table.header).items()}
    elif not columns.keys() & {"date", "received"}:
        dates = enumerate(parse_date_headings(table.header, settings.date_order))
        counts = {at: {"date": str(date)} for at, date in dates if date}
        _refuse_gaps(table, list(counts))
    if not counts:
        raise _no_counts(table)
    first, last = table.header[min(counts)], table.header[max(counts)]
    reading.columns["on_hand"] = repr(first) if first == last else f"{first!r} to {last!r}"
    return counts


def _refuse_gaps(table: Table, dated: list[int]) -> None:
    for at in range(min(dated, default=0), max(dated, default=0)):
        if at not in dated and table.header[at]:
            raise InputError(
                f"{table.name}: the heading {table.header[at]!r} stands among dates, but is none."
            )


def _no_counts(table: Table) -> InputError:
    closing = [
        heading for heading in table.header if _AT_THE_END.search(normalise_heading(heading))
    ]
    if not closing:
        return missing_field_error(table, "on_hand")
    return InputError(
        f"{table.name}: {closing[0]!r} is as of the end of a period, and on_hand is as of the "
        "start of its date. Date each row with the day after its period, and name the column "
        "with --map on_hand=COLUMN."
    )


def _rows(
    table: Table, dialect: Dialect, columns: dict[str, int], counts: int, own: dict[str, str]
) -> pl.DataFrame:
    """Read the fields with one column of counts. Its heading may give another field."""
    rows = select_fields(table, columns | {"on_hand": counts}).collect(engine="streaming")
    refuse_extra_cells(table, rows)
    absent = {*FIELDS, *dialect.fields} - {"date", *rows.columns}
    return rows.with_columns(
        **{field: pl.lit(own.get(field), pl.String) for field in sorted(absent | own.keys())},
        **{COLUMN: pl.lit(counts, pl.UInt32)},
    )


def _with_sheet_names(
    rows: pl.DataFrame, settings: StockSettings, reading: ReadSummary
) -> pl.DataFrame:
    """Sheets' names are dates or locations, if no column gives those."""
    if SHEET not in rows.columns:
        return rows
    sheet = pl.col(SHEET).cast(pl.String)
    names = rows.select(sheet.unique()).to_series().to_list()
    dates = parse_date_headings(names, settings.date_order)
    if "date" not in rows.columns and None not in dates:
        reading.columns["date"] = "each sheet's name"
        return rows.with_columns(date=sheet.replace(names, [str(date) for date in dates]))
    are_places = not any(dates) and not any(map(_UNNAMED_SHEET.fullmatch, names))
    if are_places and rows["location"].is_null().all() and "location" not in settings.map:
        reading.columns["location"] = "each sheet's name"
        return rows.with_columns(location=sheet)
    return rows

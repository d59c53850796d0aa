"""Change a table's layout: add a column, or turn a column for each date or place into rows."""

import re
from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers.amounts import protect_decimal_point
from dyelot.io.readers.dates import parse_date_headings
from dyelot.io.readers.table import ROW, SHEET, Table
from dyelot.io.readings.feed_file import FeedFile

SHEET_NAME = "(sheet)"
"""The heading of the column that has each row's sheet, if several sheets are read."""
_LABEL, _VALUE = "(heading)", "(cell)"
_LIKE_A_PERIOD = re.compile(
    r"^((jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)(r?uary|ch|il|e|y|ust|t?[eo]m?ber)?\b"
    r"|(w|wk|week|kw) ?\d|w/[ce]\b|\d{4}-)(?!.*total)",
    re.IGNORECASE,
)


def with_column(table: Table, heading: str, values: pl.Expr) -> Table:
    """Return a table with one more column. The spare column that catches extra cells stays last."""
    position = len(table.header)
    moved = {f"c{position}": f"c{position + 1}"} if f"c{position}" in table.schema else {}
    rows = table.rows.with_columns(added=values).rename(moved | {"added": f"c{position}"})
    return replace(table, header=[*table.header, heading], rows=rows, scan_with_types=None)


def unpivot(file: FeedFile, labels: Mapping[int, str], label_field: str, value_field: str) -> None:
    """Give the file a row for each filled cell of some columns, such as a column for each week.

    `labels` has each column's value for `label_field`. The cells become `value_field`.
    """
    table = file.table
    rows = table.rows.collect()
    height, columns = rows.height, list(labels)
    parts = []
    for number, (column, label) in enumerate(labels.items()):
        cell = table.text(column)
        cell = pl.when(cell != table.header[column]).then(cell)
        part = with_column(replace(table, rows=rows.lazy()), _LABEL, pl.lit(label))
        part = with_column(part, _VALUE, protect_decimal_point(cell, table.is_number(column)))
        unpivoted = (pl.lit(None, pl.String).alias(f"c{other}") for other in columns)
        parts.append(part.rows.with_columns(pl.col(ROW) + number * height, *unpivoted))

    def describe_row(row: int) -> str:
        return f"{table.describe_row(row % height)}, under {table.header[columns[row // height]]!r}"

    def number_rows(column: int) -> pl.Series:
        is_original = column < len(table.header)
        own = rows.filter(table.is_number(column) if is_original else pl.lit(False))[ROW]
        return pl.concat([own + number * height for number in range(len(columns))])

    header = ["" if column in labels else heading for column, heading in enumerate(part.header)]
    file.replace_table(
        replace(
            part,
            header=header,
            rows=pl.concat(parts),
            describe_row=describe_row,
            number_rows=number_rows if table.number_rows else None,
            merged_rows={},
        )
    )
    file.sources |= {label_field: (_LABEL,), value_field: (_VALUE,)}
    file.leave_open(label_field, value_field)
    first, last = table.header[columns[0]], table.header[columns[-1]]
    file.summary.columns[label_field] = "each column's heading"
    file.summary.columns[value_field] = (
        repr(first) if first == last else f"the columns from {first!r} to {last!r}"
    )


def is_unpivoted(file: FeedFile) -> bool:
    """Return whether `unpivot` has turned some of the file's columns into rows."""
    return _VALUE in file.table.header


def date_columns(file: FeedFile) -> dict[int, str]:
    """Return the ISO date of each column whose heading is a day, a week or a month.

    Raises if another heading looks like one of them, or stands among them, but is no date.
    """
    header = file.table.header
    dates = parse_date_headings(header, file.flags.date_order, file.reading.date_order)
    dated = {column: date.isoformat() for column, date in enumerate(dates) if date}
    for column, heading in file.unused_columns().items() if dated else ():
        is_among_dates = min(dated) < column < max(dated)
        is_total = file.vocabulary.words("total").found_in(heading)
        is_suspect = _LIKE_A_PERIOD.search(heading) or (is_among_dates and heading and not is_total)
        if column not in dated and is_suspect:
            raise InputError(
                f"{file.name}: the heading {heading!r} looks like a period, but is no date. Spell "
                f"it as {header[min(dated)]!r} is spelt, or leave it out with --ignore {heading!r}."
            )
    return {column: date for column, date in dated.items() if column in file.unused_columns()}


def sheet_titles(file: FeedFile) -> list[str]:
    """Return the titles of the sheets that are read, if there are several."""
    if SHEET not in file.table.schema:
        return []
    titles = file.table.rows.select(pl.col(SHEET).unique(maintain_order=True).cast(pl.String))
    return titles.collect()[SHEET].to_list()


def sheets_are_dates(file: FeedFile) -> bool:
    """Return whether several sheets are read, and each is named after a day, a week or a month."""
    titles = sheet_titles(file)
    return bool(titles) and all(parse_date_headings(titles, None, file.reading.date_order))


def sheets_are_places(file: FeedFile) -> bool:
    """Return whether several sheets are read, whose titles are neither dates nor like `Sheet2`."""
    titles = sheet_titles(file)
    unnamed = file.vocabulary.words("unnamed_sheet")
    if not titles or any(title.rstrip("0123456789") in unnamed for title in titles):
        return False
    return not any(parse_date_headings(titles, None, file.reading.date_order or "dmy"))

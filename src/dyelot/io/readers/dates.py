"""Parse dates and times in the many formats that people and programs write."""

import datetime as dt
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers.distinct_values import fitting_choices
from dyelot.io.readers.periods import MONTH_NUMBERS, is_period_code, parse_periods
from dyelot.io.readers.table import ROW, Table
from dyelot.io.readers.time_zones import UTC_OFFSET_MINUTES, abbreviations_used_by
from dyelot.settings import DateOrder

_DATE_AND_TIME = (
    r"^(?<day>.*?)(?:(?:,?\s+|t|\s+at\s+)(?<hour>\d{1,2}):(?<minute>\d\d)(?::\d\d(?:[.,]\d+)?)?"
    r"\s*(?:(?<half>[ap])(?:\.?\s?m)?\b\.?|uhr)?\s*(?<zone>[a-z]{1,5})?\s*"
    r"(?:(?<sign>[+-])(?<zone_hour>\d\d?):?(?<zone_minute>\d\d)?)?)?$"
)
_DOTTED_TIME = r"(\d,? )(\d\d?)\.(\d\d)\.(\d\d)\b"  # after a date, as in Italy and Finland
_WEEKDAY = r"(?:\p{L}{2,10}\.?,? )??"
_PART_SEPARATOR = r"(?:st|nd|rd|th|er)?(?: de |[-/., ]+)"
_DATE_PARTS = (
    rf"^{_WEEKDAY}(?<a>\d{{1,4}}|\p{{L}}{{3,12}})"
    rf"{_PART_SEPARATOR}(?<b>\d{{1,2}}|\p{{L}}{{3,12}})"
    rf"{_PART_SEPARATOR}(?<c>\d{{1,4}})\.?$"
)
_MAX_DISTINCT_PERIODS = 10_000  # in a column; this is about two centuries of weeks
# Dates as written or swapped are chosen only if the alternative spans this many times the days.
_MIN_SPAN_RATIO = 2
_EARLIEST_YEAR = 1900
_EXCEL_EPOCH = pl.date(1899, 12, 30)

_ISO_DAY_LENGTH = len("2024-01-31")
_ISO_MINUTE_LENGTH = len("2024-01-31 23:59")
_ISO_SECOND_LENGTH = len("2024-01-31 23:59:59")


class _PartNames(NamedTuple):
    """Which of the regex groups `a`, `b` and `c` hold a date's year, month and day."""

    year: str
    month: str
    day: str


_ORDERS: dict[DateOrder, _PartNames] = {
    "dmy": _PartNames(day="a", month="b", year="c"),
    "mdy": _PartNames(month="a", day="b", year="c"),
    "ymd": _PartNames(year="a", month="b", day="c"),
}


def truncate_timestamps(text: pl.Expr, *, keep_zoned_times: bool) -> pl.Expr:
    """Cut ISO timestamps down to the part that `parse_dates` needs, to leave few distinct texts.

    Normally only the date is kept. If `keep_zoned_times`, the times will be converted to another
    time zone, so a timestamp that has a zone also keeps its hour, minute and zone. Other texts are
    unchanged.
    """
    is_iso = (text.str.slice(len("2024"), 1) == "-") & (
        text.str.slice(_ISO_MINUTE_LENGTH, 1) == ":"
    )
    if not keep_zoned_times:
        return pl.when(is_iso).then(text.str.head(_ISO_DAY_LENGTH)).otherwise(text)
    zone = text.str.slice(_ISO_SECOND_LENGTH).str.strip_chars_start(".0123456789")
    return (
        pl.when(is_iso & (zone == ""))
        .then(text.str.head(_ISO_DAY_LENGTH))
        .when(is_iso)
        .then(text.str.head(_ISO_MINUTE_LENGTH) + zone)
        .otherwise(text)
    )


class ParsedDates(NamedTuple):
    """The distinct texts of a date column, parsed."""

    dates: pl.DataFrame
    """Each `text` and its first `ROW`, with its `date`, or else a `problem` in words."""
    order: DateOrder | None
    """The order of day, month and year that the dates show, or None if they fit several."""


def try_parse_dates(
    table: Table,
    rows: pl.DataFrame,
    column: int | None,
    *,
    order: DateOrder | None = None,
    usual_order: DateOrder | None = None,
    timezone: str | None = None,
) -> ParsedDates:
    """Parse the distinct texts of a date column, and say what is wrong with those that are no date.

    `rows` holds each distinct `text` with the first `ROW` that has it. Unless `order` is given, the
    whole column shows whether the day or the month comes first. If the column leaves that
    ambiguous, `usual_order` is used, and without that `InputError` is raised.

    If `timezone` is given, a time with an offset or a zone is converted to it. Any other time keeps
    the day as written.
    """
    timestamps = _split_date_and_time(rows.drop_nulls("text"))
    days = timestamps.group_by("day").agg(pl.col(ROW).min()).sort(ROW)
    dates, shown_order = _parse_day_texts(table, days, column, order, usual_order)
    timestamps = timestamps.join(dates.drop(ROW), on="day", how="left", nulls_equal=True)
    if timezone is not None:
        _refuse_unknown_zones(table, timestamps, column, timezone)
        has_zone = pl.col("zone").is_in(list(UTC_OFFSET_MINUTES)) | pl.col("sign").is_not_null()
        local_date = pl.when(has_zone).then(_date_in_timezone(timezone)).otherwise("date")
        timestamps = timestamps.with_columns(date=local_date)
    return ParsedDates(timestamps.select("text", ROW, "date", "problem"), shown_order)


def parse_dates(
    table: Table,
    rows: pl.DataFrame,
    column: int,
    *,
    order: DateOrder | None = None,
    timezone: str | None = None,
) -> pl.DataFrame:
    """Return each `text` with its `date`, as `try_parse_dates` does, but raise for a bad date."""
    dates = try_parse_dates(table, rows, column, order=order, timezone=timezone).dates
    for first in dates.drop_nulls("problem").sort(ROW).head(1).iter_rows(named=True):
        raise table.error_at(first[ROW], f"{first['text']!r} {first['problem']}", column)
    return dates.select("text", "date")


def looks_like_dates(texts: Sequence[str]) -> list[bool]:
    """Return whether each text is a date, a week or a month in any order of day and month."""
    is_date = pl.any_horizontal(pl.col(*_ORDERS).is_not_null())
    return _parse_texts_with_each_order(texts).select(is_date).to_series().to_list()


def parse_date_headings(
    texts: Sequence[str], order: DateOrder | None, usual_order: DateOrder | None = None
) -> list[dt.date | None]:
    """Parse column headings as dates, weeks or months, giving None for any other heading.

    A week or a month gives its first day. Raises `InputError` if the headings do not show whether
    the day or the month comes first.
    """
    candidates = _parse_texts_with_each_order(texts)
    try:
        return candidates[_choose_date_order(candidates, order, usual_order)[0]].to_list()
    except _DateError as error:
        raise InputError(f"The heading {error.reason}") from None


def _parse_texts_with_each_order(texts: Sequence[str]) -> pl.DataFrame:
    """Return a row for each text, with its date in the columns `dmy`, `mdy` and `ymd`."""
    rows = pl.DataFrame({"text": [text.strip() for text in texts]}, {"text": pl.String})
    days = _split_date_and_time(rows.with_row_index(ROW)).select("day", ROW)
    return _parse_with_each_order(days, heading="")


class _DateError(Exception):
    """An ambiguous date, with the first row that holds it."""

    def __init__(self, row: int, reason: str) -> None:
        self.row = row
        self.reason = reason


def _split_date_and_time(rows: pl.DataFrame) -> pl.DataFrame:
    """Add the named groups of `_DATE_AND_TIME` as columns. `day` is the text before the time."""
    texts = rows["text"].str.to_lowercase().str.replace(_DOTTED_TIME, "$1$2:$3:$4")
    return rows.hstack(texts.str.extract_groups(_DATE_AND_TIME).struct.unnest())


def _refuse_unknown_zones(
    table: Table, timestamps: pl.DataFrame, column: int | None, timezone: str
) -> None:
    """Raise for a time whose zone abbreviation is unknown or ambiguous, such as CST.

    The abbreviation is accepted if an offset follows it, or if `timezone` itself uses it.
    """
    known = [*UTC_OFFSET_MINUTES, *abbreviations_used_by(timezone)]
    unknown = timestamps.filter(~pl.col("zone").is_in(known), pl.col("sign").is_null()).sort(ROW)
    if not unknown.is_empty():
        raise table.error_at(
            unknown[ROW][0],
            f"the time zone abbreviation {unknown['zone'][0].upper()} is ambiguous or unknown, so "
            f"the time cannot be converted to {timezone}. Leave timezone (--timezone) unset to "
            "keep the dates as they are written.",
            column,
        )


def _date_in_timezone(timezone: str) -> pl.Expr:
    """Convert each timestamp to `timezone`, and return its date there.

    The expression needs a `date` column and the named groups of `_DATE_AND_TIME`.
    """

    def group_as_int(group: str) -> pl.Expr:
        """Return the column of a regex group as integers, with 0 where it did not match."""
        return pl.col(group).cast(pl.Int64).fill_null(0)

    hour = (
        pl.when(pl.col("half") == "a")
        .then(group_as_int("hour") % 12)
        .when(pl.col("half") == "p")
        .then(group_as_int("hour") % 12 + 12)
        .otherwise(group_as_int("hour"))
    )
    offset = 60 * group_as_int("zone_hour") + group_as_int("zone_minute")
    offset = pl.when(pl.col("sign") == "-").then(-offset).otherwise(offset)
    abbreviation_offset = pl.col("zone").replace_strict(
        UTC_OFFSET_MINUTES, default=0, return_dtype=pl.Int64
    )
    offset = pl.when(pl.col("sign").is_null()).then(abbreviation_offset).otherwise(offset)
    utc_minutes = 60 * hour + group_as_int("minute") - offset
    utc_time = pl.col("date").cast(pl.Datetime) + pl.duration(minutes=utc_minutes)
    return utc_time.dt.replace_time_zone("UTC").dt.convert_time_zone(timezone).dt.date()


def _parse_day_texts(
    table: Table,
    days: pl.DataFrame,
    column: int | None,
    order: DateOrder | None,
    usual_order: DateOrder | None,
) -> tuple[pl.DataFrame, DateOrder | None]:
    """Add a `date` or a `problem` to each distinct `day`, and return the order that the days show.

    Excel serial numbers are accepted too. Raises `InputError` if the order is ambiguous.
    """
    candidates = _parse_with_each_order(days, "" if column is None else table.header[column])
    candidates = candidates.with_columns(
        pl.col(name).fill_null(_date_from_excel_serial()) for name in _ORDERS
    )
    try:
        chosen, is_shown = _choose_date_order(candidates, order, usual_order)
    except _DateError as error:
        raise table.error_at(error.row, error.reason, column) from None
    invalid = candidates.filter(pl.col(chosen).is_null())["day"].drop_nulls()
    codes = [text for text in invalid.head(_MAX_DISTINCT_PERIODS) if is_period_code(text)]
    detail = (
        pl.when(pl.any_horizontal(pl.col(*_ORDERS).is_not_null()))
        .then(pl.lit(f" in the order of day, month and year that this column uses ({chosen})"))
        .when(pl.col("day").is_in(codes))
        .then(
            pl.lit(". If it is a year with a week or month number, call the column Week or Month")
        )
        .otherwise(pl.lit(""))
    )
    problem = pl.when(pl.col(chosen).is_null()).then("is not a date" + detail)
    dates = candidates.select("day", ROW, date=chosen, problem=problem)
    if table.has_typed_cells and column is not None:
        dates = _undo_day_month_swap(table, dates, column)
    return dates, chosen if is_shown else None


def _parse_with_each_order(days: pl.DataFrame, heading: str) -> pl.DataFrame:
    """Parse each `day` text into the columns `dmy`, `mdy` and `ymd`, with null where invalid.

    A week or a month gives its first day in all three columns. The column's `heading` shows whether
    a code such as `202405` is a week or a month.
    """
    text = pl.col("day").str.replace(r"^((?:19|20)\d\d)(\d\d)(\d\d)$", "$1-$2-$3")
    parts = days.with_columns(text.str.extract_groups(_DATE_PARTS).struct.unnest())
    candidates = parts.select(
        "day", ROW, **{name: _date_preferring_order(name) for name in _ORDERS}
    )
    unparsed = candidates.filter(pl.all_horizontal(pl.col(*_ORDERS).is_null()))["day"].drop_nulls()
    periods = parse_periods(unparsed.head(_MAX_DISTINCT_PERIODS).to_list(), heading)
    if not periods:
        return candidates
    first_day = pl.col("day").replace_strict(periods, default=None, return_dtype=pl.Date)
    return candidates.with_columns(pl.col(name).fill_null(first_day) for name in _ORDERS)


def _choose_date_order(
    candidates: pl.DataFrame, order: DateOrder | None, usual_order: DateOrder | None
) -> tuple[DateOrder, bool]:
    """Return the order (dmy, mdy or ymd) that fits the most dates, and whether only it does.

    Only `order` is tried if it is given. If several orders fit but give different dates,
    `usual_order` is taken. Raises `_DateError` if it is not one of them.
    """
    orders = fitting_choices(candidates, [order] if order else list(_ORDERS))
    if usual_order and usual_order in orders:
        return usual_order, len(orders) == 1
    may_be_yy_mm_dd = candidates["day"].str.contains(r"^\d\d-\d\d-\d\d$").any()
    if len(orders) > 1 and "ymd" in orders and not may_be_yy_mm_dd:
        orders.remove("ymd")
    ambiguous = candidates.filter(pl.any_horizontal(pl.col(orders).ne_missing(pl.col(orders[0]))))
    misfits = ambiguous.filter(pl.col(orders[0]).is_null())
    if misfits.height:
        raise _DateError(
            misfits[ROW][0],
            f"{misfits['day'][0]!r} is not a date in the order of day, month and year that other "
            f"dates of this column use. Set date_order (--date-order) to {' or '.join(orders)}, "
            "and leave out the rest with --skip-bad.",
        )
    if ambiguous.height:
        raise _DateError(
            ambiguous[ROW][0],
            f"{ambiguous['day'][0]!r} is an ambiguous date, and no other date shows the order of "
            f"day, month and year. Set date_order (--date-order) to {' or '.join(orders)}.",
        )
    return orders[0], len(orders) == 1


def _undo_day_month_swap(table: Table, dates: pl.DataFrame, column: int) -> pl.DataFrame:
    """Repair dates whose day and month a spreadsheet swapped on opening a file in another locale.

    The spreadsheet turns dates up to the 12th into date cells with day and month swapped, and
    leaves later dates as text. If a column has that pattern, the date cells are swapped back when
    that makes the column span clearly fewer days. Raises `InputError` if neither version is clearly
    more compact.
    """
    date = pl.col("date")
    is_date_cell = pl.col("day").str.contains(r"^\d{4}-\d\d-\d\d$")
    is_text = pl.col("day").str.contains(r"^\d\d?[-/.]\d\d?[-/.]\d+$")
    date_cells, text_cells = dates.filter(is_date_cell), dates.filter(is_text)
    if text_cells.is_empty() or (text_cells["date"].dt.day() <= 12).any():
        return dates
    if (date_cells["date"].dt.day() > 12).any():
        return dates
    swapped_date = pl.date(date.dt.year(), date.dt.day().clip(upper_bound=12), date.dt.month())
    swapped = dates.with_columns(date=pl.when(is_date_cell).then(swapped_date).otherwise(date))
    if swapped.equals(dates) or _span_in_days(swapped) >= _MIN_SPAN_RATIO * _span_in_days(dates):
        return dates
    if _span_in_days(dates) >= _MIN_SPAN_RATIO * _span_in_days(swapped):
        table.notes.append(
            f"{table.name}: in the column {table.header[column]!r}, a spreadsheet had swapped day "
            "and month in the cells stored as dates, but not in those stored as text. The swapped "
            "dates were corrected."
        )
        return swapped
    raise table.error_at(
        date_cells[ROW][0],
        "this column mixes date cells with dates stored as text, such as "
        f"{text_cells['day'][0]!r}, so the date cells may have day and month swapped. A "
        "spreadsheet does that when it opens a file with another country's date order. Load the "
        "original export instead, or write all the dates in the same format. No option can tell "
        "which cells were swapped.",
        column,
    )


def _span_in_days(dates: pl.DataFrame) -> int:
    """Return the number of days from the earliest `date` to the latest, counting both."""
    days = pl.col("date").cast(pl.Int32)
    return int(dates.select(days.max() - days.min() + 1).item())


def _date_preferring_order(order: DateOrder) -> pl.Expr:
    """Build a date from its written parts `a`, `b` and `c`, using `order` only if it is ambiguous.

    `order` is dmy, mdy or ymd. Whatever it says, a four-digit first part is the year, and a part
    made of letters is the month.
    """
    a, b = pl.col("a"), pl.col("b")
    return (
        pl.when(a.str.contains(r"^\d{4}$"))
        .then(_date_in_order("ymd"))
        .when(a.str.contains(r"\p{L}"))
        .then(_date_in_order("mdy"))
        .when(b.str.contains(r"\p{L}"))
        .then(_date_in_order("dmy"))
        .otherwise(_date_in_order(order))
    )


def _date_in_order(order: DateOrder) -> pl.Expr:
    """Build a date from the parts `a`, `b` and `c` in exactly this order, or null if invalid.

    A two-digit year means 20xx, and a year before 1900 is invalid.
    """
    year, month, day = (pl.col(part) for part in _ORDERS[order])
    month = month.replace({name: str(number) for name, number in MONTH_NUMBERS.items()})
    year = pl.when(year.str.len_chars() == 2).then("20" + year).otherwise(year)
    date = pl.concat_str(year, month, day, separator="-").str.to_date("%Y-%m-%d", strict=False)
    return pl.when(date.dt.year() >= _EARLIEST_YEAR).then(date)


def _date_from_excel_serial() -> pl.Expr:
    """Parse the `day` text as an Excel serial date (days since 1899-12-30), or else give null.

    Only dates from 1968 to 2064 are accepted, because a number such as `20245` is more likely to be
    a year and a week.
    """
    days = pl.col("day").str.extract(r"^(2[5-9]\d{3}|[3-5]\d{4})(?:[.,]\d+)?$").cast(pl.Int32)
    return _EXCEL_EPOCH + pl.duration(days=days)

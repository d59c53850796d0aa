"""Dates and times as people and programs spell them."""

import datetime as dt
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers.periods import MONTHS, first_days, is_code
from dyelot.io.readers.table import ROW, Table
from dyelot.io.readers.time_zones import MINUTES_AHEAD, own_abbreviations
from dyelot.settings import DateOrder

_CLOCK = (
    r"^(?<day>.*?)(?:(?:,?\s+|t|\s+at\s+)(?<hour>\d{1,2}):(?<minute>\d\d)(?::\d\d(?:[.,]\d+)?)?"
    r"\s*(?:(?<half>[ap])(?:\.?\s?m)?\b\.?|uhr)?\s*(?<zone>[a-z]{1,5})?\s*"
    r"(?:(?<sign>[+-])(?<zone_hour>\d\d?):?(?<zone_minute>\d\d)?)?)?$"
)
_WEEKDAY = r"(?:\p{L}{2,10}\.?,? )??"
_BETWEEN = r"(?:st|nd|rd|th|er)?(?: de |[-/., ]+)"
_PARTS = (
    rf"^{_WEEKDAY}(?<a>\d{{1,4}}|\p{{L}}{{3,12}})"
    rf"{_BETWEEN}(?<b>\d{{1,2}}|\p{{L}}{{3,12}})"
    rf"{_BETWEEN}(?<c>\d{{1,4}})\.?$"
)
_MOST_PERIODS = 10_000  # distinct weeks or months in a column: two centuries of weeks
_CLEARLY_CLOSER = 2  # one reading of dates wins if the other spans this many times the days
_EARLIEST_YEAR = 1900
_EXCEL_EPOCH = pl.date(1899, 12, 30)

_ISO_DAY = len("2024-01-31")
_ISO_MINUTE = len("2024-01-31 23:59")
_ISO_SECOND = len("2024-01-31 23:59:59")


class _Places(NamedTuple):
    """Which of a date's parts `a`, `b` and `c` is which."""

    year: str
    month: str
    day: str


_ORDERS: dict[DateOrder, _Places] = {
    "dmy": _Places(day="a", month="b", year="c"),
    "mdy": _Places(month="a", day="b", year="c"),
    "ymd": _Places(year="a", month="b", day="c"),
}


def coarse(text: pl.Expr, *, zoned: bool) -> pl.Expr:
    """Cheaply drop what `parse_dates` would ignore, so that a column has few distinct spellings."""
    iso = (text.str.slice(len("2024"), 1) == "-") & (text.str.slice(_ISO_MINUTE, 1) == ":")
    if not zoned:
        return pl.when(iso).then(text.str.head(_ISO_DAY)).otherwise(text)
    zone = text.str.slice(_ISO_SECOND).str.strip_chars_start(".0123456789")
    return (
        pl.when(iso & (zone == ""))
        .then(text.str.head(_ISO_DAY))
        .when(iso)
        .then(text.str.head(_ISO_MINUTE) + zone)
        .otherwise(text)
    )


def parse_dates(
    table: Table,
    rows: pl.DataFrame,
    column: int,
    *,
    order: DateOrder | None = None,
    timezone: str | None = None,
) -> pl.DataFrame:
    """Read the distinct spellings in a column.

    `rows` has each spelling as `text`, with the first `ROW` that holds it; the result adds `date`.
    A time with an offset is moved to `timezone`, if one is given; any other keeps its written day.
    Whether day or month comes first is decided by the whole column, or else by `order`.
    """
    rows = rows.drop_nulls("text")
    clock = _with_clock(rows)
    days = clock.group_by("day").agg(pl.col(ROW).min()).sort(ROW)
    clock = clock.join(_calendar_days(table, days, column, order), on="day", how="left")
    if timezone is None:
        return clock.select("text", "date")
    _refuse_unknown_zones(table, clock, column, timezone)
    zoned = pl.col("zone").is_in(list(MINUTES_AHEAD)) | pl.col("sign").is_not_null()
    return clock.select("text", date=pl.when(zoned).then(_day_in(timezone)).otherwise("date"))


def dates_of(texts: Sequence[str], order: DateOrder | None) -> list[dt.date | None]:
    """Read the headings that are dates, weeks or months, and give None for the others.

    Raises an `InputError` if they do not tell whether day or month comes first.
    """
    headings = pl.DataFrame({"text": [text.strip() for text in texts]}, {"text": pl.String})
    days = _with_clock(headings.with_row_index(ROW)).select("day", ROW)
    readings = _readings(days, heading="")
    dated = readings.filter(pl.any_horizontal(pl.col(*_ORDERS).is_not_null()))
    try:
        return readings[_column_order(dated, order)].to_list()
    except _Unreadable as error:
        raise InputError(f"The heading {error.why}") from None


class _Unreadable(Exception):
    """A spelling that gives no one date."""

    def __init__(self, row: int, why: str) -> None:
        self.row = row
        self.why = why


def _with_clock(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.hstack(rows["text"].str.to_lowercase().str.extract_groups(_CLOCK).struct.unnest())


def _refuse_unknown_zones(table: Table, clock: pl.DataFrame, column: int, timezone: str) -> None:
    """Raise for an abbreviation that gives no offset, unless it is `timezone`'s own."""
    known = [*MINUTES_AHEAD, *own_abbreviations(timezone)]
    unknown = clock.filter(~pl.col("zone").is_in(known), pl.col("sign").is_null()).sort(ROW)
    if not unknown.is_empty():
        raise table.fault(
            unknown[ROW][0],
            f"{unknown['zone'][0].upper()} does not name one time zone, so the time cannot be "
            f"moved to {timezone}. Leave timezone (--timezone) unset to keep the days as written.",
            column,
        )


def _day_in(timezone: str) -> pl.Expr:
    """Return the day in `timezone` of a `date` and the groups of `_CLOCK`."""

    def number(group: str) -> pl.Expr:
        return pl.col(group).cast(pl.Int64).fill_null(0)

    hour = (
        pl.when(pl.col("half") == "a")
        .then(number("hour") % 12)
        .when(pl.col("half") == "p")
        .then(number("hour") % 12 + 12)
        .otherwise(number("hour"))
    )
    offset = 60 * number("zone_hour") + number("zone_minute")
    offset = pl.when(pl.col("sign") == "-").then(-offset).otherwise(offset)
    named = pl.col("zone").replace_strict(MINUTES_AHEAD, default=0, return_dtype=pl.Int64)
    offset = pl.when(pl.col("sign").is_null()).then(named).otherwise(offset)
    minutes = 60 * hour + number("minute") - offset
    moment = pl.col("date").cast(pl.Datetime) + pl.duration(minutes=minutes)
    return moment.dt.replace_time_zone("UTC").dt.convert_time_zone(timezone).dt.date()


def _calendar_days(
    table: Table, days: pl.DataFrame, column: int, order: DateOrder | None
) -> pl.DataFrame:
    readings = _readings(days, table.header[column])
    readings = readings.with_columns(pl.col(name).fill_null(_serial()) for name in _ORDERS)
    try:
        dates = readings.select("day", ROW, date=_column_order(readings, order))
    except _Unreadable as error:
        raise table.fault(error.row, error.why, column) from None
    if table.typed:
        dates = _unswapped(table, dates, column)
    return dates.select("day", "date")


def _readings(days: pl.DataFrame, heading: str) -> pl.DataFrame:
    """Add to each `day` its date under each of `_ORDERS`, null where it has none."""
    text = pl.col("day").str.replace(r"^((?:19|20)\d\d)(\d\d)(\d\d)$", "$1-$2-$3")
    parts = days.with_columns(text.str.extract_groups(_PARTS).struct.unnest())
    readings = parts.select("day", ROW, **{name: _reading(name) for name in _ORDERS})
    others = readings.filter(pl.all_horizontal(pl.col(*_ORDERS).is_null()))["day"].drop_nulls()
    periods = first_days(others.head(_MOST_PERIODS).to_list(), heading)
    if not periods:
        return readings
    first_day = pl.col("day").replace_strict(periods, default=None, return_dtype=pl.Date)
    return readings.with_columns(pl.col(name).fill_null(first_day) for name in _ORDERS)


def _column_order(readings: pl.DataFrame, order: DateOrder | None) -> DateOrder:
    """Return the order that reads every date. Raise if none does, or several do and disagree."""
    allowed = [order] if order else list(_ORDERS)
    fitting = [name for name in allowed if not readings[name].has_nulls()]
    if not fitting:
        likeliest = min(allowed, key=lambda name: readings[name].null_count())
        wrong = readings.filter(pl.col(likeliest).is_null()).row(0, named=True)
        why = f"{wrong['day']!r} is not a date"
        if any(wrong[name] is not None for name in _ORDERS):
            why += f" in the column's order ({likeliest})"
        elif is_code(wrong["day"] or ""):
            why += ". If it is a year and its week or month, head the column Week or Month."
        raise _Unreadable(wrong[ROW], why)
    short_year_may_lead = readings["day"].str.contains(r"^\d\d-\d\d-\d\d$").any()
    if len(fitting) > 1 and "ymd" in fitting and not short_year_may_lead:
        fitting.remove("ymd")
    unclear = readings.filter(pl.any_horizontal(pl.col(fitting) != pl.col(fitting[0])))
    if unclear.height:
        raise _Unreadable(
            unclear[ROW][0],
            f"{unclear['day'][0]!r} could be read in more than one order, and no other line tells. "
            f"Set date_order (--date-order) to {' or '.join(fitting)}.",
        )
    return fitting[0]


def _unswapped(table: Table, dates: pl.DataFrame, column: int) -> pl.DataFrame:
    """Undo what a spreadsheet does to dates that it opens in the wrong order.

    It makes date cells of those up to the 12th, with day and month swapped, and leaves the later
    ones as text. In a column of that pattern, the reading that keeps the dates together wins.
    """
    date = pl.col("date")
    is_cell = pl.col("day").str.contains(r"^\d{4}-\d\d-\d\d$")
    is_text = pl.col("day").str.contains(r"^\d\d?[-/.]\d\d?[-/.]\d+$")
    cells, texts = dates.filter(is_cell), dates.filter(is_text)
    if texts.is_empty() or (texts["date"].dt.day() <= 12).any():
        return dates
    if (cells["date"].dt.day() > 12).any():
        return dates
    turned = pl.date(date.dt.year(), date.dt.day().clip(upper_bound=12), date.dt.month())
    swapped = dates.with_columns(date=pl.when(is_cell).then(turned).otherwise(date))
    if swapped.equals(dates) or _span(swapped) >= _CLEARLY_CLOSER * _span(dates):
        return dates
    if _span(dates) >= _CLEARLY_CLOSER * _span(swapped):
        table.notes.append(
            f"{table.name}: a spreadsheet had swapped day and month in the date cells of "
            f"{table.header[column]!r}, against its text ones. They were swapped back."
        )
        return swapped
    raise table.fault(
        cells[ROW][0],
        f"the date cells may have day and month swapped against the text ones, such as "
        f"{texts['day'][0]!r}: a spreadsheet does that to a file in another country's order. "
        "Load the file that it was made from, or write all the dates in one way.",
        column,
    )


def _span(dates: pl.DataFrame) -> int:
    """Count the days from the first date to the last."""
    days = pl.col("date").cast(pl.Int32)
    return int(dates.select(days.max() - days.min() + 1).item())


def _reading(order: DateOrder) -> pl.Expr:
    """Read the parts a, b and c in `order`, unless their own form leaves no choice."""
    a, b = pl.col("a"), pl.col("b")
    return (
        pl.when(a.str.contains(r"^\d{4}$"))
        .then(_date("ymd"))
        .when(a.str.contains(r"\p{L}"))
        .then(_date("mdy"))
        .when(b.str.contains(r"\p{L}"))
        .then(_date("dmy"))
        .otherwise(_date(order))
    )


def _date(order: DateOrder) -> pl.Expr:
    year, month, day = (pl.col(place) for place in _ORDERS[order])
    month = month.replace({name: str(number) for name, number in MONTHS.items()})
    year = pl.when(year.str.len_chars() == 2).then("20" + year).otherwise(year)
    date = pl.concat_str(year, month, day, separator="-").str.to_date("%Y-%m-%d", strict=False)
    return pl.when(date.dt.year() >= _EARLIEST_YEAR).then(date)


def _serial() -> pl.Expr:
    """Read a spreadsheet's count of days, from 1968 to 2064: `20245` is rather a week."""
    days = pl.col("day").str.extract(r"^(2[5-9]\d{3}|[3-5]\d{4})(?:[.,]\d+)?$").cast(pl.Int32)
    return _EXCEL_EPOCH + pl.duration(days=days)

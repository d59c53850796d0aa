"""Dates and times as people and programs spell them."""

from typing import NamedTuple

import polars as pl

from dyelot.settings import DateOrder
from dyelot.tables.table import ROW, Table

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_CLOCK = (
    r"^(?<day>.*?)(?:(?:,?\s+|t|\s+at\s+)(?<hour>\d{1,2}):(?<minute>\d\d)(?::\d\d(?:[.,]\d+)?)?"
    r"\s*(?<half>[ap])?(?:\.?m\.?)?\s*(?<zone>z|utc|gmt)?\s*"
    r"(?:(?<sign>[+-])(?<zone_hour>\d\d?):?(?<zone_minute>\d\d)?)?)?$"
)
_WEEKDAY = r"(?:[a-z]{3,9}\.?,? )??"
_BETWEEN = r"(?:st|nd|rd|th)?[-/., ]+"
_PARTS = (
    rf"^{_WEEKDAY}(?<a>\d{{1,4}}|[a-z]{{3,9}})"
    rf"{_BETWEEN}(?<b>\d{{1,2}}|[a-z]{{3,9}})"
    rf"{_BETWEEN}(?<c>\d{{1,4}})\.?$"
)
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
    clock = rows.hstack(rows["text"].str.to_lowercase().str.extract_groups(_CLOCK).struct.unnest())
    days = clock.group_by("day").agg(pl.col(ROW).min()).sort(ROW)
    clock = clock.join(_calendar_days(table, days, column, order), on="day", how="left")
    if timezone is None:
        return clock.select("text", "date")
    zoned = pl.col("zone").is_not_null() | pl.col("sign").is_not_null()
    return clock.select("text", date=pl.when(zoned).then(_day_in(timezone)).otherwise("date"))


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
    minutes = 60 * hour + number("minute") - offset
    moment = pl.col("date").cast(pl.Datetime) + pl.duration(minutes=minutes)
    return moment.dt.replace_time_zone("UTC").dt.convert_time_zone(timezone).dt.date()


def _calendar_days(
    table: Table, days: pl.DataFrame, column: int, order: DateOrder | None
) -> pl.DataFrame:
    text = pl.col("day").str.replace(r"^((?:19|20)\d\d)(\d\d)(\d\d)$", "$1-$2-$3")
    parts = days.with_columns(text.str.extract_groups(_PARTS).struct.unnest())
    readings = parts.select("day", ROW, **{name: _reading(name) for name in _ORDERS})
    readings = readings.with_columns(pl.col(name).fill_null(_serial()) for name in _ORDERS)
    allowed = [order] if order else list(_ORDERS)
    fitting = [name for name in allowed if not readings[name].has_nulls()]
    if not fitting:
        likeliest = min(allowed, key=lambda name: readings[name].null_count())
        wrong = readings.filter(pl.col(likeliest).is_null()).row(0, named=True)
        fits_another = any(wrong[name] is not None for name in _ORDERS)
        why = f" in the column's order ({likeliest})" if fits_another else ""
        raise table.fault(wrong[ROW], f"{wrong['day']!r} is not a date{why}", column)
    short_year_may_lead = days["day"].str.contains(r"^\d\d-\d\d-\d\d$").any()
    if len(fitting) > 1 and "ymd" in fitting and not short_year_may_lead:
        fitting.remove("ymd")
    unclear = readings.filter(pl.any_horizontal(pl.col(fitting) != pl.col(fitting[0])))
    if unclear.height:
        raise table.fault(
            unclear[ROW][0],
            f"{unclear['day'][0]!r} could be read in more than one order, and no other line tells. "
            f"Set date_order (--date-order) to {' or '.join(fitting)}.",
            column,
        )
    return readings.select("day", date=fitting[0])


def _reading(order: DateOrder) -> pl.Expr:
    """Read the parts a, b and c in `order`, unless their own form leaves no choice."""
    a, b = pl.col("a"), pl.col("b")
    return (
        pl.when(a.str.contains(r"^\d{4}$"))
        .then(_date("ymd"))
        .when(a.str.contains("[a-z]"))
        .then(_date("mdy"))
        .when(b.str.contains("[a-z]"))
        .then(_date("dmy"))
        .otherwise(_date(order))
    )


def _date(order: DateOrder) -> pl.Expr:
    year, month, day = (pl.col(place) for place in _ORDERS[order])
    month = month.str.slice(0, 3).replace({name: str(i + 1) for i, name in enumerate(_MONTHS)})
    year = pl.when(year.str.len_chars() == 2).then("20" + year).otherwise(year)
    date = pl.concat_str(year, month, day, separator="-").str.to_date("%Y-%m-%d", strict=False)
    return pl.when(date.dt.year() >= _EARLIEST_YEAR).then(date)


def _serial() -> pl.Expr:
    """Read a spreadsheet's count of days, from 1954 to 2064."""
    days = pl.col("day").str.extract(r"^([2-5]\d{4})(?:[.,]\d+)?$").cast(pl.Int32)
    return _EXCEL_EPOCH + pl.duration(days=days)

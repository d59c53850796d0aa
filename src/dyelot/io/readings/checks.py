"""Checks that sales and stock share: rows of totals, unlikely dates, and misleading headings."""

import datetime as dt

import polars as pl

from dyelot.errors import InputError
from dyelot.io.readers.dates import looks_like_dates
from dyelot.io.readers.periods import is_period_code
from dyelot.io.readings.feed_file import FeedFile
from dyelot.io.readings.flags import map_flag
from dyelot.io.readings.vocabulary import Vocabulary

MAX_DAYS_AHEAD = 366
MAX_DAYS_FROM_THE_REST = 20 * 365
_BUDDHIST_ERA_OFFSET = 543
_BUDDHIST_YEARS = range(2543, 2600)  # 2000 to 2056


def total_pattern(vocabulary: Vocabulary, *, alone: bool) -> str:
    """Return a regular expression for a label such as `Grand total`.

    With `alone`, it matches only the label by itself. Otherwise it also matches a text that starts
    or ends with one, such as `March total`.
    """
    label = "|".join(phrase.replace(" ", "[ -]?") for phrase in vocabulary.word_list("total"))
    if alone:
        return rf"(?i)^\W*({label})\W*$"
    return rf"(?i)^\W*({label})([\s:]|\W*$)|\s({label})\W*$"


def may_say_total(texts: pl.Expr, vocabulary: Vocabulary) -> pl.Expr:
    """Return a quick first test of whether each text could match `total_pattern`."""
    labels = vocabulary.word_list("total")
    shortest = [one for one in labels if not any(other in one for other in labels if other != one)]
    return texts.str.contains_any(shortest, ascii_case_insensitive=True)


def latest_likely_date() -> dt.date:
    """Return the last day that a sale or a count may be dated, which is a year from now."""
    return dt.date.today() + dt.timedelta(MAX_DAYS_AHEAD)


def read_dates(file: FeedFile) -> None:
    """Parse the field `date`. A date that is missing, or very unlikely, makes a bad line."""
    _refuse_fiscal_periods(file)
    date = pl.col("date")
    if file.rows["date"].has_nulls():
        file.mark_bad(date.is_null(), "it is empty", "date")
    file.rows = file.cells.parse_dates(file.rows, "date", file.column("date"))
    first, last = file.rows.select(date.min().alias("first"), date.max().alias("last")).row(0)
    if first is None:
        return
    latest = latest_likely_date()
    if first.year in _BUDDHIST_YEARS and last.year in _BUDDHIST_YEARS:
        sql, year = file.source_as_sql("date"), first.year
        for own in range(first.year, last.year + 1):
            sql = f"REPLACE({sql}, '{own}', '{own - _BUDDHIST_ERA_OFFSET}')"
        raise InputError(
            f"{file.name}: the dates are in the year {year}, which may be of the Buddhist era. To "
            f"convert them, pass {map_flag('date', sql)}."
        )
    if last > latest:
        file.mark_bad(date > latest, pl.format("{} is more than a year from now", date), "date")
    if (last - first).days > MAX_DAYS_FROM_THE_REST:
        is_far = is_far_from_the_rest(file.rows.filter(date <= latest)["date"])
        file.mark_bad(is_far, pl.format("{} is decades from the other dates", date), "date")


def is_far_from_the_rest(dates: pl.Series) -> pl.Expr:
    """Return whether each `date` lies beyond a gap of decades from the middle one of `dates`."""
    days = dates.drop_nulls().sort()
    if days.is_empty():
        return pl.lit(False)
    middle, distinct = days[len(days) // 2], days.unique(maintain_order=True)
    era = (distinct.diff().dt.total_days() > MAX_DAYS_FROM_THE_REST).fill_null(False).cum_sum()
    usual = distinct.filter(era == era.filter(distinct == middle)[0])
    return ~pl.col("date").is_between(usual[0], usual[-1])


def mark_fractions(file: FeedFile, field: str) -> None:
    """Make a bad line of each row on which a count is not a whole number."""
    count = pl.col(field)
    if file.rows.schema[field].is_float():
        reason = pl.format("'{}' is not a whole number of units", count)
        file.mark_bad(count % 1 != 0, reason, field)


def refuse_running_totals(file: FeedFile, *fields: str) -> None:
    """Raise if the heading of one of these fields says that it holds a running total."""
    for field in filter(file.has, fields):
        heading = file.source(field)
        if file.column(field) is not None and file.vocabulary.words("running").found_in(heading):
            raise InputError(
                f"{file.name}: {heading!r} is a running total, so adding up its lines would count "
                f"each many times. Name a column of each line's own {field} with --map "
                f"{field}=COLUMN, or leave the field out with {map_flag(field)}."
            )


def _refuse_fiscal_periods(file: FeedFile) -> None:
    """Raise for weeks or months that are numbered from the start of a fiscal year."""
    column = file.column("date")
    if column is None or not file.vocabulary.words("fiscal").found_in(file.source("date")):
        return
    texts = file.sample(column).distinct[:1]
    has_day = (
        texts and sum(map(str.isdigit, texts[0])) > len("202452") and looks_like_dates(texts)[0]
    )
    if texts and (is_period_code(texts[0]) or not has_day):
        week = f"CAST(RIGHT({file.source_as_sql('date')}, 2) AS INT)"
        example = map_flag("date", f"DATE '2024-02-04' + 7 * ({week} - 1)")
        raise InputError(
            f"{file.name}: {file.source('date')!r} numbers the periods of a fiscal year, and the "
            "file does not say when that year starts. Name a column of dates with --map "
            "date=COLUMN, or work the dates out. For the weeks of a year that starts on 4 February "
            f"2024, pass {example}."
        )

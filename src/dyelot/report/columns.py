"""Column headings and number formats, shared by the HTML pages and the workbook."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import polars as pl

from dyelot.io.readers.export import QUOTE_STYLE, escape_formulas

Row = dict[str, Any]
MISSING_VALUE = "–"
_MAX_TEXT_CHARS = 120
_MIN_AMOUNT_WITHOUT_CENTS = 1000
MAX_CSV_BYTES = 400_000  # of one table's download
_VERDICT_LABELS = {"rising": "▲ rising", "falling": "▼ falling", "too_few": "too few sales"}


def truncate(text: str | None) -> str:
    """Shorten a user's text to fit on a page, ending it with an ellipsis. None becomes ""."""
    if text is None:
        return ""
    if len(text) <= _MAX_TEXT_CHARS:
        return text
    return f"{text[: _MAX_TEXT_CHARS - 1]}…"


def format_points(change: float) -> str:
    """Format a change in share as signed percentage points: 0.021 becomes "+2.1".

    A change that rounds to zero has no sign.
    """
    return f"{100 * change:+.1f}" if round(100 * change, 1) else "0.0"


def _format_growth(change: float) -> str:
    """Format a relative change as a signed percentage ("+12%"), with no sign if it rounds to 0."""
    return f"{change:+.0%}" if round(100 * change) else "0%"


def _format_money(amount: float) -> str:
    """Format an amount of money with two decimals, or with none if the amount is large."""
    if abs(amount) >= _MIN_AMOUNT_WITHOUT_CENTS:
        return f"{amount:,.0f}"
    return f"{round(amount, 2) + 0.0:.2f}"  # adding zero turns -0.0 into 0.0


class CellFormat(NamedTuple):
    """How one kind of value, such as money or a share, is shown on a page and in a workbook."""

    to_text: Callable[[Any], str]
    """Formats a value as text for a page."""
    excel_format: str
    """The Excel number format for a workbook."""
    decimals: int | None = None
    """The decimals to which a number is rounded in a CSV file."""
    scale: int = 1
    """What a number is multiplied by in a CSV file, as it is on the page."""


TEXT = CellFormat(truncate, "@")
VERDICT = CellFormat(lambda verdict: _VERDICT_LABELS.get(verdict, verdict), "@")
DAY = CellFormat(lambda day: f"{day.day} {day:%b %Y}", "d mmm yyyy")
COUNT = CellFormat(lambda count: f"{round(count):,}", "#,##0", 0)
MONEY = CellFormat(_format_money, "#,##0.00", 2)
SHARE = CellFormat(lambda share: f"{round(share, 3) + 0.0:.1%}", "0.0%", 4)
POINTS = CellFormat(format_points, "+0.0%;-0.0%;0.0%", 2, scale=100)
GROWTH = CellFormat(_format_growth, "+0%;-0%;0%", 3)
RATIO = CellFormat(lambda ratio: f"{ratio:.2f}", "0.00", 2)
ONE_DECIMAL = CellFormat(lambda number: f"{number:.1f}", "0.0", 1)
FLAG = CellFormat(lambda flag: "yes" if flag else "no", "General")


class Column(NamedTuple):
    """A column of a table on a page or in the workbook, with its heading and its format."""

    name: str
    """The name of the data frame's column that holds the values."""
    heading: str
    cell_format: CellFormat = TEXT
    interval_columns: tuple[str, str] | None = None
    """The names of the columns that hold the lower and upper bounds of the value's interval."""
    hide_on_phone: bool = False

    @property
    def is_text(self) -> bool:
        """Whether the column holds words rather than numbers, and so is aligned to the left."""
        return self.cell_format in (TEXT, VERDICT)

    def format_value(self, row: Row) -> str:
        """Return this column's value in `row` as text, or a dash if the value is missing."""
        return MISSING_VALUE if row[self.name] is None else self.cell_format.to_text(row[self.name])

    def format_interval(self, row: Row) -> str:
        """Return the interval of this column's value as "low to high", or "" if it has none."""
        if self.interval_columns is None or row[self.interval_columns[0]] is None:
            return ""
        return " to ".join(self.cell_format.to_text(row[bound]) for bound in self.interval_columns)


class PageTable(NamedTuple):
    """A table that is ready to be rendered on an HTML page."""

    name: str
    """Identifies the table in the page, and names its CSV download."""
    columns: list[Column]
    rows: list[Row]
    """A row may also have hex colours in `swatch` and `second_swatch`, and a `link` to a view."""
    csv: str
    csv_rows: int
    total_rows: int
    """The rows of the whole table. If the download has fewer, its button and its name say so."""


def page_table(
    name: str,
    rows: pl.DataFrame,
    columns: Sequence[Column],
    *,
    max_shown: int | None = None,
    max_csv_bytes: int = MAX_CSV_BYTES,
) -> PageTable:
    """Build a table for an HTML page, which shows at most `max_shown` rows.

    Its CSV download has as many rows as fit. A column whose values are all null is left out, unless
    it is the first column.
    """
    first, *others = columns
    shown = [first, *(column for column in others if rows[column.name].count())]
    count = min(rows.height, max_csv_bytes // len(shown))
    while len(csv := as_csv(rows.head(count), shown)) > max_csv_bytes and count:
        count = count * max_csv_bytes // len(csv)
    return PageTable(name, shown, rows[:max_shown].to_dicts(), csv, count, rows.height)


def as_csv(rows: pl.DataFrame, columns: Sequence[Column]) -> str:
    """Return rows as CSV text for download, with the page's headings and rounded numbers.

    Text is escaped, so that a spreadsheet does not run it as a formula.
    """
    schema, values = rows.schema, []
    for column in columns:
        bounds = zip(column.interval_columns or (), (" (low)", " (high)"), strict=False)
        for name, suffix in ((column.name, ""), *bounds):
            values.append(
                _csv_values(name, schema[name], column.cell_format, column.heading + suffix)
            )
    return rows.select(values).write_csv(quote_style=QUOTE_STYLE)


@lru_cache(maxsize=256)  # a report has hundreds of small tables with the same columns
def _csv_values(name: str, dtype: pl.DataType, cell_format: CellFormat, heading: str) -> pl.Expr:
    """Return a column as a CSV file gives it, with safe text and rounded numbers."""
    values = pl.col(name)
    if dtype == pl.String:
        if cell_format == VERDICT:
            values = values.replace("too_few", _VERDICT_LABELS["too_few"])
        values = escape_formulas(values)
    elif dtype.is_float() and cell_format.decimals is not None:
        values = (values * cell_format.scale).round(cell_format.decimals)
        values = values.cast(pl.Float64 if cell_format.decimals else pl.Int64)
    return values.alias(heading)


def csv_lines(rows: pl.DataFrame, columns: Sequence[Column]) -> tuple[str, list[str]]:
    """Return the header and each row's line of `as_csv`, for a script to choose from."""
    on_one_line = rows.with_columns(pl.col(pl.String).str.replace_all(r"[\r\n]+", " "))
    header, *lines = as_csv(on_one_line, columns).split("\n")[:-1]
    return header, lines


CATEGORY, FAMILY, SHADE = (Column(name, name.title()) for name in ("category", "family", "shade"))
ITEM, TITLE, LABEL = (
    Column("item_id", "Item"),
    Column("title", "Title"),
    Column("label", "Label"),
)
CHANNEL = Column("channel", "Channel")
CARD_COLOUR = Column("card_colour", "Card colour")
UNITS, ON_HAND = (
    Column("units", "Units", COUNT),
    Column("on_hand", "In stock", COUNT, hide_on_phone=True),
)
UNIT_SHARE = Column("unit_share", "Share", SHARE)
CONFIDENCE = Column("confidence", "Confidence", SHARE)
OUTLOOK = [
    UNITS._replace(hide_on_phone=True),
    UNIT_SHARE,
    Column("range_share", "Share of options", SHARE, hide_on_phone=True),
    Column("change", "Change, points", POINTS, ("change_low", "change_high")),
    Column("range_effect", "Due to range", POINTS, hide_on_phone=True),
    Column("rate_effect", "Due to rate of sale", POINTS, hide_on_phone=True),
    Column("verdict", "Trend", VERDICT),
    Column("appeal", "Appeal", RATIO, ("appeal_low", "appeal_high")),
    Column("appeal_verdict", "Appeal verdict", VERDICT, hide_on_phone=True),
    Column("action", "Advice", VERDICT, hide_on_phone=True),
    Column("out_of_stock", "Time out of stock", SHARE, hide_on_phone=True),
    Column("marked_down", "Sold at markdown", SHARE, hide_on_phone=True),
]
LAST_WEEK = [
    UNITS,
    Column("week_before_units", "Week before", COUNT, hide_on_phone=True),
    Column("units_on_week_before", "Units vs week before", GROWTH),
    Column("last_year_units", "Last year", COUNT, hide_on_phone=True),
    Column("units_on_last_year", "Units vs last year", GROWTH),
    Column("revenue", "Revenue", MONEY),
    Column("revenue_on_week_before", "Revenue vs week before", GROWTH, hide_on_phone=True),
    Column("revenue_on_last_year", "Revenue vs last year", GROWTH, hide_on_phone=True),
]

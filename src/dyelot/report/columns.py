"""How figures are spelt and headed, for the page and the workbook alike."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import polars as pl

from dyelot.io.readers.export import spreadsheet_safe

Row = dict[str, Any]
UNKNOWN = "–"
_LONGEST_TEXT = 120
_WHOLE_MONEY = 1000  # an amount from which the cents are left off
_OURS = ("family", "shade", "verdict", "advice", "when")  # columns that hold no text of users
_VERDICTS = {"rising": "▲ rising", "falling": "▼ falling", "too_few": "too few"}


def clipped(text: str | None) -> str:
    """Shorten users' text to what a page can show."""
    if text is None:
        return ""
    if len(text) <= _LONGEST_TEXT:
        return text
    return f"{text[: _LONGEST_TEXT - 1]}…"


def points(change: float) -> str:
    """Spell a change of share in points. One that rounds to nothing has no sign."""
    return f"{100 * change:+.1f}" if round(100 * change, 1) else "0.0"


def _growth(change: float) -> str:
    return f"{change:+.0%}" if round(100 * change) else "0%"


def _money(amount: float) -> str:
    return f"{amount:,.0f}" if abs(amount) >= _WHOLE_MONEY else f"{round(amount, 2) + 0.0:.2f}"


class Kind(NamedTuple):
    """A sort of figure."""

    spell: Callable[[Any], str]
    excel: str
    """Its number format in a workbook."""


TEXT = Kind(clipped, "@")
VERDICT = Kind(lambda verdict: _VERDICTS.get(verdict, verdict), "@")
DAY = Kind(lambda day: f"{day.day} {day:%b %Y}", "d mmm yyyy")
COUNT = Kind(lambda count: f"{round(count):,}", "#,##0")
MONEY = Kind(_money, "#,##0.00")
SHARE = Kind(lambda share: f"{round(share, 3) + 0.0:.1%}", "0.0%")
POINTS = Kind(points, "+0.0%;-0.0%;0.0%")
GROWTH = Kind(_growth, "+0%;-0%;0%")
RATIO = Kind(lambda ratio: f"{ratio:.2f}", "0.00")
TENTHS = Kind(lambda number: f"{number:.1f}", "0.0")
FLAG = Kind(lambda flag: "yes" if flag else "no", "General")


class Column(NamedTuple):
    """A column of a table that people read."""

    name: str
    heading: str
    kind: Kind = TEXT
    ends: tuple[str, str] | None = None
    """The columns that hold its interval."""
    is_minor: bool = False
    """Whether a phone does without it."""

    @property
    def is_text(self) -> bool:
        return self.kind in (TEXT, VERDICT)

    def spelt(self, row: Row) -> str:
        return UNKNOWN if row[self.name] is None else self.kind.spell(row[self.name])

    def interval(self, row: Row) -> str:
        if self.ends is None or row[self.ends[0]] is None:
            return ""
        return " to ".join(self.kind.spell(row[end]) for end in self.ends)


class Grid(NamedTuple):
    """A table on the page. A row may also have an `ink` for its swatch, and a view to `go` to."""

    name: str
    columns: list[Column]
    rows: list[Row]
    csv: str


def grid(name: str, rows: pl.DataFrame, columns: Sequence[Column]) -> Grid:
    """Lay a table out, less the columns in which nothing is known."""
    first, *others = columns
    shown = [first, *(column for column in others if rows[column.name].count())]
    names = [name for column in shown for name in (column.name, *(column.ends or ()))]
    return Grid(name, shown, rows.to_dicts(), as_csv(rows.select(names)))


def as_csv(rows: pl.DataFrame) -> str:
    """Write the figures in full, under the names that the store's tables give them."""
    theirs = [name for name, kind in rows.schema.items() if kind == pl.String and name not in _OURS]
    return (rows.with_columns(spreadsheet_safe(pl.col(theirs))) if theirs else rows).write_csv()


CATEGORY, FAMILY, SHADE = (Column(name, name.title()) for name in ("category", "family", "shade"))
ITEM, TITLE, LABEL = Column("item_id", "Item"), Column("title", "Title"), Column("label", "Label")
CHANNEL = Column("channel", "Channel")
CARD_COLOUR = Column("card_colour", "Card colour")
UNITS, ON_HAND = (
    Column("units", "Units", COUNT),
    Column("on_hand", "In stock", COUNT, is_minor=True),
)
UNIT_SHARE = Column("unit_share", "Share", SHARE)
CONFIDENCE = Column("confidence", "How sure", SHARE)
OUTLOOK = [
    UNITS._replace(is_minor=True),
    UNIT_SHARE,
    Column("range_share", "Of options", SHARE, is_minor=True),
    Column("change", "Change, points", POINTS, ("change_low", "change_high")),
    Column("range_effect", "From range", POINTS, is_minor=True),
    Column("rate_effect", "From rate", POINTS, is_minor=True),
    Column("verdict", "Trend", VERDICT),
    Column("appeal", "Appeal", RATIO, ("appeal_low", "appeal_high")),
    Column("advice", "Advice", VERDICT, is_minor=True),
    Column("out_of_stock", "Time out of stock", SHARE, is_minor=True),
    Column("marked_down", "Sold marked down", SHARE, is_minor=True),
]
LAST_WEEK = [
    UNITS,
    Column("week_before_units", "Week before", COUNT, is_minor=True),
    Column("units_on_week_before", "Units on week before", GROWTH),
    Column("last_year_units", "Last year", COUNT, is_minor=True),
    Column("units_on_last_year", "Units on last year", GROWTH),
    Column("revenue", "Revenue", MONEY),
    Column("revenue_on_week_before", "Revenue on week before", GROWTH, is_minor=True),
    Column("revenue_on_last_year", "Revenue on last year", GROWTH, is_minor=True),
]

"""The store as a workbook for a merchandiser: the page's figures, and every item."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from dyelot.analysis.demand.shop import known_category
from dyelot.analysis.trends.calendar import span
from dyelot.errors import InputError
from dyelot.feedback.summary import STALE, Summary, pluralise
from dyelot.io.files import atomic_write
from dyelot.io.readers.export import check_target
from dyelot.io.readers.write_workbook import OutputSheet, workbook
from dyelot.report import columns
from dyelot.report.columns import COUNT, DAY, FLAG, MONEY, SHARE, TENTHS, Column
from dyelot.report.quality import FAILED, UNMATCHED, failed_photos, revenue_basis, unmatched_skus
from dyelot.report.source import Source, for_review, ink_of, week_against_others
from dyelot.store.snapshot import Store

_EVERY = "All categories"
_PERIOD, _PARTIAL = Column("period", "Period from", DAY), Column("partial", "Partial", FLAG)
_HEX, _SEASON = Column("hex", "Hex"), Column("season", "Season")
_ITEMS = [
    *(columns.ITEM, columns.TITLE, columns.CATEGORY, Column("style", "Style"), _SEASON),
    *(columns.LABEL, columns.FAMILY, columns.SHADE, _HEX, columns.CONFIDENCE, columns.CARD_COLOUR),
    Column("card_delta_e", "From the card, dE00", TENTHS),
    Column("full_price", "Full price", MONEY),
    Column("cost", "Cost", MONEY),
    *(columns.UNITS, columns.ON_HAND, Column("is_listed", "Listed", FLAG)),
]
_REVIEW = [
    *(columns.ITEM, columns.TITLE, columns.CATEGORY, columns.LABEL, columns.FAMILY, columns.SHADE),
    *(columns.CONFIDENCE, Column("is_disputed", "Against its label", FLAG), columns.UNITS),
]
_TRADING = [
    *(_PERIOD, columns.CHANNEL, columns.CATEGORY, columns.FAMILY, _SEASON, columns.UNITS),
    Column("last_year_units", "Last year", COUNT),
    Column("revenue", "Revenue", MONEY),
    Column("currency", "Currency"),
    Column("margin", "Margin", MONEY),
    Column("full_price_share", "At full price", SHARE),
    Column("return_rate", "Returned", SHARE),
    columns.ON_HAND,
    Column("sell_through", "Sell-through", SHARE),
    Column("season_sell_through", "Season's sell-through", SHARE),
    Column("weeks_of_cover", "Weeks of cover", TENTHS),
    _PARTIAL,
]
_APPEAL = [Column("styles", "Styles", COUNT), Column("accounted_for", "Accounts for")]
_FORECAST = [_PERIOD, columns.FAMILY, columns.UNIT_SHARE._replace(ends=("low", "high"))]
_CARD = [
    Column("name", "Name"),
    _HEX,
    *(Column(f"lab_{axis.lower()}", axis, TENTHS) for axis in "Lab"),
]
_DERIVED = ("units", "on_hand", "is_listed")


def export(store: Store, path: str | Path, *, category: str | None = None) -> Summary:
    """Write a store's figures and items as an XLSX workbook, or with `category`, one category's."""
    path = Path(path)
    check_target(path, [".xlsx"])
    store.refuse_as_output(path)
    source = Source(store.table)
    items = source.items(*(column.name for column in _ITEMS[1:] if column.name not in _DERIVED))
    if items.is_empty() and not source.has_trends:
        raise InputError("the store has nothing to export yet. Load a catalogue first.")
    if category:
        category = known_category(items["category"], category)
        items = items.filter(category=category)
    sheets = [*_selling(source, category), *_of_items(source, items, category)]
    sheets = [sheet for sheet in sheets if sheet.rows.height]
    warnings = [STALE] if store.has_stale_trends else []
    notes = pl.DataFrame({"Notes": [*warnings, *_notes(source, category)]})
    content = workbook([*sheets, OutputSheet("Notes", notes, frozen=0)])
    with atomic_write(path) as file:
        file.write(content)
    facts = {sheet.title: pluralise(sheet.rows.height, "row") for sheet in sheets}
    return Summary("Workbook", str(path), facts=facts, notes=warnings)


def _sheet(
    title: str, rows: pl.DataFrame, shown: Sequence[Column], ink: pl.Expr | None, frozen: int = 1
) -> OutputSheet:
    """Give each end of an interval a column, and leave out those in which nothing is known."""
    every = []
    for column in shown:
        heading = column.heading.replace(", points", " in share")
        every.append(column._replace(heading=heading))
        for name, end in zip(column.ends or (), ("low", "high"), strict=False):
            every.append(Column(name, f"{heading}, {end}", column.kind))
    known = [column for column in every if rows[column.name].count()]
    return OutputSheet(
        title,
        rows.select(pl.col(column.name).alias(column.heading) for column in known),
        {column.heading: column.kind.excel for column in known},
        None if ink is None else rows.select(ink).to_series(),
        frozen,
    )


def _selling(source: Source, category: str | None) -> list[OutputSheet]:
    def own(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.filter(category=category) if category else rows

    sheets = []
    for title, keys in (("Families", ["family"]), ("Shades", ["family", "shade"])):
        rows = own(source.outlook(keys)).sort("category", -pl.col("units"), *keys)
        rows = rows.with_columns(pl.col("category").fill_null(_EVERY))
        names = [columns.CATEGORY, columns.FAMILY, columns.SHADE][: len(keys) + 1]
        shown = [*names, *columns.OUTLOOK, *_APPEAL]
        sheets.append(_sheet(title, rows, shown, ink_of(keys[-1]), frozen=len(names)))
    by = [columns.CHANNEL, columns.CATEGORY, columns.FAMILY]
    week = week_against_others(own(source["last_week"]), [column.name for column in by])
    forecasts = own(source["category_forecasts"]) if category else source["forecasts"]
    family = ink_of("family")
    return [
        *sheets,
        _sheet("Last week", week, [*by, *columns.LAST_WEEK], family, frozen=0),
        _sheet("Trading", own(source["trading"]), _TRADING, family),
        _sheet("Forecast", forecasts, _FORECAST, family),
    ]


def _of_items(source: Source, items: pl.DataFrame, category: str | None) -> list[OutputSheet]:
    ink = pl.coalesce("hex", ink_of("shade"), ink_of("family"))
    best_first = items.sort(-pl.col("units").fill_null(0), maintain_order=True)
    failed = failed_photos(source, items).join(
        items, on="item_id", how="semi", maintain_order="left"
    )
    unmatched = unmatched_skus(source)
    return [
        _sheet("Items", best_first, _ITEMS, ink),
        _sheet("Review", for_review(items), _REVIEW, ink),
        _sheet("Card", source["card"], _CARD, pl.col("hex")),
        _sheet("Failed photos", failed, FAILED, None),
        _sheet("Unmatched SKUs", unmatched.clear() if category else unmatched, UNMATCHED, None),
    ]


def _notes(source: Source, category: str | None) -> list[str]:
    notes = [f"This workbook is of {category or 'all categories'}."]
    if not source.has_trends:
        notes.append("It has no figures of sales: load some, and run `dyelot trends`.")
    compared = source["outlook"].drop_nulls("comparison")
    if compared.height:
        days = compared.select("recent_from", "recent_to", "earlier_from", "earlier_to").row(0)
        notes += [
            f"Units of families, shades and items are net, for {span(*days[:2])}. Changes are "
            f"against {span(*days[2:])}, with 95% ranges.",
            "Appeal sets a colour against the others of its own style. 1 is the average option. "
            "Where it does not account for stock, a colour that sold out looks less liked.",
            f"Rows of {_EVERY} sum the others and any items without a category, so filter by "
            "Category before adding up.",
        ]
    if source["last_week"].height:
        notes.append(f"Last week starts on {DAY.spell(source['last_week']['week'][0])}.")
        notes.append(revenue_basis(source))
    if source.stock.height:
        notes.append(f"Items' stock is as counted by {DAY.spell(source.stock['counted'].max())}.")
    return [note for note in notes if note]

"""Export the store as an Excel workbook for merchandisers: the report's figures and every item."""

from collections.abc import Sequence

import polars as pl

from dyelot.analysis.calendar.date_range import format_date_range
from dyelot.analysis.demand.shop import known_category
from dyelot.arguments import PathLike, as_optional_text, as_path
from dyelot.errors import InputError
from dyelot.feedback.summary import STALE_TRENDS_NOTE, Summary, pluralise
from dyelot.io.files import atomic_write
from dyelot.io.readers.export import validate_output_path
from dyelot.io.readers.write_workbook import OutputSheet, build_workbook
from dyelot.report import columns
from dyelot.report.columns import COUNT, DAY, FLAG, MONEY, ONE_DECIMAL, SHARE, Column
from dyelot.report.quality import (
    FAILED_PHOTO_COLUMNS,
    UNMATCHED_SKU_COLUMNS,
    describe_revenue_currency,
    failed_photos,
    unmatched_skus,
)
from dyelot.report.report_tables import ReportTables, items_to_review, last_week_growth, swatch_hex
from dyelot.store.snapshot import Store, as_store

_ALL_CATEGORIES = "All categories"
_PERIOD, _PARTIAL = (
    Column("period", "Period start", DAY),
    Column("partial", "Incomplete period", FLAG),
)
_HEX, _SEASON = Column("hex", "Hex"), Column("season", "Season")
_ITEM_COLUMNS = [
    *(columns.ITEM, columns.TITLE, columns.CATEGORY, Column("style", "Style"), _SEASON),
    *(columns.LABEL, columns.FAMILY, columns.SHADE, _HEX, columns.CONFIDENCE, columns.CARD_COLOUR),
    Column("card_delta_e", "Difference from card (dE00)", ONE_DECIMAL),
    Column("full_price", "Full price", MONEY),
    Column("cost", "Cost", MONEY),
    *(columns.UNITS, columns.ON_HAND, Column("is_listed", "Listed", FLAG)),
]
_REVIEW_COLUMNS = [
    *(columns.ITEM, columns.TITLE, columns.CATEGORY, columns.LABEL, columns.FAMILY, columns.SHADE),
    *(columns.CONFIDENCE, Column("is_disputed", "Disagrees with label", FLAG), columns.UNITS),
]
_TRADING_COLUMNS = [
    *(_PERIOD, columns.CHANNEL, columns.CATEGORY, columns.FAMILY, _SEASON, columns.UNITS),
    Column("last_year_units", "Last year", COUNT),
    Column("revenue", "Revenue", MONEY),
    Column("currency", "Currency"),
    Column("margin", "Margin", MONEY),
    Column("full_price_share", "At full price", SHARE),
    Column("return_rate", "Return rate", SHARE),
    columns.ON_HAND,
    Column("sell_through", "Sell-through", SHARE),
    Column("season_sell_through", "Season's sell-through", SHARE),
    Column("weeks_of_cover", "Weeks of cover", ONE_DECIMAL),
    _PARTIAL,
]
_APPEAL_COLUMNS = [
    Column("styles", "Styles", COUNT),
    Column("accounted_for", "Appeal adjusted for"),
]
_ADVICE_COLUMNS = [
    *(columns.CATEGORY, columns.FAMILY, Column("action", "Advice")),
    Column("share", "Planned share", SHARE),
    Column("last_year_share", "Last year's share", SHARE),
    Column("units", "Expected units", COUNT, ("low", "high")),
    columns.ON_HAND._replace(name="stock"),
    Column("to_buy", "To buy", COUNT),
    Column("season_from", "From", DAY),
    Column("season_to", "To", DAY),
    Column("reason", "Reason"),
]
_FORECAST_COLUMNS = [
    _PERIOD,
    columns.FAMILY,
    columns.UNIT_SHARE._replace(interval_columns=("low", "high")),
]
_CARD_COLUMNS = [
    Column("name", "Name"),
    _HEX,
    *(Column(f"lab_{axis.lower()}", axis, ONE_DECIMAL) for axis in "Lab"),
]
_COMPUTED_COLUMNS = ("units", "on_hand", "is_listed")  # these are not in the `items` table itself


def export(store: Store | PathLike, path: PathLike, *, category: str | None = None) -> Summary:
    """Write a store's colour figures and items to an XLSX workbook, and return a summary.

    With `category`, only that category is exported.
    """
    store, path = as_store(store), as_path(path, "path")
    category = as_optional_text(category, "category")
    validate_output_path(path, [".xlsx"])
    store.refuse_as_output(path)
    source = ReportTables(store.table)
    items = source.items(
        *(column.name for column in _ITEM_COLUMNS[1:] if column.name not in _COMPUTED_COLUMNS)
    )
    if items.is_empty() and not source.has_trends:
        raise InputError("the store has nothing to export yet. Load a catalogue first.")
    if category:
        category = known_category(items["category"], category)
        items = items.filter(category=category)
    sheets = [*_sales_sheets(source, category), *_item_sheets(source, items, category)]
    sheets = [sheet for sheet in sheets if sheet.rows.height]
    warnings = [STALE_TRENDS_NOTE] if store.has_stale_trends else []
    notes = pl.DataFrame({"Notes": [*warnings, *_workbook_notes(source, category)]})
    content = build_workbook([*sheets, OutputSheet("Notes", notes, frozen_columns=0)])
    with atomic_write(path) as file:
        file.write(content)
    facts = {sheet.title: pluralise(sheet.rows.height, "row") for sheet in sheets}
    return Summary("Workbook", str(path), facts=facts, notes=warnings)


def _build_sheet(
    title: str,
    rows: pl.DataFrame,
    shown: Sequence[Column],
    swatch: pl.Expr | None,
    frozen_columns: int = 1,
) -> OutputSheet:
    """Build a worksheet of the `shown` columns, with their headings and number formats.

    Each bound of an interval gets its own column, and columns that are all null are left out.
    `swatch` gives each row's hex colour, and the first `frozen_columns` stay in view on scrolling.
    """
    expanded = []
    for column in shown:
        heading = column.heading.replace(", points", " in share")
        expanded.append(column._replace(heading=heading))
        for name, bound in zip(column.interval_columns or (), ("low", "high"), strict=False):
            expanded.append(Column(name, f"{heading}, {bound}", column.cell_format))
    non_empty = [column for column in expanded if rows[column.name].count()]
    return OutputSheet(
        title,
        rows.select(pl.col(column.name).alias(column.heading) for column in non_empty),
        {column.heading: column.cell_format.excel_format for column in non_empty},
        None if swatch is None else rows.select(swatch).to_series(),
        frozen_columns,
    )


def _sales_sheets(source: ReportTables, category: str | None) -> list[OutputSheet]:
    """Return the worksheets on sales: advice, colours, last week, trading and the forecast."""

    def in_category(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.filter(category=category) if category else rows

    advice = in_category(source["advice"]).sort("category", -pl.col("units"), "family")
    advice = advice.with_columns(pl.col("category").fill_null(_ALL_CATEGORIES))
    sheets = [_build_sheet("Advice", advice, _ADVICE_COLUMNS, swatch_hex("family"), 2)]
    for title, keys in (("Families", ["family"]), ("Shades", ["family", "shade"])):
        rows = in_category(source.outlook_with_appeal(keys)).sort(
            "category", -pl.col("units"), *keys
        )
        rows = rows.with_columns(pl.col("category").fill_null(_ALL_CATEGORIES))
        key_columns = [columns.CATEGORY, columns.FAMILY, columns.SHADE][: len(keys) + 1]
        shown = [*key_columns, *columns.OUTLOOK, *_APPEAL_COLUMNS]
        sheets.append(
            _build_sheet(title, rows, shown, swatch_hex(keys[-1]), frozen_columns=len(key_columns))
        )
    week_keys = [columns.CHANNEL, columns.CATEGORY, columns.FAMILY]
    week = last_week_growth(in_category(source["last_week"]), [column.name for column in week_keys])
    forecasts = in_category(source["category_forecasts"]) if category else source["forecasts"]
    family_swatch = swatch_hex("family")
    return [
        *sheets,
        _build_sheet(
            "Last week", week, [*week_keys, *columns.LAST_WEEK], family_swatch, frozen_columns=0
        ),
        _build_sheet("Trading", in_category(source["trading"]), _TRADING_COLUMNS, family_swatch),
        _build_sheet("Forecast", forecasts, _FORECAST_COLUMNS, family_swatch),
    ]


def _item_sheets(
    source: ReportTables, items: pl.DataFrame, category: str | None
) -> list[OutputSheet]:
    """Return the worksheets on the catalogue: items, review, colour card and data problems."""
    swatch = pl.coalesce("hex", swatch_hex("shade"), swatch_hex("family"))
    best_first = items.sort(-pl.col("units").fill_null(0), maintain_order=True)
    failed = failed_photos(source, items).join(
        items, on="item_id", how="semi", maintain_order="left"
    )
    unmatched = unmatched_skus(source)
    return [
        _build_sheet("Items", best_first, _ITEM_COLUMNS, swatch),
        _build_sheet("Review", items_to_review(items), _REVIEW_COLUMNS, swatch),
        _build_sheet("Card", source["card"], _CARD_COLUMNS, pl.col("hex")),
        _build_sheet("Failed photos", failed, FAILED_PHOTO_COLUMNS, None),
        _build_sheet(
            "Unmatched SKUs",
            unmatched.clear() if category else unmatched,
            UNMATCHED_SKU_COLUMNS,
            None,
        ),
    ]


def _workbook_notes(source: ReportTables, category: str | None) -> list[str]:
    """Return the lines of the Notes sheet, on what the workbook covers and how to read it."""
    notes = [f"This workbook covers {category or 'all categories'}."]
    if not source.has_trends:
        notes.append(
            "This workbook has no sales figures. To add them, load sales with `dyelot sales`, run "
            "`dyelot trends`, and export again."
        )
    compared = source["outlook"].drop_nulls("comparison")
    if compared.height:
        days = compared.select("recent_from", "recent_to", "earlier_from", "earlier_to").row(0)
        notes += [
            "On the sheets 'Families', 'Shades' and 'Items', units sold are net of returns, and "
            f"cover {format_date_range(*days[:2])}. Changes are measured against "
            f"{format_date_range(*days[2:])}. Columns whose headings end in 'low' and 'high' give "
            "the 95% confidence interval of a change or an appeal, and the 80% range of a "
            "forecast.",
            "Appeal shows how well a colour sells compared with the other colours of the same "
            "style, where 1 is average. If appeal is not adjusted for stock, a colour that sold "
            "out looks less popular than it is.",
            "An option is one product in one colourway.",
            f"Rows marked '{_ALL_CATEGORIES}' are totals of every category, plus any items without "
            "a category. Filter by Category before you add rows up, to avoid counting twice.",
        ]
    if source["last_week"].height:
        first_day = DAY.to_text(source["last_week"]["week"][0])
        notes.append(f"The sheet 'Last week' covers the week starting {first_day}.")
        notes.append(describe_revenue_currency(source))
    if source.stock.height:
        last_count = DAY.to_text(source.stock["counted"].max())
        notes.append(
            f"Each item's stock is from its latest stock count, taken on or before {last_count}."
        )
    return [note for note in notes if note]

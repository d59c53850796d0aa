"""The report's notes on data quality, and its lists of problems to fix, such as failed photos."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from dyelot.analysis.calendar.date_range import format_date_range
from dyelot.analysis.demand.large_lines import describe_capped_lines
from dyelot.analysis.trends.currencies import rates_to_main
from dyelot.analysis.trends.facts import Facts
from dyelot.analysis.trends.pricing import currencies_with_incomparable_prices
from dyelot.feedback.summary import pluralise
from dyelot.products.items.photo_checks import AGREES
from dyelot.report import columns
from dyelot.report.columns import MAX_CSV_BYTES, Column, PageTable, page_table, truncate
from dyelot.report.report_tables import IS_ACTIVE, ReportTables
from dyelot.store.confidence import DOUBTFUL_CONFIDENCE

_MAX_NAMES_IN_SENTENCE = 10  # periods or currencies
_MAX_ROWS_OVERALL, _MAX_ROWS_PER_CATEGORY = 100, 20  # in each table of problems
_MAX_CSV_BYTES_PER_CATEGORY = 40_000
FAILED_PHOTO_COLUMNS = [
    columns.ITEM,
    Column("image", "Photo"),
    Column("reason", "Reason"),
    Column("detail", "Detail", hide_on_phone=True),
]
MISLEADING_PHOTO_COLUMNS = [
    columns.ITEM,
    Column("photo_family", "Colour in photo"),
    Column("family", "Measured colour"),
    Column("delta_e", "Difference (dE00)", columns.ONE_DECIMAL),
    Column("sample_id", "Sample", hide_on_phone=True),
    columns.UNITS,
]
UNMATCHED_SKU_COLUMNS = [Column("sku", "SKU"), columns.UNITS]


class ProblemTable(NamedTuple):
    """The first rows of a list of data problems, ready to be shown in the report."""

    title: str
    note: str
    """Says where to find the remaining rows. It is empty if all the rows are shown."""
    table: PageTable


def failed_photos(source: ReportTables, items: pl.DataFrame) -> pl.DataFrame:
    """Return the photos that could not be fetched or measured, those of best sellers first.

    Each row has its item's `category` and `units`. Items that list no photo are not included.
    """
    # `reason` is the code for why a photo failed. The filter also drops good photos, whose `reason`
    # is null.
    failed = source.read("images").filter(pl.col("reason") != "no_image").collect()
    failed = failed.join(items.select("item_id", "category", "units"), on="item_id", how="left")
    return failed.sort(-pl.col("units").fill_null(0), "item_id", "image")


def unmatched_skus(source: ReportTables) -> pl.DataFrame:
    """Return the SKUs in the sales that match no catalogue item, those with most units first."""
    rows = source["matches"].filter(pl.col("item_id").is_null())
    return rows.with_columns(pl.col("sku").fill_null("(no SKU)")).sort(
        -pl.col("units").abs(), "sku"
    )


def misleading_photos(source: ReportTables, items: pl.DataFrame) -> pl.DataFrame:
    """Return the photos whose colour is far from their item's lab measurement, the worst first."""
    rows = source["photo_checks"].filter(pl.col("verdict") != AGREES)
    rows = rows.join(items.select("item_id", "category", "units"), "item_id", maintain_order="left")
    return rows.with_columns(swatch="photo_hex", second_swatch="hex")


class ProblemList(NamedTuple):
    """Every case of one kind of data problem, such as failed photos, across all categories."""

    title: str
    rows: pl.DataFrame
    shown_columns: list[Column]
    store_table: str
    """The name of the store's table in which a user can find all the rows."""


def problem_lists(source: ReportTables, items: pl.DataFrame) -> list[ProblemList]:
    """Return the three lists of data problems that the report shows.

    - Photos that could not be fetched or measured.
    - Photos whose colour is far from their item's lab measurement.
    - SKUs in the sales that match no catalogue item. This list has no `category` column.
    """
    misleading = misleading_photos(source, items)
    return [
        ProblemList("Failed photos", failed_photos(source, items), FAILED_PHOTO_COLUMNS, "images"),
        ProblemList(
            "Photos unlike their measurement", misleading, MISLEADING_PHOTO_COLUMNS, "photo_checks"
        ),
        ProblemList("Unmatched SKUs", unmatched_skus(source), UNMATCHED_SKU_COLUMNS, "matches"),
    ]


def problem_tables(lists: list[ProblemList], category: str | None) -> list[ProblemTable]:
    """Return a table of the first rows of each list of data problems that is not empty.

    With a `category`, only that category's rows count, and lists without categories are skipped.
    """
    max_rows, max_bytes = _MAX_ROWS_OVERALL, MAX_CSV_BYTES
    if category is not None:
        max_rows, max_bytes = _MAX_ROWS_PER_CATEGORY, _MAX_CSV_BYTES_PER_CATEGORY
        lists = [
            problems._replace(rows=problems.rows.filter(category=category))
            for problems in lists
            if "category" in problems.rows.columns
        ]
    tables = []
    for title, rows, shown_columns, store_table in lists:
        name = title.lower().replace(" ", "-")
        table = page_table(name, rows, shown_columns, max_shown=max_rows, max_csv_bytes=max_bytes)
        place = "download" if table.csv_rows == rows.height else f"table `{store_table}`"
        note = f"Only the first {max_rows} rows are shown. The full list is in the {place}."
        if rows.height:
            tables.append(
                ProblemTable(
                    f"{title}: {rows.height:,}", note if rows.height > max_rows else "", table
                )
            )
    return tables


def colour_quality_counts(items: pl.DataFrame, failed: pl.DataFrame) -> pl.DataFrame:
    """Count each category's items, its doubtful and missing colours, and its failed photos."""
    counts = (
        items.filter(IS_ACTIVE)
        .group_by("category")
        .agg(
            items=pl.len(),
            doubtful=(pl.col("needs_review") & pl.col("family").is_not_null()).sum(),
            colourless=pl.col("family").null_count(),
        )
    )
    failures = failed.group_by("category").agg(failed=pl.len())
    return pl.concat([counts, failures], how="diagonal")


def colour_quality_notes(counts: pl.DataFrame) -> list[str]:
    """Return notes on the doubtful colours and failed photos in rows of `colour_quality_counts`."""
    items, doubtful, colourless, failed = counts.drop("category").sum().row(0)
    doubts = (
        f"The colour is doubtful (under {DOUBTFUL_CONFIDENCE:.0%} sure), or contradicts your "
        f"label, for {doubtful:,} of {pluralise(items, 'item')}."
    )
    failures = f"{pluralise(failed, 'photo')} could not be fetched or measured."
    return [
        doubts if doubtful else "No item's colour is doubtful.",
        *([f"No colour is known for {pluralise(colourless, 'item')}."] if colourless else []),
        failures if failed else "No photo failed.",
    ]


def data_quality_notes(facts: Facts, category: str | None) -> list[str]:
    """Return the report's notes on what its sales figures leave out or may get wrong.

    `category` is None for all categories. Notes on the whole shop are given only in that case.
    """
    sold = facts.sold if category is None else facts.sold.filter(category=category)
    shop_notes = []
    if category is None:
        shop_notes = [
            f"{facts.matches.shown_share:.1%} of units sold are matched to a catalogue item.",
            *trading_warnings(facts),
        ]
    return [
        *shop_notes,
        *_excluded_units_notes(sold),
        *_incomplete_period_notes(facts),
        *(_currency_notes(facts) if category else []),
    ]


def trading_warnings(facts: Facts) -> list[str]:
    """Return warnings on what the trends cap or leave out, although it was loaded."""
    shop = facts.demand.shop
    warnings = [
        *describe_capped_lines(shop.capped_lines, shop.items["item_id"]),
        *_currency_notes(facts),
    ]
    if stock_skus := facts.unmatched_stock:
        warnings.append(
            f"The stock figures leave out {pluralise(len(stock_skus), 'SKU')} with no matching "
            f"item in the catalogue, such as {truncate(stock_skus[0])!r}."
        )
    if currency_codes := currencies_with_incomparable_prices(facts.sold):
        names = ", ".join(
            truncate(code) for code in currency_codes[:_MAX_NAMES_IN_SENTENCE] if code
        )
        warnings.append(
            f"Almost no sales{' in ' if names else ''}{names} were at the catalogue's full price, "
            "so the share sold at full price (`full_price_share`) is left empty. Check whether "
            "tax is included in the selling prices but not in the catalogue's, or the reverse."
        )
    if facts.calendar.settings.by == "season" and facts.colour_groups["season"].is_null().all():
        warnings.append(
            "The `trading` table cannot be split by season, because no item in the catalogue has a "
            "`season`. Add a `season` column to the catalogue, and load the catalogue again."
        )
    return warnings


def describe_revenue_currency(source: ReportTables) -> str:
    """Return a sentence that names the currency of last week's revenue, if that is known."""
    currency = source["last_week"]["currency"][0]
    note = f"Revenue is in {truncate(currency)}." if currency else ""
    if source["revenues"]["currency"].n_unique() > 1:
        note += " It leaves out any other currency that has no exchange rate."
    return note.strip()


def _excluded_units_notes(sold: pl.DataFrame) -> Iterator[str]:
    """Yield notes on the units that shares leave out: colourless, returned or written off."""
    returns, adjustments = sold.select(pl.col("returns", "adjustments").sum()).row(0)
    units_without_write_offs = pl.sum("units") - pl.sum("adjustments")
    if colourless := sold.filter(family="unassigned").select(units_without_write_offs).item():
        yield (
            f"Colour shares leave out sales of {pluralise(colourless, 'unit')}, because the colour "
            "of those items is unknown."
        )
    if returns:
        yield f"Units sold are net of returns: {pluralise(returns, 'unit')} came back."
    if adjustments:
        yield f"Sales by colour leave out {pluralise(-adjustments, 'unit')} of written-off stock."


def _incomplete_period_notes(facts: Facts) -> Iterator[str]:
    """Yield notes on the weeks or months whose sales are incomplete or missing altogether."""
    calendar = facts.calendar
    periods_with_sales = set(facts.sold["number"].unique())
    partial = sorted(periods_with_sales - set(calendar.complete))
    if partial:
        names = "; ".join(
            format_date_range(*calendar.days([number]))
            for number in partial[-_MAX_NAMES_IN_SENTENCE:]
        )
        yield f"Trends and forecasts leave out these periods, whose sales are incomplete: {names}."
    empty = set(calendar.trading_periods) - periods_with_sales
    if empty:
        yield (
            f"The shop has no sales at all for {pluralise(len(empty), calendar.settings.period)}, "
            "so comparisons skip each period without sales. Check for a missing sales export."
        )


def _currency_notes(facts: Facts) -> Iterator[str]:
    """Yield notes on the currencies that are converted, and on those that are left out."""
    currencies = facts.demand.shop.currencies
    if len(currencies) < 2:
        return
    main = truncate(currencies[0]) or "the main currency"
    rates = rates_to_main(currencies, facts.calendar.settings.exchange_rates)
    if rates:
        given = [f"1 {truncate(code)} as {rate:.4g}" for code, rate in rates.items()]
        yield f"Revenue and margin are in {main}, with {', '.join(given[:_MAX_NAMES_IN_SENTENCE])}."
    if left_out := [code for code in currencies[1:] if code not in rates]:
        names = [truncate(code) or "an unknown currency" for code in left_out]
        units = pl.col("units").abs()
        is_left_out = pl.col("rate").is_null() & (pl.col("lines_with_revenue") > 0)
        share = facts.sold.select((units * is_left_out).sum() / units.sum()).item()
        yield (
            f"Revenue and margin are in {main}, and leave out the {share:.1%} of units that sold "
            f"in {', '.join(names[:_MAX_NAMES_IN_SENTENCE])}. To include them, set "
            "`exchange_rates` or `--rate`. The table `revenues` has the revenue in each currency."
        )

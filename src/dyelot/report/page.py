"""Assemble the buyer's report, `report.html`, from its views, product cards and thumbnails."""

import datetime as dt
import json

import polars as pl

from dyelot.analysis.trends.publish import Trends
from dyelot.feedback.summary import pluralise
from dyelot.report.columns import DAY
from dyelot.report.products import ALL, Products, choose_products, product_card_data
from dyelot.report.quality import trading_warnings
from dyelot.report.rendering import plotly_script, render
from dyelot.report.report_tables import FAMILY_SWATCHES, IS_ACTIVE, NEEDS_REVIEW, ReportTables
from dyelot.report.thumbnails import thumbnail_data_urls
from dyelot.report.views import View, ViewBuilder
from dyelot.retail.likely_dates import unlikely_date_notes
from dyelot.settings import DownloadSettings
from dyelot.store.writer import Writer

_ITEM_COLUMNS = "title category label family shade hex image confidence card_colour colour_source"
_MAX_PAGE_BYTES = 14_500_000  # photos fill the space that the rest of the page leaves
# Users' text can never contain this placeholder, because its angle brackets are always escaped.
_PHOTOS_PLACEHOLDER = b"<photos>"
_MAX_PHOTOS = 1500  # besides those of the review
_MAX_CORRECTION_BYTES = 1_000_000
# The keyboard shortcut that picks each family in the review. Where two families share an initial,
# one of them takes another letter.
_FAMILY_SHORTCUT_KEYS = dict(zip(FAMILY_SWATCHES, "kwaenrpoygbu", strict=True))


def publish_report(
    writer: Writer, trends: Trends | None, downloads: DownloadSettings
) -> tuple[dict[str, str], list[str]]:
    """Write `report.html` into the writer's transaction, and return what to tell the user.

    The result is the labelled values and the notes for the command's summary. Without `trends`, the
    report shows only the catalogue's current items by colour, and no sales.
    """
    tables = ReportTables(writer.changes.read, trends.facts.demand if trends else None)
    items = tables.items(*_ITEM_COLUMNS.split()).with_columns(needs_review=NEEDS_REVIEW)
    builder = ViewBuilder(tables, items, trends)
    views = [builder.build(category) for category in (None, *builder.categories)]
    products = choose_products(items, builder.categories, has_sales=trends is not None)
    has_charts = any(view.sales and view.sales.series["periods"] for view in views)
    template_values = {
        "views": views,
        "made": DAY.to_text(dt.date.today()),
        "period": trends.facts.calendar.settings.period if trends else None,
        # This is the date of the latest stock count.
        "counted": DAY.to_text(tables.stock["counted"].max()) if tables.stock.height else None,
        "plotly": plotly_script() if has_charts else "",
    }
    script_data = {
        "inks": FAMILY_SWATCHES,  # the hex colour in which each colour family is drawn
        "series": {view.category or ALL: view.sales.series for view in views if view.sales},
        "lists": products.lists,
        "corrected": _corrected_families(items),
        "itemCount": items.filter(IS_ACTIVE).height,
        **product_card_data(products.rows),
    }
    omission_notes = _omission_notes(items, products, builder.omitted_category_count)
    page = render(
        "page.html",
        **template_values,
        data=script_data,
        left_out=omission_notes,
        keys=_FAMILY_SHORTCUT_KEYS,
    )
    # An item cannot be reviewed without its photo, so the review's photos come first.
    products_with_photos = products.rows.drop_nulls("image").sort(~pl.col("is_in_review"), "index")
    photo_count = _MAX_PHOTOS + int(products_with_photos["is_in_review"].sum())
    thumbnail_urls = thumbnail_data_urls(
        writer, products_with_photos.head(photo_count).select("item_id", "image"), downloads
    )
    photos = _photos_json(
        products_with_photos, thumbnail_urls, max_bytes=_MAX_PAGE_BYTES - len(page)
    )
    writer.changes.stage(writer.layout.report).write_bytes(
        page.replace(_PHOTOS_PLACEHOLDER, photos)
    )
    # Record that the trends and the report are up to date as of this commit.
    writer.changes.trends = "current"
    facts, notes = _summarise_report(views[0], trends)
    notes += unlikely_date_notes(writer.changes.read)
    return facts | {"Report": writer.layout.locate(writer.layout.report)}, notes


def _summarise_report(view: View, trends: Trends | None) -> tuple[dict[str, str], list[str]]:
    """Return the facts and notes that the run's summary gives about the report.

    `view` is the report's content for all categories together.
    """
    if trends is None or view.sales is None:
        note = (
            "There are no sales yet, so the report shows only the items now in the catalogue, by "
            "colour and category (a range board). To add sales, run `dyelot sales FILE`."
        )
        return {"Range": view.total}, [note]
    sales = view.sales
    match_facts, match_notes = trends.facts.matches.describe()
    facts = {
        "Sales": view.total,
        **match_facts,
        "Compared": sales.comparison_note,
        "Appeal": sales.appeal_note,
    }
    facts["Advice for"] = sales.advice.season
    advice = [
        f"{decision.headline}. {decision.row['reason']} {decision.appeal_sentence}".strip()
        for decision in sales.advice.decisions
    ]
    advice += sales.advice.others
    findings = [f"{finding.headline} {finding.detail}".strip() for finding in sales.findings]
    return facts, [*advice, *findings, *match_notes, *trading_warnings(trends.facts)]


def _corrected_families(items: pl.DataFrame) -> list[tuple[str, str]]:
    """Return each corrected item with its family, so that the page can drop the finished picks."""
    pairs = items.filter(colour_source="correction").select("item_id", "family")
    return pairs.filter(
        (pl.col("item_id").str.len_bytes() + 20).cum_sum() <= _MAX_CORRECTION_BYTES
    ).rows()


def _photos_json(
    products_with_photos: pl.DataFrame, thumbnail_urls: dict[str, str], max_bytes: int
) -> bytes:
    """Return JSON with the products' thumbnails by product index, and a note on any left out.

    Thumbnails are added in the products' order until the next would take their total over
    `max_bytes`.
    """
    url_by_index = {}
    bytes_left = max_bytes
    for index, item_id in products_with_photos.select("index", "item_id").rows():
        if item_id in thumbnail_urls:
            bytes_left -= len(thumbnail_urls[item_id])
            if bytes_left < 0:
                break
            url_by_index[index] = thumbnail_urls[item_id]
    note = ""
    if omitted_count := products_with_photos.height - len(url_by_index):
        note = (
            f"This report leaves out the photos of {pluralise(omitted_count, 'item')}, to keep "
            "the file small or because the photos could not be loaded. A colour swatch is shown "
            "in place of each photo."
        )
    return json.dumps({"pictures": url_by_index, "note": note}).encode()


def _omission_notes(
    items: pl.DataFrame, products: Products, omitted_category_count: int
) -> list[str]:
    """Return notes on the items and categories that the page counts but does not list."""
    notes = []
    if products.rows.height < items.filter(IS_ACTIVE).height:
        notes.append(
            f"The figures include all {pluralise(items.height, 'item')}, but this page shows only "
            f"{products.rows.height:,} of them individually. Run `dyelot export` for a list of "
            "every item."
        )
    if omitted_category_count:
        notes.append(
            f"The totals include {pluralise(omitted_category_count, 'category', 'categories')} "
            "that you cannot choose in the Category menu, which offers only the largest categories."
        )
    return notes

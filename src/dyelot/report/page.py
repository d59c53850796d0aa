"""Put the report together."""

import json

import polars as pl

from dyelot.analysis.trends.publish import Trends
from dyelot.feedback.summary import pluralise
from dyelot.products.items.corrections import standing_corrections, with_items
from dyelot.report.columns import DAY
from dyelot.report.products import ALL, Products, choose_products, product_card_data
from dyelot.report.quality import trading_warnings
from dyelot.report.rendering import plotly_script, render
from dyelot.report.report_tables import FAMILY_SWATCHES, IS_ACTIVE, NEEDS_REVIEW, ReportTables
from dyelot.report.thumbnails import thumbnails
from dyelot.report.views import View, ViewBuilder
from dyelot.settings import DownloadSettings
from dyelot.store.writer import Writer

_ITEM_COLUMNS = "title category label family shade hex image confidence card_colour"
_MOST_BYTES = 14_500_000  # of the page: photos take what room the rest leaves
_PHOTOS_GO_HERE = b"<photos>"  # users' text cannot spell it, since all their brackets are escaped
_MOST_PHOTOS = 1500
_MOST_CORRECTION_BYTES = 1_000_000
# The key that picks each family in the review: its first letter that is free.
_KEYS = dict(zip(FAMILY_SWATCHES, "kwaenrpoygbu", strict=True))


def publish_report(
    writer: Writer, trends: Trends | None, downloads: DownloadSettings
) -> tuple[dict[str, str], list[str]]:
    """Stage `report.html`: without `trends`, a range board. Returns a summary's facts and notes."""
    source = ReportTables(writer.changes.read)
    items = source.items(*_ITEM_COLUMNS.split()).with_columns(needs_review=NEEDS_REVIEW)
    maker = ViewBuilder(source, items, trends)
    views = [maker.build(category) for category in (None, *maker.categories)]
    products = choose_products(items, maker.categories, has_sales=trends is not None)
    content = {
        "views": views,
        "period": trends.facts.calendar.settings.period if trends else None,
        "counted": DAY.to_text(source.stock["counted"].max()) if source.stock.height else None,
        "plotly": plotly_script()
        if any(v.sales and v.sales.series["periods"] for v in views)
        else "",
    }
    data = {
        "inks": FAMILY_SWATCHES,
        "series": {view.category or ALL: view.sales.series for view in views if view.sales},
        "lists": products.lists,
        "corrections": _corrections(writer),
        **product_card_data(products.rows),
    }
    left_out = _left_out(items, products, maker.omitted_category_count)
    page = render("page.html", **content, data=data, left_out=left_out, keys=_KEYS).encode()
    pictured = products.rows.drop_nulls("image")
    found = thumbnails(writer, pictured.head(_MOST_PHOTOS).select("item_id", "image"), downloads)
    photos = _photos(pictured, found, room=_MOST_BYTES - len(page))
    writer.changes.stage(writer.layout.report).write_bytes(page.replace(_PHOTOS_GO_HERE, photos))
    writer.changes.trends = "current"
    facts, notes = _summary(views[0], trends)
    return facts | {"Report": str(writer.layout.report)}, notes


def _summary(view: View, trends: Trends | None) -> tuple[dict[str, str], list[str]]:
    if trends is None or view.sales is None:
        return {"Range": view.total}, ["There are no sales yet, so the report is a range board."]
    selling = view.sales
    matched, notes = trends.facts.matches.describe()
    facts = {
        "Sales": view.total,
        **matched,
        "Compared": selling.comparison_note,
        "Appeal": selling.appeal_note,
    }
    advice = [
        f"{decision.headline}: it looks {decision.row['advice']}, with an appeal of "
        f"{decision.row['appeal']:.2f}. {decision.confidence_sentence}"
        for decision in selling.decisions
    ]
    found = [f"{finding.headline} {finding.detail}".strip() for finding in selling.findings]
    return facts, [*advice, *found, *notes, *trading_warnings(trends.facts)]


def _corrections(writer: Writer) -> list[tuple[str, str]] | None:
    """Return those in force, since a file of them replaces the last. None if they are too many."""
    entries = with_items(writer, standing_corrections(writer).lazy()).select(
        item=pl.coalesce("item_id", "sku"),  # two feeds may use one SKU for different items
        colour=pl.coalesce("word", "hex", "family"),
    )
    pairs = entries.unique("item", keep="first", maintain_order=True).collect()
    return pairs.rows() if len(pairs.write_json()) <= _MOST_CORRECTION_BYTES else None


def _photos(pictured: pl.DataFrame, found: dict[str, str], room: int) -> bytes:
    """Return as JSON the first products' photos by their place, up to so many bytes."""
    kept = {}
    for place, item in pictured.select("index", "item_id").rows():
        if item in found:
            room -= len(found[item])
            if room < 0:
                break
            kept[place] = found[item]
    note = ""
    if without := pictured.height - len(kept):
        note = (
            f"It leaves out the photos of {pluralise(without, 'item')} that it names, for want of "
            "room or because they could not be had. A swatch stands for each."
        )
    return json.dumps({"pictures": kept, "note": note}).encode()


def _left_out(items: pl.DataFrame, products: Products, categories: int) -> list[str]:
    notes = []
    if products.rows.height < items.filter(IS_ACTIVE).height:
        notes.append(
            f"Every figure counts all {pluralise(items.height, 'item')}, but this page names only "
            f"{products.rows.height:,}. The rest are left out: `dyelot export` lists them."
        )
    if categories:
        notes.append(
            f"The totals count {pluralise(categories, 'category', 'categories')} "
            "that the control Category leaves out."
        )
    return notes

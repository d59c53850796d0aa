"""The stock load. It takes all of its files, or none of them if any is refused."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from dyelot.feedback.read_summary import ReadSummary
from dyelot.io.readers.fields import Fields, normalise_heading
from dyelot.io.remote.source_files import fetch_files
from dyelot.pipeline.loads.kind import LoadKind, no_source_error
from dyelot.retail.stock.dialects import FIELDS, PLAIN, VAGUE, find_dialect
from dyelot.retail.stock.export_log import publish_stock
from dyelot.retail.stock.read import read_stock
from dyelot.retail.stock.rebuild import rebuild_stock
from dyelot.settings import Settings, StockSettings


def stock_sources(options: StockSettings) -> tuple[str, ...]:
    """Return the locations of the stock exports. Raises if there are none."""
    if not options.source:
        raise no_source_error("files of stock", "stock")
    return options.source


def _score_as_stock_export(path: Path, header: Sequence[str]) -> float:
    """Score from 0 to 1 how likely a table is to be a stock export, judging by its header.

    A known vendor's layout scores high, and any other table of SKUs and units on hand scores lower.
    Both scores are just below those of a product listing, which may have a stock column too.
    """
    if find_dialect(header) is not PLAIN:
        return 0.9
    fields = Fields(FIELDS, {}).fields_in(
        [name for name in header if normalise_heading(name) not in VAGUE]
    )
    return 0.55 if {"sku", "on_hand"} <= fields else 0


def _preview_exports(settings: Settings, cleanup: ExitStack) -> list[ReadSummary]:
    """Return how each stock export would be read."""
    readings = []
    for file in fetch_files(stock_sources(settings.stock), settings.downloads, cleanup):
        export = read_stock(file, settings.stock, settings.timezone, settings.today())
        if not export.has_dates:
            export.reading.columns["date"] = "none, so a load needs --date"
        readings.append(export.reading)
    return readings


STOCK = LoadKind(
    name="stock",
    title="Stock",
    flow="dyelot.flows.stock:stock_flow",
    dated_settings=("source",),
    job_settings=lambda settings, _: settings.override(stock={"counted_today": True}),
    series_name=lambda settings: settings.stock.feed,
    headings=FIELDS,
    score_source=_score_as_stock_export,
    preview=_preview_exports,
    logs=("stock",),
    rebuild_logs=rebuild_stock,
    stage_tables=publish_stock,
)

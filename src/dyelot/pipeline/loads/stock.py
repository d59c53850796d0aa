"""The stock load. It takes all of its files, or none of them if any is refused."""

from collections.abc import Sequence
from pathlib import Path

from dyelot.feedback.read_summary import ReadSummary
from dyelot.io.readings.headings import Fit, fields_in, match_headings
from dyelot.io.readings.presets import find_preset
from dyelot.io.readings.vocabulary import load_vocabulary
from dyelot.pipeline.loads.kind import DryRun, LoadKind, no_source_error
from dyelot.pipeline.loads.readings import feed_readings
from dyelot.retail.stock.export_log import publish_stock
from dyelot.retail.stock.read import read_stock
from dyelot.retail.stock.rebuild import rebuild_stock
from dyelot.settings import StockSettings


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
    vocabulary = load_vocabulary("stock")
    if find_preset(header, vocabulary):
        return 0.9
    matches = match_headings(header, vocabulary)
    has_counts = any(match.field == "on_hand" and match.fit != Fit.WEAK for match in matches)
    return 0.55 if has_counts and "sku" in fields_in(header, vocabulary) else 0


def _preview_exports(dry_run: DryRun) -> list[ReadSummary]:
    """Return how each stock export would be read."""
    settings, options = dry_run.settings, dry_run.settings.stock
    readings, date = feed_readings("stock", options, dry_run.runs), dry_run.date or settings.today()
    summaries = []
    for file in dry_run.fetch(stock_sources(options), options):
        export = read_stock(file, readings, options, settings.timezone, date, describe_columns=True)
        if not (export.has_dates or dry_run.date or options.counted_today):
            export.reading.columns["date"] = "none, so a load needs --date"
        summaries.append(export.reading)
    return summaries


STOCK = LoadKind(
    name="stock",
    title="Stock",
    flow="dyelot.flows.stock:stock_flow",
    dated_settings=("source",),
    job_settings=lambda settings, _: settings.override(stock={"counted_today": True}),
    series_name=lambda settings: settings.stock.feed,
    score_header=lambda cells: len(fields_in(cells, load_vocabulary("stock"))),
    score_source=_score_as_stock_export,
    preview=_preview_exports,
    logs=("stock",),
    rebuild_logs=rebuild_stock,
    stage_tables=publish_stock,
)

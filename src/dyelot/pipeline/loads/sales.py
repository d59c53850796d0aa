"""The sales load. It takes all of its files, or none of them if any is refused."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from dyelot.feedback.read_summary import ReadSummary
from dyelot.io.readings.headings import fields_in
from dyelot.io.readings.presets import find_preset
from dyelot.io.readings.vocabulary import load_vocabulary
from dyelot.pipeline.loads.kind import DryRun, Load, LoadKind, no_source_error
from dyelot.pipeline.loads.readings import feed_readings
from dyelot.retail.sales.export_log import feed_pointers
from dyelot.retail.sales.matching import listed_prices, match_skus
from dyelot.retail.sales.overlap import check_overlap, publish_sales
from dyelot.retail.sales.read import read_sales
from dyelot.retail.sales.rebuild import rebuild_sales
from dyelot.retail.sales.totals import describe_sales
from dyelot.settings import SalesSettings
from dyelot.store.ledger import Run
from dyelot.store.snapshot import Store
from dyelot.store.writer import Writer


def sales_sources(options: SalesSettings) -> tuple[str, ...]:
    """Return the locations of the sales exports. Raises if there are none."""
    if not options.source:
        raise no_source_error("files of sales", "sales")
    return options.source


def _score_as_sales_export(path: Path, header: Sequence[str]) -> float:
    """Score from 0 to 1 how likely a table is to be a sales export, judging by its header.

    It must have a date and a SKU, and scores higher if it also has quantities or order ids.
    """
    fields = fields_in(header, load_vocabulary("sales"))
    if find_preset(header, load_vocabulary("sales")):
        return 0.95
    if not {"date", "sku"} <= fields:
        return 0
    return 0.8 if fields & {"quantity", "order_id"} else 0.5  # a listing may have a date too


def _preview_exports(dry_run: DryRun) -> list[ReadSummary]:
    """Return how each sales export would be read."""
    settings, options = dry_run.settings, dry_run.settings.sales
    readings = feed_readings("sales", options, dry_run.runs)
    prices = (lambda: listed_prices(Store(settings.store).table)) if dry_run.runs else None
    return [
        read_sales(
            file, readings, options, settings.timezone, listed_prices=prices, describe_columns=True
        ).reading
        for file in dry_run.fetch(sales_sources(options), options)
    ]


def _stage_tables(writer: Writer, runs: Sequence[Run]) -> list[str]:
    """Derive the `sales` table for each feed that the runs loaded into."""
    for feed in {run.name for run in runs if run.name}:
        publish_sales(writer, feed)
    return []


def _summarise_feed(load: Load) -> None:
    """Add to the summary the totals of all the sales in the load's feed, such as one shop's.

    The summary also gives the share of the units sold whose SKU matches a catalogue item.
    """
    changes = load.writer.changes
    lines = changes.read("sales").filter(feed=load.run.name)
    matched, notes = match_skus(lines, changes.read("skus"), changes.read("feed_skus")).describe()
    is_first_load = sum(run.name == load.run.name for run in load.writer.loads("sales")) == 1
    if is_first_load and "Lines" in load.facts:  # the feed holds only this one file
        feed_totals = {"Lines": load.facts["Lines"]}
    else:
        feed_totals = describe_sales(lines)
    load.facts["In the feed"] = feed_totals.pop("Lines")
    for title, total in feed_totals.items():
        if load.facts.get(title) != total:
            load.facts[f"{title} in the feed"] = total
    load.facts |= matched
    load.notes += notes + _superseded_export_notes(load)


def _superseded_export_notes(load: Load) -> list[str]:
    """Return a note if an export loaded without `--date` was overruled by one loaded earlier.

    Without `--date`, the export whose last sale is later counts as the newer one, and its lines are
    used for the days on which the two exports differ.
    """
    if load.has_source_date:
        return []
    # A row for each day of each export, with a `digest` of its lines. The higher `rank` is used.
    export_days = feed_pointers(load.writer, str(load.run.name))
    earlier = export_days.filter(pl.col("run") < load.run.number)
    same_day = export_days.filter(run=load.run.number).join(earlier, on="date", suffix="_other")
    superseded = same_day.filter(
        pl.col("rank") < pl.col("rank_other"), pl.col("digest") != pl.col("digest_other")
    )
    if superseded.is_empty():
        return []
    pair = superseded.sort("rank_other").row(-1, named=True)
    this, other = Path(pair["source"]).name, Path(pair["source_other"]).name
    return [
        f"{this} ends on {pair['last']}, so it was taken for older than {other}, which ends on "
        f"{pair['last_other']}. Where the two files differ, {other} is used. If {this} is really "
        "the newer export, load it with --date."
    ]


SALES = LoadKind(
    name="sales",
    title="Sales",
    flow="dyelot.flows.sales:sales_flow",
    dated_settings=("source",),
    series_name=lambda settings: settings.sales.feed,
    score_header=lambda cells: len(fields_in(cells, load_vocabulary("sales"))),
    score_source=_score_as_sales_export,
    preview=_preview_exports,
    logs=("sales",),
    rebuild_logs=rebuild_sales,
    stage_tables=_stage_tables,
    summarise=_summarise_feed,
    validate=lambda load: check_overlap(load.writer, load.run),
)

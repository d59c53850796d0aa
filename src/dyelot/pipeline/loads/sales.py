"""Exports of sales: all the files of a load, or on any fault none."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import polars as pl

from dyelot.errors import InputError
from dyelot.feedback.reading import Reading
from dyelot.feedback.summary import pluralise
from dyelot.io.readers.fields import Fields
from dyelot.io.remote.copies import SourceFile, fetch_files
from dyelot.io.urls import redact_url
from dyelot.pipeline.loads.kind import Load, LoadKind
from dyelot.retail.sales.columns import find_dialect
from dyelot.retail.sales.cut_short import ending_of, refuse_cut_short
from dyelot.retail.sales.dialects.usual import FIELDS
from dyelot.retail.sales.export_log import Export, add_export, feed_pointers
from dyelot.retail.sales.matching import match_skus
from dyelot.retail.sales.overlap import check_overlap, publish_sales
from dyelot.retail.sales.read import read_sales
from dyelot.retail.sales.rebuild import rebuild_sales
from dyelot.retail.sales.tills import refuse_other_till
from dyelot.retail.sales.totals import describe_sales
from dyelot.settings import Settings
from dyelot.store.ledger import Run
from dyelot.store.writer import Writer


def _recognise(path: Path, header: Sequence[str]) -> float:
    fields = Fields(find_dialect(header).fields, {}).present(header)
    if not {"date", "sku"} <= fields:
        return 0
    return 0.8 if fields & {"quantity", "order_id"} else 0.5  # a listing may have a date too


def _sources(settings: Settings, cleanup: ExitStack) -> list[SourceFile]:
    if not settings.sales.source:
        raise InputError("name the files of sales, here or as `source` under [sales]")
    return fetch_files(settings.sales.source, settings.downloads, cleanup)


def _preview(settings: Settings, cleanup: ExitStack) -> list[Reading]:
    return [
        read_sales(source, settings.sales, settings.timezone).reading
        for source in _sources(settings, cleanup)
    ]


def _load(load: Load) -> None:
    run, sales = load.run, load.settings.sales
    readings, endings = [], []
    for number, source in enumerate(_sources(load.settings, load.cleanup)):
        file = read_sales(source, sales, load.settings.timezone)
        export = Export(number, redact_url(source.location), sales.overlap, undated=not load.dated)
        new = add_export(load.writer, run, export, file.lines)
        run.computed += new
        run.reused += file.lines.height - new
        readings.append(file.reading)
        endings.append(ending_of(file.lines, is_abrupt=file.ends_abruptly))
    refuse_cut_short(load.writer, run, endings)
    refuse_other_till(load.writer, run)
    load.facts["Read"] = f"{pluralise(run.computed + run.reused, 'line')} into feed {sales.feed!r}"
    load.tell(readings)


def _publish(writer: Writer, runs: Sequence[Run]) -> list[str]:
    for feed in {run.name for run in runs if run.name}:
        publish_sales(writer, feed)
    return []


def _review(load: Load) -> None:
    changes = load.writer.changes
    lines = changes.read("sales").filter(feed=load.run.name)
    matched, notes = match_skus(lines, changes.read("skus"), changes.read("feed_skus")).describe()
    is_alone = sum(run.name == load.run.name for run in load.writer.loads("sales")) == 1
    if is_alone and "Lines" in load.facts:  # the feed is this one file
        held = {"Lines": load.facts["Lines"]}
    else:
        held = describe_sales(lines)
    load.facts["In the feed"] = held.pop("Lines")
    for title, total in held.items():
        if load.facts.get(title) != total:
            load.facts[f"{title} in the feed"] = total
    load.facts |= matched
    load.notes += notes + _outranked(load)


def _outranked(load: Load) -> list[str]:
    """Say if an undated export was taken for older than an earlier load's that differs from it."""
    if load.dated:
        return []
    pointers = feed_pointers(load.writer, str(load.run.name))
    own = pointers.filter(run=load.run.number)
    rivals = own.join(pointers.filter(pl.col("run") < load.run.number), on="date", suffix="_other")
    beaten = rivals.filter(
        pl.col("rank") < pl.col("rank_other"), pl.col("digest") != pl.col("digest_other")
    )
    if beaten.is_empty():
        return []
    pair = beaten.sort("rank_other").row(-1, named=True)
    return [
        f"{Path(pair['source']).name} ends on {pair['last']}, so it was taken for older than "
        f"{Path(pair['source_other']).name}, which ends on {pair['last_other']} and prevails "
        "where they differ. If it is the newer, load it with --date."
    ]


SALES = LoadKind(
    name="sales",
    title="Sales",
    dated_settings=("source",),
    series=lambda settings: settings.sales.feed,
    headings=FIELDS,
    recognise=_recognise,
    preview=_preview,
    load=_load,
    logs=("sales",),
    rebuild=rebuild_sales,
    publish=_publish,
    review=_review,
    check=lambda load: check_overlap(load.writer, load.run),
)

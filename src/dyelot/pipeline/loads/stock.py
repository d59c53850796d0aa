"""Exports of stock: all the files of a load, or on any fault none."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import polars as pl

from dyelot.errors import InputError
from dyelot.feedback.reading import Reading
from dyelot.feedback.summary import pluralise
from dyelot.io.readers.fields import Fields, plain
from dyelot.io.remote.copies import SourceFile, fetch_files
from dyelot.io.urls import redact_url
from dyelot.pipeline.loads.kind import Load, LoadKind
from dyelot.retail.sales.matching import match_skus
from dyelot.retail.stock.dialects import FIELDS, PLAIN, VAGUE, find_dialect
from dyelot.retail.stock.export_log import add_export, publish_stock
from dyelot.retail.stock.read import read_stock
from dyelot.retail.stock.rebuild import rebuild_stock
from dyelot.retail.stock.rivals import refuse_rival_files, tell_of_rivals
from dyelot.settings import Settings


def _recognise(path: Path, header: Sequence[str]) -> float:
    """An export of products is surer to be the catalogue, and a plain listing has photos."""
    if find_dialect(header) is not PLAIN:
        return 0.9
    fields = Fields(FIELDS, {}).present([name for name in header if plain(name) not in VAGUE])
    return 0.55 if {"sku", "on_hand"} <= fields else 0


def _sources(settings: Settings, cleanup: ExitStack) -> list[SourceFile]:
    if not settings.stock.source:
        raise InputError("name the files of stock, here or as `source` under [stock]")
    return fetch_files(settings.stock.source, settings.downloads, cleanup)


def _preview(settings: Settings, cleanup: ExitStack) -> list[Reading]:
    files = [
        read_stock(source, settings.stock, settings.timezone, settings.today())
        for source in _sources(settings, cleanup)
    ]
    for file in files:
        if not file.has_dates:
            file.reading.columns["date"] = "none, so a load needs --date"
    return [file.reading for file in files]


def _load(load: Load) -> None:
    run, stock = load.run, load.settings.stock
    date = run.day if load.dated or stock.counted_today else None
    files = {
        redact_url(source.location): read_stock(source, stock, load.settings.timezone, date)
        for source in _sources(load.settings, load.cleanup)
    }
    refuse_rival_files({name: file.counts for name, file in files.items()})
    by_last_date = sorted(files.values(), key=lambda file: str(file.counts["date"].max()))
    for number, file in enumerate(by_last_date):
        new = add_export(load.writer, run, number, file.counts, run.day if load.dated else None)
        run.computed += new
        run.reused += file.counts.height - new
    load.facts["Read"] = f"{pluralise(run.computed + run.reused, 'count')} into feed {stock.feed!r}"
    load.tell([file.reading for file in files.values()])
    load.notes += tell_of_rivals(load.writer, run)
    _match(load, pl.concat(file.counts for file in files.values()))


def _match(load: Load, counts: pl.DataFrame) -> None:
    """Say how much of the last count has an item."""
    changes = load.writer.changes
    last = counts.lazy().filter(pl.col("date") == pl.col("date").max())
    held = last.select("sku", feed=pl.lit(load.run.name), quantity=pl.col("on_hand").fill_null(0))
    facts, notes = match_skus(held, changes.read("skus"), changes.read("feed_skus")).describe()
    load.facts |= facts
    load.notes += notes


STOCK = LoadKind(
    name="stock",
    title="Stock",
    dated_settings=("source",),
    for_job=lambda settings, dated: settings.override(stock={"counted_today": True}),
    series=lambda settings: settings.stock.feed,
    headings=FIELDS,
    recognise=_recognise,
    preview=_preview,
    load=_load,
    logs=("stock",),
    rebuild=rebuild_stock,
    publish=publish_stock,
)

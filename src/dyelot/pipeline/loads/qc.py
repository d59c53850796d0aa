"""A lab's standards and batches, and their verdicts."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import polars as pl

from dyelot.errors import InputError
from dyelot.feedback.reading import Reading
from dyelot.feedback.summary import pluralise
from dyelot.io.readers.fields import plain
from dyelot.io.remote.copies import fetch_files
from dyelot.pipeline.loads.kind import Load, LoadKind
from dyelot.products.items.measured import standards_of_items
from dyelot.products.items.photo_checks import review_photos
from dyelot.products.items.publish import publish_items
from dyelot.settings import Settings
from dyelot.spectral.spectra.grids import band_headings
from dyelot.store.damage import Damage
from dyelot.store.ledger import Run
from dyelot.store.writer import Writer

# `dyelot.spectral.lab` loads numba, which other runs can do without. So each function imports it.
_LOOKED_AT = 1 << 20  # bytes of a QTX file, for a batch
_NO_FILES = "name the files of standards and batches, here or as `source` under [qc]"


def _recognise(path: Path, header: Sequence[str]) -> float:
    """A QTX file of standards alone is a library of spectra."""
    if path.suffix.lower() == ".qtx":
        with path.open("rb") as file:
            return float(b"[BATCH" in file.read(_LOOKED_AT).upper())
    if path.suffix.lower() in (".mtf", ".xtf", ".mif"):
        return 1
    return 0.95 if band_headings(header) and "standard" in map(plain, header) else 0


def _preview(settings: Settings, cleanup: ExitStack) -> list[Reading]:
    from dyelot.spectral.lab.read import read_lab_files

    if not settings.qc.source:
        raise InputError(_NO_FILES)
    sources = fetch_files(settings.qc.source, settings.downloads, cleanup)
    return [file.reading for source in sources for file in read_lab_files(source, settings.qc)]


def _load(load: Load) -> None:
    """Without files, it only judges the store's batches again."""
    from dyelot.spectral.lab.pairing import SAME
    from dyelot.spectral.lab.read import read_lab_files
    from dyelot.spectral.lab.record_log import add_records, standing_records
    from dyelot.spectral.lab.tolerance import given

    run, known = load.run, standing_records(load.writer).select(SAME).collect()
    run.settings = given(load.settings.qc)
    if not load.settings.qc.source:
        if known.is_empty():
            raise InputError(_NO_FILES)
        return
    sources = fetch_files(load.settings.qc.source, load.settings.downloads, load.cleanup)
    files = [file for source in sources for file in read_lab_files(source, load.settings.qc)]
    records = pl.concat(file.records for file in files).with_columns(date=run.day)
    add_records(load.writer, run, records, pl.concat(file.curves for file in files))
    run.computed = records.select(SAME).join(known, SAME, "anti", nulls_equal=True).n_unique()
    run.reused = records.height - run.computed
    load.tell([file.reading for file in files])
    load.facts["Read"] = f"{pluralise(records.height, 'record')}, of which {run.computed:,} new"


def _publish(writer: Writer, runs: Sequence[Run]) -> list[str]:
    from dyelot.report.lab import publish_lab_page
    from dyelot.spectral.lab.record_log import judge_store, publish_results

    before = standards_of_items(writer.changes).collect()
    results = judge_store(writer)
    # The page is mostly Python's work, and the tables are Polars'.
    with ThreadPoolExecutor(1) as thread:
        tables = thread.submit(publish_results, writer.changes, results)
        publish_lab_page(writer.changes, results)
        tables.result()
    if not standards_of_items(writer.changes).collect().equals(before):
        return publish_items(writer, runs)
    return []


def _rebuild(writer: Writer, damage: Damage) -> list[str]:
    from dyelot.spectral.lab.rebuild import rebuild_lab

    return rebuild_lab(writer, damage)


def _review(load: Load) -> None:
    from dyelot.spectral.lab.account import account

    facts, notes = account(load.writer, load.run)
    load.facts |= facts | {"Lab page": str(load.writer.layout.lab_page)}
    load.notes += notes
    coloured = standards_of_items(load.writer.changes).select(pl.len()).collect().item()
    if coloured:
        load.facts["Items"] = f"{pluralise(coloured, 'item')} with a standard under their SKU"
        load.notes += review_photos(load.writer.changes)


QC = LoadKind(
    name="qc",
    title="Quality control",
    dated_settings=("source",),
    recognise=_recognise,
    preview=_preview,
    load=_load,
    logs=("qc",),
    rebuild=_rebuild,
    publish=_publish,
    review=_review,
)

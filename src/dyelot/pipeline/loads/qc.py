"""The quality-control load: a lab's standards and batches, and a verdict on each batch."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl

from dyelot.errors import InputError
from dyelot.feedback.read_summary import ReadSummary
from dyelot.feedback.summary import pluralise
from dyelot.io.readers.fields import normalise_heading
from dyelot.pipeline.loads.kind import DryRun, Load, LoadKind, no_source_error
from dyelot.products.items.measured import standards_of_items
from dyelot.products.items.photo_checks import describe_photo_mismatches
from dyelot.products.items.publish import publish_items
from dyelot.spectral.spectra.grids import find_band_headings
from dyelot.store.damage import Damage
from dyelot.store.ledger import Run
from dyelot.store.snapshot import Store
from dyelot.store.writer import Writer

# Each function imports `dyelot.spectral.lab` itself. That package loads numba, which the other
# kinds of load do not need.

_QTX_BYTES_SEARCHED = 1 << 20


def no_lab_files_error() -> InputError:
    """Return the error for a quality-control load that was given no files to read."""
    return no_source_error("files of standards and batches", "qc")


def _score_as_lab_file(path: Path, header: Sequence[str]) -> float:
    """Score from 0 to 1 how likely a file is to hold a lab's colour standards and dye batches.

    - QTX, MTF, xtf and mif files, which colour quality control software writes, score 1.
    - A QTX file with no batches is an exception. It is only a library of spectra, and scores 0.
    - A table with wavelength headings and a `standard` column scores 0.95, which beats its score as
      a plain table of spectra.
    """
    if path.suffix.lower() == ".qtx":
        with path.open("rb") as file:
            return float(b"[BATCH" in file.read(_QTX_BYTES_SEARCHED).upper())
    if path.suffix.lower() in (".mtf", ".xtf", ".mif"):
        return 1
    return (
        0.95 if find_band_headings(header) and "standard" in map(normalise_heading, header) else 0
    )


def _preview_files(dry_run: DryRun) -> list[ReadSummary]:
    """Read the lab's files for `--dry-run`, and return a summary of how each was parsed.

    If the tolerance would change, the dry run also says what that does to the stored batches.
    """
    settings = dry_run.settings
    from dyelot.spectral.lab.read import read_lab_files
    from dyelot.spectral.lab.stored_results import preview_tolerance
    from dyelot.spectral.lab.tolerance import explicit_tolerance_options, tolerance_in_force

    loads = [run for run in dry_run.runs if run.kind == "qc" and run.status == "completed"]
    if not (settings.qc.source or loads):
        raise no_lab_files_error()
    sources = dry_run.fetch(settings.qc.source or (), settings.qc)
    files = [file.reading for source in sources for file in read_lab_files(source, settings.qc)]
    tolerance = tolerance_in_force(loads, **explicit_tolerance_options(settings.qc))
    dry_run.facts["Tolerance"] = tolerance.describe()
    if loads and (not files or str(tolerance) != str(tolerance_in_force(loads))):
        dry_run.facts.update(preview_tolerance(Store(settings.store), tolerance))
    return files


def _stage_tables(writer: Writer, runs: Sequence[Run]) -> list[str]:
    """Pass or fail every dye batch in the store, and derive the lab's tables and HTML page.

    The tables of items are derived again only if a standard that gives an item its colour has
    changed. Returns notes for the user.
    """
    from dyelot.report.lab import publish_lab_page
    from dyelot.spectral.lab.record_log import judge_store, publish_results

    standards_before = standards_of_items(writer.changes).collect()
    results = judge_store(writer)
    # Polars writes the tables without Python's global lock, so the page can be made meanwhile.
    with ThreadPoolExecutor(1) as thread:
        tables = thread.submit(publish_results, writer.changes, results)
        publish_lab_page(writer.changes, results)
        tables.result()
    if not standards_of_items(writer.changes).collect().equals(standards_before):
        return publish_items(writer, runs)
    return []


def _rebuild_logs(writer: Writer, damage: Damage) -> list[str]:
    """Restore the store's internal record of lab measurements from the published tables.

    Returns notes for the repair's summary.
    """
    from dyelot.spectral.lab.rebuild import rebuild_lab

    return rebuild_lab(writer, damage)


def _summarise_batches(load: Load) -> None:
    """Add to the summary how many dye batches passed or failed against their standards.

    A standard is the target colour for a batch. If its name is a SKU, it is also a measurement of
    that item's colour. The summary counts those items, and notes any whose photo differs in colour.
    """
    from dyelot.spectral.lab.verdict_summary import summarise_verdicts

    facts, notes, load.failures = summarise_verdicts(load.writer, load.run)
    load.facts |= facts | {"Lab page": load.writer.layout.locate(load.writer.layout.lab_page)}
    load.notes += notes
    item_count = standards_of_items(load.writer.changes).select(pl.len()).collect().item()
    if item_count:
        load.facts["Items"] = f"{pluralise(item_count, 'item')} whose SKU is a standard's name"
        load.notes += describe_photo_mismatches(load.writer.changes)


QC = LoadKind(
    name="qc",
    title="Quality control",
    flow="dyelot.flows.qc:qc_flow",
    dated_settings=("source",),
    score_source=_score_as_lab_file,
    preview=_preview_files,
    logs=("qc",),
    rebuild_logs=_rebuild_logs,
    stage_tables=_stage_tables,
    summarise=_summarise_batches,
)

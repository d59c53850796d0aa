"""The tasks of the stock flow."""

import logging
from collections.abc import Sequence
from pathlib import Path

import polars as pl
import xxhash

from dyelot.errors import Failure, InputError
from dyelot.feedback.summary import pluralise
from dyelot.io.remote.source_files import SourceFile
from dyelot.io.urls import redact_url
from dyelot.pipeline.loads.kind import Load
from dyelot.pipeline.loads.readings import feed_readings, store_readings
from dyelot.pipeline.loads.step_result import StepResult
from dyelot.retail.sales.matching import match_skus
from dyelot.retail.stock import read
from dyelot.retail.stock.export_log import add_export
from dyelot.retail.stock.rivals import refuse_rival_files, tell_of_rivals
from dyelot.settings import StockSettings
from dyelot.store.manifest import compute_file_entry
from dyelot.tasks.files import read_each
from dyelot.tasks.step import step

_log = logging.getLogger(__name__)


@step("read-stock")
def read_stock(
    load: Load, files: Sequence[SourceFile], options: StockSettings, timezone: str | None
) -> StepResult[list[read.StockFile]]:
    """Parse each file into counts of stock. Raises if two files disagree about the same count."""
    date_of_undated_files = load.run.day if load.has_source_date or options.counted_today else None
    readings = feed_readings("stock", options, load.writer.runs)

    def read_file(file: SourceFile) -> read.StockFile | None:
        export = read.read_stock(file, readings, options, timezone, date_of_undated_files)
        if not (export.has_dates or load.has_source_date) and _is_stale(load, file):
            return None
        counts = pluralise(export.counts.height, "count")
        _log.info("Read %s from %s.", counts, redact_url(file.location))
        return export

    parsed = list(filter(None, read_each(files, read_file)))
    if not parsed:
        refuse_stale_files(load)
    refuse_rival_files(parsed)
    store_readings(load.run, readings)
    return load.wrap_result(parsed)


def _is_stale(load: Load, file: SourceFile) -> bool:
    """Return whether a file without dates is still as it was when it was counted on an earlier day.

    The run records such a file as a failure, and the version of any other file.
    """
    if file.written is None:
        return False
    identity = f"{compute_file_entry(Path(file.path)).digest} {file.written}"
    run, version = load.run, xxhash.xxh3_64_hexdigest(identity.encode())
    for earlier in load.writer.loads("stock"):
        if earlier.name == run.name and earlier.day < run.day and version in earlier.versions:
            reason = f"has not been written since it was counted on {earlier.day}"
            load.failures.append(Failure("files", reason, 1, redact_url(file.location)))
            return True
    run.versions.append(version)
    return False


def refuse_stale_files(load: Load) -> None:
    """Raise if the load has left out files that are no longer being updated."""
    if load.failures:
        stale = "; ".join(f"{failure.example} {failure.reason}" for failure in load.failures)
        error = InputError(
            f"{stale}. Such a file has no dates, so it is not counted again. Check the export that "
            f"writes it. If it does hold the stock on {load.run.day}, load it with --date."
        )
        error.failures = load.failures
        raise error


@step("record-stock")
def record_stock(load: Load, exports: StepResult[list[read.StockFile]]) -> Load:
    """Save each export's stock counts in the store's log, and return the updated load.

    A date that is already stored with the same counts is not stored again.
    """
    run, files = load.run, exports.value
    oldest_first = sorted(files, key=lambda file: str(file.counts["date"].max()))
    exported = run.day if load.has_source_date else None
    for number, file in enumerate(oldest_first):
        new_counts = add_export(load.writer, run, number, file.counts, exported)
        run.computed += new_counts
        run.reused += file.counts.height - new_counts
    load.facts["Read"] = f"{pluralise(run.computed + run.reused, 'count')} into feed {run.name!r}"
    load.add_read_summaries([file.reading for file in files])
    load.notes += tell_of_rivals(load.writer, run)
    _summarise_matches(load, pl.concat(file.counts for file in files))
    return load


def _summarise_matches(load: Load, counts: pl.DataFrame) -> None:
    """Add to the summary the share of the latest stock whose SKUs match a catalogue item."""
    changes = load.writer.changes
    latest = counts.lazy().filter(pl.col("date") == pl.col("date").max())
    units = latest.select(
        "sku", feed=pl.lit(load.run.name), quantity=pl.col("on_hand").fill_null(0)
    )
    facts, notes = match_skus(units, changes.read("skus"), changes.read("feed_skus")).describe()
    load.facts |= facts
    load.notes += notes

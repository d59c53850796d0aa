"""The tasks of the sales flow."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from dyelot.feedback.read_summary import ReadSummary
from dyelot.feedback.summary import pluralise
from dyelot.io.remote.source_files import SourceFile
from dyelot.io.urls import redact_url
from dyelot.pipeline.loads.kind import Load
from dyelot.pipeline.loads.readings import feed_readings, store_readings
from dyelot.pipeline.loads.step_result import StepResult
from dyelot.retail.sales import read
from dyelot.retail.sales.cut_short import Ending, ending_of, refuse_cut_short
from dyelot.retail.sales.export_log import Export, add_export
from dyelot.retail.sales.matching import listed_prices
from dyelot.retail.sales.tills import refuse_other_till
from dyelot.settings import SalesSettings
from dyelot.store.shards import SpilledFrames
from dyelot.tasks.files import read_each
from dyelot.tasks.step import step

_log = logging.getLogger(__name__)


class FileDetails(NamedTuple):
    """What is known of one file of sales, apart from its lines."""

    location: str
    """The file's path, or its URL with any secrets redacted."""
    reading: ReadSummary
    ending: Ending


class SalesExports(NamedTuple):
    """The parsed files of one load."""

    files: list[FileDetails]
    lines: SpilledFrames
    """A frame for each file, in the same order. If there are several, they wait on disk."""


@step("read-sales")
def read_sales(
    load: Load, files: Sequence[SourceFile], options: SalesSettings, timezone: str | None
) -> StepResult[SalesExports]:
    """Parse each file into lines of sales, under the feed's reading, which the run then stores."""
    lines = SpilledFrames(load.writer.changes)
    readings = feed_readings("sales", options, load.writer.runs)
    prices = partial(listed_prices, load.writer.changes.read)

    def read_file(file: SourceFile) -> FileDetails:
        export = read.read_sales(file, readings, options, timezone, listed_prices=prices)
        lines.add(export.lines)
        location = redact_url(file.location)
        _log.info("Read %s from %s.", pluralise(export.lines.height, "line"), location)
        ending = ending_of(export.lines, is_abrupt=export.ends_abruptly)
        return FileDetails(location, export.reading, ending)

    details = read_each(files, read_file)
    store_readings(load.run, readings)
    return load.wrap_result(SalesExports(details, lines))


@step("record-sales")
def record_sales(load: Load, exports: StepResult[SalesExports], options: SalesSettings) -> Load:
    """Save each export's days of sales in the store's log, and return the updated load.

    A day that is already stored with the same lines is not stored again. Raises if an export was
    cut short, or if it reuses the order numbers of another till.
    """
    run, (files, all_lines) = load.run, exports.value
    for number, lines in enumerate(all_lines.iter_frames()):
        export = Export(
            number, files[number].location, options.overlap, undated=not load.has_source_date
        )
        new_lines = add_export(load.writer, run, export, lines)
        run.computed += new_lines
        run.reused += lines.height - new_lines
    refuse_cut_short(load.writer, run, [file.ending for file in files])
    refuse_other_till(load.writer, run)
    load.facts["Read"] = f"{pluralise(all_lines.height, 'line')} into feed {options.feed!r}"
    load.add_read_summaries([file.reading for file in files])
    return load

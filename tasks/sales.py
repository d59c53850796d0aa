"""The tasks of the sales flow."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from dyelot.feedback.reading import Reading
from dyelot.feedback.summary import pluralise
from dyelot.io.remote.source_files import SourceFile
from dyelot.io.urls import redact_url
from dyelot.pipeline.loads.held import Held
from dyelot.pipeline.loads.kind import Load
from dyelot.retail.sales import read
from dyelot.retail.sales.cut_short import Ending, ending_of, refuse_cut_short
from dyelot.retail.sales.export_log import Export, add_export
from dyelot.retail.sales.tills import refuse_other_till
from dyelot.settings import SalesSettings
from dyelot.store.shards import SpilledFrames
from dyelot.tasks.step import step

_log = logging.getLogger(__name__)


class SalesExports(NamedTuple):
    """The parsed files of one load. Each field has an entry for each file, in order."""

    lines: SpilledFrames
    """The lines of all but the first file wait on disk."""
    locations: list[str]
    readings: list[Reading]
    endings: list[Ending]


@step("read-sales")
def read_sales(
    load: Load, files: Sequence[SourceFile], options: SalesSettings, timezone: str | None
) -> Held[SalesExports]:
    """Parse each file into lines of sales. One line that cannot be read refuses the whole load."""
    exports = SalesExports(SpilledFrames(load.writer.changes), [], [], [])
    for file in files:
        parsed = read.read_sales(file, options, timezone)
        _log.info(
            "Read %s from %s.", pluralise(parsed.lines.height, "line"), redact_url(file.location)
        )
        exports.lines.add(parsed.lines)
        exports.locations.append(redact_url(file.location))
        exports.readings.append(parsed.reading)
        exports.endings.append(ending_of(parsed.lines, is_abrupt=parsed.ends_abruptly))
    return load.hold(exports)


@step("record-sales")
def record_sales(load: Load, parsed: Held[SalesExports], options: SalesSettings) -> Load:
    """Add the days that the feed does not have yet to its log, and return the updated load.

    Raises if an export was cut short, or if it reuses the order numbers of another till.
    """
    run, exports = load.run, parsed.value
    for number, lines in enumerate(exports.lines.iter_frames()):
        export = Export(number, exports.locations[number], options.overlap, undated=not load.dated)
        new_lines = add_export(load.writer, run, export, lines)
        run.computed += new_lines
        run.reused += lines.height - new_lines
    refuse_cut_short(load.writer, run, exports.endings)
    refuse_other_till(load.writer, run)
    load.facts["Read"] = f"{pluralise(exports.lines.height, 'line')} into feed {options.feed!r}"
    load.add_readings(exports.readings)
    return load

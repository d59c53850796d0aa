"""The tasks that find which dated exports a job or a backfill has to load."""

import datetime as dt
import logging

from dyelot.feedback.summary import pluralise
from dyelot.pipeline.jobs.catch_up import missed_exports
from dyelot.pipeline.jobs.dated_exports import DatedExport, plan_backfill
from dyelot.settings import Settings
from dyelot.store.writer import Writer
from dyelot.tasks.step import network_step

_log = logging.getLogger(__name__)


@network_step("find-exports")
def find_exports(job: Settings, first: dt.date, last: dt.date) -> list[DatedExport]:
    """Look for the export of each of the job's dated sources, on each date of a range."""
    return _logged(plan_backfill(job, first, last))


@network_step("find-missed-exports")
def find_missed_exports(
    writer: Writer, job: Settings, today: dt.date, since: dt.date | None
) -> list[DatedExport]:
    """Look for the job's exports before `today` that exist but have not been loaded."""
    return _logged(missed_exports(writer.runs, job, today, since))


def _logged(exports: list[DatedExport]) -> list[DatedExport]:
    """Log how many of the exports exist, and return them all."""
    count = sum(export.exists for export in exports)
    _log.info("Found %s of past dates to load.", pluralise(count, "export"))
    return exports

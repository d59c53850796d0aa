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
    """Return the job's expected exports from `first` to `last`, each marked as found or absent.

    Only the sources with `{date}` in their path have an export for each date.
    """
    return _log_export_count(plan_backfill(job, first, last))


@network_step("find-missed-exports")
def find_missed_exports(
    writer: Writer, job: Settings, today: dt.date, since: dt.date | None
) -> list[DatedExport]:
    """Look for the job's exports before `today` that exist but have not been loaded."""
    return _log_export_count(missed_exports(writer.runs, job, today, since))


def _log_export_count(exports: list[DatedExport]) -> list[DatedExport]:
    """Log how many of the exports exist, and return them all."""
    count = sum(export.exists for export in exports)
    _log.info("Found %s to load for past dates.", pluralise(count, "export"))
    return exports

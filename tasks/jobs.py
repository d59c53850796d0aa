"""The tasks that find which dated exports a job or a backfill has to load."""

import datetime as dt

from dyelot.pipeline.jobs.catch_up import missed_steps
from dyelot.pipeline.jobs.dates import DatedExport, plan_backfill
from dyelot.settings import Settings
from dyelot.store.writer import Writer
from dyelot.tasks.step import step


@step("find-exports")
def find_exports(job: Settings, first: dt.date, last: dt.date) -> list[DatedExport]:
    """Look for the export of each of the job's dated sources, on each date of a range."""
    return plan_backfill(job, first, last)


@step("find-missed-exports")
def find_missed_exports(
    writer: Writer, job: Settings, today: dt.date, since: dt.date | None
) -> list[DatedExport]:
    """Look for the job's exports before `today` that exist but have not been loaded."""
    return missed_steps(writer.runs, job, today, since)

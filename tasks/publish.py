"""The tasks that end every run: deriving the tables, committing them, and mirroring the store."""

import logging

from dyelot.feedback.summary import Summary
from dyelot.io.urls import redact_url
from dyelot.pipeline.jobs.backfill import Backfill
from dyelot.pipeline.loads.kind import Load
from dyelot.pipeline.open_run import OpenRun
from dyelot.settings import DownloadSettings
from dyelot.store.writer import Writer
from dyelot.tasks.step import step

_log = logging.getLogger(__name__)


@step("build-tables")
def build_tables(run: Load | Backfill) -> OpenRun:
    """Derive the public tables from the logs and stage them. Returns the updated run."""
    run.stage_tables()
    return run


@step("publish-tables")
def publish_tables(run: OpenRun) -> Summary:
    """Commit the staged tables as one, so that readers see all of them or none."""
    tables = run.writer.changes.staged_tables()
    summary = run.commit()
    _log.info("Published %s.", ", ".join(tables) or "no changes to the tables")
    return summary


@step("mirror-store")
def mirror_store(writer: Writer, mirror: str, downloads: DownloadSettings) -> None:
    """Copy the tables and pages that have changed to the mirror."""
    writer.mirror(mirror, downloads)
    _log.info("Updated the mirror at %s.", redact_url(mirror))

"""The lock that allows one job at a time on a store, and the record of each job's last run."""

import datetime as dt
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import xxhash

from dyelot.io.urls import redact_text
from dyelot.pipeline.jobs.dated_exports import job_kinds
from dyelot.pipeline.jobs.schedule import last_scheduled_time
from dyelot.pipeline.loads.source_ids import source_id
from dyelot.settings import Settings
from dyelot.store.layout import Layout
from dyelot.store.lock import open_layout, store_lock
from dyelot.store.older_formats import older_job_files

FAILURE_SUFFIX = ".failed"
"""The extension of the file that holds the error message of a job's last run, if it failed."""
UNFINISHED_SUFFIX = ".unfinished"
"""The extension of the file that exists from the start of a job's run until its end is recorded."""
JOB_LOCK = "job.lock"
_DEFAULT_WAIT_SECONDS = 300.0  # long enough for a report or a small load to finish


def job_file(layout: Layout, settings: Settings) -> Path:
    """Return the path of the file that holds the start time of the job's last run.

    A job has no name, so the file is named by a hash of each step's kind, its `feed` or `dataset`
    setting, and its sources. The sources are needed because two jobs may have the same `feed`.
    """
    sources = [
        (
            kind.name,
            kind.series_name(settings),
            [
                source_id(source, settings, kind.query(settings, dt.date.min))
                for source in kind.sources(settings)
            ],
        )
        for kind in job_kinds(settings)
    ]
    name = xxhash.xxh3_64_hexdigest(repr(sources).encode())
    return layout.private / "jobs" / name


def with_default_wait(settings: Settings) -> Settings:
    """Return the settings for a job's steps, which wait for the store's lock unless told not to."""
    return settings.override(wait=_DEFAULT_WAIT_SECONDS if settings.wait is None else None)


def last_start_time(settings: Settings) -> dt.datetime | None:
    """Return the start time of the job's last recorded run, or None if there is none.

    A run that was killed or interrupted is not recorded: see `job_lock`.
    """
    with open_layout(settings.store) as layout:
        # Earlier versions of dyelot kept the start time in other files, which are tried last.
        files = [job_file(layout, settings), *older_job_files(layout, settings.catalogue.feed)]
        for path in filter(layout.available, files):
            with suppress(ValueError):
                return dt.datetime.fromisoformat(path.read_text())
    return None


@contextmanager
def job_lock(settings: Settings, date: dt.date) -> Iterator[None]:
    """Lock the store against other jobs for a whole run, and record how the run ends.

    When the run succeeds or fails, its start time and any error are saved, so that `dyelot serve`
    and alerts can tell whether the job is due. Nothing is saved in two cases, so that the job stays
    due:
    - The run is killed or stopped with Ctrl-C. It then stays marked as unfinished, for alerts.
    - The run is for a past `date`, earlier than the date of the job's latest scheduled time.
    """
    with store_lock(settings.store, wait=settings.wait, name=JOB_LOCK) as layout:
        started, start_file = dt.datetime.now(dt.UTC), job_file(layout, settings)
        if settings.schedule and date < last_scheduled_time(settings, started).date():
            yield
            return
        _save_text(layout, start_file.with_suffix(UNFINISHED_SUFFIX), started.isoformat())
        try:
            yield
        except Exception as error:
            _record_end(layout, start_file, started, redact_text(str(error) or repr(error)))
            raise
        _record_end(layout, start_file, started, None)


def _record_end(
    layout: Layout, start_file: Path, started: dt.datetime, failure: str | None
) -> None:
    """Save when a run started and why it failed, and remove the mark that it is unfinished."""
    if failure:
        _save_text(layout, start_file.with_suffix(FAILURE_SUFFIX), failure)
    else:
        layout.remove(start_file.with_suffix(FAILURE_SUFFIX))
    _save_text(layout, start_file, started.isoformat())
    layout.remove(start_file.with_suffix(UNFINISHED_SUFFIX))


def _save_text(layout: Layout, target: Path, text: str) -> None:
    temporary_file = layout.private / "job.new"
    temporary_file.write_text(text, "utf-8", "backslashreplace")
    layout.save(temporary_file, target)

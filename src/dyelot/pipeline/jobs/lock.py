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
from dyelot.store.layout import rename_durably
from dyelot.store.lock import layout_of, store_lock
from dyelot.store.older_formats import older_job_files

FAILURE_SUFFIX = ".failed"
"""The extension of the file that holds the error message of a job's last run, if it failed."""


def _start_time_file(settings: Settings) -> Path:
    """Return the path of the file that holds the start time of the job's last run.

    A job has no name, so the file is named by a hash of each step's kind, its `feed` or `dataset`
    setting, and its sources. The sources are needed because two jobs may have the same `feed`.
    """
    sources = [
        (
            kind.name,
            kind.series_name(settings),
            [source_id(source, settings) for source in kind.sources(settings)],
        )
        for kind in job_kinds(settings)
    ]
    name = xxhash.xxh3_64_hexdigest(repr(sources).encode())
    return layout_of(settings.store).private / "jobs" / name


def failure_file(settings: Settings) -> Path:
    """Return the path of the job's last error message, which exists only if that run failed."""
    return _start_time_file(settings).with_suffix(FAILURE_SUFFIX)


def last_start_time(settings: Settings) -> dt.datetime | None:
    """Return the start time of the job's last recorded run, or None if there is none.

    A run that was killed or interrupted is not recorded: see `job_lock`.
    """
    # Earlier versions of dyelot kept the start time in other files, which are tried last.
    older_files = older_job_files(layout_of(settings.store), settings.catalogue.feed)
    for path in (_start_time_file(settings), *older_files):
        with suppress(FileNotFoundError, NotADirectoryError, ValueError):
            return dt.datetime.fromisoformat(path.read_text())
    return None


@contextmanager
def job_lock(settings: Settings, date: dt.date) -> Iterator[None]:
    """Lock the store against other jobs for a whole run, and record how the run ends.

    When the run succeeds or fails, its start time and any error are saved, so that `dyelot serve`
    and alerts can tell whether the job is due. Nothing is saved in two cases, so that the job stays
    due:
    - The run is stopped with Ctrl-C.
    - The run is for a past `date`, earlier than the date of the job's latest scheduled time.
    """
    with store_lock(settings.store, wait=settings.wait, name="job.lock") as layout:
        started = dt.datetime.now(dt.UTC)
        should_record = (
            settings.schedule is None or date >= last_scheduled_time(settings, started).date()
        )
        failure = None
        try:
            yield
        except KeyboardInterrupt:
            should_record = False
            raise
        except Exception as error:
            failure = redact_text(str(error) or repr(error))
            raise
        finally:
            if should_record:
                temporary_file = layout.private / "job.new"
                temporary_file.write_text(started.isoformat())
                rename_durably(temporary_file, _start_time_file(settings))
                failure_file(settings).unlink(missing_ok=True)
                if failure:
                    failure_file(settings).write_text(failure, "utf-8", "backslashreplace")

"""The lock that keeps a store's jobs apart, and the record of how each last ended."""

import datetime as dt
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import xxhash

from dyelot.io.urls import redact_text
from dyelot.pipeline.jobs.dates import job_kinds
from dyelot.pipeline.jobs.schedule import last_due
from dyelot.pipeline.loads.source_ids import source_id
from dyelot.settings import Settings
from dyelot.store.layout import rename_durably
from dyelot.store.lock import layout_of, store_lock
from dyelot.store.older_formats import older_job_files

FAILED = ".failed"
"""The extension of the file, beside a job's record, that says why its last run failed."""


def _record(settings: Settings) -> Path:
    """Name a job by all its sources, since jobs may share a feed."""
    sources = [
        (
            kind.name,
            kind.series_name(settings),
            [source_id(s, settings) for s in kind.sources(settings)],
        )
        for kind in job_kinds(settings)
    ]
    name = xxhash.xxh3_64_hexdigest(repr(sources).encode())
    return layout_of(settings.store).private / "jobs" / name


def failure_file(settings: Settings) -> Path:
    return _record(settings).with_suffix(FAILED)


def last_started(settings: Settings) -> dt.datetime | None:
    """Return when the last run of the job began that was not cut short."""
    older_files = older_job_files(layout_of(settings.store), settings.catalogue.feed)
    for path in (_record(settings), *older_files):
        with suppress(FileNotFoundError, NotADirectoryError, ValueError):
            return dt.datetime.fromisoformat(path.read_text())
    return None


@contextmanager
def job_lock(settings: Settings, date: dt.date) -> Iterator[None]:
    """Keep other jobs off the store between this one's steps.

    A run for the date that was last due is recorded once it has ended, well or not.
    """
    with store_lock(settings.store, wait=settings.wait, name="job.lock") as layout:
        began = dt.datetime.now(dt.UTC)
        counts = settings.schedule is None or date >= last_due(settings, began).date()
        failure = None
        try:
            yield
        except KeyboardInterrupt:
            counts = False
            raise
        except Exception as error:
            failure = redact_text(str(error) or repr(error))
            raise
        finally:
            if counts:
                scratch = layout.private / "job.new"
                scratch.write_text(began.isoformat())
                rename_durably(scratch, _record(settings))
                failure_file(settings).unlink(missing_ok=True)
                if failure:
                    failure_file(settings).write_text(failure, "utf-8", "backslashreplace")

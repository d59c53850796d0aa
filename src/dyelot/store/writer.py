"""The store's single writer: its runs, and how it opens a store."""

import datetime as dt
import logging
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl

from dyelot.errors import DyelotError
from dyelot.feedback.summary import STALE, Summary
from dyelot.io.scratch import remove_abandoned_folders
from dyelot.io.urls import redact_text
from dyelot.settings import DownloadSettings, Settings
from dyelot.store.damage import ALTERED, damage_error, find_damage, open_manifest
from dyelot.store.intent import finish_commit
from dyelot.store.layout import MANIFEST_FILE, Layout
from dyelot.store.ledger import Run, read_ledger, runs_table, write_ledger
from dyelot.store.lock import store_lock
from dyelot.store.manifest import FORMAT, Manifest
from dyelot.store.mirror import sync_mirror
from dyelot.store.older_formats import OlderStore
from dyelot.store.schemas import SCHEMAS, scan_with_schema
from dyelot.store.transaction import Transaction

_DISK_FAULTS = ("os error", "transport error")  # how Polars words them, in data and in a footer


class Writer:
    """An open store. Get one from `open_writer`."""

    def __init__(self, changes: Transaction, runs: list[Run]) -> None:
        self.layout = changes.layout
        self.changes = changes
        self.runs = runs
        self._outer: Run | None = None
        for run in runs:
            if run.status == "running":
                run.status = "interrupted"

    def new_run(
        self,
        kind: str,
        *,
        name: str | None = None,
        date: dt.date | None = None,
        source: str | None = None,
    ) -> Run:
        """Add a run to the ledger."""
        now = dt.datetime.now(dt.UTC)
        run = Run(
            number=len(self.runs),
            run_id=f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}",
            kind=kind,
            started=now,
            name=name,
            date=date,
            source=source,
            parent=self._outer.run_id if self._outer else None,
        )
        self.runs.append(run)
        return run

    @contextmanager
    def run(
        self,
        kind: str,
        *,
        name: str | None = None,
        date: dt.date | None = None,
        source: str | None = None,
    ) -> Iterator[Run]:
        """Record a run. What the block stages is committed if it ends well, and else dropped."""
        run = self.new_run(kind, name=name, date=date, source=source)
        with self._inner(run) if self._outer else self._outermost(run):
            yield run

    @contextmanager
    def _outermost(self, run: Run) -> Iterator[None]:
        self.commit()
        self._outer = run
        try:
            yield
            if run.status == "running":
                self.complete(run)
        except BaseException as error:
            with suppress(OSError, pl.exceptions.PolarsError):  # else the next writer tidies up
                self._record_failure(run, error)
            raise
        finally:
            self._outer = None

    @contextmanager
    def _inner(self, run: Run) -> Iterator[None]:
        """A run within another is committed with that one, but may fail by itself."""
        try:
            with self.changes.savepoint():
                yield
        except DyelotError as error:
            run.end("failed", str(error))
            raise
        run.end("completed")

    def complete(self, run: Run) -> None:
        """Mark a run as completed, and commit everything that it has staged."""
        run.end("completed")
        self.commit()

    def _record_failure(self, run: Run, error: BaseException) -> None:
        recover(self.layout)
        self.changes = Transaction(self.layout, open_manifest(self.layout) or Manifest())
        self.runs = read_ledger(self.layout.ledger)
        if self.runs[run.number].status == "running":  # else it failed after its commit
            stopped = not isinstance(error, Exception)
            run.end("interrupted" if stopped else "failed", redact_text(str(error)))
            self.runs[run.number] = run
            self.commit()

    def forget_last_run(self) -> None:
        """Take an inner run that found nothing to load out of the ledger."""
        assert self.runs[-1].parent is not None
        self.runs.pop()

    def loads(self, kind: str) -> list[Run]:
        """Return the runs of a kind whose rows count, the one under way included."""
        return [r for r in self.runs if r.kind == kind and r.status in ("completed", "running")]

    def within(self, outer: Run) -> list[Run]:
        """Return the loads of a backfill that count."""
        return [r for r in self.runs if r.parent == outer.run_id and r.status == "completed"]

    def summary(self, run: Run, title: str, facts: dict[str, str], notes: list[str]) -> Summary:
        """Describe a run for its user."""
        return Summary(
            title,
            str(self.layout.root),
            run.run_id,
            computed=run.computed,
            reused=run.reused,
            failed=run.failed,
            facts=facts,
            notes=[*notes, STALE] if self.changes.manifest.has_stale_trends() else notes,
        )

    def commit(self) -> None:
        """Commit what is staged, with the ledger."""
        self.changes.publish("runs", runs_table(self.runs))
        write_ledger(self.changes.stage(self.layout.ledger), self.runs)
        self.changes.commit()

    def mirror(self, location: str | None, downloads: DownloadSettings) -> None:
        """Copy the last commit to the mirror at `location`, if there is one."""
        if location and self.runs:
            sync_mirror(self.layout, self.changes.manifest, self.runs, location, downloads)

    def complete_tables(self) -> None:
        """Stage the tables that the store lacks, and those that lack a column of this version."""
        lacking = False
        for table, schema in SCHEMAS.items():
            parts = self.changes.files(self.layout.root / table)
            if not parts:
                self.changes.publish_empty(table)
            for target, path in parts.items():
                if list(pl.scan_parquet(path, glob=False).collect_schema()) != list(schema):
                    self.changes.publish(table, scan_with_schema(schema, [path]), target.stem)
                    lacking = True
        manifest = self.changes.manifest
        if lacking and manifest.trends_from == manifest.trend_inputs():  # no row has changed
            self.changes.trends = "current"


def recover(layout: Layout) -> None:
    """Finish a commit that was cut short, and drop whatever was not committed."""
    finish_commit(layout)
    shutil.rmtree(layout.staging, ignore_errors=True)
    layout.staging.mkdir(exist_ok=True)


@contextmanager
def crash_recovery(layout: Layout) -> Iterator[None]:
    """Write to a locked store: clear up before and after, and explain what the disk refuses."""
    remove_abandoned_folders()
    try:
        recover(layout)
        yield
    except (OSError, pl.exceptions.PolarsError) as error:
        if isinstance(error, OSError) or any(sign in str(error) for sign in _DISK_FAULTS):
            raise _unwritable(layout.root, error) from error
        manifest = open_manifest(layout)  # a file may have rotted, and kept its size
        if manifest and (damage := find_damage(layout, manifest, thorough=True)):
            raise damage_error(layout, damage) from None
        raise
    finally:
        if not layout.intent.exists():
            shutil.rmtree(layout.staging, ignore_errors=True)


def _unwritable(store: str | Path, error: Exception) -> DyelotError:
    return DyelotError(
        f"cannot write to {store}: {error}. Nothing published is lost; the next run resumes."
    )


@contextmanager
def open_writer(store: str | Path, *, wait: float = 0, create: bool = True) -> Iterator[Writer]:
    """Lock a store for writing. A new one is made, an old one migrated, a damaged one refused."""
    try:
        with store_lock(store, wait=wait, create=create) as layout, crash_recovery(layout):
            yield _open(layout)
    except OSError as error:
        raise _unwritable(store, error) from error


def _open(layout: Layout) -> Writer:
    manifest = open_manifest(layout)
    if manifest is None:
        writer = Writer(Transaction(layout, Manifest()), [])
    elif manifest.is_older_format:
        return _migrated(layout)
    elif damage := find_damage(layout, manifest):
        raise damage_error(layout, damage)
    else:
        writer = Writer(Transaction(layout, manifest), read_ledger(layout.ledger))
    writer.complete_tables()
    return writer


def _migrated(layout: Layout) -> Writer:
    if layout.manifest_backup.exists():  # it was migrated, and its old marker has been restored
        raise damage_error(layout, {MANIFEST_FILE: ALTERED})
    old = OlderStore(layout)
    if damage := old.find_damage():
        raise damage_error(layout, damage)
    writer = Writer(*old.migrate())
    writer.complete_tables()
    writer.commit()
    logging.getLogger("dyelot").warning(
        "%s now has store format %d, which earlier versions of dyelot refuse.", layout.root, FORMAT
    )
    return writer


@contextmanager
def open_and_mirror(settings: Settings, *, create: bool = True) -> Iterator[Writer]:
    """Open the store that the settings name, and mirror it if all goes well."""
    with open_writer(settings.store, wait=settings.wait, create=create) as writer:
        yield writer
        writer.mirror(settings.mirror, settings.downloads)

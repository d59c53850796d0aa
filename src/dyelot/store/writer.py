"""Open a store for writing, record each run in its ledger, and recover from crashes."""

import datetime as dt
import logging
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl
import xxhash

from dyelot.errors import DyelotError
from dyelot.feedback.summary import STALE_TRENDS_NOTE, Summary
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

# How Polars reports a disk error, while it writes a Parquet file's data and its footer.
_DISK_ERROR_PHRASES = ("os error", "transport error")


class Writer:
    """A store that is locked for writing. Get one from `open_writer`.

    `changes` holds the file changes for the next commit, and `runs` is the store's run history (its
    ledger). Only one writer can hold the lock, so a run that the ledger still shows as running must
    have crashed, and is marked as interrupted.
    """

    def __init__(self, changes: Transaction, runs: list[Run]) -> None:
        self.layout = changes.layout
        self.changes = changes
        self.runs = runs
        self._outer_run: Run | None = None
        # Only one writer holds the lock, so a run that is still "running" must have crashed.
        for run in runs:
            if run.status == "running":
                run.status = "interrupted"
            # Earlier releases redacted less.
            run.source, run.message = (
                text and redact_text(text) for text in (run.source, run.message)
            )

    def new_run(
        self,
        kind: str,
        *,
        name: str | None = None,
        date: dt.date | None = None,
        source: str | None = None,
    ) -> Run:
        """Append a run with the status `running` to the ledger of runs, and return the run.

        The ledger changes only in memory until the next commit.
        """
        now = dt.datetime.now(dt.UTC)
        run = Run(
            number=len(self.runs),
            run_id=f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}",
            kind=kind,
            started=now,
            name=name,
            date=date,
            source=source,
            parent=self._outer_run.run_id if self._outer_run else None,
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
        """Record the `with` block as a run in the store's ledger of runs, and yield the `Run`.

        The block's changes to the store are committed if it succeeds, and discarded if it raises. A
        run that is nested in another run is committed only when the outer run is.
        """
        run = self.new_run(kind, name=name, date=date, source=source)
        with self._nested_run(run) if self._outer_run else self._top_level_run(run):
            yield run

    @contextmanager
    def _top_level_run(self, run: Run) -> Iterator[None]:
        """Commit the start of a run, and then commit either its changes or its failure."""
        self.commit()
        self._outer_run = run
        try:
            yield
            if run.status == "running":
                self.complete(run)
        except BaseException as error:
            # If the failure cannot be recorded, the next writer marks the run as interrupted.
            with suppress(OSError, DyelotError, pl.exceptions.PolarsError):
                self._record_failure(run, error)
            raise
        finally:
            self._outer_run = None

    @contextmanager
    def _nested_run(self, run: Run) -> Iterator[None]:
        """Wrap a nested run, such as one load of a backfill, in a savepoint.

        The nested run is committed with its outer run. If it fails, only its own changes are
        discarded.
        """
        try:
            with self.changes.savepoint():
                yield
        except DyelotError as error:
            run.end("failed", str(error))
            raise
        run.end("completed")

    def complete(self, run: Run) -> None:
        """Mark a run as completed, and commit all its changes to the store."""
        run.end("completed")
        self.commit()

    def _record_failure(self, run: Run, error: BaseException) -> None:
        """Discard the uncommitted changes, and commit the run's status as failed or interrupted."""
        recover(self.layout)
        self.changes = Transaction(self.layout, open_manifest(self.layout) or Manifest())
        self.runs = read_ledger(self.layout)
        # A run that raised after its own commit keeps the status that it committed.
        if self.runs[run.number].status == "running":
            was_interrupted = not isinstance(error, Exception)
            run.end("interrupted" if was_interrupted else "failed", redact_text(str(error)))
            self.runs[run.number] = run
            self.commit()

    def forget_last_run(self) -> None:
        """Remove the last run from the ledger of runs, so that the history does not show it.

        The run must be one that was nested in another, such as a backfill, and had nothing to load.
        """
        assert self.runs[-1].parent is not None
        self.runs.pop()

    def loads(self, kind: str) -> list[Run]:
        """Return the completed or running runs of one kind, such as "sales".

        The tables use only these runs' data, and ignore that of failed or undone runs.
        """
        return [r for r in self.runs if r.kind == kind and r.status in ("completed", "running")]

    def nested_runs(self, outer: Run) -> list[Run]:
        """Return the completed runs that were nested in `outer`, such as a backfill's loads."""
        return [r for r in self.runs if r.parent == outer.run_id and r.status == "completed"]

    def summary(self, run: Run, title: str, facts: dict[str, str], notes: list[str]) -> Summary:
        """Return a run's summary for the user, with an extra note if the trends are out of date."""
        return Summary(
            title,
            self.layout.location,
            run.run_id,
            computed=run.computed,
            reused=run.reused,
            failed=run.failed,
            facts=facts,
            notes=[*notes, STALE_TRENDS_NOTE]
            if self.changes.manifest.has_stale_trends()
            else notes,
        )

    def commit(self) -> None:
        """Commit the pending changes, together with the ledger of runs and the `runs` table."""
        self.changes.publish("runs", runs_table(self.runs))
        write_ledger(self.changes.stage(self.layout.ledger), self.runs)
        self.changes.commit()

    def mirror(self, location: str | None, downloads: DownloadSettings) -> None:
        """Copy the committed tables and pages to the bucket or folder `location`, if it is set."""
        if location and self.runs:
            sync_mirror(self.layout, self.changes.manifest, self.runs, location, downloads)

    def stage_missing_tables_and_columns(self) -> None:
        """Bring every table up to the current schema at the next commit.

        A missing table is created empty. A file whose columns differ from the schema is rewritten,
        with nulls in the columns that it lacked.
        """
        rewrote_a_file = False
        columns = repr({table: list(schema) for table, schema in SCHEMAS.items()})
        schemas = xxhash.xxh3_64_hexdigest(columns.encode())
        is_checked, self.changes.schemas = self.changes.schemas == schemas, schemas
        for table, schema in SCHEMAS.items():
            folder = self.layout.root / table
            if not self.changes.targets(folder):
                self.changes.publish_empty(table)
            for target, path in () if is_checked else self.changes.files(folder).items():
                if list(pl.scan_parquet(path, glob=False).collect_schema()) != list(schema):
                    self.changes.publish(table, scan_with_schema(schema, [path]), target.stem)
                    rewrote_a_file = True
        manifest = self.changes.manifest
        # Rewriting changes the files' hashes but not their rows, so current trends stay current.
        if rewrote_a_file and manifest.trends_from == manifest.trend_inputs():
            self.changes.trends = "current"


def recover(layout: Layout) -> None:
    """Finish a commit that a crash interrupted, and delete any files that were never committed."""
    layout.recover()
    finish_commit(layout)
    shutil.rmtree(layout.staging, ignore_errors=True)
    layout.staging.mkdir(exist_ok=True)


@contextmanager
def crash_recovery(layout: Layout) -> Iterator[None]:
    """Recover a locked store from any earlier crash, and delete uncommitted files after the block.

    A disk error in the block is raised as a `DyelotError` that explains it. Any other Polars error
    triggers a check of every file's hash, and is raised as a `DamagedStoreError` if a file is
    damaged.
    """
    remove_abandoned_folders()
    try:
        recover(layout)
        yield
    except (OSError, pl.exceptions.PolarsError) as error:
        if isinstance(error, OSError) or any(
            phrase in str(error) for phrase in _DISK_ERROR_PHRASES
        ):
            raise _write_error(layout.location, error) from error
        # Opening a store compares only sizes, which misses a corrupt file of the right size.
        manifest = open_manifest(layout)
        if manifest and (damage := find_damage(layout, manifest, thorough=True)):
            raise damage_error(layout, damage) from None
        raise
    finally:
        if not layout.intent.exists():
            shutil.rmtree(layout.staging, ignore_errors=True)


def _write_error(store: str | Path, error: Exception) -> DyelotError:
    return DyelotError(
        f"cannot write to the store {store}: {error}. The published tables are intact. Check the "
        "disk's free space and the folder's permissions, then run the command again to resume."
    )


@contextmanager
def open_writer(
    store: str | Path, *, wait: float | None = None, create: bool = True
) -> Iterator[Writer]:
    """Lock a store for writing, and yield its `Writer`.

    With `create`, a store that does not exist is created. A store of an older format is migrated,
    and a damaged store raises `DamagedStoreError`. `wait` is the number of seconds to wait for
    another writer's lock.
    """
    try:
        with store_lock(store, wait=wait, create=create) as layout, crash_recovery(layout):
            yield _create_writer(layout)
    except OSError as error:
        raise _write_error(store, error) from error


def _create_writer(layout: Layout) -> Writer:
    """Return the `Writer` of a locked store, after checking for damage or migrating it."""
    manifest = open_manifest(layout)
    if manifest is None:
        writer = Writer(Transaction(layout, Manifest()), [])
    elif manifest.is_older_format:
        return _migrate(layout)
    elif damage := find_damage(layout, manifest):
        raise damage_error(layout, damage)
    else:
        writer = Writer(Transaction(layout, manifest), read_ledger(layout))
    writer.stage_missing_tables_and_columns()
    return writer


def _migrate(layout: Layout) -> Writer:
    """Migrate a store of an older format, commit the result, and return its `Writer`."""
    if layout.exists(layout.manifest_backup):
        # The store was migrated already, and then its old manifest was restored from a backup.
        raise damage_error(layout, {MANIFEST_FILE: ALTERED})
    older_store = OlderStore(layout)
    if damage := older_store.find_damage():
        raise damage_error(layout, damage)
    writer = Writer(*older_store.migrate())
    writer.stage_missing_tables_and_columns()
    writer.commit()
    logging.getLogger("dyelot").warning(
        "%s was migrated and now has store format %d. Earlier versions of dyelot cannot open it.",
        layout.location,
        FORMAT,
    )
    return writer


@contextmanager
def open_writer_then_mirror(settings: Settings, *, create: bool = True) -> Iterator[Writer]:
    """Yield a `Writer` for the settings' store, and update the mirror if the block succeeds.

    The mirror is a copy of the store's tables in the bucket or folder that `settings.mirror` names.
    """
    with open_writer(settings.store, wait=settings.wait, create=create) as writer:
        yield writer
        writer.mirror(settings.mirror, settings.downloads)

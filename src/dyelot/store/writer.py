"""The store's single writer: its lock, its runs and its recovery."""

import datetime as dt
import json
import logging
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl
from filelock import FileLock, Timeout

from dyelot.errors import DyelotError, InputError, StoreBusyError
from dyelot.feedback.summary import Summary
from dyelot.scratch import sweep
from dyelot.settings import Settings
from dyelot.store.layout import FORMAT, Layout, put_in_place
from dyelot.store.ledger import Run, read_ledger, runs_table, write_ledger
from dyelot.store.mirror import mirror
from dyelot.store.schemas import SCHEMAS
from dyelot.store.transaction import Transaction, finish
from dyelot.urls import is_url, redacted


class Writer:
    """An open store. Get one from `open_writer`."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.changes = Transaction(layout)
        self.runs = read_ledger(layout.ledger)
        self._outer: Run | None = None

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
        now = dt.datetime.now(dt.UTC)
        run_id = f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
        run = Run(
            number=len(self.runs),
            run_id=run_id,
            kind=kind,
            started=now,
            name=name,
            date=date,
            source=source and redacted(source),
            parent=self._outer.run_id if self._outer else None,
        )
        self.runs.append(run)
        if self._outer:
            with self._within(run):
                yield run
            return
        self.commit()
        try:
            self._outer = run
            yield run
            run.status, run.finished = "completed", dt.datetime.now(dt.UTC)
            self.commit()
        except BaseException as error:
            with suppress(OSError, pl.exceptions.PolarsError):  # else the next writer tidies up
                self._record_failure(run, error)
            raise
        finally:
            self._outer = None

    @contextmanager
    def _within(self, run: Run) -> Iterator[None]:
        """A run within another is committed with that one, but may fail by itself."""
        try:
            with self.changes.savepoint():
                yield
            run.status = "completed"
        except DyelotError as error:
            run.status, run.message = "failed", str(error)
            raise
        finally:
            run.finished = dt.datetime.now(dt.UTC)

    def _record_failure(self, run: Run, error: BaseException) -> None:
        self.recover()
        if self.runs[run.number].status == "running":  # else it failed after its commit
            run.status = "failed" if isinstance(error, Exception) else "interrupted"
            run.finished, run.message = dt.datetime.now(dt.UTC), redacted(str(error)) or None
            self.runs[run.number] = run
            self.commit()

    def loads(self, kind: str) -> list[Run]:
        """Return the runs of a kind whose rows count, the one under way included."""
        return [r for r in self.runs if r.kind == kind and r.status in ("completed", "running")]

    def within(self, outer: Run) -> list[Run]:
        """Return the loads of a backfill that count."""
        return [r for r in self.runs if r.parent == outer.run_id and r.status == "completed"]

    def summary(self, run: Run, title: str, facts: dict[str, str], notes: list[str]) -> Summary:
        """Describe a run for its user."""
        counts = run.computed, run.reused, run.failed
        return Summary(title, str(self.layout.root), run.run_id, *counts, facts, notes)

    def commit(self) -> None:
        """Commit what is staged, with the ledger."""
        self.changes.publish("runs", runs_table(self.runs))
        write_ledger(self.changes.stage(self.layout.ledger), self.runs)
        self.changes.commit()

    def recover(self) -> None:
        """Finish a commit that was cut short, and drop whatever was not committed."""
        finish(self.layout)
        self.changes.abandon()
        shutil.rmtree(self.layout.staging, ignore_errors=True)
        self.layout.staging.mkdir(exist_ok=True)
        self.runs = read_ledger(self.layout.ledger)


@contextmanager
def store_lock(
    store: str | Path, *, wait: float = 0, create: bool = True, name: str = "lock"
) -> Iterator[Layout]:
    """Hold the store's lock, which the system releases however this process ends."""
    if is_url(str(store)):
        raise InputError(f"a store is a local folder. To have its tables at {store}, set `mirror`.")
    layout = Layout(Path(store).absolute())
    layout.check(may_be_new=create)
    layout.private.mkdir(parents=True, exist_ok=True)
    lock = FileLock(layout.private / name)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        if wait:
            logging.getLogger("dyelot").warning("Waiting for another run to finish with %s", store)
        try:
            lock.acquire(timeout=wait)
        except Timeout:
            raise StoreBusyError(
                f"another run is writing to {store}. Try again when it has finished, "
                "or let this one wait with the setting `wait` (in seconds)."
            ) from None
    try:
        yield layout
    finally:
        lock.release()


@contextmanager
def open_writer(store: str | Path, *, wait: float = 0, create: bool = True) -> Iterator[Writer]:
    """Lock a store for writing, making it if it is new and mending it if a run died."""
    sweep()
    try:
        with store_lock(store, wait=wait, create=create) as layout:
            writer = Writer(layout)
            writer.recover()
            if not layout.marker.exists():
                scratch = writer.changes.scratch()
                scratch.write_text(json.dumps({"format": FORMAT}) + "\n")
                put_in_place(scratch, layout.marker)
            for run in writer.runs:
                if run.status == "running":
                    run.status = "interrupted"
            for table, schema in SCHEMAS.items():
                if not writer.changes.files(layout.root / table):
                    writer.changes.publish(table, pl.DataFrame(schema=schema))
            try:
                yield writer
            finally:
                if not layout.intent.exists():
                    shutil.rmtree(layout.staging, ignore_errors=True)
    except (OSError, pl.exceptions.PolarsError) as error:
        if not isinstance(error, OSError) and "os error" not in str(error):
            raise
        raise DyelotError(
            f"cannot write to {store}: {error}. Nothing published is lost; the next run resumes."
        ) from error


@contextmanager
def writing(settings: Settings, *, create: bool = True) -> Iterator[Writer]:
    """Open the store that the settings name, and mirror it if all goes well."""
    with open_writer(settings.store, wait=settings.wait, create=create) as writer:
        yield writer
        if settings.mirror:
            mirror(writer.layout, settings.mirror, settings.downloads)

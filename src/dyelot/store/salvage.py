"""Open a damaged store using the files that can still be read, for `dyelot repair`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from dyelot.errors import DamagedStoreError, refuse_windows
from dyelot.store.damage import (
    MISSING,
    UNVERIFIED,
    Damage,
    find_damage,
    is_store,
    not_a_store_error,
)
from dyelot.store.layout import MANIFEST_FILE, PRIVATE_FOLDER, WRITER_LOCK, Layout, is_private
from dyelot.store.ledger import Run, read_ledger_or_empty, read_published_runs
from dyelot.store.lock import open_layout
from dyelot.store.manifest import Manifest, compute_file_entry, read_manifest
from dyelot.store.older_formats import OlderStore, looks_older
from dyelot.store.schemas import SCHEMAS, is_readable_parquet
from dyelot.store.transaction import Transaction
from dyelot.store.writer import Writer, crash_recovery

_LOG_FILE_NAME = re.compile(r"[0-9a-f-]+(\.v\d+)?\.(parquet|npz|json)")


@contextmanager
def open_damaged(store: str | Path, *, wait: float | None) -> Iterator[tuple[Writer, Damage]]:
    """Lock a damaged store, and yield a `Writer` of its readable files and the damage found.

    The writer's first commit replaces the store's manifest and deletes the unreadable files. So the
    caller must commit only once, after everything has been rebuilt.
    """
    refuse_windows()
    with open_layout(store) as layout:
        if not is_store(layout):
            raise not_a_store_error(layout)
        with layout.lock(WRITER_LOCK, wait or 0), crash_recovery(layout):
            layout.fetch_all()
            manifest = _latest_manifest(layout)
            if looks_older(layout, manifest):
                yield _open_older_format(layout, manifest)
            elif manifest and not _tables_are_newer(layout, manifest):
                yield _open_with_manifest(layout, manifest)
            else:
                yield _open_without_manifest(layout)


def _ledger_has_all_published_runs(layout: Layout) -> bool:
    """Return whether the internal ledger of runs lists every run in the published `runs` table."""
    ledger_ids = {run.run_id for run in read_ledger_or_empty(layout)}
    return all(run.run_id in ledger_ids for run in read_published_runs(layout))


def _latest_manifest(layout: Layout) -> Manifest | None:
    """Return the more recent of the manifest and its backup, or None if neither can be read.

    The backup is in `_private/`, and that folder may have been copied from another store. So a more
    recent backup is trusted only if the ledger (the run history in the same folder) has every run
    in the published `runs` table.
    """
    original, backup = read_manifest(layout.manifest_file), read_manifest(layout.manifest_backup)
    if original is None or backup is None:
        return original or backup
    return (
        backup
        if backup.commit > original.commit and _ledger_has_all_published_runs(layout)
        else original
    )


def _tables_are_newer(layout: Layout, manifest: Manifest) -> bool:
    """Return whether the tables come from a later commit than the manifest and the ledger of runs.

    This happens when the manifest and the internal folder `_private/` were restored from a backup,
    but the tables were not.
    """
    runs_file = layout.table_file("runs")
    if not runs_file.exists() or compute_file_entry(runs_file) == manifest.files.get(
        layout.relative_name(runs_file)
    ):
        return False
    return not _ledger_has_all_published_runs(layout)


def _open_older_format(layout: Layout, manifest: Manifest | None) -> tuple[Writer, Damage]:
    """Return a writer and the damage found, for a damaged store of an older format.

    The writer's first commit migrates the store to the current format.
    """
    older_store = OlderStore(layout)
    if older_store.has_unknown_runs():
        raise _lost_runs_error(layout)
    damage = older_store.find_damage()
    if manifest is None:
        damage[MANIFEST_FILE] = MISSING
    return Writer(*older_store.migrate()), damage


def _open_with_manifest(layout: Layout, manifest: Manifest) -> tuple[Writer, Damage]:
    """Check every file against the manifest, and return a writer and the damage found.

    The writer's first commit deletes the damaged internal files and the unreadable table files.
    """
    changes = Transaction(layout, manifest)
    changes.schemas = None  # an altered table may have other columns
    damage = find_damage(layout, manifest, thorough=True)
    for name in damage:
        # An altered but readable table is kept: if its log is lost too, it is the only copy left.
        if is_private(name) or (
            name.endswith(".parquet") and not _is_fully_readable(layout.root / name)
        ):
            changes.delete(layout.root / name)
    runs = (
        read_ledger_or_empty(layout)
        if changes.pending_path(layout.ledger)
        else read_published_runs(layout)
    )
    if not runs:
        raise _lost_runs_error(layout)
    return Writer(changes, runs), damage


def _open_without_manifest(layout: Layout) -> tuple[Writer, Damage]:
    """Return a writer and the damage for a store whose manifest is missing or out of date.

    Files are recognised by their names, and the tables are trusted as they are. The internal folder
    `_private/` is reported as unverified, which makes the repair check all the internal logs.
    """
    runs = _most_complete_runs(layout)
    changes = Transaction(layout, Manifest())
    feeds_and_datasets = {run.name for run in runs if run.name}
    table_files = [
        name for table in SCHEMAS for name in layout.usual_files(table, feeds_and_datasets, {})
    ]
    log_files = [
        path for path in layout.private.glob("*/**/*") if _LOG_FILE_NAME.fullmatch(path.name)
    ]
    for path in (*(layout.root / name for name in table_files), *log_files):
        changes.adopt(path)
        if path.suffix == ".parquet" and not is_readable_parquet(path):
            changes.delete(path)
    for page in (layout.report, layout.lab_page):
        if page.exists():
            changes.adopt(page)
    manifest_problem = "out of date" if layout.manifest_file.exists() else MISSING
    return Writer(changes, runs), {MANIFEST_FILE: manifest_problem, PRIVATE_FOLDER: UNVERIFIED}


def _most_complete_runs(layout: Layout) -> list[Run]:
    """Return the store's run history from the more complete of its two copies.

    The internal ledger of runs is used, unless the `runs` table has runs that the ledger lacks.
    Raises `DamagedStoreError` if neither has any runs.
    """
    runs = (
        read_ledger_or_empty(layout)
        if _ledger_has_all_published_runs(layout)
        else read_published_runs(layout)
    )
    if not runs:
        raise _lost_runs_error(layout)
    return runs


def _is_fully_readable(path: Path) -> bool:
    """Return whether all the rows of a Parquet file can be read, not only its schema."""
    try:
        pl.read_parquet(path, glob=False)
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return False
    return True


def _lost_runs_error(layout: Layout) -> DamagedStoreError:
    """Return the error for a store that cannot be repaired, because its list of runs is lost."""
    return DamagedStoreError(
        f"cannot repair the store {layout.location}: both of its lists of runs, "
        f"{layout.relative_name(layout.ledger)} and the table `runs`, are missing or incomplete, "
        "so dyelot cannot tell which loads to keep. Restore either list from a backup, then run "
        "`dyelot repair` again. Nothing was changed."
    )

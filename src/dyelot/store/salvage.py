"""Open a damaged store with whatever is left of it, for `dyelot repair`."""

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
from dyelot.store.layout import MANIFEST_FILE, PRIVATE_FOLDER, Layout, is_private
from dyelot.store.ledger import Run, published_runs, readable_ledger
from dyelot.store.lock import hold_lock, layout_of
from dyelot.store.manifest import Manifest, entry_of, read_manifest
from dyelot.store.older_formats import OlderStore, looks_older
from dyelot.store.schemas import SCHEMAS, is_readable_parquet
from dyelot.store.transaction import Transaction
from dyelot.store.writer import Writer, crash_recovery

_LOG_FILE = re.compile(r"[0-9a-f-]+(\.v\d+)?\.(parquet|npz|json)")


@contextmanager
def open_damaged(store: str | Path, *, wait: float) -> Iterator[tuple[Writer, Damage]]:
    """Yield a writer that sees only what can be read, and what is wrong.

    Its first commit makes that the store, so it must commit only once, when all is rebuilt.
    """
    refuse_windows()
    layout = layout_of(store)
    if not is_store(layout):
        raise not_a_store_error(layout)
    with hold_lock(layout, wait=wait), crash_recovery(layout):
        manifest = _latest_manifest(layout)
        if looks_older(layout, manifest):
            yield _from_older_format(layout, manifest)
        elif manifest and not _is_overtaken(layout, manifest):
            yield _by_manifest(layout, manifest)
        else:
            yield _by_names(layout)


def _knows_every_published_run(layout: Layout) -> bool:
    known = {run.run_id for run in readable_ledger(layout)}
    return all(run.run_id in known for run in published_runs(layout))


def _latest_manifest(layout: Layout) -> Manifest | None:
    """Take the private copy if it is of a later commit, and of this store."""
    public, spare = read_manifest(layout.manifest_file), read_manifest(layout.manifest_backup)
    if public is None or spare is None:
        return public or spare
    return spare if spare.commit > public.commit and _knows_every_published_run(layout) else public


def _is_overtaken(layout: Layout, manifest: Manifest) -> bool:
    """Whether the tables are of a later commit, as when only `_private/` is from a backup."""
    runs = layout.table_file("runs")
    if not runs.exists() or entry_of(runs) == manifest.files.get(layout.relative_name(runs)):
        return False
    return not _knows_every_published_run(layout)


def _from_older_format(layout: Layout, manifest: Manifest | None) -> tuple[Writer, Damage]:
    old = OlderStore(layout)
    if old.has_unknown_runs():
        raise _without_runs(layout)
    damage = old.find_damage()
    if manifest is None:
        damage[MANIFEST_FILE] = MISSING
    return Writer(*old.migrate()), damage


def _by_manifest(layout: Layout, manifest: Manifest) -> tuple[Writer, Damage]:
    changes = Transaction(layout, manifest)
    damage = find_damage(layout, manifest, thorough=True)
    for name in damage:
        # An altered table may be the best that there is of a log that is lost too.
        if is_private(name) or (name.endswith(".parquet") and not _decodes(layout.root / name)):
            changes.delete(layout.root / name)
    runs = readable_ledger(layout) if changes.pending(layout.ledger) else published_runs(layout)
    if not runs:
        raise _without_runs(layout)
    return Writer(changes, runs), damage


def _by_names(layout: Layout) -> tuple[Writer, Damage]:
    """With no manifest to go by, take the tables as they are. Each kind checks its logs itself."""
    runs = _longest_history(layout)
    changes = Transaction(layout, Manifest())
    series = {run.name for run in runs if run.name}
    names = [name for table in SCHEMAS for name in layout.usual_files(table, series, {})]
    logs = [path for path in layout.private.glob("*/**/*") if _LOG_FILE.fullmatch(path.name)]
    for path in (*(layout.root / name for name in names), *logs):
        changes.adopt(path)
        if path.suffix == ".parquet" and not is_readable_parquet(path):
            changes.delete(path)
    for page in (layout.report, layout.lab_page):
        if page.exists():
            changes.adopt(page)
    marker = "out of date" if layout.manifest_file.exists() else MISSING
    return Writer(changes, runs), {MANIFEST_FILE: marker, PRIVATE_FOLDER: UNVERIFIED}


def _longest_history(layout: Layout) -> list[Run]:
    runs = readable_ledger(layout) if _knows_every_published_run(layout) else published_runs(layout)
    if not runs:
        raise _without_runs(layout)
    return runs


def _decodes(path: Path) -> bool:
    try:
        pl.read_parquet(path, glob=False)
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return False
    return True


def _without_runs(layout: Layout) -> DamagedStoreError:
    return DamagedStoreError(
        f"in {layout.root}, neither {layout.relative_name(layout.ledger)} nor the table `runs` is "
        "whole, "
        "so nothing says which loads count. Restore either from a backup. Nothing was changed."
    )

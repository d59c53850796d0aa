"""Open a damaged store with whatever is left of it, for `dyelot repair`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
from pydantic import ValidationError

from dyelot.errors import DamagedStoreError
from dyelot.store import format1
from dyelot.store.damage import MISSING, Damage, find_damage, is_store, not_a_store
from dyelot.store.layout import MARKER, PRIVATE, Layout, is_private
from dyelot.store.ledger import Run, read_ledger, runs_from_table
from dyelot.store.lock import holding, layout_of
from dyelot.store.manifest import Manifest, read_manifest
from dyelot.store.schemas import SCHEMAS, is_readable, scan_as
from dyelot.store.transaction import Transaction
from dyelot.store.writer import Writer, tidily


@contextmanager
def open_damaged(store: str | Path, *, wait: float) -> Iterator[tuple[Writer, Damage]]:
    """Yield a writer that sees only what can be read, and what is wrong.

    Its first commit makes that the store, so it must commit only once, when all is rebuilt.
    """
    layout = layout_of(store)
    if not is_store(layout):
        raise not_a_store(layout)
    with holding(layout, wait=wait), tidily(layout):
        manifest = _latest_manifest(layout)
        if _is_format_1(layout, manifest):
            old = format1.OldStore(layout)
            damage = format1.find_damage(old) | ({} if manifest else {MARKER: MISSING})
            if not old.runs and any(map(old.parts, SCHEMAS)):
                raise _without_runs(layout)
            changes, runs = format1.migrate(old)
        else:
            changes, damage = _what_is_left(layout, manifest)
            runs = _ledger(changes)
        yield Writer(changes, runs), damage


def _published_runs(layout: Layout) -> list[Run]:
    files = [*filter(is_readable, [layout.part("runs")])]
    return runs_from_table(scan_as(SCHEMAS["runs"], files).collect())


def _latest_manifest(layout: Layout) -> Manifest | None:
    """Take the private copy if it is of a later commit, and of this store."""
    public, spare = read_manifest(layout.marker), read_manifest(layout.spare_marker)
    if public is None or spare is None:
        return public or spare
    if spare.commit <= public.commit:
        return public
    try:
        known = {run.run_id for run in read_ledger(layout.ledger)}
    except ValidationError:
        return public
    return spare if all(run.run_id in known for run in _published_runs(layout)) else public


def _is_format_1(layout: Layout, manifest: Manifest | None) -> bool:
    if manifest:
        return manifest.format == 1
    runs = layout.part("runs")
    return (
        is_readable(runs) and "settings" not in pl.scan_parquet(runs, glob=False).collect_schema()
    )


def _what_is_left(layout: Layout, manifest: Manifest | None) -> tuple[Transaction, Damage]:
    changes = Transaction(layout, manifest or Manifest())
    if manifest:
        damage = find_damage(layout, manifest, thorough=True)
    else:  # nothing says what `_private/` should hold, so none of it can be trusted
        damage = {MARKER: MISSING, PRIVATE: MISSING}
        for table in SCHEMAS:
            for name in format1.table_files(layout, table, {}):
                changes.adopt(layout.root / name)
        if layout.report.exists():
            changes.adopt(layout.report)
    for name in damage:
        # An altered table may be the best that there is of a log that is lost too.
        if is_private(name) or (name.endswith(".parquet") and not _decodes(layout.root / name)):
            changes.delete(layout.root / name)
    return changes, damage


def _decodes(path: Path) -> bool:
    try:
        pl.read_parquet(path, glob=False)
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return False
    return True


def _ledger(changes: Transaction) -> list[Run]:
    layout = changes.layout
    if changes.pending(layout.ledger):
        return read_ledger(layout.ledger)
    if changes.pending(layout.part("runs")):
        return _published_runs(layout)
    raise _without_runs(layout)


def _without_runs(layout: Layout) -> DamagedStoreError:
    return DamagedStoreError(
        f"{layout.root} has lost both {layout.name(layout.ledger)} and the table `runs`, so "
        "nothing says which loads count. Restore either from a backup. Nothing was changed."
    )

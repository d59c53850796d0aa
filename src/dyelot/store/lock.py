"""Open a store's folder or bucket, and lock it so that two runs never write to it at once."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dyelot.errors import StoreBusyError, refuse_windows
from dyelot.io.scratch import scratch_folder
from dyelot.io.urls import is_url
from dyelot.store.damage import (
    MISSING,
    damage_error,
    not_a_store_error,
    open_manifest,
    validate_new_store_folder,
)
from dyelot.store.layout import PRIVATE_FOLDER, WRITER_LOCK, Layout
from dyelot.store.ledger import read_ledger_or_empty


@contextmanager
def open_layout(store: str | Path) -> Iterator[Layout]:
    """Yield the `Layout` of the store in a folder or at a bucket's URL, without locking it."""
    if not is_url(str(store)):
        yield Layout(Path(store).absolute())
        return
    from dyelot.io.remote.object_store import ObjectStore
    from dyelot.store.bucket_layout import BucketLayout
    from dyelot.store.file_cache import FileCache

    objects = ObjectStore(str(store))
    cache = FileCache(f"{objects.endpoint} {objects.url}")
    with scratch_folder(cache.folder) as folder:
        yield BucketLayout(objects, cache, folder / "store")


def check_store(layout: Layout, *, create: bool) -> None:
    """Raise unless a location holds a store or, with `create`, could become one."""
    refuse_windows()
    if open_manifest(layout) is None:
        if not create:
            raise not_a_store_error(layout)
        validate_new_store_folder(layout)
    elif not layout.private.exists():
        # Stop before the lock creates `_private/`, or a restored backup would be copied inside it.
        raise damage_error(layout, {PRIVATE_FOLDER: MISSING})


@contextmanager
def store_lock(
    store: str | Path, *, wait: float | None = None, create: bool = True, name: str = WRITER_LOCK
) -> Iterator[Layout]:
    """Check that a location holds a store, hold its lock `name`, and yield its `Layout`.

    With `create`, a location that could become a new store is accepted too. If another process
    holds the lock, this waits up to `wait` seconds and then raises `StoreBusyError`.
    """
    with open_layout(store) as layout:
        check_store(layout, create=create)
        with layout.lock(name, wait or 0):
            yield layout


def remove_if_empty(store: Path) -> None:
    """Delete a new store whose first run was refused, unless it holds any work or is in use."""
    with suppress(StoreBusyError, OSError), store_lock(store) as layout:
        runs = read_ledger_or_empty(layout)
        if all(run.status == "failed" for run in runs) and not any(
            layout.private.rglob("*.parquet")
        ):
            shutil.rmtree(store)

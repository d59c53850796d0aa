"""File locks that stop two runs from writing to a store at once.

The operating system releases a lock when its process ends, even after a crash.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from dyelot.errors import InputError, StoreBusyError, refuse_windows
from dyelot.io.urls import is_url
from dyelot.store.damage import (
    MISSING,
    damage_error,
    not_a_store_error,
    open_manifest,
    validate_new_store_folder,
)
from dyelot.store.layout import PRIVATE_FOLDER, Layout


def layout_of(store: str | Path) -> Layout:
    """Return the `Layout` of the store at a local path. Raises `InputError` if given a URL."""
    if is_url(str(store)):
        raise InputError(
            f"a store must be a local folder, not a URL. To copy its tables to {store}, use the "
            "setting `mirror`."
        )
    return Layout(Path(store).absolute())


@contextmanager
def store_lock(
    store: str | Path, *, wait: float = 0, create: bool = True, name: str = "lock"
) -> Iterator[Layout]:
    """Check that a folder is a store, hold its lock file `name`, and yield its `Layout`.

    With `create`, a folder that could become a new store is accepted too. If another process holds
    the lock, this waits up to `wait` seconds and then raises `StoreBusyError`.
    """
    refuse_windows()
    layout = layout_of(store)
    if open_manifest(layout) is None:
        if not create:
            raise not_a_store_error(layout)
        validate_new_store_folder(layout)
    elif not layout.private.exists():
        # Stop before the lock creates `_private/`, or a restored backup would be copied inside it.
        raise damage_error(layout, {PRIVATE_FOLDER: MISSING})
    with hold_lock(layout, wait=wait, name=name):
        yield layout


@contextmanager
def hold_lock(layout: Layout, *, wait: float, name: str = "lock") -> Iterator[None]:
    """Hold the lock file `name` in a store's internal folder, without checking the store.

    If another process holds the lock, this waits up to `wait` seconds and then raises
    `StoreBusyError`.
    """
    layout.private.mkdir(parents=True, exist_ok=True)
    lock = FileLock(layout.private / name)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        if wait:
            logging.getLogger("dyelot").warning(
                "Waiting for another run to finish with %s", layout.root
            )
        try:
            lock.acquire(timeout=wait)
        except Timeout:
            raise StoreBusyError(
                f"another run is writing to {layout.root}. Try again when it has finished, "
                "or use the setting `wait` to give the number of seconds to wait for it."
            ) from None
    try:
        yield
    finally:
        lock.release()

"""The locks that keep runs apart. The system releases them however their process ends."""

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
    refuse_taken_folder,
)
from dyelot.store.layout import PRIVATE, Layout


def layout_of(store: str | Path) -> Layout:
    """Return the paths of the store that a user named."""
    if is_url(str(store)):
        raise InputError(f"a store is a local folder. To have its tables at {store}, set `mirror`.")
    return Layout(Path(store).absolute())


@contextmanager
def store_lock(
    store: str | Path, *, wait: float = 0, create: bool = True, name: str = "lock"
) -> Iterator[Layout]:
    """Hold a lock of a store, or with `create`, of a folder that may become one."""
    refuse_windows()
    layout = layout_of(store)
    if open_manifest(layout) is None:
        if not create:
            raise not_a_store_error(layout)
        refuse_taken_folder(layout)
    elif not layout.private.exists():  # nor is it made, or a restore would land inside it
        raise damage_error(layout, {PRIVATE: MISSING})
    with hold_lock(layout, wait=wait, name=name):
        yield layout


@contextmanager
def hold_lock(layout: Layout, *, wait: float, name: str = "lock") -> Iterator[None]:
    """Hold a lock, waiting for it up to `wait` seconds."""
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
                "or let this one wait with the setting `wait` (in seconds)."
            ) from None
    try:
        yield
    finally:
        lock.release()

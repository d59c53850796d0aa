"""Folders for copies of users' files. A copy may hold customers' details, so none may be left."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = "dyelot-scratch-"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a private folder that is removed after the block, or after a kill by `sweep`."""
    remove_abandoned_folders()
    folder = Path(tempfile.gettempdir(), _PREFIX + secrets.token_hex(8))
    with _lock_of(folder):  # taken first, so that no sweep can find the folder unlocked
        try:
            folder.mkdir(mode=0o700)
            yield folder
        finally:
            _remove(folder)


def remove_abandoned_folders() -> None:
    """Remove the folders of processes that died. The system has released their locks."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # it is in use, or another user's, or gone by now
            if folder.is_dir() and _is_mine(folder):
                with _lock_of(folder).acquire(timeout=0):
                    _remove(folder)


def _lock_of(folder: Path) -> FileLock:
    return FileLock(folder.with_suffix(".lock"), mode=0o600)


def _is_mine(folder: Path) -> bool:
    return not hasattr(os, "getuid") or folder.lstat().st_uid == os.getuid()


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        folder.with_suffix(".lock").unlink()

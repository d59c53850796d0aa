"""Temporary folders for copies of users' files.

A copy may hold customers' personal details, so no folder may be left behind, even by a crash.
"""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_FOLDER_PREFIX = "dyelot-scratch-"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """Yield a private temporary folder, in `parent` if given, and delete it after the block.

    If the process is killed, a later call of `remove_abandoned_folders` deletes the folder.
    """
    remove_abandoned_folders(parent)
    folder = Path(parent or tempfile.gettempdir(), _FOLDER_PREFIX + secrets.token_hex(8))
    with _folder_lock(folder):  # lock first, or another process could take it for abandoned
        try:
            folder.mkdir(mode=0o700)
            yield folder
        finally:
            _remove_folder_and_lock(folder)


def remove_abandoned_folders(parent: Path | None = None) -> None:
    """Delete the scratch folders that killed processes left behind.

    A folder is abandoned if its lock can be acquired, because the operating system releases the
    locks of a process that has died.
    """
    for folder in Path(parent or tempfile.gettempdir()).glob(f"{_FOLDER_PREFIX}*"):
        with suppress(OSError):  # the folder is in use, not ours, or already deleted
            if folder.is_dir() and _is_owned_by_current_user(folder):
                with _folder_lock(folder).acquire(timeout=0):
                    _remove_folder_and_lock(folder)


def _folder_lock(folder: Path) -> FileLock:
    return FileLock(folder.with_suffix(".lock"), mode=0o600)


def _is_owned_by_current_user(folder: Path) -> bool:
    return not hasattr(os, "getuid") or folder.lstat().st_uid == os.getuid()


def _remove_folder_and_lock(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        folder.with_suffix(".lock").unlink()

"""The lock of a store in a local folder. The operating system releases it if its holder dies."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

# A lock of `flock` cannot be tested without taking it. So its holder also takes a POSIX lock on a
# second file, which can. A process cannot see its own POSIX locks, so those are listed here.
_SIGN_SUFFIX = ".held"
_held_by_this_process: set[Path] = set()


@contextmanager
def try_file_lock(path: Path, wait: float, store: str) -> Iterator[bool]:
    """Hold a lock file if it is free within `wait` seconds, and yield whether it was."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        try:
            lock.acquire(timeout=0)
        except Timeout:
            if wait:
                logging.getLogger("dyelot").warning(
                    "Waiting for another run to finish with %s", store
                )
            lock.acquire(timeout=wait)
    except Timeout:
        yield False
        return
    try:
        with open(f"{path}{_SIGN_SUFFIX}", "ab") as sign:
            os.lockf(sign.fileno(), os.F_LOCK, 0)
            _held_by_this_process.add(path.resolve())
            yield True
    finally:
        _held_by_this_process.discard(path.resolve())
        Path(f"{path}{_SIGN_SUFFIX}").unlink(missing_ok=True)
        lock.release()


def is_file_locked(path: Path) -> bool:
    """Return whether some process holds a lock file. This neither takes nor creates it."""
    if path.resolve() in _held_by_this_process:
        return True
    try:
        with open(f"{path}{_SIGN_SUFFIX}", "rb") as sign:
            os.lockf(sign.fileno(), os.F_TEST, 0)
    except FileNotFoundError:
        return False
    except (BlockingIOError, PermissionError):
        return True
    return False

"""Local paths: resolving users' locations, atomic writes, and dyelot's home folder."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_cache_path

from dyelot.io.urls import escape_spaces, is_url


def resolve_location(location: str, folder: str | Path) -> str:
    """Return a path made absolute against `folder`, or a web URL with its spaces escaped.

    Any other URL is returned unchanged.
    """
    if is_url(location):
        return escape_spaces(location)
    return os.path.abspath(os.path.join(folder, os.path.expanduser(location)))


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` only if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with temporary.open("wb") as file:
            yield file
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def dyelot_home() -> Path:
    """Return the folder for dyelot's caches and server state, creating it if necessary.

    The folder is `DYELOT_HOME`, or else `dyelot` in the user's cache directory. If that folder is
    not writable, a temporary folder is used and is deleted when the process exits.
    """
    folder = Path(os.environ.get("DYELOT_HOME") or user_cache_path("dyelot")).absolute()
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    if not os.access(folder, os.W_OK):
        folder = Path(tempfile.mkdtemp(prefix="dyelot-"))
        os.environ["DYELOT_HOME"] = str(folder)  # so that worker processes use the same folder
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder

"""Where things are: users' files by path or URL, and dyelot's own folder."""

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


def resolve(location: str, folder: str | Path) -> str:
    """Make a path absolute against `folder`. A URL stays one."""
    if is_url(location):
        return escape_spaces(location)
    return os.path.abspath(os.path.join(folder, os.path.expanduser(location)))


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Write a file beside `path`, which takes its place only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def dyelot_home() -> Path:
    """Return dyelot's own folder: `DYELOT_HOME`, else in the user's cache, else a passing one."""
    folder = Path(os.environ.get("DYELOT_HOME") or user_cache_path("dyelot")).absolute()
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    if not os.access(folder, os.W_OK):
        folder = Path(tempfile.mkdtemp(prefix="dyelot-"))
        os.environ["DYELOT_HOME"] = str(folder)  # so that workers share it
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder

"""This machine's cache of a bucket store's files, each kept under the hash of its content."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import xxhash

from dyelot.io.files import dyelot_home
from dyelot.store.manifest import FileEntry


class FileCache:
    """The cached files of one store. Any process may add to them or delete them."""

    def __init__(self, store_key: str) -> None:
        self.folder = dyelot_home() / "stores" / xxhash.xxh3_64_hexdigest(store_key.encode())
        self._files = self.folder / "files"
        self._files.mkdir(parents=True, exist_ok=True)

    def link(self, entry: FileEntry, target: Path) -> bool:
        """Make `target` a hard link to a cached file, and return whether the cache had it."""
        cached = self._files / entry.digest
        with suppress(OSError):
            if cached.stat().st_size == entry.size:
                os.link(cached, target)
                return True
        return False

    def add(self, entry: FileEntry, source: Path) -> None:
        """Keep a local file whose content is known to match `entry`."""
        with suppress(OSError):  # it is cached already, or the disk has no hard links
            os.link(source, self._files / entry.digest)

    def keep_only(self, entries: Iterable[FileEntry]) -> None:
        """Delete every cached file but these, so that the cache is never larger than the store."""
        wanted = {entry.digest for entry in entries}
        for path in self._files.iterdir():
            if path.name not in wanted:
                path.unlink(missing_ok=True)

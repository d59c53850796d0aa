"""The paths of a store's files and folders, and access to them on a local disk."""

import datetime as dt
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import xxhash

from dyelot.errors import StoreBusyError
from dyelot.store.file_lock import is_file_locked, try_file_lock
from dyelot.store.manifest import Manifest

PRIVATE_FOLDER = "_private"  # the folder of internal files
STAGING_FOLDER = f"{PRIVATE_FOLDER}/staging/"
KEPT_PREFIX = f"{STAGING_FOLDER}kept-"
"""What the names start with of the files that a store in a bucket keeps for only a day."""
MANIFEST_FILE = "dyelot.json"  # the manifest, which also marks a folder as a store
REPORT, LAB_PAGE = HTML_PAGES = ("report.html", "lab.html")
WRITER_LOCK = "lock"
_MAX_SLUG_LENGTH = 40  # characters of a feed's or dataset's name that go into its file name


class Layout:
    """The files of a store in a local folder. `BucketLayout` does the same for a bucket.

    A file's *name* is its path relative to `root`, with slashes. Code that must also work on a
    bucket calls `fetch` before it reads a path, and asks the layout whether a path exists.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self.location = str(root)
        """The store's path or URL, as messages show it."""

    @property
    def manifest_file(self) -> Path:
        """The path of the manifest, which records the store's format and its committed files."""
        return self.root / MANIFEST_FILE

    @property
    def report(self) -> Path:
        """The path of the HTML report on colour trends."""
        return self.root / REPORT

    @property
    def lab_page(self) -> Path:
        """The path of the HTML page on the lab's quality control."""
        return self.root / LAB_PAGE

    @property
    def private(self) -> Path:
        """The folder of internal files, such as the logs that the tables are derived from."""
        return self.root / PRIVATE_FOLDER

    @property
    def manifest_backup(self) -> Path:
        """The path of the manifest's backup copy."""
        return self.private / "manifest.json"

    @property
    def staging(self) -> Path:
        """The folder in which new files are written before a commit renames them into place."""
        return self.root / STAGING_FOLDER

    @property
    def intent(self) -> Path:
        """The path of the write-ahead record that lists an unfinished commit's file changes."""
        return self.private / "intent.json"

    @property
    def ledger(self) -> Path:
        """The path of the ledger of runs, which lists every run and its status."""
        return self.private / "runs.json"

    def table_file(self, table: str, part: str = "part") -> Path:
        """Return the path of one Parquet file of a published table. Most tables have only one."""
        return self.root / table / f"{part}.parquet"

    def usual_files(
        self, table: str, series: Collection[str], intent: Mapping[str, str | None]
    ) -> list[str]:
        """Find a table's files by their usual names, for a store that has no manifest to list them.

        Returns their paths relative to the store. `series` names the store's feeds and datasets,
        each of which has its own file of `sales` or `spectra`. `intent` lists the file changes of
        an unfinished commit, which count as already made.
        """
        stems = (
            ["part", *map(safe_file_stem, series)] if table in ("sales", "spectra") else ["part"]
        )
        names = (self.relative_name(self.table_file(table, stem)) for stem in stems)
        return sorted(
            name
            for name in names
            if (intent[name] is not None if name in intent else (self.root / name).exists())
        )

    def relative_name(self, path: Path) -> str:
        """Return a path relative to the store's root, with slashes, as the manifest lists it."""
        return path.relative_to(self.root).as_posix()

    def locate(self, path: Path) -> str:
        """Return where users find one of the store's files: its path, or its URL."""
        return str(path)

    def size_of(self, path: Path) -> int | None:
        """Return a file's size in bytes, or None if there is no such file."""
        try:
            return path.stat().st_size
        except (FileNotFoundError, NotADirectoryError):
            return None

    def exists(self, path: Path) -> bool:
        """Return whether the store has a file or a folder at this path."""
        return path.exists()

    def files_in(self, folder: Path) -> list[Path]:
        """Return what a folder of the store holds, in order. The folder need not exist."""
        return sorted(folder.glob("*"))

    def modified(self, path: Path) -> dt.datetime:
        """Return when a file was last written."""
        return dt.datetime.fromtimestamp(path.stat().st_mtime, dt.UTC)

    def fetch(self, paths: Iterable[Path]) -> None:
        """Make those of these files that the store has readable at their paths."""

    def fetch_all(self) -> None:
        """Make every file readable at its path as it is stored, even if it is damaged."""

    def available(self, path: Path) -> bool:
        """Return whether the store has a file, and if so, make it readable at its path."""
        if self.exists(path):
            self.fetch([path])
        return path.exists()

    def save(self, finished: Path, target: Path) -> None:
        """Move a fully written file to `target` at once, without waiting for a commit."""
        rename_durably(finished, target)

    def remove(self, path: Path) -> None:
        """Delete a file that `save` wrote, if it exists."""
        path.unlink(missing_ok=True)

    @contextmanager
    def lock(self, name: str, wait: float) -> Iterator[None]:
        """Hold one of the store's locks. Raises `StoreBusyError` after waiting `wait` seconds."""
        with try_file_lock(self.private / name, wait, self.location) as is_held:
            if not is_held:
                raise busy_error(self.location)
            yield

    def is_locked(self, name: str) -> bool:
        """Return whether a run holds one of the store's locks, without taking that lock."""
        return is_file_locked(self.private / name)

    def recover(self) -> None:
        """Bring `root` up to the store's last commit, if it is only a copy of the store."""

    @contextmanager
    def committing(self, intent: dict[str, str | None], manifest: Manifest) -> Iterator[None]:
        """Wrap a commit to `root`, and repeat it in the store if `root` is only a copy."""
        yield

    def is_outdated(self) -> bool:
        """Return whether `root` is a copy of a store that has changed since it was opened."""
        return False


def busy_error(store: str) -> StoreBusyError:
    """Return the error for a store whose lock another run holds."""
    return StoreBusyError(
        f"another run is writing to {store}. Try again when it has finished, or use the setting "
        "`wait` to give the number of seconds to wait for it."
    )


def is_private(name: str) -> bool:
    """Return whether a relative path is inside `_private/`, the store's internal folder."""
    return name.startswith(f"{PRIVATE_FOLDER}/")


def safe_file_stem(name: str) -> str:
    """Return a safe file name, without an extension, for a feed or dataset that a user named.

    The result is a lower-case slug followed by a hash of the exact name, so different names stay
    distinct even on a file system that ignores letter case.
    """
    words = re.findall("[a-z0-9]+", name.lower()[:_MAX_SLUG_LENGTH])
    return "-".join([*words, xxhash.xxh3_64_hexdigest(name.encode())])


def flush_to_disk(path: Path) -> None:
    """Flush a file's content, or a folder's entries, to the disk with fsync."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def rename_durably(finished: Path, target: Path) -> None:
    """Move a fully written file to `target` atomically, and flush the file and its folder to disk.

    After a crash, `target` has either all of the new content or its old content.
    """
    flush_to_disk(finished)
    target.parent.mkdir(parents=True, exist_ok=True)
    os.replace(finished, target)
    flush_to_disk(target.parent)

"""The paths of a store's files and folders, and helpers that write files durably."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import xxhash

PRIVATE_FOLDER = "_private"  # the folder of internal files
MANIFEST_FILE = "dyelot.json"  # the manifest, which also marks a folder as a store
REPORT, LAB_PAGE = HTML_PAGES = ("report.html", "lab.html")
_MAX_SLUG_LENGTH = 40  # characters of a feed's or dataset's name that go into its file name


@dataclass(frozen=True)
class Layout:
    """The paths in one store. A file's *name* is its path relative to `root`, with slashes."""

    root: Path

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
        return self.private / "staging"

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

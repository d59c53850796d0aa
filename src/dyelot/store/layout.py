"""Where things stand in a store."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import xxhash

PRIVATE = "_private"
MARKER = "dyelot.json"
REPORT, LAB_PAGE = PAGES = ("report.html", "lab.html")
_READABLE = 40  # letters of a user's name that its file name starts with


@dataclass(frozen=True)
class Layout:
    """The paths of one store. A file's *name* is its path from the root, with slashes."""

    root: Path

    @property
    def marker(self) -> Path:
        return self.root / MARKER

    @property
    def report(self) -> Path:
        return self.root / REPORT

    @property
    def lab_page(self) -> Path:
        return self.root / LAB_PAGE

    @property
    def private(self) -> Path:
        return self.root / PRIVATE

    @property
    def spare_marker(self) -> Path:
        return self.private / "manifest.json"

    @property
    def staging(self) -> Path:
        return self.private / "staging"

    @property
    def intent(self) -> Path:
        return self.private / "intent.json"

    @property
    def ledger(self) -> Path:
        return self.private / "runs.json"

    def part(self, table: str, part: str = "part") -> Path:
        """Return one file of a public table."""
        return self.root / table / f"{part}.parquet"

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()


def is_private(name: str) -> bool:
    """Whether a file is one of dyelot's own, and not for users to read."""
    return name.startswith(f"{PRIVATE}/")


def part_name(name: str) -> str:
    """Return a file name for a user's feed or dataset: safe, and distinct on any file system."""
    words = re.findall("[a-z0-9]+", name.lower()[:_READABLE])
    return "-".join([*words, xxhash.xxh3_64_hexdigest(name.encode())])


def sync(path: Path) -> None:
    """Flush a file, or a folder's entries, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def rename_durably(finished: Path, target: Path) -> None:
    """Rename a finished file, so that a crash leaves either all of it or what was there."""
    sync(finished)
    target.parent.mkdir(parents=True, exist_ok=True)
    os.replace(finished, target)
    sync(target.parent)

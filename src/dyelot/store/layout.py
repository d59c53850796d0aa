"""Where things stand in a store, and which format it has."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from dyelot.errors import InputError
from dyelot.store.schemas import SCHEMAS

FORMAT = 1


@dataclass(frozen=True)
class Layout:
    """The paths of one store."""

    root: Path

    @property
    def marker(self) -> Path:
        return self.root / "dyelot.json"

    @property
    def private(self) -> Path:
        return self.root / "_private"

    @property
    def staging(self) -> Path:
        return self.private / "staging"

    @property
    def intent(self) -> Path:
        return self.private / "intent.json"

    @property
    def ledger(self) -> Path:
        return self.private / "runs.json"

    def check(self, *, may_be_new: bool = False) -> None:
        """Refuse what is not a store that this version can read."""
        if not self.marker.is_file():
            if not may_be_new:
                raise InputError(f"{self.root} is not a dyelot store. Name one with --store.")
            if self.root.exists() and not self.root.is_dir():
                raise InputError(f"{self.root} is a file, and a store is a folder")
            for name in (*SCHEMAS, "report.html"):
                if (self.root / name).exists():
                    raise InputError(
                        f"{self.root} is not a dyelot store, yet it holds {name!r}, "
                        "which a store would write to. Choose another folder."
                    )
            return
        try:
            found = int(json.loads(self.marker.read_bytes())["format"])
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{self.marker} is damaged: it should name the format") from None
        if found > FORMAT:
            raise InputError(
                f"{self.root} has format {found}, and this dyelot reads up to {FORMAT}. Upgrade it."
            )


def sync(path: Path) -> None:
    """Flush a file, or a folder's entries, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def put_in_place(finished: Path, target: Path) -> None:
    """Rename a finished file, so that a crash leaves either all of it or what was there."""
    sync(finished)
    target.parent.mkdir(parents=True, exist_ok=True)
    os.replace(finished, target)
    sync(target.parent)

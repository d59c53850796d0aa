"""The manifest, `dyelot.json`: a store's format, and every file that its last commit relies on.

The manifest tells dyelot which files are its own, and which are missing. It is in the store's top
folder so that it survives the loss of `_private/`, and `_private/` holds a backup copy of it.
"""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

import xxhash
from pydantic import BaseModel

from dyelot.errors import InputError

FORMAT = 2
"""The store format that this version of dyelot writes."""
UNKNOWN_INPUTS = "unknown"
"""A value for `trends_from` that matches no hash. It marks stale trends with unknown inputs."""
_TREND_INPUT_FOLDERS = (
    *("items/", "palettes/", "listings/", "prices/", "card/", "images/", "skus/", "feed_skus/"),
    *("sales/", "stock/", "photo_checks/"),
)


class FileEntry(NamedTuple):
    """A file's size in bytes and the XXH3 hash of its content, as the manifest records them."""

    size: int
    digest: str


class Manifest(BaseModel):
    """The state of a store at one commit. In an older format, only `format` may be recorded."""

    format: int = FORMAT
    commit: int = 0
    """The number of commits so far."""
    files: dict[str, FileEntry] = {}
    """Each file's size and hash, by its path relative to the store."""
    trends_from: str | None = None
    """The `trend_inputs()` hash when the trends and the report were made, or None without them."""
    schemas: str | None = None
    """A hash of the columns that all the tables' files are known to have."""

    @property
    def is_older_format(self) -> bool:
        """Whether the store must be migrated before it is written to."""
        return self.format < FORMAT

    def trend_inputs(self) -> str:
        """Return one hash of all the table files that the trends and the report are made from."""
        names = sorted(name for name in self.files if name.startswith(_TREND_INPUT_FOLDERS))
        files = [(name, self.files[name].digest) for name in names]
        return xxhash.xxh3_64_hexdigest(json.dumps(files).encode())

    def has_stale_trends(self) -> bool:
        """Return whether the store has trends whose input tables changed after they were made."""
        return self.trends_from not in (None, self.trend_inputs())


def compute_file_entry(path: Path) -> FileEntry:
    """Read a file, and return its manifest entry: its size and the hash of its content."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()
        return FileEntry(file.tell(), digest)


def read_manifest(path: Path, store: str | None = None) -> Manifest | None:
    """Return the manifest in a file, or None if the file is missing or corrupt.

    Raises `InputError` if the store's format is newer than this version of dyelot can read.
    `store` is how that error names the store, if not by the file's folder.
    """
    try:
        content = json.loads(path.read_bytes())
        store_format = int(content["format"])
        if store_format <= FORMAT:
            return Manifest.model_validate(content)
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        return None
    raise InputError(
        f"the store {store or path.parent} has format {store_format}, but this version of dyelot "
        f"can read only formats up to {FORMAT}. Upgrade dyelot."
    )

"""`dyelot.json`: a store's format, and every file that its last commit relies on.

It is how dyelot knows what is its own, and what has gone missing. So that it outlasts the loss of
`_private/`, it is public; so that it outlasts its own, `_private/` has a copy.
"""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

import xxhash
from pydantic import BaseModel

from dyelot.errors import InputError

FORMAT = 2
UNKNOWN_INPUTS = "unknown"
"""For `trends_from`, where the trends are only known to be stale."""
_TREND_INPUTS = (
    *("items/", "palettes/", "listings/", "prices/", "card/", "images/", "skus/", "feed_skus/"),
    *("sales/", "stock/", "photo_checks/"),
)


class Entry(NamedTuple):
    """What a file should be."""

    size: int
    digest: str


class Manifest(BaseModel):
    """One commit of a store. An older format may have nothing but its `format`."""

    format: int = FORMAT
    commit: int = 0
    """How many there have been."""
    files: dict[str, Entry] = {}
    """By name."""
    trends_from: str | None = None
    """The `trend_inputs` when the trends and the report were made, if they have been."""

    @property
    def is_older_format(self) -> bool:
        """Whether the store must be migrated before it is written to."""
        return self.format < FORMAT

    def trend_inputs(self) -> str:
        """Hash the tables that the trends and the report are made from."""
        names = sorted(name for name in self.files if name.startswith(_TREND_INPUTS))
        files = [(name, self.files[name].digest) for name in names]
        return xxhash.xxh3_64_hexdigest(json.dumps(files).encode())

    def has_stale_trends(self) -> bool:
        return self.trends_from not in (None, self.trend_inputs())


def entry_of(path: Path) -> Entry:
    """Measure a file."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()
        return Entry(file.tell(), digest)


def read_manifest(path: Path) -> Manifest | None:
    """Return None if it is missing or damaged. Raises for a store of a later format."""
    try:
        content = json.loads(path.read_bytes())
        found = int(content["format"])
        if found <= FORMAT:
            return Manifest.model_validate(content)
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        return None
    raise InputError(
        f"{path.parent} has format {found}, and this dyelot reads up to {FORMAT}. Upgrade it."
    )

"""Everything that the rest of dyelot needs to know about stores of an older format.

An older store is read as it is, and migrated by the first run that writes to it. The code for each
format is in a package of its own, and this module is the only way in.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from dyelot.store.damage import Damage
from dyelot.store.format1 import check, reshape, traces
from dyelot.store.format1.store import OldStore, is_format_1
from dyelot.store.intent import Intent
from dyelot.store.layout import Layout
from dyelot.store.ledger import Run
from dyelot.store.manifest import Manifest
from dyelot.store.schemas import SCHEMAS
from dyelot.store.transaction import Transaction


class OlderStore:
    """A store that has not been migrated to the current format yet."""

    def __init__(self, layout: Layout) -> None:
        self._store = OldStore(layout)

    def table_files(self, intent: Intent) -> list[str]:
        """Return the paths of the tables' files, relative to the store.

        `intent` lists the file changes of an unfinished commit, which count as already made.
        """
        layout, series = self._store.layout, self._store.series
        return [name for table in SCHEMAS for name in layout.usual_files(table, series, intent)]

    def find_damage(self) -> Damage:
        """Compare the store's internal logs with its tables, and return the damaged files."""
        return check.find_damage(self._store)

    def has_stale_trends(self) -> bool:
        """Return whether anything has been loaded since the trends were made."""
        return self._store.has_stale_trends()

    def has_unknown_runs(self) -> bool:
        """Return whether the store has data from runs that are missing from its run history."""
        return self._store.has_unknown_runs()

    def migrate(self) -> tuple[Transaction, list[Run]]:
        """Convert the store to the current format, and return the changes and runs to commit."""
        return reshape.migrate(self._store)


def looks_older(layout: Layout, manifest: Manifest | None) -> bool:
    """Return whether a damaged store is of an older format. Its manifest may be lost or wrong."""
    return is_format_1(layout, manifest)


# A migration cannot convert the following, because it needs data from outside the store.


def older_photo_keys(photo: bytes, recipe: str) -> list[bytes]:
    """Return the cache keys under which older store formats kept a photo's measured colours.

    `recipe` is the hash of the palette settings and models that measured the photo.
    """
    return [traces.photo_key(photo, recipe)]


def older_job_files(layout: Layout, feed: str) -> list[Path]:
    """Return the files in which older formats recorded when a feed's job last started."""
    return [traces.job_file(layout, feed)]


def upgrade_mirror_index(index: Any, read_file: Callable[[str], bytes | None]) -> Any:
    """Convert a mirror's parsed `mirror.json` (its list of uploaded files) to the current format.

    An index in the current format is returned unchanged. `read_file` reads a file of the mirror.
    """
    return index if "last_run" in index else traces.mirror_index(index, read_file)

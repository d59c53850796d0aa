"""The database of the private Prefect server. It holds run history, and never a user's data."""

import datetime as dt
import sqlite3
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

_BUSY_ERROR_CODES = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)


class PrefectDatabase:
    """The SQLite file in which the private Prefect server keeps its history of runs."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / "prefect.db"
        self._migration_marker = folder / f"migrated-{version('prefect')}"

    def is_migrated(self) -> bool:
        """Return whether the schema is at the revision that this Prefect version migrated it to."""
        return (
            self._migration_marker.exists()
            and self._migration_marker.read_text() == self._read_revision()
        )

    def mark_migrated(self) -> None:
        """Record the current schema revision, so that later starts can skip the migration.

        The revision itself is recorded because losing the write-ahead log can roll the schema back.
        """
        self._migration_marker.write_text(self._read_revision() or "")

    def _read_revision(self) -> str | None:
        """Return the schema's Alembic revision, or None if it cannot be read."""
        if not self._file.exists():
            return None
        try:
            with closing(sqlite3.connect(self._file)) as connection:
                row = connection.execute("select version_num from alembic_version").fetchone()
        except sqlite3.Error:
            return None
        return str(row[0]) if row else None

    def is_damaged(self) -> bool:
        """Return whether the database file is corrupt, or has lost its tables since migration.

        Prefect's server would start on a damaged file, and its client would then retry for minutes.
        """
        if not self._file.exists():
            return False
        try:
            with closing(sqlite3.connect(self._file)) as connection:
                # An emptied file passes SQLite's integrity check, but has no tables.
                if self._migration_marker.exists():
                    connection.execute("select 1 from flow_run limit 1")
                (check_result,) = connection.execute("pragma quick_check(1)").fetchone()
        except sqlite3.Error as error:
            return error.sqlite_errorcode not in _BUSY_ERROR_CODES
        return bool(check_result != "ok")

    def set_aside(self) -> Path:
        """Rename the database so that a new one can be created, and return the renamed path."""
        new_path = self._file.with_name(f"damaged-{dt.datetime.now():%Y%m%d-%H%M%S}.db")
        self._migration_marker.unlink(missing_ok=True)
        for suffix in ("-wal", "-shm", ""):
            path = Path(f"{self._file}{suffix}")
            if path.exists():
                path.rename(f"{new_path}{suffix}")
        return new_path

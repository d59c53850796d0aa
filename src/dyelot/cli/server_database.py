"""The private server's database. It holds only Prefect's history of runs, never a user's data."""

import datetime as dt
import sqlite3
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

_BUSY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)


class Database:
    """Prefect's SQLite file in a folder."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / "prefect.db"
        self._migrated = folder / f"migrated-{version('prefect')}"

    def is_migrated(self) -> bool:
        """Whether it has the tables that this version of Prefect last gave it."""
        return self._migrated.exists() and self._migrated.read_text() == self._revision()

    def mark_migrated(self) -> None:
        """Note its revision, which a lost write-ahead log can take back."""
        self._migrated.write_text(self._revision() or "")

    def _revision(self) -> str | None:
        if not self._file.exists():
            return None
        try:
            with closing(sqlite3.connect(self._file)) as database:
                row = database.execute("select version_num from alembic_version").fetchone()
        except sqlite3.Error:
            return None
        return str(row[0]) if row else None

    def is_damaged(self) -> bool:
        """Prefect would start on a damaged file, and its client then retry for minutes."""
        if not self._file.exists():
            return False
        try:
            with closing(sqlite3.connect(self._file)) as database:
                if self._migrated.exists():  # an emptied file is sound, but lacks the tables
                    database.execute("select 1 from flow_run limit 1")
                (verdict,) = database.execute("pragma quick_check(1)").fetchone()
        except sqlite3.Error as error:
            return error.sqlite_errorcode not in _BUSY
        return bool(verdict != "ok")

    def set_aside(self) -> Path:
        """Make way for a new database, and return where this one went."""
        aside = self._file.with_name(f"damaged-{dt.datetime.now():%Y%m%d-%H%M%S}.db")
        self._migrated.unlink(missing_ok=True)
        for companion in ("-wal", "-shm", ""):
            path = Path(f"{self._file}{companion}")
            if path.exists():
                path.rename(f"{aside}{companion}")
        return aside

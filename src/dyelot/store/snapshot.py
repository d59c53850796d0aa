"""Read a store from Python."""

import os
from contextlib import suppress
from pathlib import Path
from typing import IO

import polars as pl

from dyelot.errors import DyelotError, InputError, suggestion
from dyelot.store.layout import Layout
from dyelot.store.schemas import SCHEMAS
from dyelot.store.transaction import current_files, read_intent


class Store:
    """A store's tables as Polars LazyFrames: `store.items`, or `store["items"]`.

    It is a snapshot. All its tables come from one commit, and stay as they were while later runs
    publish. Make a new `Store` to see their work. It takes no lock and needs no write access.
    """

    tables = tuple(SCHEMAS)

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.path = Path(folder)
        layout = Layout(self.path.absolute())
        layout.check()
        for _ in range(1000):
            before = _generation(layout)
            with suppress(FileNotFoundError):  # a file moved under us: look again
                self._frames = _open_all(layout)
                if _generation(layout) == before:
                    return
        raise DyelotError(f"{folder} is damaged: files of its last commit are missing")

    def table(self, name: str) -> pl.LazyFrame:
        """Return a table by name."""
        if name not in self._frames:
            raise InputError(f"there is no table {name!r}. {suggestion(name, self._frames)}")
        return self._frames[name]

    __getitem__ = table

    def __getattr__(self, name: str) -> pl.LazyFrame:
        if name not in SCHEMAS:
            raise AttributeError(f"there is no table {name!r}. {suggestion(name, SCHEMAS)}")
        return self.table(name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *SCHEMAS]

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"


def _generation(layout: Layout) -> tuple[object, ...]:
    """Return something that differs after any commit, since each one rewrites the ledger."""
    intent = read_intent(layout)
    ledger = layout.ledger.stat() if layout.ledger.exists() else None
    return intent, ledger and (ledger.st_ino, ledger.st_mtime_ns, ledger.st_size)


def _open_all(layout: Layout) -> dict[str, pl.LazyFrame]:
    intent = read_intent(layout)
    frames = {}
    for table, schema in SCHEMAS.items():
        # Open files, not paths: Polars would read a path again later, after it was replaced.
        files: list[IO[bytes]] = []
        try:
            files.extend(
                path.open("rb") for path in current_files(layout, layout.root / table, intent)
            )
            frames[table] = pl.scan_parquet(files) if files else pl.LazyFrame(schema=schema)
        finally:
            for file in files:
                file.close()  # Polars holds its own descriptor
    return frames

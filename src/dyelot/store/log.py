"""Private folders of immutable batches: what the public tables are derived from."""

import uuid
from collections.abc import Callable, Mapping
from pathlib import Path

import polars as pl

from dyelot.store.layout import put_in_place
from dyelot.store.transaction import Transaction

_SMALL_BYTES = 8_000_000  # larger files gain nothing from being merged
_SMALL_FILES = 8  # how many small ones are left alone


class Log:
    """Rows that are only ever added to, in no order."""

    def __init__(self, changes: Transaction, name: str, schema: Mapping[str, pl.DataType]) -> None:
        self._changes = changes
        self._folder = changes.layout.private / name
        self._schema = pl.Schema(schema)

    def scan(self) -> pl.LazyFrame:
        """Return every row, staged ones included."""
        files = self._changes.files(self._folder)
        return pl.scan_parquet(files, glob=False) if files else pl.LazyFrame(schema=self._schema)

    def keep(self, rows: pl.DataFrame) -> None:
        """Add rows at once, whatever becomes of the run: finished work, to resume from."""
        scratch = self._changes.scratch()
        self._write(rows.lazy(), scratch)
        put_in_place(scratch, self._new_file())

    def add(self, rows: pl.LazyFrame) -> None:
        """Add rows when the run commits."""
        self._write(rows, self._changes.stage(self._new_file()))

    def compact(self, prune: Callable[[pl.LazyFrame], pl.LazyFrame] | None = None) -> None:
        """Merge small files when the run commits. With `prune`, merge all and filter them."""
        files = self._changes.files(self._folder)
        if prune is None:
            files = [file for file in files if file.stat().st_size < _SMALL_BYTES]
        if len(files) > _SMALL_FILES:
            rows = pl.scan_parquet(files, glob=False)
            self.add(prune(rows) if prune else rows)
            self._changes.delete_all(files)

    def _new_file(self) -> Path:
        return self._folder / f"{uuid.uuid4().hex}.parquet"

    def _write(self, rows: pl.LazyFrame, path: Path) -> None:
        shaped = rows.select(pl.col(name).cast(kind) for name, kind in self._schema.items())
        shaped.sink_parquet(path, row_group_size=32_768)

"""Private folders of immutable batches: what the public tables are derived from."""

import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from dyelot.errors import InputError
from dyelot.store.layout import rename_durably
from dyelot.store.schemas import Schema, conform, scan_with_schema
from dyelot.store.transaction import COMPRESSION, ROW_GROUP, Transaction

Reshape = Callable[[pl.LazyFrame], pl.LazyFrame]

_BATCH = re.compile(r"[0-9a-f]{32}(?:\.v(?P<version>\d+))?\.parquet")
_SMALL_BYTES = 8_000_000  # larger files gain nothing from being merged
_SMALL_FILES = 8  # how many small ones are left alone


@dataclass(frozen=True)
class Log:
    """Rows that are only ever added to, in no order.

    A column may be added to `schema` at any time: older rows read it as null. Any other change
    needs one more of `upgrades`, which raises the version in the names of new batches.
    """

    folder: str
    """Under `_private/`."""
    schema: Schema
    upgrades: tuple[Reshape, ...] = ()
    """The first turns rows of version 1 into version 2, and so on."""
    resumable: bool = False
    """Whether it holds finished work, which counts even if its run never committed."""
    quick: bool = False
    """Whether it is mostly numbers, which gain little from the slower compression."""

    @property
    def version(self) -> int:
        return len(self.upgrades) + 1

    def scan(self, changes: Transaction) -> pl.LazyFrame:
        """Return every row, staged ones included."""
        return self._scan(self._batches(changes))

    def keep(self, changes: Transaction, rows: pl.DataFrame) -> None:
        """Add rows at once, whatever becomes of the run."""
        assert self.resumable
        scratch = changes.scratch()
        self._write(rows, scratch)
        rename_durably(scratch, self._new_batch(changes))

    def add(self, changes: Transaction, rows: pl.LazyFrame | pl.DataFrame) -> None:
        """Add rows when the run commits."""
        self._write(rows, changes.stage(self._new_batch(changes)))

    def replace(self, changes: Transaction, rows: pl.LazyFrame | pl.DataFrame) -> None:
        """Put these rows, which may be read from the log itself, in place of all that it has."""
        self._rewrite(changes, self._batches(changes), rows)

    def compact(self, changes: Transaction, prune: Reshape | None = None) -> None:
        """Merge small files when the run commits. With `prune`, merge all and filter them."""
        batches = self._batches(changes)
        if prune is None:
            batches = {t: path for t, path in batches.items() if path.stat().st_size < _SMALL_BYTES}
        if len(batches) > _SMALL_FILES:
            rows = self._scan(batches)
            self._rewrite(changes, batches, prune(rows) if prune else rows)

    def _rewrite(
        self, changes: Transaction, batches: dict[Path, Path], rows: pl.LazyFrame | pl.DataFrame
    ) -> None:
        self.add(changes, rows)
        for target in batches:
            changes.delete(target)

    def _batches(self, changes: Transaction) -> dict[Path, Path]:
        folder = changes.layout.private / self.folder
        if self.resumable:
            for path in batches_in(folder):
                changes.adopt(path)
        return changes.files(folder)

    def _scan(self, batches: dict[Path, Path]) -> pl.LazyFrame:
        by_version: dict[int, list[Path]] = {self.version: []}
        for target, path in batches.items():
            by_version.setdefault(_version_of(target), []).append(path)
        if max(by_version) > self.version:
            raise InputError(f"a later dyelot wrote the store's {self.folder}. Upgrade this one.")
        current = scan_with_schema(self.schema, by_version.pop(self.version))
        older = [self._upgraded(paths, version) for version, paths in sorted(by_version.items())]
        return pl.concat([*older, current]) if older else current

    def _upgraded(self, paths: list[Path], version: int) -> pl.LazyFrame:
        batches = [pl.scan_parquet(path, glob=False) for path in paths]
        rows = pl.concat(batches, how="diagonal_relaxed")
        for upgrade in self.upgrades[version - 1 :]:
            rows = upgrade(rows)
        return conform(self.schema, rows, pad=True)

    def _new_batch(self, changes: Transaction) -> Path:
        return changes.layout.private / self.folder / f"{uuid.uuid4().hex}.v{self.version}.parquet"

    def _write(self, rows: pl.LazyFrame | pl.DataFrame, path: Path) -> None:
        conform(self.schema, rows).sink_parquet(
            path, row_group_size=ROW_GROUP, compression=COMPRESSION if self.quick else "zstd"
        )


def batches_in(folder: Path) -> list[Path]:
    """List the files of a folder that are named as a log names them."""
    return sorted(path for path in folder.glob("*.parquet") if _BATCH.fullmatch(path.name))


def _version_of(batch: Path) -> int:
    named = _BATCH.fullmatch(batch.name)
    return int(named["version"]) if named and named["version"] else 1

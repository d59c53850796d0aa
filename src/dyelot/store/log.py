"""Append-only logs: private folders of Parquet files, from which the public tables are derived."""

import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from dyelot.errors import InputError
from dyelot.store.layout import Layout
from dyelot.store.schemas import Schema, conform, scan_with_schema
from dyelot.store.transaction import FAST_COMPRESSION, ROW_GROUP_SIZE, Transaction

Transform = Callable[[pl.LazyFrame], pl.LazyFrame]

_BATCH_NAME = re.compile(r"[0-9a-f]{32}(?:\.v(?P<version>\d+))?\.parquet")
SMALL_BATCH_BYTES = 8_000_000  # batches of this size or more gain nothing from being merged
MAX_UNMERGED_BATCHES = 8  # a log is compacted only when it has more batches to merge than this


@dataclass(frozen=True)
class Log:
    """An append-only, unordered set of rows, stored as immutable Parquet files called *batches*.

    A column may be added to `schema` at any time, and is null in older rows. Any other change to
    the schema needs a new function in `upgrades`, which increases the version number in the file
    names of new batches.
    """

    folder: str
    """The log's folder, relative to `_private/`."""
    schema: Schema
    upgrades: tuple[Transform, ...] = ()
    """Schema migrations. The first converts rows of version 1 to version 2, and so on."""
    resumable: bool = False
    """Whether the log caches finished work, which is used even if its run never committed."""
    fast_compression: bool = False
    """Whether to use the faster compression, for numbers that the slower one barely shrinks."""

    @property
    def version(self) -> int:
        """The version of the log's current schema, counted from 1."""
        return len(self.upgrades) + 1

    def scan(self, changes: Transaction) -> pl.LazyFrame:
        """Scan all the log's rows lazily, including rows that are waiting for the next commit."""
        return self._scan(changes.pending_paths(self._batches(changes)))

    def add_immediately(self, changes: Transaction, rows: pl.DataFrame) -> None:
        """Write rows to the log at once, without a commit, so that they survive if the run fails.

        This is allowed only for a `resumable` log, which caches finished work for the next run.
        """
        assert self.resumable
        scratch = changes.scratch_path()
        self._write(rows, scratch)
        changes.layout.save(scratch, self._new_batch_path(changes))

    def add(self, changes: Transaction, rows: pl.LazyFrame | pl.DataFrame) -> None:
        """Write rows as a new Parquet file, which becomes part of the log at the next commit."""
        self._write(rows, changes.stage(self._new_batch_path(changes)))

    def replace(self, changes: Transaction, rows: pl.LazyFrame | pl.DataFrame) -> None:
        """Replace all the log's rows with `rows` at the next commit. `rows` may scan this log."""
        self._rewrite(changes, self._batches(changes), rows)

    def compact(self, changes: Transaction, prune: Transform | None = None) -> None:
        """Merge the log's small files (batches) into one at the next commit, if there are too many.

        With `prune`, files of any size are counted and merged, and only the rows that `prune`
        returns are kept.
        """
        batches = self._batches(changes)
        if prune is None:
            batches = [target for target in batches if changes.size_of(target) < SMALL_BATCH_BYTES]
        if len(batches) > MAX_UNMERGED_BATCHES:
            rows = self._scan(changes.pending_paths(batches))
            self._rewrite(changes, batches, prune(rows) if prune else rows)

    def _rewrite(
        self, changes: Transaction, batches: list[Path], rows: pl.LazyFrame | pl.DataFrame
    ) -> None:
        """Replace the log's files in `batches` with one new file of `rows`, at the next commit."""
        self.add(changes, rows)
        for target in batches:
            changes.delete(target)

    def _batches(self, changes: Transaction) -> list[Path]:
        """Return the final path of each of the log's files.

        A `resumable` log also includes the files that a run saved without committing them, and adds
        those files to the next commit.
        """
        folder = changes.layout.private / self.folder
        if self.resumable:
            for path in batches_in(changes.layout, folder):
                changes.adopt(path)
        return changes.targets(folder)

    def _scan(self, batches: dict[Path, Path]) -> pl.LazyFrame:
        """Scan a log's files (batches) as one frame, converting older ones to the current schema.

        Raises `InputError` if a file was written by a newer version of dyelot.
        """
        by_version: dict[int, list[Path]] = {self.version: []}
        for target, path in batches.items():
            by_version.setdefault(_version_of(target), []).append(path)
        if max(by_version) > self.version:
            raise InputError(
                f"the store's folder _private/{self.folder} has files from a newer version of "
                "dyelot, which this version cannot read. Upgrade dyelot."
            )
        current = scan_with_schema(self.schema, by_version.pop(self.version))
        older = [
            self._scan_and_upgrade(paths, version) for version, paths in sorted(by_version.items())
        ]
        return pl.concat([*older, current]) if older else current

    def _scan_and_upgrade(self, paths: list[Path], version: int) -> pl.LazyFrame:
        """Scan a log's files of one older schema version, and convert them to the current one."""
        batches = [pl.scan_parquet(path, glob=False) for path in paths]
        rows = pl.concat(batches, how="diagonal_relaxed")
        for upgrade in self.upgrades[version - 1 :]:
            rows = upgrade(rows)
        return conform(self.schema, rows, pad=True)

    def _new_batch_path(self, changes: Transaction) -> Path:
        """Return a unique path for a new file of the log, with the schema version in its name."""
        return changes.layout.private / self.folder / f"{uuid.uuid4().hex}.v{self.version}.parquet"

    def _write(self, rows: pl.LazyFrame | pl.DataFrame, path: Path) -> None:
        """Write rows to a Parquet file, with the log's columns, types and compression."""
        conform(self.schema, rows).sink_parquet(
            path,
            row_group_size=ROW_GROUP_SIZE,
            compression=FAST_COMPRESSION if self.fast_compression else "zstd",
        )


def batches_in(layout: Layout, folder: Path) -> list[Path]:
    """Return a log folder's Parquet files (batches), sorted, ignoring files with other names."""
    return [path for path in layout.files_in(folder) if _BATCH_NAME.fullmatch(path.name)]


def _version_of(batch: Path) -> int:
    """Return the schema version in the name of a log's file. A name without one means version 1."""
    match = _BATCH_NAME.fullmatch(batch.name)
    return int(match["version"]) if match and match["version"] else 1

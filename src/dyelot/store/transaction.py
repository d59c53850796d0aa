"""Change several files of a store in one atomic commit.

New files are first written to a staging folder. The commit happens at the moment when the
write-ahead record (the *intent*) is saved, and each staged file is then renamed into place. Only
files that the manifest lists are ever read, replaced or deleted, so a user's own files are safe.
"""

import filecmp
import json
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final, Literal

import polars as pl

from dyelot.errors import InputError
from dyelot.store.intent import Intent, finish_commit
from dyelot.store.layout import Layout, flush_to_disk, is_private, rename_durably
from dyelot.store.manifest import Manifest, compute_file_entry
from dyelot.store.schemas import SCHEMAS, conform, scan_with_schema

# Tables of measurements and of sales or stock lines use Snappy, which is faster. The other tables
# use Zstandard, which is smaller. Every Parquet reader supports both.
FAST_COMPRESSION: Final = "snappy"
_FAST_COMPRESSION_TABLES = ("sales", "stock", "spectra", "curves", "batches", "batch_differences")
# Rows per row group in a private file. It is small because each thread of a scan holds one group.
ROW_GROUP_SIZE = 32_768

TrendsChange = Literal["unchanged", "current", "removed"]


class Transaction:
    """Pending changes to a store's files, which readers do not see until `commit` is called.

    To *stage* a change is to add it to the next commit. `manifest` lists the files of the last
    commit. A *target* is the path that a file has in the store once it is committed.
    """

    def __init__(self, layout: Layout, manifest: Manifest) -> None:
        self.layout = layout
        self.manifest = manifest
        self._intent: Intent = {}
        self._adopted: set[str] = set()
        self.trends: TrendsChange = "unchanged"
        """Whether this commit leaves the trends and the report alone, updates or removes them."""
        self.schemas = manifest.schemas
        """The hash of the tables' columns, for the next manifest."""

    def scratch_path(self) -> Path:
        """Return an unused path in the store's temporary folder, which the writer later empties."""
        return self.layout.staging / uuid.uuid4().hex

    def stage(self, target: Path) -> Path:
        """Return a temporary path to write to. The commit will move that file to `target`.

        Raises `InputError` if that would overwrite a user's file: one that dyelot did not write,
        and that is outside the internal folder `_private/`.
        """
        name = self.layout.relative_name(target)
        if not (is_private(name) or self._is_tracked(name)) and self.layout.exists(target):
            raise InputError(
                f"{self.layout.locate(target)} is in the way: this run would overwrite it, but "
                "dyelot did not create it. Move or rename the file, then run the command again."
            )
        staged = self.scratch_path()
        self._intent[name] = staged.name
        return staged

    def adopt(self, path: Path) -> None:
        """Add a file that is already at its final path to the next commit's manifest.

        An example is a batch of results that was saved at once, so that a failed run can resume.
        """
        name = self.layout.relative_name(path)
        if name not in self.manifest.files:
            self._adopted.add(name)

    def delete(self, target: Path) -> None:
        """Delete a file at the next commit. A file that dyelot did not write is left alone."""
        name = self.layout.relative_name(target)
        if self._is_tracked(name):
            self._intent[name] = None
        else:
            self._intent.pop(name, None)

    def _is_tracked(self, name: str) -> bool:
        """Return whether a file is dyelot's own: the manifest lists it, or `adopt` has added it."""
        return name in self.manifest.files or name in self._adopted

    def pending_path(self, target: Path) -> Path | None:
        """Return the path from which to read the content that `target` will have after the commit.

        This is a temporary file if new content is waiting to be committed, or else `target` itself.
        The result is None if the file will be deleted, or is not one of the store's files.
        """
        return self.pending_paths([target]).get(target)

    def pending_paths(self, targets: Iterable[Path]) -> dict[Path, Path]:
        """Return the `pending_path` of each target that has one, fetching them all at once."""
        paths = {}
        for target in targets:
            name = self.layout.relative_name(target)
            if staged := self._intent.get(name):
                paths[target] = self.layout.staging / staged
            elif name not in self._intent and self._is_tracked(name):
                paths[target] = target
        self.layout.fetch(paths.values())
        return paths

    def targets(self, folder: Path) -> list[Path]:
        """Return the files that a folder and its subfolders will have after the commit."""
        prefix = f"{self.layout.relative_name(folder)}/"
        names = {*self.manifest.files, *self._adopted, *self._intent}
        return [
            self.layout.root / name
            for name in sorted(names)
            if name.startswith(prefix) and self._intent.get(name, name) is not None
        ]

    def files(self, folder: Path) -> dict[Path, Path]:
        """Map each of a folder's `targets` to the path from which to read it now."""
        return self.pending_paths(self.targets(folder))

    def size_of(self, target: Path) -> int:
        """Return the size in bytes that one of the `targets` will have after the commit."""
        staged = self._intent.get(self.layout.relative_name(target))
        if staged:
            return (self.layout.staging / staged).stat().st_size
        return self.layout.size_of(target) or 0

    def staged_tables(self) -> list[str]:
        """Return the names of the tables in which the next commit will write or delete a file."""
        folders = {name.partition("/")[0] for name in self._intent}
        return [table for table in SCHEMAS if table in folders]

    def read(self, table: str) -> pl.LazyFrame:
        """Scan a table lazily, including the changes that are waiting for the next commit."""
        return scan_with_schema(SCHEMAS[table], [*self.files(self.layout.root / table).values()])

    def publish(self, table: str, rows: pl.LazyFrame | pl.DataFrame, part: str = "part") -> None:
        """Write `rows` as one Parquet file of a table. Readers see it after the next commit."""
        self._sink(table, rows, part).collect(engine="streaming")

    def publish_together(self, **tables: pl.LazyFrame | pl.DataFrame) -> None:
        """Publish several tables in one query, so that they share any work and all the cores."""
        sinks = [self._sink(table, rows, "part") for table, rows in tables.items()]
        pl.collect_all(sinks, engine="streaming")

    def _sink(self, table: str, rows: pl.LazyFrame | pl.DataFrame, part: str) -> pl.LazyFrame:
        """Stage one file of a table, and return the query that writes it."""
        path = self.stage(self.layout.table_file(table, part))
        rows = conform(SCHEMAS[table], rows)
        if table in _FAST_COMPRESSION_TABLES:
            return rows.sink_parquet(path, compression=FAST_COMPRESSION, lazy=True)
        return rows.sink_parquet(path, compression="zstd", compression_level=1, lazy=True)

    def publish_empty(self, table: str) -> None:
        """Empty a table at the next commit. One file without rows is kept, as readers need one."""
        self.keep_only_parts(table, [])

    def keep_only_parts(self, table: str, parts: Iterable[str]) -> None:
        """Delete every file of a table at the next commit, except the files named in `parts`.

        If `parts` is empty, a file without rows is written, so that readers can still open the
        table.
        """
        kept = {self.layout.table_file(table, part) for part in parts}
        for target in set(self.targets(self.layout.root / table)) - kept:
            self.delete(target)
        if not kept:
            self.publish(table, pl.DataFrame(schema=SCHEMAS[table]))

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """Roll back the changes that the `with` block adds to the next commit, if the block raises.

        If the block succeeds, any earlier uncommitted files that it replaced are deleted, to free
        their disk space.
        """
        saved_intent = dict(self._intent)
        try:
            yield
        except BaseException:
            self._intent = saved_intent
            raise
        for superseded in set(saved_intent.values()) - set(self._intent.values()):
            if superseded is not None:
                (self.layout.staging / superseded).unlink()

    def commit(self) -> None:
        """Apply all the pending changes to the store's files atomically.

        The list of changes (the intent) is saved first, so that the next writer can finish the
        commit after a crash. Files whose content is the same are not replaced.
        """
        manifest = self._next_manifest()
        intent = {
            name: staged
            for name, staged in self._intent.items()
            if self._changes_file(name, manifest)
        }
        for manifest_file in (self.layout.manifest_file, self.layout.manifest_backup):
            copy = self.scratch_path()
            copy.write_text(manifest.model_dump_json() + "\n", encoding="utf-8")
            intent[self.layout.relative_name(manifest_file)] = copy.name
        with self.layout.committing(intent, manifest):
            for staged in filter(None, intent.values()):
                flush_to_disk(self.layout.staging / staged)
            intent_file = self.scratch_path()
            intent_file.write_text(json.dumps(intent))
            flush_to_disk(self.layout.staging)
            rename_durably(intent_file, self.layout.intent)
            finish_commit(self.layout)
        self.manifest = manifest
        self._intent = {}
        self._adopted = set()
        self.trends = "unchanged"  # by default, the next commit leaves the trend tables alone

    def _next_manifest(self) -> Manifest:
        """Return the manifest that will describe the store after this commit.

        Its `trends_from` is the hash of the tables that the trends were made from. That hash is
        kept if the commit leaves the trends "unchanged", recomputed if it makes them "current", and
        left as None if they are "removed".
        """
        files = dict(self.manifest.files)
        self.layout.fetch(self.layout.root / name for name in self._adopted - self._intent.keys())
        for name in self._adopted | self._intent.keys():
            if content_path := self.pending_path(self.layout.root / name):
                files[name] = compute_file_entry(content_path)
            else:
                files.pop(name, None)
        manifest = Manifest(
            commit=self.manifest.commit + 1, files=dict(sorted(files.items())), schemas=self.schemas
        )
        if self.trends == "unchanged":
            manifest.trends_from = self.manifest.trends_from
        elif self.trends == "current":
            manifest.trends_from = manifest.trend_inputs()
        return manifest

    def _changes_file(self, name: str, manifest: Manifest) -> bool:
        """Return whether the commit deletes or creates the file `name`, or changes its bytes."""
        target = self.layout.root / name
        content_path = self.pending_path(target)
        if content_path is None or self.layout.size_of(target) is None:
            return True
        if target.exists():
            return not filecmp.cmp(content_path, target, shallow=False)
        return manifest.files[name] != self.manifest.files.get(name)  # it is in a bucket

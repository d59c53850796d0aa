"""Change several files of a store as one.

Files are staged first. Then the intent is recorded, which is the moment of commit, and each file
is renamed into place. Only files that the manifest lists are ever read, replaced or deleted.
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
from dyelot.store.manifest import Manifest, entry_of
from dyelot.store.schemas import SCHEMAS, conform, scan_with_schema

# Every reader has both. Tables of numbers and lines take the quicker, and the others the smaller.
COMPRESSION: Final = "snappy"
_QUICKLY_WRITTEN = ("sales", "stock", "spectra", "curves", "batches", "batch_differences")
ROW_GROUP = 32_768  # rows of a private file: few, since each thread of a scan holds a group

Trends = Literal["unchanged", "current", "removed"]


class Transaction:
    """Changes to the commit that `manifest` describes, which nobody sees until `commit`."""

    def __init__(self, layout: Layout, manifest: Manifest) -> None:
        self.layout = layout
        self.manifest = manifest
        self._intent: Intent = {}
        self._adopted: set[str] = set()
        self.trends: Trends = "unchanged"
        """What this commit does to the trends and the report."""

    def scratch(self) -> Path:
        """Return a fresh path on the store's disk, which is cleared when the writer is done."""
        return self.layout.staging / uuid.uuid4().hex

    def stage(self, target: Path) -> Path:
        """Return the path at which to write the next content of `target`."""
        name = self.layout.relative_name(target)
        if not (is_private(name) or self._is_ours(name)) and target.exists():
            raise InputError(
                f"{target} is in the way: dyelot did not write it, and would replace it. Move it."
            )
        staged = self.scratch()
        self._intent[name] = staged.name
        return staged

    def adopt(self, finished: Path) -> None:
        """Rely on a file that is already in its place, such as work that was kept at once."""
        name = self.layout.relative_name(finished)
        if name not in self.manifest.files:
            self._adopted.add(name)

    def delete(self, target: Path) -> None:
        """Remove a file at commit, if it is dyelot's."""
        name = self.layout.relative_name(target)
        if self._is_ours(name):
            self._intent[name] = None
        else:
            self._intent.pop(name, None)

    def _is_ours(self, name: str) -> bool:
        return name in self.manifest.files or name in self._adopted

    def pending(self, target: Path) -> Path | None:
        """Return where a file's content after commit can be read, or None if it will have none."""
        name = self.layout.relative_name(target)
        if name not in self._intent:
            return target if self._is_ours(name) else None
        staged = self._intent[name]
        return None if staged is None else self.layout.staging / staged

    def files(self, folder: Path) -> dict[Path, Path]:
        """List a folder's files as they will be after commit, each with where it can be read."""
        inside = f"{self.layout.relative_name(folder)}/"
        names = {*self.manifest.files, *self._adopted, *self._intent}
        targets = (self.layout.root / name for name in sorted(names) if name.startswith(inside))
        return {target: path for target in targets if (path := self.pending(target))}

    def staged_tables(self) -> list[str]:
        """Return the names of the public tables that have a file staged or deleted."""
        folders = {name.partition("/")[0] for name in self._intent}
        return [table for table in SCHEMAS if table in folders]

    def read(self, table: str) -> pl.LazyFrame:
        """Scan a public table as it will be after commit."""
        return scan_with_schema(SCHEMAS[table], [*self.files(self.layout.root / table).values()])

    def publish(self, table: str, rows: pl.LazyFrame | pl.DataFrame, part: str = "part") -> None:
        """Replace one file of a public table."""
        path = self.stage(self.layout.table_file(table, part))
        rows = conform(SCHEMAS[table], rows)
        if table in _QUICKLY_WRITTEN:
            rows.sink_parquet(path, compression=COMPRESSION)
        else:
            rows.sink_parquet(path, compression="zstd", compression_level=1)

    def publish_empty(self, table: str) -> None:
        """Leave a table with one file of no rows, which every reader can open."""
        self.keep_parts(table, [])

    def keep_parts(self, table: str, parts: Iterable[str]) -> None:
        """Remove a table's other files. With none left, an empty one stands in for readers."""
        kept = {self.layout.table_file(table, part) for part in parts}
        for target in self.files(self.layout.root / table).keys() - kept:
            self.delete(target)
        if not kept:
            self.publish(table, pl.DataFrame(schema=SCHEMAS[table]))

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """Forget what the block staged, if it raises."""
        before = dict(self._intent)
        try:
            yield
        except BaseException:
            self._intent = before
            raise
        for superseded in set(before.values()) - set(self._intent.values()):
            if superseded is not None:
                (self.layout.staging / superseded).unlink()

    def commit(self) -> None:
        """Make the changes, leaving alone the files that would stay the same."""
        manifest = self._next_manifest()
        intent = {name: staged for name, staged in self._intent.items() if self._alters(name)}
        for marker in (self.layout.manifest_file, self.layout.manifest_backup):
            copy = self.scratch()
            copy.write_text(manifest.model_dump_json() + "\n", encoding="utf-8")
            intent[self.layout.relative_name(marker)] = copy.name
        for staged in filter(None, intent.values()):
            flush_to_disk(self.layout.staging / staged)
        record = self.scratch()
        record.write_text(json.dumps(intent))
        flush_to_disk(self.layout.staging)
        rename_durably(record, self.layout.intent)
        finish_commit(self.layout)
        self.manifest = manifest
        self._intent = {}
        self._adopted = set()
        self.trends = "unchanged"

    def _next_manifest(self) -> Manifest:
        files = dict(self.manifest.files)
        for name in self._adopted | self._intent.keys():
            if content := self.pending(self.layout.root / name):
                files[name] = entry_of(content)
            else:
                files.pop(name, None)
        manifest = Manifest(commit=self.manifest.commit + 1, files=dict(sorted(files.items())))
        if self.trends == "unchanged":
            manifest.trends_from = self.manifest.trends_from
        elif self.trends == "current":
            manifest.trends_from = manifest.trend_inputs()
        return manifest

    def _alters(self, name: str) -> bool:
        target = self.layout.root / name
        content = self.pending(target)
        return not (content and target.exists() and filecmp.cmp(content, target, shallow=False))

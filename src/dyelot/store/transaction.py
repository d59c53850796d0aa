"""Change several files of a store as one.

Files are staged first. Then the intent is recorded, which is the moment of commit, and each file
is renamed into place. Whoever finds an intent lying about finishes it.
"""

import filecmp
import json
import os
import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final

import polars as pl
import xxhash

from dyelot.store.layout import Layout, put_in_place, sync
from dyelot.store.schemas import SCHEMAS

COMPRESSION: Final = "snappy"  # written in half the time of zstd, and every reader has it

Intent = dict[str, str | None]
"""For each path under the store, the staged file that replaces it, or None to delete it."""


def part_name(name: str) -> str:
    """Return a file name for a user's feed or dataset: safe, and distinct on any file system."""
    return "-".join(
        [*re.findall("[a-z0-9]+", name.lower()[:40]), xxhash.xxh3_64_hexdigest(name.encode())]
    )


class Transaction:
    """Changes that nobody sees until `commit`."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._intent: Intent = {}

    def scratch(self) -> Path:
        """Return a fresh path on the store's disk, which is cleared when the writer is done."""
        return self.layout.staging / uuid.uuid4().hex

    def stage(self, target: Path) -> Path:
        """Return the path at which to write the next content of `target`."""
        staged = self.scratch()
        self._intent[target.relative_to(self.layout.root).as_posix()] = staged.name
        return staged

    def delete(self, target: Path) -> None:
        """Remove a file at commit. A staged one may be named as `files` lists it."""
        staged = (name for name, scratch in self._intent.items() if scratch == target.name)
        self._intent[next(staged, None) or target.relative_to(self.layout.root).as_posix()] = None

    def pending(self, target: Path) -> Path | None:
        """Return where a file's content after commit can be read, or None if it will have none."""
        name = target.relative_to(self.layout.root).as_posix()
        if name not in self._intent:
            return target if target.exists() else None
        staged = self._intent[name]
        return None if staged is None else self.layout.staging / staged

    def files(self, folder: Path) -> list[Path]:
        """List a folder's Parquet files as they will be after commit."""
        return current_files(self.layout, folder, self._intent)

    def read(self, table: str) -> pl.LazyFrame:
        """Scan a public table as it will be after commit."""
        files = self.files(self.layout.root / table)
        return pl.scan_parquet(files, glob=False) if files else pl.LazyFrame(schema=SCHEMAS[table])

    def publish(self, table: str, rows: pl.LazyFrame | pl.DataFrame, part: str = "part") -> None:
        """Replace one file of a public table."""
        shaped = rows.lazy().select(
            pl.col(name).cast(kind) for name, kind in SCHEMAS[table].items()
        )
        shaped.sink_parquet(
            self.stage(self.layout.root / table / f"{part}.parquet"), compression=COMPRESSION
        )

    def keep_parts(self, table: str, parts: Iterable[str]) -> None:
        """Remove a table's other files. With none left, an empty one stands in for readers."""
        folder, names = self.layout.root / table, {f"{part}.parquet" for part in parts}
        staged = [self.layout.root / name for name in self._intent if name.startswith(f"{table}/")]
        self.delete_all(f for f in [*folder.glob("*.parquet"), *staged] if f.name not in names)
        if not names:
            self.publish(table, pl.DataFrame(schema=SCHEMAS[table]))

    def delete_all(self, files: Iterable[Path]) -> None:
        """Remove files at commit."""
        for file in files:
            self.delete(file)

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """Forget what the block staged, if it raises."""
        before = dict(self._intent)
        try:
            yield
        except BaseException:
            self._intent = before
            raise
        for staged in set(before.values()) - {None, *self._intent.values()}:
            (self.layout.staging / str(staged)).unlink()

    def abandon(self) -> None:
        """Forget all that is staged."""
        self._intent = {}

    def commit(self) -> None:
        """Make the changes, leaving alone the files that would stay the same."""
        intent, self._intent = self._intent, {}
        for name, staged in list(intent.items()):
            if staged is not None:
                new, old = self.layout.staging / staged, self.layout.root / name
                if old.exists() and filecmp.cmp(new, old, shallow=False):
                    del intent[name]
                else:
                    sync(new)
        record = self.scratch()
        record.write_text(json.dumps(intent))
        sync(self.layout.staging)
        put_in_place(record, self.layout.intent)
        finish(self.layout)


def read_intent(layout: Layout) -> Intent:
    """Return the commit that is under way, or was cut short. Usually there is none."""
    try:
        intent: Intent = json.loads(layout.intent.read_bytes())
    except FileNotFoundError:
        return {}
    return intent


def current_files(layout: Layout, folder: Path, intent: Intent) -> list[Path]:
    """List a folder's Parquet files as they stand once `intent` is carried out."""
    files = {path: path for path in folder.glob("*.parquet")}
    inside = folder.relative_to(layout.root).as_posix()
    for name, staged in intent.items():
        if name.rpartition("/")[0] == inside:
            target = layout.root / name
            if staged is None:
                files.pop(target, None)
            elif (layout.staging / staged).exists() or not target.exists():
                files[target] = layout.staging / staged
            else:
                files[target] = target
    return [files[target] for target in sorted(files)]


def finish(layout: Layout) -> None:
    """Carry out the recorded intent. Doing so twice is harmless."""
    folders = set()
    # Deletions come last, so that no reader ever finds a table without a file.
    for name, staged in sorted(read_intent(layout).items(), key=lambda entry: entry[1] is None):
        target = layout.root / name
        target.parent.mkdir(parents=True, exist_ok=True)
        folders.add(target.parent)
        if staged is None:
            target.unlink(missing_ok=True)
        elif (layout.staging / staged).exists():
            os.replace(layout.staging / staged, target)
    for folder in folders:
        sync(folder)
    layout.intent.unlink(missing_ok=True)

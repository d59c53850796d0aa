"""Read a store's tables from Python, as a consistent snapshot of one commit."""

import re
import weakref
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import polars as pl

from dyelot.arguments import PathLike, argument_error, as_store_location
from dyelot.errors import DyelotError, InputError, suggest_choice
from dyelot.io.processes import allow_open_files
from dyelot.io.select import names_in, run_select
from dyelot.io.urls import is_url
from dyelot.store.damage import INCOMPLETE, damage_error, not_a_store_error, open_manifest
from dyelot.store.intent import committed_path, read_intent
from dyelot.store.layout import Layout
from dyelot.store.ledger import Run, read_ledger_or_empty
from dyelot.store.lock import open_layout
from dyelot.store.older_formats import OlderStore
from dyelot.store.outputs import refuse_loaded_files, refuse_store_files
from dyelot.store.schemas import SCHEMAS, scan_with_schema

_MAX_OPEN_ATTEMPTS = 1000


class Store:
    """A read-only snapshot of a store, whose tables are Polars LazyFrames.

    Get a table as `store.items` or `store["items"]`. All the tables come from one commit, and do
    not change when later runs publish. Create a new `Store` to see the results of those runs.

    A `Store` takes no lock and needs no write access. It never migrates a store of an older format,
    so columns that such a store lacks are null. `has_stale_trends` is true if the tables that the
    trends were made from have changed since.

    A store in a bucket downloads each table when it is first used, which must be within a day of
    a later run replacing it.
    """

    tables = tuple(SCHEMAS)

    def __init__(self, folder: PathLike) -> None:
        """Open the store in a folder or at a bucket's URL, such as `s3://bucket/prefix`."""
        self.path = as_store_location(folder, "folder")
        """The store's folder as a `Path`, or its URL as a string."""
        resources = ExitStack()
        weakref.finalize(self, resources.close)
        self._layout = resources.enter_context(open_layout(self.path))
        for _ in range(_MAX_OPEN_ATTEMPTS):  # a writer may commit in the meantime
            before = commit_fingerprint(self._layout)
            self._paths, self.has_stale_trends = _table_paths(self._layout)
            # A bucket's tables are fetched when they are first used.
            tables = () if is_url(self._layout.location) else SCHEMAS
            allow_open_files(sum(len(self._paths[name]) for name in tables))
            self._frames = {name: _open_table(name, self._paths[name]) for name in tables}
            if commit_fingerprint(self._layout) == before:
                return
        raise DyelotError(
            f"cannot read a consistent snapshot of the store {folder}, because another run keeps "
            "changing it. Try again when that run has finished."
        )

    def table(self, name: str) -> pl.LazyFrame:
        """Return a table by name, as a LazyFrame.

        Raises `InputError` for an unknown name, and `DamagedStoreError` if a file of the table is
        missing.
        """
        if not isinstance(name, str):
            raise argument_error("name", "the name of a table", name)
        if name not in SCHEMAS:
            raise InputError(f"there is no table {name!r}. {suggest_choice(name, SCHEMAS)}")
        if name not in self._frames:
            self._layout.fetch(self._paths[name])
            self._frames[name] = _open_table(name, self._paths[name])
        if (frame := self._frames[name]) is None:
            raise damage_error(self._layout, {name: INCOMPLETE})
        return frame

    __getitem__ = table

    def sql(self, query: str) -> pl.DataFrame:
        """Return the result of a SELECT, in Polars' SQL, on the tables of this snapshot."""
        if not isinstance(query, str):
            raise argument_error("query", "a string of SQL", query)
        named = names_in(query)
        try:
            return run_select(
                query, {name: self[name] for name in SCHEMAS if name in named}
            ).collect()
        except pl.exceptions.PolarsError as error:
            problem = str(error).splitlines()[0]
            if unknown := re.search("relation '(.*)' was not found", problem):
                problem = f"there is no table {unknown[1]!r}. {suggest_choice(unknown[1], SCHEMAS)}"
            raise InputError(f"the query cannot be run: {problem}") from None

    def completed_runs(self, kind: str) -> list[Run]:
        """Return the store's completed runs of one kind, with their settings, the oldest first."""
        runs = read_ledger_or_empty(self._layout)
        return [run for run in runs if run.kind == kind and run.status == "completed"]

    def refuse_as_output(self, target: Path) -> None:
        """Raise `InputError` if writing to `target` would harm a store or a file it loaded."""
        refuse_store_files(target)
        if target.exists():
            refuse_loaded_files(target, self.path, read_ledger_or_empty(self._layout))

    def __getattr__(self, name: str) -> pl.LazyFrame:
        """Return a table as an attribute, such as `store.items`."""
        if name not in SCHEMAS:
            raise AttributeError(f"there is no table {name!r}. {suggest_choice(name, SCHEMAS)}")
        return self.table(name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *SCHEMAS]

    def __fspath__(self) -> str:
        """Return the store's folder, so that a `Store` can be given wherever a path can."""
        return str(self._layout.root)

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"


def as_store(store: Store | PathLike) -> Store:
    """Return a `Store` unchanged, or open the store at a path."""
    return store if isinstance(store, Store) else Store(as_store_location(store, "store"))


def commit_fingerprint(layout: Layout) -> object:
    """Return a fingerprint of a store's commit state, which changes at every step of a commit.

    A reader that holds no lock compares the fingerprints from before and after its read, to detect
    a concurrent commit.
    """
    intent = read_intent(layout)
    staged = [committed_path(layout, name, intent) for name in intent]
    # Every commit rewrites the ledger, but in an older store it may not rewrite the manifest.
    files = () if is_url(layout.location) else (layout.manifest_file, layout.ledger)
    stats = [path.stat() for path in files if path.exists()]
    return intent, staged, [(stat.st_ino, stat.st_mtime_ns, stat.st_size) for stat in stats]


def _table_paths(layout: Layout) -> tuple[dict[str, list[Path]], bool]:
    """Return the paths of each table's files, and whether the trends are out of date."""
    intent = read_intent(layout)
    manifest = open_manifest(layout, intent)
    if manifest is None:
        raise not_a_store_error(layout)
    names = (
        OlderStore(layout).table_files(intent)
        if manifest.is_older_format
        else sorted(manifest.files)
    )
    paths = {
        table: [
            committed_path(layout, name, intent) for name in names if name.startswith(f"{table}/")
        ]
        for table in SCHEMAS
    }
    return paths, manifest.has_stale_trends()


def _open_table(table: str, paths: list[Path]) -> pl.LazyFrame | None:
    """Return a lazy scan of a table's files, or None if one of them is missing."""
    # Polars gets open files, because it would read a path later, when a commit may have replaced
    # the file. It keeps its own file descriptors, so these can be closed.
    with ExitStack() as files:
        try:
            opened: list[IO[bytes]] = [files.enter_context(path.open("rb")) for path in paths]
        except FileNotFoundError:
            return None
        return scan_with_schema(SCHEMAS[table], opened)

"""Read a store from Python."""

from contextlib import ExitStack
from pathlib import Path
from typing import IO

import polars as pl

from dyelot.arguments import PathLike, argument_error, as_path
from dyelot.errors import DyelotError, InputError, suggestion
from dyelot.store.damage import INCOMPLETE, damage_error, not_a_store_error, open_manifest
from dyelot.store.intent import committed_path, read_intent
from dyelot.store.layout import Layout
from dyelot.store.older_formats import OlderStore
from dyelot.store.schemas import SCHEMAS, scan_with_schema

_ATTEMPTS = 1000


class Store:
    """A store's tables as Polars LazyFrames: `store.items`, or `store["items"]`.

    It is a snapshot. All its tables come from one commit, and stay as they were while later runs
    publish. Make a new `Store` to see their work. It takes no lock and needs no write access, and
    never migrates: columns that an older store lacks are null.
    """

    tables = tuple(SCHEMAS)

    def __init__(self, folder: PathLike) -> None:
        self.path = as_path(folder, "folder")
        self._layout = Layout(self.path.absolute())
        for _ in range(_ATTEMPTS):
            before = generation(self._layout)
            self._frames, self.has_stale_trends = _open_all(self._layout)
            if generation(self._layout) == before:
                return
        raise DyelotError(f"{folder} keeps changing, and cannot be read at one commit")

    def table(self, name: str) -> pl.LazyFrame:
        """Return a table by name."""
        if not isinstance(name, str):
            raise argument_error("name", "the name of a table", name)
        if name not in SCHEMAS:
            raise InputError(f"there is no table {name!r}. {suggestion(name, SCHEMAS)}")
        if name not in self._frames:
            raise damage_error(self._layout, {name: INCOMPLETE})
        return self._frames[name]

    __getitem__ = table

    def refuse_as_output(self, target: Path) -> None:
        """Raise if a file there would be taken for part of a table."""
        if any(target.resolve().is_relative_to((self.path / name).resolve()) for name in SCHEMAS):
            raise InputError(
                f"--out {target} is inside one of the store's tables, and would break it"
            )

    def __getattr__(self, name: str) -> pl.LazyFrame:
        if name not in SCHEMAS:
            raise AttributeError(f"there is no table {name!r}. {suggestion(name, SCHEMAS)}")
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
    return store if isinstance(store, Store) else Store(as_path(store, "store"))


def generation(layout: Layout) -> object:
    """Return something that differs after any step of a commit."""
    intent = read_intent(layout)
    staged = [committed_path(layout, name, intent) for name in intent]
    # Every commit rewrites the ledger, but in an older store it may not rewrite the manifest.
    states = [path.stat() for path in (layout.manifest_file, layout.ledger) if path.exists()]
    return intent, staged, [(state.st_ino, state.st_mtime_ns, state.st_size) for state in states]


def _open_all(layout: Layout) -> tuple[dict[str, pl.LazyFrame], bool]:
    """Open each table that has all its files. Returns also whether the trends are stale."""
    intent = read_intent(layout)
    manifest = open_manifest(layout, intent)
    if manifest is None:
        raise not_a_store_error(layout)
    names = (
        OlderStore(layout).table_files(intent)
        if manifest.is_older_format
        else sorted(manifest.files)
    )
    frames = {}
    for table, schema in SCHEMAS.items():
        paths = [
            committed_path(layout, name, intent) for name in names if name.startswith(f"{table}/")
        ]
        # Open files, not paths: Polars would read a path again later, after it was replaced.
        with ExitStack() as files:  # it holds its own descriptors
            try:
                opened: list[IO[bytes]] = [files.enter_context(path.open("rb")) for path in paths]
            except FileNotFoundError:
                continue
            frames[table] = scan_with_schema(schema, opened)
    return frames, manifest.has_stale_trends()

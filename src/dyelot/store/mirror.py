"""Copy the public tables and the report to object storage, or to another folder."""

import io
import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import BaseModel

from dyelot.errors import InputError
from dyelot.io.remote.buckets import bucket_errors, filesystem
from dyelot.settings import DownloadSettings
from dyelot.store.layout import MARKER, PAGES, Layout, is_private
from dyelot.store.ledger import Run, published_runs, readable_ledger
from dyelot.store.manifest import Manifest, entry_of
from dyelot.store.schemas import SCHEMAS

_INDEX = "mirror.json"
_REMEDY = "Name another mirror, or empty that one."


class _Index(BaseModel):
    """What a mirror says of itself."""

    store: str | None = None
    """Where its owner was."""
    last_run: str | None = None
    """Its owner is the store whose history has this run."""
    files: dict[str, str | None] = {}
    """The digest of each file that dyelot put there, or None while it is being sent."""


class _Target:
    """A mirror's files, by their names in the store."""

    def __init__(self, location: str, settings: DownloadSettings) -> None:
        self._files: Any
        self._files, self._root = filesystem(location, settings)

    def sizes(self) -> dict[str, int]:
        """List what stands where a store's files would."""
        sizes = {}
        for top in (f"{self._root}/{name}" for name in (*SCHEMAS, *PAGES, MARKER)):
            if self._files.exists(top):
                for key, about in self._files.find(top, detail=True).items():
                    sizes[key.removeprefix(f"{self._root}/")] = about["size"]
        return sizes

    def read(self, name: str) -> bytes | None:
        path = f"{self._root}/{name}"
        return self._files.cat_file(path) if self._files.exists(path) else None

    def put(self, source: Path, name: str) -> None:
        if "file" in self._files.protocol:  # an object appears whole, but a file must be renamed to
            self._files.put_file(str(source), f"{self._root}/.dyelot-part")
            self._files.mv(f"{self._root}/.dyelot-part", f"{self._root}/{name}")
        else:
            self._files.put_file(str(source), f"{self._root}/{name}")

    def remove(self, name: str) -> None:
        self._files.rm_file(f"{self._root}/{name}")


def mirror(
    layout: Layout, manifest: Manifest, runs: list[Run], location: str, settings: DownloadSettings
) -> None:
    """Send what has changed, then remove what dyelot sent earlier and the store no longer has."""
    target = _Target(location, settings)
    digests = _public_files(layout, manifest)
    unsent = f"the tables are published, but not mirrored to {location}"

    def write_index(files: dict[str, str | None]) -> None:
        index = _Index(store=str(layout.root), last_run=runs[-1].run_id, files=files)
        (scratch := layout.staging / _INDEX).write_text(index.model_dump_json(), encoding="utf-8")
        target.put(scratch, _INDEX)

    with bucket_errors(unsent):
        there = target.sizes()
        index = _read_index(target)
        if index is None:
            raise InputError(f"{unsent}: its {_INDEX} is damaged, or is not dyelot's. {_REMEDY}")
        obstacle = _other_owner(index, layout, runs) or _foreign_file(index, there, digests)
        if obstacle:
            raise InputError(f"{unsent}: {obstacle}. {_REMEDY}")
        changed = [
            name
            for name, digest in digests.items()
            if index.files.get(name) != digest
            or there.get(name) != (layout.root / name).stat().st_size
        ]
        # First claim the files, so that a mirror that is cut short is finished by the next.
        write_index(index.files | dict.fromkeys(changed))
        for name in changed:
            target.put(layout.root / name, name)
        for name in (index.files.keys() & there.keys()) - digests.keys():
            target.remove(name)
        write_index(digests)


def _public_files(layout: Layout, manifest: Manifest) -> dict[str, str | None]:
    """Return their digests. The marker comes last, since it lists the others."""
    digests: dict[str, str | None] = {
        name: entry.digest
        for name, entry in manifest.files.items()
        if not is_private(name) and (layout.root / name).exists()
    }
    return digests | {MARKER: entry_of(layout.marker).digest}


def _read_index(target: _Target) -> _Index | None:
    """Return None for a file that is no index."""
    text = target.read(_INDEX)
    if text is None:
        return _Index()
    try:
        content = json.loads(text)
        if "last_run" in content:
            return _Index.model_validate(content)
        if MARKER not in content:
            return None
    except (ValueError, TypeError):
        return None
    # The mirror of a format 1 store lists only its files. Its runs tell whose it is.
    runs = target.read("runs/part.parquet")
    last_run = pl.read_parquet(io.BytesIO(runs))["run_id"][-1] if runs else None
    return _Index(last_run=last_run, files=content)


def _other_owner(index: _Index, layout: Layout, runs: list[Run]) -> str | None:
    """A store that was moved is still the owner. A copy is not, while the original is there."""
    if index.last_run is None:
        return None
    if not _has_run(runs, index.last_run):
        where = f" ({index.store})" if index.store else ""
        return f"it mirrors another store{where}, with a run {index.last_run} that this one lacks"
    owner = Layout(Path(index.store or layout.root))
    is_another = owner.root.exists() and not owner.root.samefile(layout.root)
    if is_another and _has_run(readable_ledger(owner) or published_runs(owner), index.last_run):
        return f"it mirrors the store {owner.root}, of which this is a copy"
    return None


def _has_run(runs: list[Run], run_id: str) -> bool:
    return any(run.run_id == run_id for run in runs)


def _foreign_file(index: _Index, there: Collection[str], ours: Collection[str]) -> str | None:
    """A new mirror's folders must be empty. Later, only a file that would be replaced matters."""
    foreign = set(there) - index.files.keys()
    if index.files:
        foreign &= set(ours)
    return f"it holds {min(foreign)}, which dyelot did not put there" if foreign else None

"""Mirror a store: copy its public tables and HTML pages to object storage or to another folder."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from dyelot.errors import InputError
from dyelot.io.remote.buckets import bucket_errors, filesystem
from dyelot.settings import DownloadSettings
from dyelot.store.layout import HTML_PAGES, MANIFEST_FILE, Layout, is_private
from dyelot.store.ledger import Run, read_ledger_or_empty, read_published_runs
from dyelot.store.manifest import Manifest, compute_file_entry
from dyelot.store.older_formats import upgrade_mirror_index
from dyelot.store.schemas import SCHEMAS

_INDEX_FILE = "mirror.json"
_ADVICE = "Set `mirror` to another location, or empty this mirror."


class _MirrorIndex(BaseModel):
    """A mirror's `mirror.json`, which says which store owns the mirror and what it uploaded."""

    store: str | None = None
    """The path of the owning store when it was last mirrored."""
    last_run: str | None = None
    """The id of the last run that was mirrored. The owning store has this run in its history."""
    files: dict[str, str | None] = {}
    """The digest of each file that dyelot uploaded, or None while that file is being uploaded."""


class _MirrorFiles:
    """Reads and writes a mirror's files, each named by its path relative to the store's root."""

    def __init__(self, location: str, settings: DownloadSettings) -> None:
        self._filesystem: Any
        self._filesystem, self._root = filesystem(location, settings)

    def sizes(self) -> dict[str, int]:
        """Return the size in bytes of each file in the mirror's table folders, pages and manifest.

        Files elsewhere in the mirror are not listed, since a store never writes there.
        """
        sizes = {}
        for path in (f"{self._root}/{name}" for name in (*SCHEMAS, *HTML_PAGES, MANIFEST_FILE)):
            if self._filesystem.exists(path):
                for key, details in self._filesystem.find(path, detail=True).items():
                    sizes[key.removeprefix(f"{self._root}/")] = details["size"]
        return sizes

    def read(self, name: str) -> bytes | None:
        """Return the content of a file in the mirror, or None if the file does not exist."""
        path = f"{self._root}/{name}"
        return self._filesystem.cat_file(path) if self._filesystem.exists(path) else None

    def upload(self, source: Path, name: str) -> None:
        """Copy a local file to the mirror atomically, so that no reader sees a partial file."""
        # Uploads to object storage are atomic already. In a local folder, only a rename is.
        if "file" in self._filesystem.protocol:
            self._filesystem.put_file(str(source), f"{self._root}/.dyelot-part")
            self._filesystem.mv(f"{self._root}/.dyelot-part", f"{self._root}/{name}")
        else:
            self._filesystem.put_file(str(source), f"{self._root}/{name}")

    def remove(self, name: str) -> None:
        """Delete a file from the mirror."""
        self._filesystem.rm_file(f"{self._root}/{name}")


def sync_mirror(
    layout: Layout, manifest: Manifest, runs: list[Run], location: str, settings: DownloadSettings
) -> None:
    """Update the mirror (a copy of the store's tables, pages and manifest) at `location`.

    Changed files are uploaded first. Then the files that dyelot uploaded earlier, and that the
    store no longer has, are deleted. Raises `InputError` if the mirror belongs to another store, or
    has a user's files where the store's files would go.
    """
    target = _MirrorFiles(location, settings)
    digests = _public_file_digests(layout, manifest)
    failure = f"the store's tables are up to date, but were not copied to the mirror {location}"

    def write_index(files: dict[str, str | None]) -> None:
        """Upload `mirror.json`, which names this store as the owner of these mirrored files."""
        index = _MirrorIndex(store=layout.location, last_run=runs[-1].run_id, files=files)
        scratch = layout.staging / _INDEX_FILE
        scratch.write_text(index.model_dump_json(), encoding="utf-8")
        target.upload(scratch, _INDEX_FILE)

    with bucket_errors(location, failure):
        mirror_sizes = target.sizes()
        index = _read_index(target)
        if index is None:
            raise InputError(
                f"{failure}: the mirror's {_INDEX_FILE} is damaged, or was not written by dyelot. "
                f"{_ADVICE}"
            )
        conflict = _ownership_conflict(index, layout, runs)
        conflict = conflict or _foreign_file_conflict(index, mirror_sizes, digests)
        if conflict:
            raise InputError(f"{failure}: {conflict}. {_ADVICE}")
        changed = [
            name
            for name, digest in digests.items()
            if index.files.get(name) != digest
            or mirror_sizes.get(name) != layout.size_of(layout.root / name)
        ]
        layout.fetch(layout.root / name for name in changed)
        # List the files in the index before uploading them. If this run is interrupted, the next
        # run then knows that they are dyelot's, and uploads them again.
        write_index(index.files | dict.fromkeys(changed))
        for name in changed:
            target.upload(layout.root / name, name)
        for name in (index.files.keys() & mirror_sizes.keys()) - digests.keys():
            target.remove(name)
        write_index(digests)


def _public_file_digests(layout: Layout, manifest: Manifest) -> dict[str, str | None]:
    """Return the hash of each of the store's files outside `_private/`, in the order of upload.

    The manifest comes last, since it lists the other files.
    """
    digests: dict[str, str | None] = {
        name: entry.digest
        for name, entry in manifest.files.items()
        if not is_private(name) and layout.size_of(layout.root / name) is not None
    }
    return digests | {MANIFEST_FILE: compute_file_entry(layout.manifest_file).digest}


def _read_index(target: _MirrorFiles) -> _MirrorIndex | None:
    """Parse a mirror's `mirror.json`, or return None if the file is not a valid index.

    A mirror without that file is new, and gets an empty index.
    """
    text = target.read(_INDEX_FILE)
    if text is None:
        return _MirrorIndex()
    try:
        return _MirrorIndex.model_validate(upgrade_mirror_index(json.loads(text), target.read))
    except (ValueError, TypeError):
        return None


def _ownership_conflict(index: _MirrorIndex, layout: Layout, runs: list[Run]) -> str | None:
    """Return a message if the mirror belongs to another store, or None if this store may use it.

    A mirror is an uploaded copy of a store's tables, and its `index` records the last mirrored run
    and the path of the store. This store may use the mirror unless:

    - its history, `runs`, lacks that run, or
    - a different store at the recorded path has that run too. This store is then a duplicate of the
      owner, and not the owner moved to a new folder.
    """
    if index.last_run is None:
        return None
    if not _has_run(runs, index.last_run):
        where = f" ({index.store})" if index.store else ""
        return (
            f"the mirror belongs to another store{where}: the last mirrored run, {index.last_run}, "
            "is not in this store's history"
        )
    owner = Layout(Path(index.store or layout.root))
    is_elsewhere = (
        index.store != layout.location
        and owner.root.exists()
        and not owner.root.samefile(layout.root)
    )
    if is_elsewhere and _has_run(
        read_ledger_or_empty(owner) or read_published_runs(owner), index.last_run
    ):
        return f"this store is a copy of the store {owner.root}, which owns the mirror"
    return None


def _has_run(runs: list[Run], run_id: str) -> bool:
    return any(run.run_id == run_id for run in runs)


def _foreign_file_conflict(
    index: _MirrorIndex, mirror_files: Collection[str], store_files: Collection[str]
) -> str | None:
    """Return a message if the mirror has a file in the way that dyelot did not upload, or None.

    A new mirror must have no files at all where a store's files go. In a mirror that is already in
    use, a foreign file is in the way only if an upload would replace it.
    """
    foreign = set(mirror_files) - index.files.keys()
    if index.files:
        foreign &= set(store_files)
    return f"the mirror holds {min(foreign)}, which dyelot did not put there" if foreign else None

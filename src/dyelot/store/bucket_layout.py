"""A store in a bucket, as a local working folder into which files are fetched when they are needed.

The bucket has the same files under the same names as a local store, and commits in the same steps:
new files are staged, the intent is saved, and the staged files are moved into place. The intent is
saved by a conditional write of the writer's lease. A bucket cannot keep a replaced file open for a
reader as a disk does, so each replaced table file is kept under its hash for a day instead.
"""

import datetime as dt
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path

from dyelot.errors import DamagedStoreError
from dyelot.io.remote.object_store import ObjectInfo, ObjectStore
from dyelot.store.file_cache import FileCache
from dyelot.store.intent import Intent
from dyelot.store.layout import (
    KEPT_PREFIX,
    MANIFEST_FILE,
    PRIVATE_FOLDER,
    STAGING_FOLDER,
    WRITER_LOCK,
    Layout,
    is_private,
)
from dyelot.store.lease import Lease, hold_lease, provider_time, read_lease
from dyelot.store.manifest import FileEntry, Manifest, compute_file_entry, read_manifest
from dyelot.store.schemas import SCHEMAS

SNAPSHOT_LIFETIME = dt.timedelta(days=1)
"""How long a reader can still fetch a table file after a commit has replaced it."""
_PARALLEL_REQUESTS = 32


class BucketLayout(Layout):
    """The files of a store in a bucket. `root` is a temporary folder of this process alone."""

    def __init__(self, objects: ObjectStore, cache: FileCache, root: Path) -> None:
        super().__init__(root)
        self.location = objects.url
        self._objects = objects
        self._cache = cache
        self._lease: Lease | None = None
        self._entries: dict[str, FileEntry] = {}  # the files of the last commit
        self._has_every_file = False
        self._intent_name = self.relative_name(self.intent)
        self._read_commit(read_lease(objects, self._intent_name).intent)

    def locate(self, path: Path) -> str:
        return f"{self.location}/{self.relative_name(path)}"

    def size_of(self, path: Path) -> int | None:
        info = self._listing.get(self.relative_name(path))
        return info.size if info else None

    def exists(self, path: Path) -> bool:
        name = self.relative_name(path)
        return name in self._listing or any(other.startswith(f"{name}/") for other in self._listing)

    def files_in(self, folder: Path) -> list[Path]:
        wanted = self.relative_name(folder)
        return [
            self.root / name for name in sorted(self._listing) if name.rpartition("/")[0] == wanted
        ]

    def modified(self, path: Path) -> dt.datetime:
        return self._listing[self.relative_name(path)].modified

    def fetch(self, paths: Iterable[Path]) -> None:
        if not self._has_every_file:
            absent = {self.relative_name(path) for path in paths if not path.exists()}
            _in_parallel(partial(self._fetch_file, name) for name in absent)

    def fetch_all(self) -> None:
        if self._has_every_file:
            return
        names = [
            name
            for name in self._listing
            if not name.startswith(STAGING_FOLDER) and name != self._intent_name
        ]
        _in_parallel(partial(self._download, name) for name in names)
        self._has_every_file = True

    def save(self, finished: Path, target: Path) -> None:
        if self._lease:
            self._lease.check()
        self._upload(finished, self.relative_name(target))
        super().save(finished, target)

    def remove(self, path: Path) -> None:
        name = self.relative_name(path)
        self._objects.delete([name])
        self._listing.pop(name, None)
        super().remove(path)

    def is_outdated(self) -> bool:
        if read_lease(self._objects, self._intent_name).intent != self._intent:
            return True
        stored = None if self._intent else self._objects.read(MANIFEST_FILE)
        return stored is not None and stored.content != self._manifest_content

    @contextmanager
    def lock(self, name: str, wait: float) -> Iterator[None]:
        with hold_lease(self._objects, self._lease_name(name), wait) as lease:
            self._lease = lease if name == WRITER_LOCK else None
            yield

    def is_locked(self, name: str) -> bool:
        return read_lease(self._objects, self._lease_name(name)).is_held(dt.datetime.now(dt.UTC))

    def recover(self) -> None:
        """Finish any commit that was interrupted, delete uncommitted files, and read anew."""
        assert self._lease
        self._move_into_place(self._lease.renew())
        shutil.rmtree(self.root)
        self._read_commit({})
        oldest_kept = provider_time(self._objects) - SNAPSHOT_LIFETIME
        leftovers = [
            name
            for name, info in self._listing.items()
            if name.startswith(STAGING_FOLDER)
            and not (name.startswith(KEPT_PREFIX) and info.modified > oldest_kept)
        ]
        if leftovers:
            self._lease.renew()  # proves that the listing has no files of a later writer
            self._objects.delete(leftovers)

    @contextmanager
    def committing(self, intent: Intent, manifest: Manifest) -> Iterator[None]:
        """Commit in the bucket. The block must then make the same changes in the working folder."""
        assert self._lease
        uploads = {
            _staged_name(staged): self.staging / staged for staged in intent.values() if staged
        }
        for name in manifest.files.keys() - intent.keys() - self._listing.keys():
            if (self.root / name).exists():  # a migration wrote it in place
                uploads[name] = self.root / name
        replaced = [
            name
            for name in intent
            if name in self._entries and not is_private(name) and "/" in name
        ]
        _in_parallel(
            [
                *(partial(self._objects.upload, path, name) for name, path in uploads.items()),
                *(partial(self._objects.copy, name, self._kept_name(name)) for name in replaced),
            ]
        )
        self._lease.renew(intent)  # this is the moment of the commit
        yield
        self._entries = manifest.files
        for name in {*intent, *uploads}:
            self._note_committed(name)
        self._cache.keep_only(self._entries.values())
        self._move_into_place(intent)

    def _lease_name(self, lock: str) -> str:
        return self._intent_name if lock == WRITER_LOCK else f"{PRIVATE_FOLDER}/{lock}"

    def _kept_name(self, name: str) -> str:
        return KEPT_PREFIX + self._entries[name].digest

    def _read_commit(self, intent: Intent) -> None:
        """Fetch the manifest of the last commit, given the intent of any that is unfinished."""
        self._intent = intent
        self._has_every_file = False
        self.__dict__.pop("_listing", None)
        self.staging.mkdir(parents=True, exist_ok=True)
        has_manifest = self._download(MANIFEST_FILE)
        self._manifest_content = self.manifest_file.read_bytes() if has_manifest else None
        manifest = read_manifest(self.manifest_file, self.location)
        self._entries = manifest.files if manifest else {}
        self._cache.keep_only(self._entries.values())
        if manifest and manifest.is_older_format:
            self.fetch_all()

    @cached_property
    def _listing(self) -> dict[str, ObjectInfo]:
        """The store's objects by name, as they will be once any unfinished commit is finished."""
        listing, folders = self._objects.list_top()
        own = [folder for folder in folders if folder in SCHEMAS or folder == PRIVATE_FOLDER]
        # Other folders under the same prefix may hold millions of photos.
        for folder in [None] if folders and own == folders else own:
            listing |= self._objects.list_under(folder)
        for name, staged in self._intent.items():
            if staged is None:
                listing.pop(name, None)
            elif _staged_name(staged) in listing:
                listing[name] = listing[_staged_name(staged)]
        return listing

    def _fetch_file(self, name: str) -> None:
        """Put a file into the working folder, with the content that the manifest records for it."""
        entry, target = self._entries.get(name), self.root / name
        if entry is None:
            self._download(name)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        if self._cache.link(entry, target):
            return
        scratch = self.staging / uuid.uuid4().hex
        scratch.parent.mkdir(exist_ok=True)
        for source in [*self._places_of(name), self._kept_name(name)]:
            if self._objects.download(source, scratch) and compute_file_entry(scratch) == entry:
                self._cache.add(entry, scratch)
                scratch.replace(target)
                return
        expired = (
            "" if self._lease else "If this snapshot is over a day old, open the store again. "
        )
        raise DamagedStoreError(
            f"the file {name} of the store {self.location} is missing or altered. {expired}Restore "
            "it from a backup if you can, or else run `dyelot repair`."
        )

    def _download(self, name: str) -> bool:
        """Put a file into the working folder as the bucket has it, and return whether it exists."""
        target = self.root / name
        if ".." in target.parts[len(self.root.parts) :]:
            return False
        scratch = self.staging / uuid.uuid4().hex
        scratch.parent.mkdir(exist_ok=True)
        if not any(self._objects.download(source, scratch) for source in self._places_of(name)):
            return False
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch.replace(target)
        return True

    def _places_of(self, name: str) -> list[str]:
        """Return the objects that may hold a committed file, in the order in which it moves."""
        staged = self._intent.get(name)
        return [_staged_name(staged), name] if staged else [name]

    def _upload(self, source: Path, name: str) -> None:
        self._objects.upload(source, name)
        self._listing[name] = ObjectInfo(source.stat().st_size, dt.datetime.now(dt.UTC))

    def _note_committed(self, name: str) -> None:
        """Update the listing and the cache for a file that this writer has changed."""
        path = self.root / name
        if not path.exists():
            self._listing.pop(name, None)
            return
        self._listing[name] = ObjectInfo(path.stat().st_size, dt.datetime.now(dt.UTC))
        if name in self._entries:
            self._cache.add(self._entries[name], path)

    def _move_into_place(self, intent: Intent) -> None:
        """Carry out a commit's intent in the bucket. It is safe to do this again after a crash.

        A writer that wakes up after losing its lease copies nothing here, because its successor has
        deleted the staged objects.
        """
        assert self._lease
        if not intent:
            return
        moves = {name: _staged_name(staged) for name, staged in intent.items() if staged}
        _in_parallel(partial(self._objects.copy, moves[n], n) for n in moves if n != MANIFEST_FILE)
        if MANIFEST_FILE in moves:  # last, so that every file which it lists is in place
            self._objects.copy(moves[MANIFEST_FILE], MANIFEST_FILE)
        if deleted := [name for name in intent if name not in moves]:
            self._lease.renew()
            self._objects.delete(deleted)
        self._objects.delete(list(moves.values()))
        self._lease.renew({})


def _staged_name(staged: str) -> str:
    return f"{STAGING_FOLDER}{staged}"


def _in_parallel(requests: Iterable[Callable[[], object]]) -> None:
    """Make several requests at once, and raise the first error if any fails."""
    with ThreadPoolExecutor(_PARALLEL_REQUESTS) as pool:
        for future in [pool.submit(request) for request in requests]:
            future.result()

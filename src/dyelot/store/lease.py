"""A lease: a lock in a bucket, which its holder keeps by renewing it every few seconds.

Every change to the lease's object is a conditional write. The object also holds the intent of the
commit in progress, so a writer that has lost its lease cannot commit, however long it was paused.
The object is never deleted, because some providers accept any condition on a missing object.
"""

import datetime as dt
import json
import logging
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import NamedTuple

from dyelot.errors import DyelotError, InputError, StoreBusyError
from dyelot.io.remote.object_store import ObjectStore, Version
from dyelot.store.intent import LEASE_KEY, Intent
from dyelot.store.layout import KEPT_PREFIX, busy_error

LEASE_SECONDS = 60.0
"""How long after its last renewal a lease may be taken over."""
_RENEWALS_PER_LEASE = 12
_POLL_SECONDS = 0.5
_MAX_WRITE_ATTEMPTS = 3
_clock_offsets: dict[tuple[str, str], dt.timedelta] = {}  # by endpoint and URL


class LeaseState(NamedTuple):
    """The contents of a lease's object."""

    intent: Intent
    version: Version | None = None
    holder: str | None = None
    expires: dt.datetime | None = None
    """When the lease lapses, by the provider's clock."""

    def is_held(self, now: dt.datetime) -> bool:
        """Return whether someone holds the lease, and it has not lapsed."""
        return self.expires is not None and now <= self.expires


def read_lease(objects: ObjectStore, name: str) -> LeaseState:
    """Return the state of a lease. A lock file that was copied from a local store is a free one."""
    stored = objects.read(name)
    if stored is None:
        return LeaseState({})
    try:
        intent: Intent = dict(json.loads(stored.content))
    except (ValueError, TypeError):
        intent = {}
    if (lease := intent.pop(LEASE_KEY, None)) is None:
        return LeaseState(intent, stored.version)
    holder, seconds, _ = lease.split()
    return LeaseState(
        intent, stored.version, holder, stored.modified + dt.timedelta(seconds=float(seconds))
    )


def provider_time(objects: ObjectStore) -> dt.datetime:
    """Return the time by the provider's clock, so that a worker's wrong clock does no harm.

    The first call for a store also checks that the provider obeys conditional writes.
    """
    key = (objects.endpoint, objects.url)
    if key not in _clock_offsets:
        _clock_offsets[key] = _probe(objects) - dt.datetime.now(dt.UTC)
    return dt.datetime.now(dt.UTC) + _clock_offsets[key]


def _probe(objects: ObjectStore) -> dt.datetime:
    """Try conditional writes on a new object, and return the time at which it was written."""
    name = f"{KEPT_PREFIX}probe-{uuid.uuid4().hex}"
    objects.replace(name, b"1", None)
    first = objects.read(name)
    obeys = first is not None and objects.replace(name, b"2", None) is None
    if first and obeys:
        objects.replace(name, b"3", first.version)
        obeys = objects.replace(name, b"4", first.version) is None
    objects.delete([name])
    if not (first and obeys):
        raise InputError(
            f"the provider of {objects.url} ignores conditional writes, so two runs could "
            "overwrite each other's work. Choose a provider that has them, or keep the store in a "
            "folder and set `mirror` to this bucket."
        )
    return first.modified


class Lease:
    """A lease that this process holds. Get one from `hold_lease`."""

    def __init__(self, objects: ObjectStore, name: str) -> None:
        self._objects = objects
        self._name = name
        self._holder = uuid.uuid4().hex
        self._renewals = count()  # makes every version of the object different
        self._state = LeaseState({})
        self._mutex = threading.Lock()

    def acquire(self, wait: float) -> None:
        """Take the lease once it is free or has lapsed.

        After `wait` seconds, this raises `StoreBusyError` as soon as the holder shows that it is
        alive. A dead holder is always waited out.
        """
        deadline, first_seen = time.monotonic() + wait, None
        while True:
            now = provider_time(self._objects)
            self._state = read_lease(self._objects, self._name)
            if self._state.holder == self._holder or not self._state.is_held(now):
                if self._try_write(self._state.intent, self._holder):
                    return
                continue
            if first_seen is None:
                first_seen = self._state.version
                logging.getLogger("dyelot").warning(
                    "Waiting for another run's lease on %s", self._objects.url
                )
            elif self._state.version != first_seen and time.monotonic() >= deadline:
                raise busy_error(self._objects.url)
            time.sleep(_POLL_SECONDS)

    def renew(self, intent: Intent | None = None) -> Intent:
        """Renew the lease, with a new intent if one is given, and return the intent that it holds.

        Raises `StoreBusyError` if another run has taken the lease over.
        """
        with self._mutex:
            for _ in range(_MAX_WRITE_ATTEMPTS):
                self.check()
                if self._try_write(self._state.intent if intent is None else intent, self._holder):
                    return self._state.intent
                # An earlier write of ours may have arrived although its reply did not.
                self._state = read_lease(self._objects, self._name)
            self.check()
        raise DyelotError(f"cannot renew the lease on the store {self._objects.url}")

    def check(self) -> None:
        """Raise `StoreBusyError` if the lease is known to have been lost."""
        if self._state.holder != self._holder:
            raise StoreBusyError(
                f"this run lost its lease on {self._objects.url}, because it was paused or cut off "
                "for too long, and another run took over. Nothing more was changed. Run the "
                "command again."
            )

    def release(self) -> None:
        """Free the lease, keeping any unfinished intent for the next writer."""
        with self._mutex:
            for _ in range(_MAX_WRITE_ATTEMPTS):
                if self._state.holder != self._holder or self._try_write(self._state.intent, None):
                    return
                self._state = read_lease(self._objects, self._name)

    def _try_write(self, intent: Intent, holder: str | None) -> bool:
        """Write the object if nobody has changed it since it was last seen."""
        lease = {LEASE_KEY: f"{holder} {LEASE_SECONDS} {next(self._renewals)}"} if holder else {}
        content = json.dumps(intent | lease).encode()
        version = self._objects.replace(self._name, content, self._state.version)
        if version:
            self._state = LeaseState(intent, version, holder)
        return version is not None


@contextmanager
def hold_lease(objects: ObjectStore, name: str, wait: float) -> Iterator[Lease]:
    """Hold the lease in the object `name` for the `with` block, renewing it in the background."""
    lease, is_over = Lease(objects, name), threading.Event()

    def keep_renewing() -> None:
        while not is_over.wait(LEASE_SECONDS / _RENEWALS_PER_LEASE):
            with suppress(DyelotError):  # the next commit finds out if the lease is lost
                lease.renew()

    lease.acquire(wait)
    try:
        threading.Thread(target=keep_renewing, name="dyelot-lease", daemon=True).start()
        yield lease
    finally:
        is_over.set()
        with suppress(DyelotError):  # it then frees itself
            lease.release()

"""How one host is doing in a run: when to pause, and when to give it up."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus

import aiohttp

from dyelot.errors import PhotoError, Reason

_LONGEST_PAUSE = 120.0  # seconds; a host that asks for more waits for the next run
_DOWN = 200  # passing failures in a row after which a host is given up for this run
_SILENT_AT_FIRST, _SILENT_LATER = 3, 32  # and requests without any reply, before and after one


class Host:
    """A name and a port."""

    def __init__(self, connections: int) -> None:
        self._slots = asyncio.Semaphore(connections)
        self._resumes = 0.0
        self._failures = self._silences = 0
        self._has_answered = False
        self._waiting: set[asyncio.Timeout] = set()

    @property
    def _is_silent(self) -> bool:
        return self._silences >= (_SILENT_LATER if self._has_answered else _SILENT_AT_FIRST)

    @asynccontextmanager
    async def turn(self, seconds: float) -> AsyncIterator[None]:
        """Wait for a connection and for any pause, and then allow the block so many seconds."""
        async with self._slots:
            await self._be_ready()
            try:
                async with asyncio.timeout(seconds) as clock:
                    self._waiting.add(clock)
                    try:
                        yield
                    finally:
                        self._waiting.discard(clock)
            except TimeoutError:
                self.note_silence()
                raise

    async def _be_ready(self) -> None:
        while (pause := self._resumes - time.monotonic()) > 0:
            if pause > _LONGEST_PAUSE:
                raise PhotoError(
                    Reason.HTTP_ERROR, f"the server asked for a pause of {pause:,.0f} s"
                )
            await asyncio.sleep(pause)
        if self._failures >= _DOWN:
            raise PhotoError(Reason.UNREACHABLE, f"its host failed {_DOWN} times in a row")
        if self._is_silent:
            raise PhotoError(Reason.UNREACHABLE, "its host does not answer")

    def note_silence(self) -> None:
        """Count a request that ran out of time. Once the host is given up, so are those waiting."""
        self._silences += 1
        if self._is_silent:
            for clock in self._waiting:
                if not clock.expired():
                    clock.reschedule(0)

    def note_failure(self) -> None:
        self._failures += 1

    def note_reply(self, reply: aiohttp.ClientResponse, *, is_failure: bool) -> None:
        """Pause as asked. A host that only wants a slower pace is not failing."""
        self._has_answered, self._silences = True, 0
        if not is_failure:
            self._failures = 0
            return
        self._resumes = max(self._resumes, time.monotonic() + _asked_pause(reply))
        throttles = reply.status == HTTPStatus.TOO_MANY_REQUESTS or "Retry-After" in reply.headers
        if not throttles:
            self.note_failure()


def _asked_pause(reply: aiohttp.ClientResponse) -> float:
    """Read `Retry-After`, which is a count of seconds or a date."""
    asked = reply.headers.get("Retry-After", "0")
    with suppress(ValueError, OverflowError):
        if asked[:1].isdigit():
            return float(asked)
        return parsedate_to_datetime(asked).timestamp() - time.time()
    return 0.0

"""Per-host throttling of downloads, with a circuit breaker for hosts that keep failing."""

import asyncio
import datetime as dt
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus

import aiohttp

from dyelot.errors import PhotoError, Reason

_MAX_PAUSE_SECONDS = 120.0  # requests fail at once if a host asks for a longer pause
# A host is given up for the rest of the run when any of these counts is reached.
_MAX_CONSECUTIVE_FAILURES = 200
_MAX_INITIAL_TIMEOUTS = 3  # if the host has never replied
_MAX_CONSECUTIVE_TIMEOUTS = 32  # since the host's last reply


class HostThrottle:
    """The connection limit, pause and failure counts of one host name and port during a run."""

    def __init__(self, max_connections: int) -> None:
        self._slots = asyncio.Semaphore(max_connections)
        self._paused_until = 0.0
        self._failure_count = self._timeout_count = 0
        self._has_answered = False
        self._active_timeouts: set[asyncio.Timeout] = set()

    @property
    def _is_unresponsive(self) -> bool:
        """Whether so many requests have timed out that no more should be sent to the host."""
        return self._timeout_count >= (
            _MAX_CONSECUTIVE_TIMEOUTS if self._has_answered else _MAX_INITIAL_TIMEOUTS
        )

    @asynccontextmanager
    async def request_slot(self, timeout_seconds: float) -> AsyncIterator[None]:
        """Wait for a free connection and for any pause to end, then run the block with a timeout.

        Raises `PhotoError` if the host has failed too often to be tried again, and `TimeoutError`
        if the block is too slow.
        """
        async with self._slots:
            await self._wait_until_ready()
            try:
                async with asyncio.timeout(timeout_seconds) as timeout:
                    self._active_timeouts.add(timeout)
                    try:
                        yield
                    finally:
                        self._active_timeouts.discard(timeout)
            except TimeoutError:
                self.record_timeout()
                raise

    async def _wait_until_ready(self) -> None:
        """Sleep until the end of any pause that the server asked for with `Retry-After`.

        Raises `PhotoError` if the pause is too long, or if the host has failed too often.
        """
        while (pause := self._paused_until - time.monotonic()) > 0:
            if pause > _MAX_PAUSE_SECONDS:
                raise PhotoError(
                    Reason.HTTP_ERROR, f"the server asked for a pause of {pause:,.0f} s"
                )
            await asyncio.sleep(pause)
        if self._failure_count >= _MAX_CONSECUTIVE_FAILURES:
            raise PhotoError(
                Reason.UNREACHABLE, f"its host failed {_MAX_CONSECUTIVE_FAILURES} times in a row"
            )
        if self._is_unresponsive:
            raise PhotoError(Reason.UNREACHABLE, "its host does not answer")

    def record_timeout(self) -> None:
        """Count a timeout. After too many, time out all the host's open requests at once."""
        self._timeout_count += 1
        if self._is_unresponsive:
            for timeout in self._active_timeouts:
                if not timeout.expired():
                    timeout.reschedule(0)

    def record_failure(self) -> None:
        """Count a connection or temporary server error. After too many, the host is not tried."""
        self._failure_count += 1

    def record_reply(self, reply: aiohttp.ClientResponse, *, is_failure: bool) -> None:
        """Record a reply from the host, to decide when and whether it gets more requests.

        - A success resets the count of consecutive failures.
        - A failure pauses requests for as long as its `Retry-After` header asks.
        - A failure also adds to the count, unless it is only a rate limit (status 429, or any reply
          with `Retry-After`). Requests to the host stop when the count is too high.
        """
        self._has_answered, self._timeout_count = True, 0
        if not is_failure:
            self._failure_count = 0
            return
        self._paused_until = max(self._paused_until, time.monotonic() + _retry_after_seconds(reply))
        is_rate_limit = (
            reply.status == HTTPStatus.TOO_MANY_REQUESTS or "Retry-After" in reply.headers
        )
        if not is_rate_limit:
            self.record_failure()


def _retry_after_seconds(reply: aiohttp.ClientResponse) -> float:
    """Return the seconds to wait according to `Retry-After`, or 0 if it is absent or invalid.

    The header holds either a number of seconds or a date.
    """
    retry_after = reply.headers.get("Retry-After", "0")
    with suppress(ValueError, OverflowError):
        if retry_after[:1].isdigit():
            return float(retry_after)
        moment = parsedate_to_datetime(retry_after)  # an asctime date names no zone, and is UTC
        return moment.replace(tzinfo=moment.tzinfo or dt.UTC).timestamp() - time.time()
    return 0.0

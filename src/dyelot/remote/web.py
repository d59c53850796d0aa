"""Fetch over HTTP: politely, within limits, and never from a private address unasked."""

import asyncio
import random
import socket
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Any

import aiohttp
from yarl import URL

from dyelot.errors import PhotoError, Reason
from dyelot.remote.guard import is_allowed, is_public
from dyelot.settings import DownloadSettings

Sink = Callable[[], Callable[[bytes], object]]
"""Called at the start of each body, it returns what takes that body's bytes."""

_REDIRECTS = 10
_MOVED = (301, 302, 303, 307, 308)
_GONE = (404, 410)
_PASSING = (408, 425, 429, 500, 502, 503, 504)
_CONNECT_SECONDS = 10
_FIRST_PAUSE = 0.5  # seconds, doubled at each retry
_JITTER = 1.5  # a pause is stretched by up to this, so that retries do not come together
_LONGEST_PAUSE = 120.0  # seconds; a host that asks for more waits for the next run
_DOWN = 200  # passing failures in a row after which a host is given up for this run
_trusted: ContextVar[bool] = ContextVar("trusted", default=False)


class _PassingError(PhotoError):
    """A failure that may be over in a moment."""


def _guarded_socket(address: tuple[Any, ...]) -> socket.socket:
    """Judge the very address that is about to be connected to, whatever name led there."""
    family, kind, protocol, _name, endpoint = address  # as `socket.getaddrinfo` gives it
    ip = endpoint[0]
    if not (_trusted.get() or is_public(ip)):
        raise PhotoError(
            Reason.REFUSED, f"{ip} is a private address. Name its host with --allow-host."
        )
    return socket.socket(family, kind, protocol)


@dataclass
class _Host:
    slots: asyncio.Semaphore
    resumes: float = 0.0
    failures: int = 0

    def note_passing_failure(self, reply: aiohttp.ClientResponse) -> None:
        """Pause as asked. A host that only wants a slower pace is not failing."""
        self.resumes = max(self.resumes, time.monotonic() + _asked_pause(reply))
        throttles = reply.status == HTTPStatus.TOO_MANY_REQUESTS or "Retry-After" in reply.headers
        if not throttles:
            self.failures += 1


class Web:
    """A client for one event loop. `connections` is its limit for each host."""

    def __init__(self, settings: DownloadSettings, connections: int) -> None:
        self._settings = settings
        self._hosts: dict[str, _Host] = defaultdict(lambda: _Host(asyncio.Semaphore(connections)))
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0, socket_factory=_guarded_socket, happy_eyeballs_delay=None
            ),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
            headers={"User-Agent": "dyelot"},
        )

    async def close(self) -> None:
        await self._session.close()

    async def get(
        self, url: str, stamp: str | None, sink: Sink, most: int, seconds: float
    ) -> str | None:
        """Write a body to `sink` and return its stamp, or None if it is unchanged since `stamp`."""
        headers = _conditions(stamp)
        for attempt in range(self._settings.retries):
            try:
                return await self._follow(url, headers, sink, most, seconds)
            except _PassingError:
                await asyncio.sleep(_FIRST_PAUSE * 2**attempt * random.uniform(1, _JITTER))
        return await self._follow(url, headers, sink, most, seconds)

    async def _follow(
        self, address: str, headers: dict[str, str], sink: Sink, most: int, seconds: float
    ) -> str | None:
        try:
            url = URL(address)
            for _ in range(_REDIRECTS + 1):
                if url.scheme not in ("http", "https") or not url.host:
                    raise PhotoError(Reason.REFUSED, "it is, or leads to, no web address")
                host = self._hosts[url.host]
                async with host.slots:
                    await self._take_turn(host)
                    began = time.monotonic()
                    async with asyncio.timeout(seconds):
                        found = await self._ask(host, url, headers, sink, most)
                    seconds -= time.monotonic() - began
                if not isinstance(found, URL):
                    return found
                url = found
        except TimeoutError:
            raise PhotoError(Reason.TIMEOUT, "the reply took too long") from None
        except ValueError:
            raise PhotoError(Reason.REFUSED, "it is not a valid URL") from None
        raise PhotoError(Reason.HTTP_ERROR, f"it redirects more than {_REDIRECTS} times")

    async def _take_turn(self, host: _Host) -> None:
        while (pause := host.resumes - time.monotonic()) > 0:
            if pause > _LONGEST_PAUSE:
                raise PhotoError(
                    Reason.HTTP_ERROR, f"the server asked for a pause of {pause:,.0f} s"
                )
            await asyncio.sleep(pause)
        if host.failures >= _DOWN:
            raise PhotoError(Reason.UNREACHABLE, f"its host failed {_DOWN} times in a row")

    async def _ask(
        self, host: _Host, url: URL, headers: dict[str, str], sink: Sink, most: int
    ) -> URL | str | None:
        """Make one request. Return where it redirects to, or else what `get` returns."""
        _trusted.set(is_allowed(url.host or "", url.port, self._settings.allow_hosts))
        try:
            async with self._session.get(url, headers=headers, allow_redirects=False) as reply:
                if reply.status in _PASSING:
                    host.note_passing_failure(reply)
                    raise _PassingError(Reason.HTTP_ERROR, f"the server answered {reply.status}")
                host.failures = 0
                if reply.status in _MOVED and "Location" in reply.headers:
                    return url.join(URL(reply.headers["Location"]))
                if reply.status == HTTPStatus.NOT_MODIFIED and headers:
                    return None
                if reply.status != HTTPStatus.OK:
                    reason = Reason.MISSING if reply.status in _GONE else Reason.HTTP_ERROR
                    raise PhotoError(reason, f"the server answered {reply.status}")
                await _read(reply, sink(), most)
                return _stamp(reply)
        except aiohttp.InvalidURL:
            raise
        except aiohttp.ClientPayloadError:
            raise _PassingError(Reason.TRUNCATED, "the reply was cut short") from None
        except aiohttp.ClientError as error:
            host.failures += 1
            if isinstance(error, aiohttp.ClientConnectorError):
                raise _PassingError(Reason.UNREACHABLE, str(error)) from None
            raise _PassingError(Reason.UNREACHABLE, type(error).__name__) from None


async def _read(reply: aiohttp.ClientResponse, write: Callable[[bytes], object], most: int) -> None:
    declared = reply.content_length or 0
    size = 0
    while declared <= most and size <= most:
        chunk = await reply.content.readany()
        if not chunk:
            return
        write(chunk)
        size += len(chunk)
    reply.close()
    raise PhotoError(Reason.TOO_LARGE, f"the reply is over the limit of {most / 1e6:,.0f} MB")


def _stamp(reply: aiohttp.ClientResponse) -> str:
    """Keep the validators. A date as late as the reply cannot tell a change within that second."""
    etag = reply.headers.get("ETag", "")
    modified = reply.headers.get("Last-Modified", "")
    if modified == reply.headers.get("Date"):
        modified = ""
    stamp = f"{etag}\n{modified}"
    return stamp if stamp.isascii() else ""


def _conditions(stamp: str | None) -> dict[str, str]:
    """Return the headers that ask for a body only if it has changed since `stamp`."""
    etag, _, modified = (stamp or "").partition("\n")
    if etag:
        return {"If-None-Match": etag}
    if modified:
        return {"If-Modified-Since": modified}
    return {}


def _asked_pause(reply: aiohttp.ClientResponse) -> float:
    """Read `Retry-After`, which is a count of seconds or a date."""
    asked = reply.headers.get("Retry-After", "0")
    with suppress(ValueError):
        if asked[:1].isdigit():
            return float(asked)
        return parsedate_to_datetime(asked).timestamp() - time.time()
    return 0.0

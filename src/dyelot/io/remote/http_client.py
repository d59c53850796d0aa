"""Fetch over HTTP: politely, within limits, and never from a private address unasked."""

import asyncio
import random
import re
import ssl
import time
from collections import defaultdict
from collections.abc import Callable
from http import HTTPStatus
from string import punctuation
from typing import NamedTuple
from urllib.parse import quote, urljoin, urlsplit

import aiohttp
import xxhash
from aiohttp_socks import ProxyConnectionError, ProxyError, ProxyTimeoutError
from yarl import URL

from dyelot.errors import InputError, PhotoError, Reason
from dyelot.io.remote.sessions import Routes
from dyelot.io.remote.throttle import Host
from dyelot.settings import DownloadSettings

Sink = Callable[[], Callable[[bytes], object]]
"""Called at the start of each body, it returns what takes that body's bytes."""

_REDIRECTS = 10
_MOVED = (301, 302, 303, 307, 308)
_FOR_GOOD = (301, 308)
_GONE = (404, 410)
_PASSING = (408, 425, 429, 500, 502, 503, 504)
_FIRST_PAUSE = 0.5  # seconds, doubled at each retry
_JITTER = 1.5  # a pause is stretched by up to this, so that retries do not come together
_DAY, _SLACK = 86_400, 3600  # seconds: an hour in a cache does not make six days of a week
_SENT_AS_WRITTEN = punctuation.translate(str.maketrans("", "", '"<>'))
_BARE_PERCENT = re.compile("%(?![0-9a-fA-F]{2})")
_PROXY_IS_DOWN = (aiohttp.ClientProxyConnectionError, ProxyConnectionError, ProxyTimeoutError)
_ON_THE_WAY = (
    aiohttp.ClientError,
    ssl.SSLError,
    ConnectionError,
    EOFError,
    ProxyError,
    *_PROXY_IS_DOWN,
)


class Answer(NamedTuple):
    """What a host said of a file."""

    stamp: str | None
    """To ask with next time. None if it has not changed."""
    fresh_days: int | None
    """For how long it need not be asked for again, if the host says."""


class _PassingError(PhotoError):
    """A failure that may be over in a moment."""


def as_written(address: str) -> URL:
    """Escape only what cannot be sent. A signature covers every other letter of a URL."""
    parts, checked = urlsplit(address), URL(address)
    if checked.scheme not in ("http", "https") or not checked.host:
        raise PhotoError(Reason.REFUSED, "it is, or leads to, no web address")
    path, query = (
        quote(_BARE_PERCENT.sub("%25", part), _SENT_AS_WRITTEN, errors="surrogateescape")
        for part in (parts.path, parts.query)
    )
    return URL.build(
        scheme=checked.scheme,
        authority=checked.raw_authority,
        path=path,
        query_string=query,
        encoded=True,
    )


class Web:
    """A client for one event loop. `connections` is its limit for each host."""

    def __init__(self, settings: DownloadSettings, connections: int) -> None:
        self._settings = settings
        self._hosts: dict[tuple[str | None, int | None], Host] = defaultdict(
            lambda: Host(connections)
        )
        self._routes = Routes(settings.allow_hosts)

    async def close(self) -> None:
        await self._routes.close()

    async def get(
        self, url: str, stamp: str | None, sink: Sink, most: int, seconds: float
    ) -> Answer:
        """Write a body to `sink`, unless it is unchanged since `stamp`."""
        for attempt in range(self._settings.retries):
            try:
                return await self._follow(url, stamp, sink, most, seconds)
            except _PassingError:
                await asyncio.sleep(_FIRST_PAUSE * 2**attempt * random.uniform(1, _JITTER))
        return await self._follow(url, stamp, sink, most, seconds)

    async def _follow(
        self, address: str, stamp: str | None, sink: Sink, most: int, seconds: float
    ) -> Answer:
        """Behind a redirect, an answer is trusted no longer than the redirect allows."""
        limits: list[int] = []
        try:
            for hop in range(_REDIRECTS + 1):
                url = as_written(address)
                origin = xxhash.xxh3_64_hexdigest(str(url).encode()) if hop else ""
                headers = _conditions(stamp, origin)
                host = self._hosts[url.host, url.port]
                async with host.turn(seconds):
                    began = time.monotonic()
                    moved_to, answer = await self._ask(host, url, headers, sink, most)
                    seconds -= time.monotonic() - began
                if moved_to is None:
                    if answer.stamp and origin:
                        answer = answer._replace(stamp=f"{answer.stamp}\n{origin}")
                    if limits:
                        return answer._replace(fresh_days=min(answer.fresh_days or 0, *limits))
                    return answer
                address = urljoin(str(url), moved_to)
                if answer.fresh_days is not None:
                    limits.append(answer.fresh_days)
        except TimeoutError:
            raise PhotoError(Reason.TIMEOUT, "the reply took too long") from None
        except InputError:
            raise
        except ValueError:
            raise PhotoError(Reason.REFUSED, "it is not a valid URL") from None
        raise PhotoError(Reason.HTTP_ERROR, f"it redirects more than {_REDIRECTS} times")

    async def _ask(
        self, host: Host, url: URL, headers: dict[str, str], sink: Sink, most: int
    ) -> tuple[str | None, Answer]:
        """Make one request. Returns also where it redirects to, if it does."""
        session = await self._routes.session(url)
        try:
            async with session.get(url, headers=headers, allow_redirects=False) as reply:
                host.note_reply(reply, is_failure=reply.status in _PASSING)
                days = _fresh_days(reply)
                if reply.status in _MOVED and "Location" in reply.headers:
                    days = days if reply.status in _FOR_GOOD else days or 0
                    return reply.headers["Location"], Answer(None, days)
                if reply.status == HTTPStatus.NOT_MODIFIED and headers:
                    return None, Answer(None, days)
                if reply.status != HTTPStatus.OK:
                    raise _refusal(reply.status)
                await _read(reply, sink(), most)
                return None, Answer(_stamp(reply), days or 0)
        except aiohttp.InvalidURL:
            raise
        except aiohttp.ClientPayloadError:
            raise _PassingError(Reason.TRUNCATED, "the reply was cut short") from None
        except _ON_THE_WAY as error:
            host.note_failure()
            if isinstance(error, TimeoutError):
                host.note_silence()
            raise self._unreachable(url, error) from None

    def _unreachable(self, url: URL, error: Exception) -> PhotoError:
        """Word a failure. aiohttp's own words may quote a proxy's password."""
        proxy = self._routes.proxy(url)
        if isinstance(error.__cause__, ssl.SSLCertVerificationError):
            advice = "If your company signs it, name that authority's file in SSL_CERT_FILE."
            return PhotoError(Reason.UNREACHABLE, f"its certificate is not trusted. {advice}")
        if proxy and isinstance(error, _PROXY_IS_DOWN):
            return _PassingError(
                Reason.UNREACHABLE, f"the proxy in {proxy.variable} does not answer"
            )
        if isinstance(error, aiohttp.ClientHttpProxyError):
            return _refusal(error.status, "proxy")
        if isinstance(error, ProxyError):
            return PhotoError(Reason.UNREACHABLE, f"the proxy refused it: {error}")
        if isinstance(error, aiohttp.ClientConnectorError):
            return _PassingError(Reason.UNREACHABLE, str(error))
        return _PassingError(Reason.UNREACHABLE, type(error).__name__)


def _refusal(status: int, who: str = "server") -> PhotoError:
    if status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
        return PhotoError(Reason.HTTP_ERROR, "the proxy answered 407: it wants another login")
    kind = _PassingError if status in _PASSING else PhotoError
    reason = Reason.MISSING if status in _GONE else Reason.HTTP_ERROR
    return kind(reason, f"the {who} answered {status}")


def _fresh_days(reply: aiohttp.ClientResponse) -> int | None:
    """Read `Cache-Control`, less the time that the reply has spent in a cache."""
    rules = ",".join(reply.headers.getall("Cache-Control", [])).lower()
    if not rules:
        return None
    most = re.search(r'(?:^|[ ,])max-age="?(\d{1,10})', rules)
    if most is None or re.search("no-cache|no-store", rules):
        return 0
    age = re.fullmatch(r"\d{1,10}", reply.headers.get("Age", ""))
    seconds = int(most[1]) - (int(age[0]) if age else 0)
    return max(seconds + _SLACK, 0) // _DAY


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


def _conditions(stamp: str | None, origin: str) -> dict[str, str]:
    """Return the headers that ask for a body only if it has changed since `stamp`.

    A stamp holds only for the URL that gave it. Behind a redirect, `origin` is that one's hash.
    """
    etag, modified, its_origin, *_ = f"{stamp or ''}\n\n".split("\n")
    if its_origin != origin:
        return {}
    if etag:
        return {"If-None-Match": etag}
    if modified:
        return {"If-Modified-Since": modified}
    return {}

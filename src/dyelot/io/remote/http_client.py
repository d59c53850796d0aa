"""An HTTP client with retries, conditional requests, and limits on size, time and connections.

It refuses private addresses unless the user has allowed their host.
"""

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
from dyelot.io.remote.sessions import SessionPool
from dyelot.io.remote.throttle import HostThrottle
from dyelot.settings import DownloadSettings

Sink = Callable[[], Callable[[bytes], object]]
"""A function that is called at the start of each response body and returns its `write` function."""

_MAX_REDIRECTS = 10
_REDIRECT_STATUSES = (301, 302, 303, 307, 308)
_PERMANENT_REDIRECT_STATUSES = (301, 308)
_NOT_FOUND_STATUSES = (404, 410)
_RETRYABLE_STATUSES = (408, 425, 429, 500, 502, 503, 504)
_FIRST_BACKOFF_SECONDS = 0.5  # doubled at each retry
# Each backoff is multiplied by a random factor up to this, so that retries do not coincide.
_MAX_JITTER_FACTOR = 1.5
_SECONDS_PER_DAY = 86_400
# Added before rounding down to days, so that a week less an hour in a cache still counts as 7 days.
_FRESHNESS_SLACK_SECONDS = 3600
_UNESCAPED_CHARACTERS = punctuation.translate(str.maketrans("", "", '"<>'))
_BARE_PERCENT = re.compile("%(?![0-9a-fA-F]{2})")
_PROXY_CONNECTION_ERRORS = (
    aiohttp.ClientProxyConnectionError,
    ProxyConnectionError,
    ProxyTimeoutError,
)
_NETWORK_ERRORS = (
    aiohttp.ClientError,
    ssl.SSLError,
    ConnectionError,
    EOFError,
    ProxyError,
    *_PROXY_CONNECTION_ERRORS,
)


class CacheInfo(NamedTuple):
    """What a response says about caching the file."""

    validators: str | None
    """The ETag and Last-Modified for the next conditional request. None if no body was sent."""
    fresh_days: int | None
    """For how many days the file may be cached, or None if the server does not say."""


class RetryableError(PhotoError):
    """A temporary failure, such as status 503 or a lost connection, that is worth a retry."""


def parse_url_verbatim(address: str) -> URL:
    """Parse an HTTP URL, percent-encoding only the characters that cannot be sent as they are.

    The URL is not normalised, because changing any other character would break a signed URL.
    """
    parts, parsed = urlsplit(address), URL(address)
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise PhotoError(Reason.REFUSED, "it is, or leads to, no web address")
    path, query = (
        quote(_BARE_PERCENT.sub("%25", part), _UNESCAPED_CHARACTERS, errors="surrogateescape")
        for part in (parts.path, parts.query)
    )
    return URL.build(
        scheme=parsed.scheme,
        authority=parsed.raw_authority,
        path=path,
        query_string=query,
        encoded=True,
    )


class _Credentials:
    """The logins and cookies of one download. Each is sent only to the origin that it came from."""

    def __init__(self) -> None:
        self._logins: dict[URL, URL] = {}
        self._cookies: dict[URL, dict[str, str]] = defaultdict(dict)

    def with_login(self, url: URL) -> URL:
        """Return a URL with the login of any earlier URL of its origin, unless it has its own."""
        login = self._logins.setdefault(url.origin(), url)
        if url.raw_user is not None:
            return url
        return url.with_user(login.user).with_password(login.password) if login.user else url

    def keep_cookies(self, url: URL, reply: aiohttp.ClientResponse) -> None:
        """Remember the cookies that a redirect sets."""
        self._cookies[url.origin()] |= {
            name: own.coded_value for name, own in reply.cookies.items()
        }

    def cookie_header(self, url: URL) -> dict[str, str]:
        """Return the `Cookie` header for a URL, or no header if its origin has set none."""
        pairs = [f"{name}={value}" for name, value in self._cookies[url.origin()].items()]
        return {"Cookie": "; ".join(pairs)} if pairs else {}


class HttpClient:
    """An HTTP client for one event loop, with a limit on the connections to each host."""

    def __init__(self, settings: DownloadSettings, connections_per_host: int) -> None:
        self._settings = settings
        self._throttles: dict[tuple[str | None, int | None], HostThrottle] = defaultdict(
            lambda: HostThrottle(connections_per_host)
        )
        self._sessions = SessionPool(settings.allow_hosts)

    async def close(self) -> None:
        """Close all connections."""
        await self._sessions.close()

    async def get(
        self, url: str, validators: str | None, sink: Sink, max_bytes: int, timeout_seconds: float
    ) -> CacheInfo:
        """Download a URL, retrying temporary failures with exponential backoff.

        `sink` is called for each attempt, and returns the function that receives the bytes. With
        the `validators` (ETag, Last-Modified) of an earlier download, nothing is written if the
        file has not changed. Raises `PhotoError` if the download fails.
        """
        for attempt in range(self._settings.retries):
            try:
                return await self._get_following_redirects(
                    url, validators, sink, max_bytes, timeout_seconds
                )
            except RetryableError:
                await asyncio.sleep(
                    _FIRST_BACKOFF_SECONDS * 2**attempt * random.uniform(1, _MAX_JITTER_FACTOR)
                )
        return await self._get_following_redirects(
            url, validators, sink, max_bytes, timeout_seconds
        )

    async def _get_following_redirects(
        self,
        address: str,
        validators: str | None,
        sink: Sink,
        max_bytes: int,
        timeout_seconds: float,
    ) -> CacheInfo:
        """Make one attempt at a download, following redirects. All hops share the timeout.

        A file behind a redirect is cached for no longer than the redirect itself may be, and its
        validators are tagged with a hash of the final URL.
        """
        redirect_fresh_days: list[int] = []
        credentials = _Credentials()
        try:
            for hop in range(_MAX_REDIRECTS + 1):
                url = credentials.with_login(parse_url_verbatim(address))
                redirect_hash = xxhash.xxh3_64_hexdigest(str(url).encode()) if hop else ""
                headers = _conditional_headers(validators, redirect_hash)
                throttle = self._throttles[url.host, url.port]
                async with throttle.request_slot(timeout_seconds):
                    started = time.monotonic()
                    redirect_target, cache_info = await self._send_request(
                        throttle, url, headers, credentials, sink, max_bytes
                    )
                    timeout_seconds -= time.monotonic() - started
                if redirect_target is None:
                    if cache_info.validators and redirect_hash:
                        cache_info = cache_info._replace(
                            validators=f"{cache_info.validators}\n{redirect_hash}"
                        )
                    if redirect_fresh_days:
                        return cache_info._replace(
                            fresh_days=min(cache_info.fresh_days or 0, *redirect_fresh_days)
                        )
                    return cache_info
                address = urljoin(str(url), redirect_target)
                if cache_info.fresh_days is not None:
                    redirect_fresh_days.append(cache_info.fresh_days)
        except TimeoutError:
            raise PhotoError(Reason.TIMEOUT, "the reply took too long") from None
        except InputError:
            raise
        except ValueError:
            raise PhotoError(Reason.REFUSED, "it is not a valid URL") from None
        raise PhotoError(Reason.HTTP_ERROR, f"it redirects more than {_MAX_REDIRECTS} times")

    async def _send_request(
        self,
        throttle: HostThrottle,
        url: URL,
        headers: dict[str, str],
        credentials: _Credentials,
        sink: Sink,
        max_bytes: int,
    ) -> tuple[str | None, CacheInfo]:
        """Send one GET request, and write the body of a successful response to `sink`.

        Returns the redirect's target, or None if there is no redirect, and the caching information.
        """
        session = await self._sessions.session(url)
        try:
            async with session.get(
                url, headers=headers | credentials.cookie_header(url), allow_redirects=False
            ) as reply:
                throttle.record_reply(reply, is_failure=reply.status in _RETRYABLE_STATUSES)
                fresh_days = _fresh_days(reply)
                if reply.status in _REDIRECT_STATUSES and "Location" in reply.headers:
                    credentials.keep_cookies(url, reply)
                    if reply.status not in _PERMANENT_REDIRECT_STATUSES:
                        fresh_days = fresh_days or 0  # not cached unless the server allows it
                    return reply.headers["Location"], CacheInfo(None, fresh_days)
                if reply.status == HTTPStatus.NOT_MODIFIED and headers:
                    return None, CacheInfo(None, fresh_days)
                if reply.status != HTTPStatus.OK:
                    raise _status_error(reply.status)
                await _stream_body(reply, sink(), max_bytes)
                return None, CacheInfo(_cache_validators(reply), fresh_days or 0)
        except aiohttp.InvalidURL:
            raise
        except aiohttp.ClientPayloadError:
            raise RetryableError(Reason.TRUNCATED, "the reply was cut short") from None
        except _NETWORK_ERRORS as error:
            throttle.record_failure()
            if isinstance(error, TimeoutError):
                throttle.record_timeout()
            raise self._network_error(url, error) from None

    def _network_error(self, url: URL, error: Exception) -> PhotoError:
        """Convert a network error to a `PhotoError`, which is retryable if the cause may be brief.

        Most of aiohttp's messages are not passed on, because they may quote a proxy's password.
        """
        proxy = self._sessions.proxy(url)
        if isinstance(error.__cause__, ssl.SSLCertVerificationError):
            advice = "If your company signs it, name that authority's file in SSL_CERT_FILE."
            return PhotoError(Reason.UNREACHABLE, f"its certificate is not trusted. {advice}")
        if proxy and isinstance(error, _PROXY_CONNECTION_ERRORS):
            return RetryableError(
                Reason.UNREACHABLE, f"the proxy in {proxy.variable} does not answer"
            )
        if isinstance(error, aiohttp.ClientHttpProxyError):
            return _status_error(error.status, "proxy")
        if isinstance(error, ProxyError):
            return PhotoError(Reason.UNREACHABLE, f"the proxy refused it: {error}")
        if isinstance(error, aiohttp.ClientConnectorError):
            return RetryableError(Reason.UNREACHABLE, str(error))
        return RetryableError(Reason.UNREACHABLE, type(error).__name__)


def _status_error(status: int, responder: str = "server") -> PhotoError:
    """Return the error for an HTTP failure status. `responder` is "server" or "proxy"."""
    if status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
        return PhotoError(Reason.HTTP_ERROR, "the proxy answered 407: it wants another login")
    error_type = RetryableError if status in _RETRYABLE_STATUSES else PhotoError
    reason = Reason.MISSING if status in _NOT_FOUND_STATUSES else Reason.HTTP_ERROR
    return error_type(reason, f"the {responder} answered {status}")


def _fresh_days(reply: aiohttp.ClientResponse) -> int | None:
    """Return for how many whole days a response may be cached, or None without `Cache-Control`.

    The lifetime is `max-age` minus `Age`, the time that the response has already spent in a cache.
    """
    directives = ",".join(reply.headers.getall("Cache-Control", [])).lower()
    if not directives:
        return None
    max_age = re.search(r'(?:^|[ ,])max-age="?(\d{1,10})', directives)
    if max_age is None or re.search("no-cache|no-store", directives):
        return 0
    age = re.fullmatch(r"\d{1,10}", reply.headers.get("Age", ""))
    remaining_seconds = int(max_age[1]) - (int(age[0]) if age else 0)
    return max(remaining_seconds + _FRESHNESS_SLACK_SECONDS, 0) // _SECONDS_PER_DAY


async def _stream_body(
    reply: aiohttp.ClientResponse, write: Callable[[bytes], object], max_bytes: int
) -> None:
    """Pass a response's body to `write` in chunks, and raise if it is larger than `max_bytes`."""
    declared_size = reply.content_length or 0
    size = 0
    while declared_size <= max_bytes and size <= max_bytes:
        chunk = await reply.content.readany()
        if not chunk:
            return
        write(chunk)
        size += len(chunk)
    reply.close()
    raise PhotoError(Reason.TOO_LARGE, f"the reply is over the limit of {max_bytes / 1e6:,.0f} MB")


def _cache_validators(reply: aiohttp.ClientResponse) -> str:
    """Return a response's ETag and Last-Modified on two lines, or "" if they are not ASCII.

    Last-Modified is left out if it equals the response's Date, because it could not reveal another
    change within that same second.
    """
    etag = reply.headers.get("ETag", "")
    modified = reply.headers.get("Last-Modified", "")
    if modified == reply.headers.get("Date"):
        modified = ""
    validators = f"{etag}\n{modified}"
    return validators if validators.isascii() else ""


def _conditional_headers(validators: str | None, redirect_hash: str) -> dict[str, str]:
    """Return the headers of a conditional request: If-None-Match, If-Modified-Since, or none.

    `redirect_hash` is the hash of the URL that a redirect has led to, or "" without a redirect.
    `validators` comes from the last download, and has three lines: its ETag, its Last-Modified date
    and its own redirect hash. Validators apply only to the URL that sent them, so there are no
    headers if the two hashes differ.
    """
    etag, modified, stored_hash, *_ = f"{validators or ''}\n\n".split("\n")
    if stored_hash != redirect_hash:
        return {}
    if etag:
        return {"If-None-Match": etag}
    if modified:
        return {"If-Modified-Since": modified}
    return {}

"""Reach a URL, directly or through a proxy, and never a private address unasked."""

import asyncio
import socket
from collections.abc import Collection
from contextvars import ContextVar
from typing import Any

import aiohttp
from aiohttp_socks import ProxyConnector
from yarl import URL

from dyelot.errors import PhotoError, Reason
from dyelot.io.remote.guard import is_allowed, is_internal_name, is_public
from dyelot.io.remote.proxies import Proxy, proxy_for, trusted_authorities

_CONNECT_SECONDS, _SOCKS_PORT = 10, 1080
_trusted: ContextVar[bool] = ContextVar("trusted", default=False)


def _private(host: str) -> PhotoError:
    return PhotoError(
        Reason.REFUSED, f"{host} is a private address. Name its host with --allow-host."
    )


def _guarded_socket(address: tuple[Any, ...]) -> socket.socket:
    """Judge the very address that is about to be connected to, whatever name led there."""
    family, kind, protocol, _name, endpoint = address  # as `socket.getaddrinfo` gives it
    if not (_trusted.get() or is_public(endpoint[0])):
        raise _private(endpoint[0])
    return socket.socket(family, kind, protocol)


async def _private_address(host: str) -> str | None:
    """Look a host up here, since a proxy hides what it connects to. It may know more names."""
    if is_internal_name(host):
        return host
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host.rstrip("."), None)
    except OSError:
        return None
    addresses = (str(endpoint[0]) for *_, endpoint in found)
    return next((address for address in addresses if not is_public(address)), None)


class Routes:
    """A session for each way out, on one event loop."""

    def __init__(self, allowed: Collection[str]) -> None:
        self._allowed = allowed
        self._authorities = trusted_authorities()
        self._proxies: dict[URL, Proxy | None] = {}  # by origin
        self._sessions: dict[Proxy | None, aiohttp.ClientSession] = {}
        self._lookups: dict[str, asyncio.Task[str | None]] = {}

    def proxy(self, url: URL) -> Proxy | None:
        origin = url.origin()
        if origin not in self._proxies:
            self._proxies[origin] = proxy_for(url)
        return self._proxies[origin]

    async def session(self, url: URL) -> aiohttp.ClientSession:
        """Return the session through which this task may ask for a URL, or refuse it."""
        host, proxy = url.raw_host or "", self.proxy(url)
        is_trusted = is_allowed(url.host or "", url.port, self._allowed)
        _trusted.set(is_trusted)
        if proxy and not is_trusted:
            if host not in self._lookups:
                self._lookups[host] = asyncio.create_task(_private_address(host))
            if address := await asyncio.shield(self._lookups[host]):
                raise _private(address)
        if proxy not in self._sessions:
            self._sessions[proxy] = self._open(proxy)
        return self._sessions[proxy]

    def _open(self, proxy: Proxy | None) -> aiohttp.ClientSession:
        options: dict[str, Any] = {"limit": 0, "ssl": self._authorities}
        connector: aiohttp.TCPConnector
        if proxy is None:
            options |= {"socket_factory": _guarded_socket, "happy_eyeballs_delay": None}
        if proxy and proxy.is_socks:
            address = str(proxy.url.with_port(proxy.url.port or _SOCKS_PORT))
            connector = ProxyConnector.from_url(address, rdns=True, **options)
        else:
            connector = aiohttp.TCPConnector(**options)
        return aiohttp.ClientSession(
            connector=connector,
            proxy=proxy.url if proxy and not proxy.is_socks else None,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
            headers={"User-Agent": "dyelot"},
        )

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()

"""HTTP sessions, direct or through a proxy, that refuse private addresses unless allowed."""

import asyncio
import socket
from collections.abc import Collection
from contextvars import ContextVar
from typing import Any

import aiohttp
from aiohttp_socks import ProxyConnector
from yarl import URL

from dyelot.errors import PhotoError, Reason
from dyelot.io.remote.private_addresses import is_allowed_host, is_internal_name, is_public_address
from dyelot.io.remote.proxies import Proxy, create_ssl_context, proxy_for

_CONNECT_TIMEOUT_SECONDS = 10
_DEFAULT_SOCKS_PORT = 1080
_MAX_HEADER_BYTES = 100 * 1024  # as in curl
# Whether the user allowed the host that the current asyncio task is about to connect to.
_host_is_allowed: ContextVar[bool] = ContextVar("host_is_allowed", default=False)


def _private_address_error(host: str) -> PhotoError:
    """Return the error for a download from a local or intranet address that is not allowed."""
    return PhotoError(
        Reason.REFUSED, f"{host} is a private address. Name its host with --allow-host."
    )


def _create_checked_socket(address_info: tuple[Any, ...]) -> socket.socket:
    """Create a socket for a connection, or raise if its address is private and not allowed.

    The check is on the resolved IP address, so no DNS name can be used to get around it.
    """
    family, socket_type, protocol, _name, endpoint = address_info  # from `socket.getaddrinfo`
    if not (_host_is_allowed.get() or is_public_address(endpoint[0])):
        raise _private_address_error(endpoint[0])
    return socket.socket(family, socket_type, protocol)


async def _find_private_address(host: str) -> str | None:
    """Return the private (local or intranet) address that a host leads to, or else None.

    An intranet name, such as `files.lan`, is itself returned. A proxy hides the address that it
    connects to, so any other name is resolved on this machine first. A name that does not resolve
    here gives None, because the proxy may be able to resolve it.
    """
    if is_internal_name(host):
        return host
    try:
        address_infos = await asyncio.get_running_loop().getaddrinfo(host.rstrip("."), None)
    except OSError:
        return None
    addresses = (str(endpoint[0]) for *_, endpoint in address_infos)
    return next((address for address in addresses if not is_public_address(address)), None)


class SessionPool:
    """One aiohttp session for each proxy and one for direct connections, on one event loop."""

    def __init__(self, allowed_hosts: Collection[str]) -> None:
        self._allowed_hosts = allowed_hosts
        self._ssl_context = create_ssl_context()
        self._proxies: dict[URL, Proxy | None] = {}  # by origin
        self._sessions: dict[Proxy | None, aiohttp.ClientSession] = {}
        self._dns_lookups: dict[str, asyncio.Task[str | None]] = {}

    def proxy(self, url: URL) -> Proxy | None:
        """Return the proxy for a URL, or None for a direct connection. It is cached by origin."""
        origin = url.origin()
        if origin not in self._proxies:
            self._proxies[origin] = proxy_for(url)
        return self._proxies[origin]

    async def session(self, url: URL) -> aiohttp.ClientSession:
        """Return the session with which the current task should request a URL.

        A private address that the user has not allowed raises `PhotoError`: here if the request
        goes through a proxy, and otherwise when the session connects.
        """
        host, proxy = url.raw_host or "", self.proxy(url)
        user_allows_host = is_allowed_host(url.host or "", url.port, self._allowed_hosts)
        _host_is_allowed.set(user_allows_host)
        if proxy and not user_allows_host:
            if host not in self._dns_lookups:
                self._dns_lookups[host] = asyncio.create_task(_find_private_address(host))
            if address := await asyncio.shield(self._dns_lookups[host]):
                raise _private_address_error(address)
        if proxy not in self._sessions:
            self._sessions[proxy] = self._create_session(proxy)
        return self._sessions[proxy]

    def _create_session(self, proxy: Proxy | None) -> aiohttp.ClientSession:
        """Create a session that goes through `proxy`, or that connects directly if it is None."""
        options: dict[str, Any] = {"limit": 0, "ssl": self._ssl_context}
        connector: aiohttp.TCPConnector
        if proxy is None:
            options |= {"socket_factory": _create_checked_socket, "happy_eyeballs_delay": None}
        if proxy and proxy.is_socks:
            address = str(proxy.url.with_port(proxy.url.port or _DEFAULT_SOCKS_PORT))
            connector = ProxyConnector.from_url(address, rdns=True, **options)
        else:
            connector = aiohttp.TCPConnector(**options)
        return aiohttp.ClientSession(
            connector=connector,
            proxy=proxy.url if proxy and not proxy.is_socks else None,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_TIMEOUT_SECONDS),
            headers={"User-Agent": "dyelot"},
            max_line_size=_MAX_HEADER_BYTES,
            max_field_size=_MAX_HEADER_BYTES,
        )

    async def close(self) -> None:
        """Close every session and its connections."""
        for session in self._sessions.values():
            await session.close()

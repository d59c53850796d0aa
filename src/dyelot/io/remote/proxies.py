"""Which proxy a URL goes through, and which authorities are trusted, by the usual variables."""

import os
import ssl
from contextlib import suppress
from ipaddress import ip_address, ip_network
from typing import NamedTuple
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import certifi
from yarl import URL

from dyelot.errors import InputError
from dyelot.io.proxy_variables import variable

_SOCKS = {
    "socks": "socks5",
    "socks5": "socks5",
    "socks5h": "socks5",
    "socks4": "socks4",
    "socks4a": "socks4",
}
_BUNDLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


class Proxy(NamedTuple):
    """A proxy. Its URL may hold a password, so messages name only its variable."""

    variable: str
    url: URL

    @property
    def is_socks(self) -> bool:
        return self.url.scheme in _SOCKS


def proxy_for(url: URL) -> Proxy | None:
    """Return None for a host in `NO_PROXY`, and for loopback: a proxy's is another machine."""
    name = next(filter(variable, (f"{url.scheme}_proxy", "all_proxy")), None)
    if name is None or _is_exempt(url):
        return None
    address = variable(name)
    with suppress(ValueError):
        proxy = URL(address if "://" in address else f"http://{address}")
        f"{proxy.user}{proxy.password}".encode("latin-1")  # all that a login can be sent in
        is_split = "@" in f"{proxy.path_qs}{proxy.fragment}"  # by a / or # in its password
        if proxy.host and proxy.scheme in ("http", "https", *_SOCKS) and not is_split:
            return Proxy(name.upper(), proxy.with_scheme(_SOCKS.get(proxy.scheme, proxy.scheme)))
    raise InputError(
        f"{name.upper()} is no proxy's address, such as http://proxy.example:8080. A login must "
        "be in Latin-1, with signs such as / escaped (%2F)."
    )


def _is_exempt(url: URL) -> bool:
    host, exempt = url.host or "", variable("no_proxy").replace("*.", ".")
    if host == "localhost" or proxy_bypass_environment(f"{host}:{url.port}", {"no": exempt}):
        return True
    try:
        address = ip_address(host)
    except ValueError:
        return False
    for entry in exempt.split(","):
        with suppress(ValueError):
            if address in ip_network(entry.strip(), strict=False):
                return True
    return address.is_loopback


def trusted_authorities() -> ssl.SSLContext:
    """Trust the system's, and the bundles that the variables name, or else Mozilla's."""
    context = ssl.create_default_context()
    named = {name: os.environ[name] for name in _BUNDLES if os.environ.get(name)}
    for name, path in (named or {"certifi": certifi.where()}).items():
        try:
            if os.path.isdir(path):
                context.load_verify_locations(capath=path)
            else:
                context.load_verify_locations(path)
        except OSError:
            raise InputError(f"{name} names {path}, which is no file of certificates") from None
    return context

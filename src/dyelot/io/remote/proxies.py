"""Read the proxy and the trusted certificate authorities from the usual environment variables."""

import os
import ssl
from contextlib import suppress
from ipaddress import ip_address, ip_network
from typing import NamedTuple
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import certifi
from yarl import URL

from dyelot.errors import InputError
from dyelot.io.proxy_variables import read_proxy_variable

_SOCKS_SCHEMES = {
    "socks": "socks5",
    "socks5": "socks5",
    "socks5h": "socks5",
    "socks4": "socks4",
    "socks4a": "socks4",
}
_CA_BUNDLE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


class Proxy(NamedTuple):
    """A configured proxy. Its URL may hold a password, so messages name only its variable."""

    variable: str
    """The name of the environment variable, such as `HTTPS_PROXY`."""
    url: URL

    @property
    def is_socks(self) -> bool:
        """Whether this is a SOCKS proxy, as opposed to an HTTP proxy."""
        return self.url.scheme in _SOCKS_SCHEMES


def proxy_for(url: URL) -> Proxy | None:
    """Return the proxy that the environment sets for a URL, or None for a direct connection.

    Hosts in `NO_PROXY` are reached directly. So are loopback addresses, because a proxy would take
    them to mean its own machine. Raises `InputError` if the proxy's address is invalid.
    """
    variable_name = next(filter(read_proxy_variable, (f"{url.scheme}_proxy", "all_proxy")), None)
    if variable_name is None or _bypasses_proxy(url):
        return None
    address = read_proxy_variable(variable_name)
    with suppress(ValueError):
        proxy = URL(address if "://" in address else f"http://{address}")
        # A login is sent as Latin-1, so this raises a ValueError for any other character.
        f"{proxy.user}{proxy.password}".encode("latin-1")
        # An unescaped / or # in the password moves the rest of the login into the path.
        is_misparsed = "@" in f"{proxy.path_qs}{proxy.fragment}"
        if proxy.host and proxy.scheme in ("http", "https", *_SOCKS_SCHEMES) and not is_misparsed:
            return Proxy(
                variable_name.upper(),
                proxy.with_scheme(_SOCKS_SCHEMES.get(proxy.scheme, proxy.scheme)),
            )
    raise InputError(
        f"{variable_name.upper()} is not a valid proxy address. Set it to a URL such as "
        "http://proxy.example:8080. A user name or password in the URL may use only Latin-1 "
        "characters, and special characters must be percent-encoded, such as %2F for /."
    )


def _bypasses_proxy(url: URL) -> bool:
    """Return whether a URL's host is loopback, or matches a name or IP range in `NO_PROXY`."""
    host, no_proxy = url.host or "", read_proxy_variable("no_proxy").replace("*.", ".")
    if host == "localhost" or proxy_bypass_environment(f"{host}:{url.port}", {"no": no_proxy}):
        return True
    try:
        address = ip_address(host)
    except ValueError:
        return False
    for entry in no_proxy.split(","):
        with suppress(ValueError):
            if address in ip_network(entry.strip(), strict=False):
                return True
    return address.is_loopback


def create_ssl_context() -> ssl.SSLContext:
    """Return an SSL context that trusts the system's certificate authorities and CA bundles.

    The bundles are those that `SSL_CERT_FILE`, `REQUESTS_CA_BUNDLE` and `CURL_CA_BUNDLE` name. If
    none of these variables is set, Mozilla's bundle from certifi is used.
    """
    context = ssl.create_default_context()
    bundles = {name: os.environ[name] for name in _CA_BUNDLE_VARIABLES if os.environ.get(name)}
    for name, path in (bundles or {"certifi": certifi.where()}).items():
        try:
            if os.path.isdir(path):
                context.load_verify_locations(capath=path)
            else:
                context.load_verify_locations(path)
        except OSError:
            raise InputError(
                f"the environment variable {name} names {path}, which cannot be read as a file of "
                "CA certificates. Set the variable to a PEM file of certificates, or unset it."
            ) from None
    return context

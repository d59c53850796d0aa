"""Recognise private addresses, to prevent server-side request forgery (SSRF).

A URL in a listing must not make dyelot connect to a machine inside the user's network.
"""

from collections.abc import Collection
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_NAT64_NETWORK = ip_network("64:ff9b::/96")
_INTERNAL_TOP_LEVEL_DOMAINS = (
    "localhost",
    "local",
    "localdomain",
    "internal",
    "intranet",
    "lan",
    "corp",
    "home",
    "arpa",
)


def is_public_address(address: str) -> bool:
    """Return whether an IP address is on the public internet.

    An IPv6 address that embeds an IPv4 address is judged by the IPv4 address.
    """
    parsed = ip_address(address.partition("%")[0])
    if isinstance(parsed, IPv6Address):
        embedded = _embedded_ipv4(parsed)
        if embedded is not None:
            return is_public_address(str(embedded))
        if parsed.is_site_local:
            return False
    return parsed.is_global and not (parsed.is_multicast or parsed.is_reserved)


def _embedded_ipv4(address: IPv6Address) -> IPv4Address | None:
    """Return the IPv4 address inside a NAT64, IPv4-mapped or 6to4 address, or else None."""
    if address in _NAT64_NETWORK:
        return IPv4Address(int(address) - int(_NAT64_NETWORK.network_address))
    return address.ipv4_mapped or address.sixtofour


def is_allowed_host(host: str, port: int | None, allowed: Collection[str]) -> bool:
    """Return whether the user's allowlist names this host, either alone or as `host:port`.

    Names are compared as text, and are never resolved through DNS.
    """
    accepted_forms = {host, f"[{host}]", f"{host}:{port}", f"[{host}]:{port}"}
    return any(name.lower() in accepted_forms for name in allowed)


def is_internal_name(host: str) -> bool:
    """Return whether a host name is an intranet name: it has no dot, or ends in `.lan` or similar.

    An IPv6 address has no dot either, but does not count as such a name.
    """
    _, dot, top_level_domain = host.lower().rstrip(".").rpartition(".")
    return ":" not in host and (not dot or top_level_domain in _INTERNAL_TOP_LEVEL_DOMAINS)

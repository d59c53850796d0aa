"""Keep a listing from aiming dyelot at the inside of the user's network."""

from collections.abc import Collection
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_NAT64 = ip_network("64:ff9b::/96")
_INTERNAL = (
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


def is_public(address: str) -> bool:
    """Whether an IP address is on the open internet, and carries no private one within it."""
    found = ip_address(address.partition("%")[0])
    if isinstance(found, IPv6Address):
        carried = _carried(found)
        if carried is not None:
            return is_public(str(carried))
        if found.is_site_local:
            return False
    return found.is_global and not (found.is_multicast or found.is_reserved)


def _carried(address: IPv6Address) -> IPv4Address | None:
    """Return the IPv4 address that an IPv6 one stands for, if any."""
    if address in _NAT64:
        return IPv4Address(int(address) - int(_NAT64.network_address))
    return address.ipv4_mapped or address.sixtofour


def is_allowed(host: str, port: int | None, allowed: Collection[str]) -> bool:
    """Whether the user named this host, by itself or with this port. Names are never resolved."""
    spellings = {host, f"[{host}]", f"{host}:{port}", f"[{host}]:{port}"}
    return any(name.lower() in spellings for name in allowed)


def is_internal_name(host: str) -> bool:
    """Whether a name is of a kind that the open internet does not have. An IPv6 address is none."""
    _, dot, last = host.lower().rstrip(".").rpartition(".")
    return ":" not in host and (not dot or last in _INTERNAL)

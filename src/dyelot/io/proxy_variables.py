"""The usual proxy variables, and how dyelot's own traffic is kept from them."""

import os
import re

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_PROXIES = ("http_proxy", "https_proxy", "all_proxy")
_KNOWN_TO_PREFECT = ("http", "https", "socks5", "socks5h")
_IPV6_FORM = re.compile(r"\[|:.*:.*/")  # in brackets, or a range
_SET_ASIDE = "DYELOT_"


def variable(name: str) -> str:
    """Return a variable in either letter case, the lower first, as curl reads them."""
    spellings = (prefix + each for prefix in (_SET_ASIDE, "") for each in (name, name.upper()))
    return next(filter(None, map(os.environ.get, spellings)), "").strip()


def keep_loopback_direct() -> None:
    """Have every library reach this machine without a proxy: Prefect's, Dask's and S3's clients."""
    if not any(map(variable, _PROXIES)) or variable("no_proxy") == "*":
        return
    hosts = [host.strip() for host in variable("no_proxy").split(",") if host.strip()]
    os.environ["no_proxy"] = ",".join(dict.fromkeys([*hosts, *_LOOPBACK]))


def set_aside_unknown_proxies() -> None:
    """Prefect's client fails on a proxy or exemption that it cannot read, even if unused."""
    exempt = variable("no_proxy")
    readable = [host for host in exempt.split(",") if not _IPV6_FORM.search(host)]
    if readable != exempt.split(","):
        os.environ[f"{_SET_ASIDE}no_proxy"] = exempt
        os.environ["no_proxy"] = ",".join([*readable, *_LOOPBACK])
    for name in (*_PROXIES, *map(str.upper, _PROXIES)):
        scheme, found, _ = os.environ.get(name, "").partition("://")
        if found and scheme.lower() not in _KNOWN_TO_PREFECT:
            os.environ[_SET_ASIDE + name] = os.environ.pop(name)

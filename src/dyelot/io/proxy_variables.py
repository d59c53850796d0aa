"""Read the standard proxy variables, and adjust them so that Prefect's client can work."""

import os
import re

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")
_SCHEMES_PREFECT_SUPPORTS = ("http", "https", "socks5", "socks5h")
_IPV6_BRACKETS_OR_RANGE = re.compile(r"\[|:.*:.*/")
_HIDDEN_PREFIX = "DYELOT_"  # a variable with this prefix is read by dyelot, but not by Prefect


def read_proxy_variable(name: str) -> str:
    """Return the value of a proxy environment variable such as `no_proxy`, or "" if it is unset.

    The lower-case name takes precedence over the upper-case name, as in curl. A value that
    `hide_unsupported_proxy_settings` saved under a `DYELOT_` name takes precedence over both.
    """
    spellings = (prefix + form for prefix in (_HIDDEN_PREFIX, "") for form in (name, name.upper()))
    return next(filter(None, map(os.environ.get, spellings)), "").strip()


def exempt_loopback_from_proxies() -> None:
    """Add the loopback addresses to `no_proxy`, if any proxy is set.

    The clients of Prefect, Dask and S3 then connect directly to servers on this machine.
    """
    if (
        not any(map(read_proxy_variable, _PROXY_VARIABLES))
        or read_proxy_variable("no_proxy") == "*"
    ):
        return
    hosts = [host.strip() for host in read_proxy_variable("no_proxy").split(",") if host.strip()]
    os.environ["no_proxy"] = ",".join(dict.fromkeys([*hosts, *_LOOPBACK]))


def hide_unsupported_proxy_settings() -> None:
    """Hide the proxy settings that Prefect's client cannot parse, and would fail on even if unused.

    These are a proxy URL with an unknown scheme, and a bracketed IPv6 address or an IPv6 range in
    `no_proxy`. Each original value moves to a `DYELOT_` variable, which dyelot's downloads read.
    """
    no_proxy = read_proxy_variable("no_proxy")
    supported_hosts = [
        host for host in no_proxy.split(",") if not _IPV6_BRACKETS_OR_RANGE.search(host)
    ]
    if supported_hosts != no_proxy.split(","):
        os.environ[f"{_HIDDEN_PREFIX}no_proxy"] = no_proxy
        os.environ["no_proxy"] = ",".join([*supported_hosts, *_LOOPBACK])
    for name in (*_PROXY_VARIABLES, *map(str.upper, _PROXY_VARIABLES)):
        scheme, separator, _ = os.environ.get(name, "").partition("://")
        if separator and scheme.lower() not in _SCHEMES_PREFECT_SUPPORTS:
            os.environ[_HIDDEN_PREFIX + name] = os.environ.pop(name)

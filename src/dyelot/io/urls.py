"""What of a URL may be written down.

Secrets go by too many names to list. So the rule is the other way round: a value is published
only if its parameter is known to be harmless, and it is too short and plain to be a token.
"""

import re
from typing import NamedTuple
from urllib.parse import quote

HIDDEN = "***"

VERSION = "v|ver|version|rev"
_SIZE = "w|h|width|height|wid|hei|sw|sh|imwidth|dpr|q|qlt|quality"
_FORMAT = "size|scale|fit|crop|pad|fm|fmt|format|auto"
RENDITION = f"{VERSION}|{_SIZE}|{_FORMAT}"
"""Parameters that choose a photo's version, size or format, and not which photo it is."""
_SUBJECT = "sku|colou?r|colou?rcode|design|variant|view|page|date"
_WORD, _NUMBER = "[a-z0-9.,:_-]{0,20}", "[0-9.]{1,14}"
HARMLESS = rf"(?:(?:{VERSION}|{_FORMAT}|{_SUBJECT})={_WORD}|(?:{_SIZE}|id)={_NUMBER})"
"""A whole `name=value` that may be published, in any letter case. Polars reads this too."""
SECRET_SEGMENT = (
    r"/(?:s--[\w-]+--"  # Cloudinary's signature
    r"|\(\w\([^/]*\)\)"  # ASP.NET's session
    r"|(?:token|key|sig|auth)\w*:[^/]+)"
)
"""The few folders of a path that are known for secrets by their form. Polars reads this too."""

_HARMLESS = re.compile(HARMLESS, re.IGNORECASE)
_NAME_AND_VALUE = re.compile(r"([a-z_][\w.\[\]-]{0,30})=[^=].*", re.IGNORECASE | re.DOTALL)
_LOGIN = re.compile(r"(^//|://)(?:[^/?#]*@|[^/:@\[]+:\d*[^\d/@][^@]*@)")  # a password may hold a /
_IN_QUERY = re.compile(r"[^?&;#]+")
_IN_PATH = re.compile(
    r"(?<=%3F).+"  # the query of a URL within this one
    r"|(?<=[/;~&,])[a-z_][\w.-]{0,30}=[^/;,~&]+"  # ;sid=..., or /exp=...~hmac=.../
    r"|(?<=;)[^/;.]+(?=$|;)"  # a bare token after a semicolon
    rf"|(?<=/){SECRET_SEGMENT.removeprefix('/')}",
    re.IGNORECASE,
)
_URL_IN_TEXT = re.compile(r"[a-z][a-z0-9]*://\S*[^\s.,:;)'\"]", re.IGNORECASE)


class SplitUrl(NamedTuple):
    """A location, parted into what may be published and what may not."""

    public: str
    hidden: list[str]
    """Each parameter whose value was taken out, whole. A login is simply dropped."""


def is_url(location: str) -> bool:
    """Tell `scheme://...` from a path."""
    scheme, found, _ = location.partition("://")
    return bool(found) and scheme.isalnum()


def is_http(location: str) -> bool:
    """Whether a location is an HTTP address."""
    return location.lower().startswith(("http://", "https://"))


def split_secrets(location: str, *, web: bool) -> SplitUrl:
    """Take the secrets out of a URL, which may be a relative one.

    Off the `web`, `#`, `;` and `=` are ordinary letters of a name, so only `?name=` starts a query.
    """
    hidden = []

    def publish(found: re.Match[str]) -> str:
        parameter = found[0]
        if _HARMLESS.fullmatch(parameter):
            return parameter
        hidden.append(parameter)
        named = _NAME_AND_VALUE.fullmatch(parameter)
        return f"{named[1]}={HIDDEN}" if named else HIDDEN

    location = _LOGIN.sub(r"\1", location)
    query = re.search(r"[?#]" if web else r"\?[^/]*=", location)
    start = query.start() if query else len(location)
    path = _IN_PATH.sub(publish, location[:start]) if web else location[:start]
    return SplitUrl(path + _IN_QUERY.sub(publish, location[start:]), hidden)


def escape_spaces(location: str) -> str:
    """Spell a web address as it is sent, so that a message shows where it ends. `{date}` stays."""
    if not is_http(location):
        return location
    return re.sub(r"(\{[^}]*\})|\s", lambda found: found[1] or quote(found[0]), location)


def redact_url(location: str) -> str:
    """Return a path as it is, and a URL without its secrets."""
    if not is_url(location):
        return location
    return split_secrets(location, web=is_http(location)).public


def redact_text(text: str) -> str:
    """Take the secrets out of any URLs in a text."""
    if "://" not in text:
        return text
    return _URL_IN_TEXT.sub(lambda found: redact_url(found[0]), text)

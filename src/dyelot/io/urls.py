"""URL redaction: remove passwords, tokens and signatures before a URL is stored or shown.

Secret parameters have too many names to list, so redaction uses an allowlist. A value is kept only
if its parameter is known to be harmless and the value is too short and plain to be a token.
"""

import os
import re
from typing import NamedTuple
from urllib.parse import quote

REDACTED = "***"

VERSION_PARAMETERS = "v|ver|version|rev"
_SIZE_PARAMETERS = "w|h|width|height|wid|hei|sw|sh|imwidth|dpr|q|qlt|quality"
_FORMAT_PARAMETERS = "size|scale|fit|crop|pad|fm|fmt|format|auto"
RENDITION_PARAMETERS = f"{VERSION_PARAMETERS}|{_SIZE_PARAMETERS}|{_FORMAT_PARAMETERS}"
"""A regex for the URL parameters that choose a photo's version, size or format.

URLs that differ only in these parameters show the same photo.
"""
_CONTENT_PARAMETERS = "sslmode|sku|colou?r|colou?rcode|design|variant|view|page|date"
_SHORT_WORD, _SHORT_NUMBER = "[a-z0-9.,:_-]{0,20}", "[0-9.]{1,14}"
SAFE_PARAMETER = (
    rf"(?:(?:{VERSION_PARAMETERS}|{_FORMAT_PARAMETERS}|{_CONTENT_PARAMETERS})={_SHORT_WORD}"
    rf"|(?:{_SIZE_PARAMETERS}|id)={_SHORT_NUMBER})"
)
"""A regex for a whole `name=value` that needs no redaction. Match it case-insensitively.

Polars uses this pattern too, so it must be valid for both regex engines.
"""
SECRET_SEGMENT = (
    r"/(?:s--[\w-]+--"  # Cloudinary's signature
    r"|\(\w\([^/]*\)\)"  # ASP.NET's session
    r"|(?:token|key|sig|auth)\w*:[^/]+)"
)
"""A regex for the path segments whose form shows that they are secrets. Polars uses it too."""

_SAFE_PARAMETER_REGEX = re.compile(SAFE_PARAMETER, re.IGNORECASE)
_NAME_AND_VALUE = re.compile(r"([a-z_][\w.\[\]-]{0,30})=[^=].*", re.IGNORECASE | re.DOTALL)
# Matches `user:password@`. The second alternative allows for a password that contains a slash.
_LOGIN = re.compile(r"(^//|://)(?:[^/?#]*@|[^/:@\[]+:\d*[^\d/@][^@]*@)")
_QUERY_PARAMETER = re.compile(r"[^?&;#]+")
_PATH_PARAMETER = re.compile(
    r"(?<=%3F).+"  # the query of a percent-encoded URL inside the path
    r"|(?<=[/;~&,])[a-z_][\w.-]{0,30}=[^/;,~&]+"  # ;sid=..., or /exp=...~hmac=.../
    r"|(?<=;)[^/;.]+(?=$|;)"  # a bare token after a semicolon
    rf"|(?<=/){SECRET_SEGMENT.removeprefix('/')}",
    re.IGNORECASE,
)
_COLLAPSED_SCHEME = re.compile(r"^(https?|s3|gs|az|postgres(?:ql)?|mysql):/(?!/)", re.IGNORECASE)
_URL_IN_TEXT = re.compile(r"[a-z][a-z0-9]*://\S*[^\s.,:;)'\"]", re.IGNORECASE)
_DATABASE_URL = re.compile(r"(postgres(ql)?|mysql|mariadb)(\+\w+)?://", re.IGNORECASE)
SECRET_PLACEHOLDER = re.compile(r"\$\{(?P<block>secret:)?(?P<name>[\w-]+)\}")
"""`${NAME}` stands for an environment variable, and `${secret:NAME}` for a Prefect Secret block."""
_WEB_PATH = re.compile(r"([^/]*//[^/?#]*)([^?#]*)(.*)", re.DOTALL)
_DATE = r"(?:\{date[^}]*\}|(?:19|20)\d\d(?:[-_]?[01]\d(?:[-_]?[0-3]\d)?)?|\d\d?)"
_HARMLESS_FOLDER = re.compile(rf"(?:{_DATE}|\*\*\*)?")
_PLAIN_FILE_NAME = re.compile(
    rf"(?:(?:{_DATE}|(?:[A-Z]?[a-z]{{1,14}}|[A-Z]{{1,6}})\d?)(?:[-_.]|%20|$))*(?:[;%].*\*\*\*)?"
)
_MIN_TOKEN_LENGTH = 6
_USUAL_FOLDERS = """assets catalog catalogue content download downloads export exports images photos
    product products public static uploads wp-content""".split()  # noqa: SIM905


class SplitUrl(NamedTuple):
    """A redacted URL, and the secret parameters that were removed from it."""

    public: str
    """The URL with each secret replaced by `***`, and without any user name or password."""
    secret_parameters: list[str]
    """The original text of each redacted parameter. The login is not included."""


def is_url(location: str) -> bool:
    """Return whether a location has the form `scheme://...`, as opposed to a local path."""
    scheme, separator, _ = location.partition("://")
    return bool(separator) and scheme.replace("+", "").isalnum()


def is_http(location: str) -> bool:
    """Return whether a location is an http or https URL."""
    return location.lower().startswith(("http://", "https://"))


def is_database_url(location: str) -> bool:
    """Return whether a location is the URL of a PostgreSQL or a MySQL server."""
    return bool(_DATABASE_URL.match(location))


def split_secrets(location: str, *, web: bool) -> SplitUrl:
    """Redact an absolute or relative URL, and return it with the secret parameters that it had.

    Every parameter counts as secret unless it is known to be harmless, such as `width=800`. A user
    name and password are dropped, and are not returned.

    `web` says that the URL is an HTTP one. In other locations, such as S3 keys, `#`, `;` and `=`
    are ordinary characters of a file name, so only `?name=` starts a query.
    """
    secret_parameters = []

    def redact_parameter(match: re.Match[str]) -> str:
        """Return a harmless URL parameter unchanged. Save any other, and return it masked."""
        parameter = match[0]
        if _SAFE_PARAMETER_REGEX.fullmatch(parameter):
            return parameter
        secret_parameters.append(parameter)
        name_and_value = _NAME_AND_VALUE.fullmatch(parameter)
        return f"{name_and_value[1]}={REDACTED}" if name_and_value else REDACTED

    location = _LOGIN.sub(r"\1", location)
    query = re.search(r"[?#]" if web else r"\?[^/]*=", location)
    query_start = query.start() if query else len(location)
    path = (
        _PATH_PARAMETER.sub(redact_parameter, location[:query_start])
        if web
        else location[:query_start]
    )
    return SplitUrl(
        path + _QUERY_PARAMETER.sub(redact_parameter, location[query_start:]), secret_parameters
    )


def escape_spaces(location: str) -> str:
    """Percent-encode the whitespace in a web URL, except in placeholders such as `{date:%d %m}`.

    Redaction finds the end of a URL in a message by whitespace, so an unescaped space would leave
    the rest of the URL exposed.
    """
    if not is_http(location):
        return location
    return re.sub(r"(\{[^}]*\})|\s", lambda match: match[1] or quote(match[0]), location)


def location_text(location: str | os.PathLike[str]) -> str:
    """Return a path or a URL as text. `Path` turns `https://` into `https:/`, which is undone."""
    return _COLLAPSED_SCHEME.sub(r"\1://", os.fspath(location))


def redact_url(location: str) -> str:
    """Return a source's URL with all that may be secret redacted. A local path is unchanged.

    A token cannot be told from a folder's name, so a web URL keeps no folder but those that are
    dates. It keeps its file's name if that is made of plain words.
    """
    if not is_url(location):
        return location
    if is_database_url(location):  # its password may hold any character, even `@`
        scheme, _, rest = location.partition("://")
        location = f"{scheme}://{rest.rpartition('@')[2]}"
    public = split_secrets(location, web=is_http(location)).public
    parts = _WEB_PATH.fullmatch(public) if is_http(location) else None
    if parts is None:
        return public
    *folders, name = parts[2].split("/")
    shown = [folder if _HARMLESS_FOLDER.fullmatch(folder) else REDACTED for folder in folders]
    if not _PLAIN_FILE_NAME.fullmatch(name):
        name = REDACTED + "".join(re.findall(r"\.[a-z]{2,7}(?:\.gz)?$", name))
    return parts[1] + "/".join([*shown, name]) + parts[3]


def possible_tokens(url: str) -> list[str]:
    """Return the folders and hidden values of a web URL that may be tokens, the longest first."""
    parts = _WEB_PATH.fullmatch(url) if is_http(url) else None
    if parts is None:
        return []
    hidden = set(parts[2].split("/")[:-1]) - set(redact_url(url).split("/")) - set(_USUAL_FOLDERS)
    hidden |= {text.rpartition("=")[2] for text in split_secrets(url, web=True).secret_parameters}
    return sorted(
        (text for text in hidden if len(text) >= _MIN_TOKEN_LENGTH), key=len, reverse=True
    )


def has_written_secret(url: str) -> bool:
    """Return whether a URL spells out a password, a secret parameter or a token in its path.

    A placeholder such as `${TOKEN}` is no secret, and nor is a folder that is a plain word.
    """
    url = SECRET_PLACEHOLDER.sub("", url)
    rest = url.partition("://")[2]
    authority = (
        rest.rpartition("@")[0]
        if is_database_url(url)
        else rest.partition("/")[0].rpartition("@")[0]
    )
    if authority.partition(":")[2] or (
        is_http(url) and authority.strip(":") and ":" not in authority
    ):
        return True
    if is_database_url(url):
        return bool(re.search(r"password=[^&]", rest))
    hidden = split_secrets(url, web=is_http(url)).secret_parameters
    parts = _WEB_PATH.fullmatch(url) if is_http(url) else None
    segments = parts[2].split("/") if parts else []
    has_token = not all(map(_PLAIN_FILE_NAME.fullmatch, segments))
    return has_token or any(
        not parameter.endswith("=") and "{date" not in parameter for parameter in hidden
    )


def redact_text(text: str) -> str:
    """Return a text with the secrets redacted from every URL in it."""
    if "://" not in text:
        return text
    return _URL_IN_TEXT.sub(lambda match: redact_url(match[0]), text)

"""Where things are: users' files by path or URL, and dyelot's own folder."""

import atexit
import os
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

# Queries name their secrets in many ways. Both Python and Polars read these patterns.
_WITHIN = "token|secret|passw|pwd|credential|signature|hmac|jwt|session|policy|authoriz|keyid"
_SECRET = rf"[^=&\s]*(?:{_WITHIN})[^=&\s]*|[^=&\s]*(?:key|sig|pass|auth)|code|sas|hash"
REDACTIONS = (
    (
        r"(?i)([a-z0-9]://)(?:[^/\s]*@|[^/\s:@\[]+:\d*[^\d/\s@][^\s@]*@)",
        "",
    ),  # a password may hold a /
    (rf"(?i)([?&](?:{_SECRET})=)[^&#\s'\"]+", "***"),
)
"""Each pattern keeps its first group, and has the rest of its match replaced."""


def redacted(text: str) -> str:
    """Take the credentials out of any URLs in a text."""
    for pattern, stand_in in REDACTIONS if "://" in text else ():
        text = re.sub(pattern, rf"\g<1>{stand_in}", text)
    return text


def is_url(location: str) -> bool:
    """Tell `scheme://...` from a path."""
    scheme, found, _ = location.partition("://")
    return bool(found) and scheme.isalnum()


def resolve(location: str, folder: str | Path) -> str:
    """Make a path absolute against `folder`. A URL stays as it is."""
    if is_url(location):
        return location
    return os.path.abspath(os.path.join(folder, os.path.expanduser(location)))


def home() -> Path:
    """Return dyelot's own folder: `DYELOT_HOME`, else in the user's cache, else a passing one."""
    folder = Path(os.environ.get("DYELOT_HOME") or user_cache_path("dyelot")).absolute()
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    if not os.access(folder, os.W_OK):
        folder = Path(tempfile.mkdtemp(prefix="dyelot-"))
        os.environ["DYELOT_HOME"] = str(folder)  # so that workers share it
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder

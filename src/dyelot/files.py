"""Where things are: users' files by path or URL, and dyelot's own folder."""

import os
from pathlib import Path

from platformdirs import user_cache_path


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
    """Return the folder for dyelot's own Prefect server: `DYELOT_HOME`, else the user's cache."""
    folder = Path(os.environ.get("DYELOT_HOME") or user_cache_path("dyelot")).absolute()
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    return folder

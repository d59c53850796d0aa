"""Object storage, through fsspec."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dyelot.errors import DyelotError, InputError
from dyelot.io.urls import is_url
from dyelot.settings import DownloadSettings

SCHEMES = ("s3", "gs", "az")


def is_bucket_url(location: str) -> bool:
    """Whether a location is in object storage."""
    return is_url(location) and location.partition(":")[0].lower() in SCHEMES


def filesystem(location: str, settings: DownloadSettings) -> tuple[Any, str]:
    """Return the file system of a location, and its path there. It finds its own credentials."""
    import fsspec

    if is_url(location):
        written_scheme, _, path = location.partition("://")
    else:
        written_scheme, path = "file", location
    scheme = written_scheme.lower()
    if scheme not in (*SCHEMES, "file"):
        raise InputError(f"{location}: dyelot knows paths, http, https, {', '.join(SCHEMES)}")
    options: dict[str, Any] = (
        {"auto_mkdir": True} if written_scheme == "file" else {"use_listings_cache": False}
    )
    if scheme == "s3":
        options |= {"endpoint_url": settings.s3_endpoint, "anon": settings.s3_anonymous}
    try:
        return fsspec.filesystem(scheme, **options), path.rstrip("/")
    except ImportError as error:
        advice = "Install dyelot's 's3' extra." if scheme == "s3" else str(error)
        raise InputError(f"{location} cannot be reached. {advice}") from None


@contextmanager
def bucket_errors(location: str) -> Iterator[None]:
    """Give the faults of any provider's client as a message."""
    try:
        yield
    except DyelotError:
        raise
    except FileNotFoundError:
        raise InputError(f"{location}: there is no such file or bucket") from None
    except Exception as error:
        raise DyelotError(f"{location}: {error or type(error).__name__}") from error

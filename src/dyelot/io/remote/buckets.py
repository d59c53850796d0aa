"""Reach object storage (S3, Google Cloud Storage and Azure) through fsspec."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dyelot.errors import DyelotError, InputError, NetworkError
from dyelot.io.urls import is_url
from dyelot.settings import DownloadSettings

SCHEMES = ("s3", "gs", "az")


def is_bucket_url(location: str) -> bool:
    """Return whether a location is in object storage."""
    return is_url(location) and location.partition(":")[0].lower() in SCHEMES


def filesystem(location: str, downloads: DownloadSettings) -> tuple[Any, str]:
    """Return the fsspec file system for a bucket URL or a local path, and the path within it.

    The file system finds its credentials in the provider's usual variables and files.
    """
    import fsspec

    if is_url(location):
        written_scheme, _, path = location.partition("://")
    else:
        written_scheme, path = "file", location
    scheme = written_scheme.lower()
    if scheme not in (*SCHEMES, "file"):
        raise InputError(
            f"{location}: dyelot cannot open this kind of URL. Give a local path, or a URL that "
            f"starts with one of: http, https, {', '.join(SCHEMES)}."
        )
    options: dict[str, Any] = (
        {"auto_mkdir": True} if written_scheme == "file" else {"use_listings_cache": False}
    )
    if scheme == "s3":
        options |= {"endpoint_url": downloads.s3_endpoint, "anon": downloads.s3_anonymous}
    try:
        return fsspec.filesystem(scheme, **options), path.rstrip("/")
    except ImportError as error:
        advice = "Install dyelot's 's3' extra." if scheme == "s3" else str(error)
        raise InputError(f"{location} cannot be reached. {advice}") from None


@contextmanager
def bucket_errors(location: str, prefix: str | None = None) -> Iterator[None]:
    """Turn any exception of a storage provider's client into a dyelot error.

    The message starts with `prefix`, which is `location` by default.
    """
    prefix = prefix or location
    try:
        yield
    except DyelotError:
        raise
    except FileNotFoundError:
        raise InputError(f"{prefix}: there is no such file or bucket") from None
    except Exception as error:
        is_temporary = is_bucket_url(location) and not _is_permanent(error)
        message = f"{prefix}: {str(error) or type(error).__name__}"
        raise (NetworkError if is_temporary else DyelotError)(message) from error


def _is_permanent(error: Exception) -> bool:
    """Return whether trying again cannot help: access is denied, or the request is invalid."""
    return isinstance(error, PermissionError | ValueError) or "Credential" in type(error).__name__

"""The operations on a bucket that a store needs, such as conditional writes, through obstore."""

import datetime as dt
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from dyelot.errors import DyelotError, InputError, NetworkError
from dyelot.io.remote.buckets import SCHEMES, is_bucket_url

P = ParamSpec("P")
T = TypeVar("T")

Version = tuple[str | None, str | None]
"""An object's ETag and its version id, which together say whether it has changed."""
_CHUNK_BYTES = 16 << 20
_MAX_ATTEMPTS = 3
_RETRIES = {"max_retries": 6, "retry_timeout": dt.timedelta(seconds=10)}
_TIMEOUTS = {"timeout": "1h", "read_timeout": "60s"}
_MAX_QUOTED_CHARACTERS = 400


class ObjectInfo(NamedTuple):
    """An object's size in bytes, and when it was written by the provider's clock."""

    size: int
    modified: dt.datetime


class StoredObject(NamedTuple):
    """A small object that has been read whole."""

    content: bytes
    version: Version
    modified: dt.datetime


def _request(
    method: Callable[Concatenate["ObjectStore", P], T],
) -> Callable[Concatenate["ObjectStore", P], T]:
    """Make a method raise dyelot's errors, and repeat it if the connection breaks.

    obstore never repeats a conditional write or a bulk deletion, though a server may close the
    connection after each write that it refuses. Every method here is safe to repeat.
    """

    @wraps(method)
    def repeat(objects: "ObjectStore", /, *arguments: P.args, **keywords: P.kwargs) -> T:
        for _ in range(_MAX_ATTEMPTS - 1):
            with suppress(NetworkError), _dyelot_errors(objects.url):
                return method(objects, *arguments, **keywords)
        with _dyelot_errors(objects.url):
            return method(objects, *arguments, **keywords)

    return repeat


class ObjectStore:
    """The objects under one prefix of a bucket. Their names are relative to that prefix."""

    def __init__(self, url: str) -> None:
        if not is_bucket_url(url):
            schemes = ", ".join(f"{scheme}://" for scheme in SCHEMES)
            raise InputError(
                f"a store must be a folder, or a URL that starts with one of {schemes}"
            )
        try:
            from obstore.store import from_url
        except ImportError:
            raise InputError(f"{url} cannot be reached. Install dyelot's 's3' extra.") from None
        self.url = url.rstrip("/")
        options: dict[str, Any] = {"client_options": _TIMEOUTS, "retry_config": _RETRIES}
        if url.lower().startswith("s3:"):
            options |= aws_options()
            options["client_options"] = _TIMEOUTS | {"allow_http": options.pop("allow_http")}
        with _dyelot_errors(self.url):
            self._store = from_url(self.url, **options)
        self.endpoint: str = options.get("endpoint", "")

    @_request
    def read(self, name: str) -> StoredObject | None:
        """Return a small object, or None if there is none of that name."""
        try:
            reply = self._store.get(name)
        except FileNotFoundError:
            return None
        meta = reply.meta
        version = (meta["e_tag"], meta["version"])
        return StoredObject(bytes(reply.bytes()), version, meta["last_modified"])

    @_request
    def replace(self, name: str, content: bytes, expected: Version | None) -> Version | None:
        """Write an object only if it still has the `expected` version, or for None, is absent.

        Returns the new version, or None if the condition did not hold.
        """
        from obstore.exceptions import AlreadyExistsError, PreconditionError

        parts = zip(("e_tag", "version"), expected or (), strict=False)
        condition: Any = {key: part for key, part in parts if part}
        try:
            result = self._store.put(name, content, mode=condition or "create")
        except (AlreadyExistsError, PreconditionError):
            return None
        return result["e_tag"], result["version"]

    @_request
    def download(self, name: str, target: Path) -> bool:
        """Copy an object to a local file, and return whether the object exists."""
        try:
            reply = self._store.get(name)
        except FileNotFoundError:
            return False
        with target.open("wb") as file:
            for chunk in reply.stream(_CHUNK_BYTES):
                file.write(chunk)
        return True

    @_request
    def upload(self, source: Path, name: str) -> None:
        """Copy a local file to an object, which readers see whole or not at all."""
        self._store.put(name, source, chunk_size=_CHUNK_BYTES)

    @_request
    def copy(self, source: str, target: str) -> None:
        """Copy an object within the bucket. Nothing happens if the source does not exist."""
        with suppress(FileNotFoundError):
            self._store.copy(source, target)

    @_request
    def delete(self, names: Sequence[str]) -> None:
        """Delete some objects, whether they exist or not."""
        try:
            self._store.delete(list(names))
        except FileNotFoundError:  # some providers stop at the first object that is gone
            for name in names if len(names) > 1 else ():
                self.delete([name])

    @_request
    def list_top(self) -> tuple[dict[str, ObjectInfo], list[str]]:
        """Return the objects that are directly under the prefix, and the names of its folders."""
        listing = self._store.list_with_delimiter()
        return _by_name(listing["objects"]), list(listing["common_prefixes"])

    @_request
    def list_under(self, folder: str | None) -> dict[str, ObjectInfo]:
        """Return all the objects in a folder and its subfolders, or for None, all of them."""
        return _by_name(self._store.list(folder).collect())


@contextmanager
def _dyelot_errors(url: str) -> Iterator[None]:
    """Turn obstore's errors about the store at `url` into dyelot's own."""
    from obstore import exceptions

    try:
        yield
    except (exceptions.PermissionDeniedError, exceptions.UnauthenticatedError):
        raise DyelotError(
            f"access to the store {url} was denied. Check the credentials. A run needs to list, "
            "read, write and delete the objects under that prefix."
        ) from None
    except (exceptions.BaseError, FileNotFoundError) as error:
        cause = " ".join(str(error).partition("Debug source")[0].split())
        if isinstance(error, FileNotFoundError) or "NoSuchBucket" in cause:
            raise InputError(f"the bucket of the store {url} does not exist") from None
        raise NetworkError(
            f"cannot use the store {url}: {cause[:_MAX_QUOTED_CHARACTERS]}"
        ) from None


def aws_options(endpoint: str | None = None, *, anonymous: bool = False) -> dict[str, Any]:
    """Return obstore's options for S3, from AWS's usual variables and files.

    obstore itself reads only some variables, so any other credentials are left to botocore.
    """
    endpoint = (
        endpoint or os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    )
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    options: dict[str, Any] = {"skip_signature": True} if anonymous else {}
    if not (anonymous or os.environ.get("AWS_ACCESS_KEY_ID")):
        from botocore.exceptions import BotoCoreError
        from botocore.session import Session

        try:
            session = Session()
            credentials, profile = session.get_credentials(), session.get_scoped_config()
        except BotoCoreError as error:
            raise DyelotError(f"AWS's credentials cannot be read: {error}") from None
        if credentials is None:
            raise DyelotError(
                "no credentials for S3 were found. Set AWS_ACCESS_KEY_ID and "
                "AWS_SECRET_ACCESS_KEY, or AWS_PROFILE."
            )
        endpoint, region = endpoint or profile.get("endpoint_url"), region or profile.get("region")
        options["credential_provider"] = lambda: _current_credentials(credentials)
    options |= {"endpoint": endpoint} if endpoint else {}
    options |= {"region": region} if region else {}
    return options | {"allow_http": str(endpoint).startswith("http:")}


def _current_credentials(credentials: Any) -> dict[str, Any]:
    """Return botocore's credentials in obstore's form. They are asked for again after a while."""
    frozen = credentials.get_frozen_credentials()
    return {
        "access_key_id": frozen.access_key,
        "secret_access_key": frozen.secret_key,
        "token": frozen.token,
        "expires_at": dt.datetime.now(dt.UTC) + dt.timedelta(minutes=9),
    }


def _by_name(objects: Sequence[Any]) -> dict[str, ObjectInfo]:
    return {one["path"]: ObjectInfo(one["size"], one["last_modified"]) for one in objects}

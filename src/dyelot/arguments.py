"""Convert the arguments of the public Python API, or raise an `InputError` that names them."""

import datetime as dt
import os
from numbers import Number
from pathlib import Path
from typing import Any, SupportsFloat
from zoneinfo import ZoneInfo

from dyelot.errors import InputError
from dyelot.io.urls import is_url, location_text

DateLike = dt.date | str
"""A date, an ISO 8601 string, or a timestamp of Python, pandas or NumPy."""
PathLike = str | os.PathLike[str]
"""A path. A `Store` is one too: it stands for its folder."""


def argument_error(name: str, expected: str, value: object) -> InputError:
    """Return the error for an argument that is not what was `expected`.

    Only text and numbers are quoted. Anything else may be long, or may hold a secret.
    """
    shown = repr(value) if isinstance(value, str | Number | None) else f"a {type(value).__name__}"
    return InputError(f"`{name}` must be {expected}, not {shown}")


def as_date(value: DateLike, name: str, timezone: str | None = None) -> dt.date:
    """Return the calendar date of a date, an ISO 8601 string or a timestamp.

    A timestamp with a time zone is first converted to `timezone`, if that is given. A number is
    refused, because 20260301 could be a date or a count of seconds.
    """
    expected = "a date, a timestamp or a string such as '2026-03-01'"
    if isinstance(value, Number):
        raise argument_error(name, expected, value)
    try:
        # Each library's dates and timestamps print as ISO 8601.
        moment = dt.datetime.fromisoformat(str(value).strip())
        if moment.tzinfo and timezone:
            moment = moment.astimezone(ZoneInfo(timezone))
    except (ValueError, OverflowError):
        raise argument_error(name, expected, value) from None
    return moment.date()


def as_optional_date(value: DateLike | None, name: str, timezone: str | None) -> dt.date | None:
    """Return `as_date` of a value, or None if the value is None."""
    return None if value is None else as_date(value, name, timezone)


def as_path(value: PathLike, name: str) -> Path:
    """Return a local path as a `Path`, with a leading `~` expanded."""
    try:
        text = location_text(value)
    except TypeError:
        raise argument_error(name, "a path", value) from None
    if not text or "\0" in text or is_url(text):
        raise argument_error(name, "the path of a local file or folder", text)
    return Path(os.path.expanduser(text))


def as_store_location(value: PathLike, name: str) -> Path | str:
    """Return a store's folder as a `Path`, or the URL of a store in a bucket as a string."""
    if isinstance(value, str | os.PathLike) and is_url(text := location_text(value)):
        return text
    return as_path(value, name)


def as_optional_text(value: str | None, name: str) -> str | None:
    """Return a string or None unchanged, and refuse anything else."""
    if value is not None and not isinstance(value, str):
        raise argument_error(name, "a string", value)
    return value


def as_positive_integer(value: Any, name: str) -> int:
    """Return a whole number of at least 1 as an `int`. A float such as 5000.0 is accepted."""
    is_number = isinstance(value, SupportsFloat) and not isinstance(value, bool)
    try:
        if is_number and value >= 1 and value == int(value):
            return int(value)
    except (TypeError, ValueError, OverflowError):  # an array, or infinity
        pass
    raise argument_error(name, "a whole number of at least 1", value)

"""Pydantic validators that parse and check the values of single settings.

Each raises a `ValueError` that says what is expected, or passes on a value that it does not
recognise for pydantic to check.
"""

import codecs
import datetime as dt
import os
import re
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import ValidationInfo

from dyelot.io.files import resolve_location
from dyelot.io.urls import location_text

_MAX_COLOURS = 255
_MAX_WAVELENGTH_STEPS = 100_000
_FULL_SCALES = {"percent": 100, "factor": 1}


def resolve_path(value: Any, info: ValidationInfo) -> Any:
    """Make a path absolute, relative to the config file's folder or else the current folder."""
    if isinstance(value, str | os.PathLike):
        location = location_text(value)
        if not location or "\0" in location:
            raise ValueError("not a path or a URL. Give one that is not empty and has no NUL byte")
        return resolve_location(location, (info.context or {}).get("folder", "."))
    return value


def validate_encoding(name: str) -> str:
    """Return the canonical name of a text encoding, or raise `ValueError` if it is unknown."""
    try:
        "".encode(name)  # `codecs.lookup` alone would accept codecs that are not for text, like zip
    except LookupError:
        raise ValueError("not a known text encoding. Give one such as utf-8 or cp1252") from None
    return codecs.lookup(name).name


def parse_colour_count(value: Any) -> Any:
    """Return the maximum number of colours in a palette as an integer, or the word "auto"."""
    if value == "auto":
        return value
    if str(value).isdecimal() and 1 <= int(value) <= _MAX_COLOURS:
        return int(value)
    raise ValueError(f"give a number of colours from 1 to {_MAX_COLOURS}, or 'auto'")


def validate_time_zone(name: str) -> str:
    """Return the name of an IANA time zone, or raise `ValueError` if it is unknown."""
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError("not a known time zone. Give a name such as Europe/Amsterdam") from None


def validate_cron(expression: str) -> str:
    """Return a cron expression unchanged, or raise `ValueError` if it is invalid or never due."""
    from cronsim import CronSim, CronSimError

    try:
        next(CronSim(expression, dt.datetime.now()))
    except (CronSimError, StopIteration) as error:
        problem = str(error) or "no date matches it"
        raise ValueError(
            f"not a valid cron schedule ({problem}). For example, '0 2 * * *' means 02:00 every day"
        ) from None
    return expression


def lower_case(value: Any) -> Any:
    """Convert a string to lower case. Any other value is returned unchanged."""
    return value.lower() if isinstance(value, str) else value


def normalise_calendar(value: Any) -> Any:
    """Return a calendar's name in lower case, with "454" and "retail" changed to "4-5-4"."""
    return "4-5-4" if str(value).lower() in ("454", "retail") else lower_case(value)


def parse_integer(value: Any) -> Any:
    """Convert a string of digits to an integer. Any other value is returned unchanged."""
    return int(value) if isinstance(value, str) and value.isdecimal() else value


def as_list(value: Any) -> Any:
    """Wrap a single string or path in a list. Any other value is returned unchanged."""
    return [value] if isinstance(value, str | os.PathLike) else value


def split_names(value: Any) -> Any:
    """Split a string into names at commas and spaces. Any other value is returned unchanged."""
    return value.replace(",", " ").split() if isinstance(value, str) else value


def normalise_cmc_ratio(text: str) -> str:
    """Validate the CMC lightness-to-chroma ratio, and return it in a standard form.

    For example, "2.0 : 1" becomes "2:1". Neither weight may be zero.
    """
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?: ?(\d+(?:\.\d+)?)", text)
    if not match or not all(map(float, match.groups())):
        raise ValueError("give the CMC lightness:chroma ratio as two positive numbers, such as 2:1")
    return ":".join(f"{float(weight):g}" for weight in match.groups())


def parse_full_scale(value: Any) -> Any:
    """Parse the number that means 100% reflectance: "percent" gives 100, and "factor" gives 1.

    Any other value is returned unchanged.
    """
    return _FULL_SCALES.get(value, value) if isinstance(value, str) else value


def parse_wavelengths(value: Any) -> Any:
    """Parse wavelengths in nanometres, given as `FIRST:LAST:STEP` or separated by commas.

    A range includes its last wavelength. A value that is not a string is returned unchanged.
    """
    if not isinstance(value, str):
        return value
    if value.count(":") != 2:
        return value.split(",")
    first, last, step = map(float, value.split(":"))
    steps = (last - first) / step if step else 0
    if not 1 <= steps <= _MAX_WAVELENGTH_STEPS:
        raise ValueError("give the wavelengths in nm as FIRST:LAST:STEP, such as 400:700:10")
    return [round(first + i * step, 6) for i in range(round(steps) + 1)]

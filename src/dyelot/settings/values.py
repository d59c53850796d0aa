"""Read and check single values of the settings. A `ValueError` says what is wanted instead."""

import codecs
import datetime as dt
import os
import re
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import ValidationInfo

from dyelot.io.files import resolve_location

_MOST_COLOURS = 255
_MOST_STEPS = 100_000  # of a grid of wavelengths
_FULL_SCALES = {"percent": 100, "factor": 1}


def beside_config(value: Any, info: ValidationInfo) -> Any:
    """Make a path absolute, from the folder of the config file if there is one."""
    if isinstance(value, str | os.PathLike):
        return resolve_location(os.fspath(value), (info.context or {}).get("folder", "."))
    return value


def encoding(name: str) -> str:
    try:
        "".encode(name)  # `codecs` also knows some that are not for text, such as zip
    except LookupError:
        raise ValueError("not a known text encoding") from None
    return codecs.lookup(name).name


def count_or_auto(value: Any) -> Any:
    if value == "auto":
        return value
    if str(value).isdecimal() and 1 <= int(value) <= _MOST_COLOURS:
        return int(value)
    raise ValueError(f"give a number from 1 to {_MOST_COLOURS}, or 'auto'")


def time_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError("not a time zone. Name one such as Europe/Amsterdam") from None


def cron_line(line: str) -> str:
    from cronsim import CronSim, CronSimError

    try:
        next(CronSim(line, dt.datetime.now()))
    except (CronSimError, StopIteration) as error:
        why = str(error) or "it never comes"
        raise ValueError(f"not a cron schedule such as '0 2 * * *' ({why})") from None
    return line


def lower_case(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def calendar(value: Any) -> Any:
    return "4-5-4" if str(value).lower() in ("454", "retail") else lower_case(value)


def whole_number(value: Any) -> Any:
    return int(value) if isinstance(value, str) and value.isdecimal() else value


def several(value: Any) -> Any:
    """Take one text for a list of one."""
    return [value] if isinstance(value, str | os.PathLike) else value


def listed(value: Any) -> Any:
    """Take a text for the names between its commas."""
    return value.replace(",", " ").split() if isinstance(value, str) else value


def ratio(text: str) -> str:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?: ?(\d+(?:\.\d+)?)", text)
    if not found or not all(map(float, found.groups())):
        raise ValueError("give CMC's weights of lightness and chroma, such as 2:1")
    return ":".join(f"{float(weight):g}" for weight in found.groups())


def full_scale(value: Any) -> Any:
    return _FULL_SCALES.get(value, value) if isinstance(value, str) else value


def wavelengths(value: Any) -> Any:
    """Read `FIRST:LAST:STEP`, or a list with commas."""
    if not isinstance(value, str):
        return value
    if value.count(":") != 2:
        return value.split(",")
    first, last, step = map(float, value.split(":"))
    steps = (last - first) / step if step else 0
    if not 1 <= steps <= _MOST_STEPS:
        raise ValueError("give FIRST:LAST:STEP, such as 400:700:10")
    return [round(first + i * step, 6) for i in range(round(steps) + 1)]

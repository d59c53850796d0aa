"""Options that several commands share. None means "as the config says"."""

import datetime as dt
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from dyelot.errors import InputError

if TYPE_CHECKING:
    from dyelot.settings import Settings


def day(text: str) -> dt.date:
    """Parse a date on the command line."""
    try:
        return dt.date.fromisoformat(text)
    except ValueError:
        raise InputError(f"{text!r} is not a date. Write it as YYYY-MM-DD.") from None


StoreDir = Annotated[
    str | None, Option("--store", metavar="DIR", help="The folder of tables. [default: store]")
]
Config = Annotated[
    Path | None, Option("--config", metavar="FILE", help="A TOML file. Flags override it.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Workers = Annotated[int | None, Option(metavar="N", help="Processes. [default: one a core]")]
Feed = Annotated[str | None, Option(metavar="NAME", help="The series. [default: main]")]
Date = Annotated[
    dt.date | None, Option(parser=day, metavar="YYYY-MM-DD", help="The day. [default: today]")
]
Map = Annotated[
    list[str] | None,
    Option("--map", metavar="FIELD=COLUMN", help="The column of a field. May be repeated."),
]
Encoding = Annotated[str | None, Option(metavar="NAME", help="Of text files. [default: utf-8]")]
DateOrder = Annotated[str | None, Option(metavar="dmy|mdy|ymd", help="How to read 03/04/24.")]
Decimal = Annotated[str | None, Option(metavar=".|,", help="The decimal mark.")]
Method = Annotated[str | None, Option(metavar="dyes|wsm|mahalanobis", help="[default: dyes]")]
Colours = Annotated[
    str | None,
    Option("--colours", "--colors", metavar="N|auto", help="At most N. [default: auto]"),
]
Job = Annotated[Path, Argument(metavar="CONFIG", help="The job's TOML file.")]
AllowHost = Annotated[
    list[str] | None,
    Option(metavar="HOST", help="A private host that may be asked. May be repeated."),
]
Confirm = Annotated[
    bool, Option("--confirm", "--yes", help="Accept mass delisting, or shared ids.")
]
Refresh = Annotated[bool, Option("--refresh", help="Check every photo at a URL, however fresh.")]
DryRun = Annotated[bool, Option("--dry-run", help="Only say how it would be read.")]
KeepBackground = Annotated[bool, Option("--keep-background", help="Measure the whole photo.")]


def settings_from(
    config: Path | None, allow_host: list[str] | None = None, **flags: Any
) -> "Settings":
    """Read the config file, and let flags override it."""
    from dyelot.settings import load_settings

    settings = load_settings(config).override(**flags)
    if not allow_host:
        return settings
    hosts = [*settings.downloads.allow_hosts, *allow_host]
    return settings.override(downloads={"allow_hosts": hosts})


def palette_flags(method: str | None, colours: str | None, keep_background: bool) -> dict[str, Any]:
    """Gather the flags of the [palette] table."""
    return {"method": method, "colours": colours, "keep_background": keep_background or None}


def pairs(texts: list[str] | None, flag: str, form: str) -> dict[str, str]:
    """Split the values of a repeated flag at their equals signs."""
    found = {}
    for text in texts or ():
        key, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"{flag} takes {form}, not {text!r}")
        found[key.strip()] = value.strip()
    return found


def table_flags(maps: list[str] | None, encoding: str | None, order: str | None) -> dict[str, Any]:
    """Gather the flags that say how to read a table."""
    columns = pairs(maps, "--map", "FIELD=COLUMN")
    return {"map": columns, "encoding": encoding, "date_order": order}

"""Options that several commands share. An option that is None leaves the config's value."""

import datetime as dt
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from dyelot.errors import InputError

if TYPE_CHECKING:
    from dyelot.settings import Settings


def parse_date(text: str) -> dt.date:
    """Parse a command-line date written as YYYY-MM-DD."""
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
    dt.date | None,
    Option(parser=parse_date, metavar="YYYY-MM-DD", help="The day. [default: today]"),
]
ColumnMap = Annotated[
    list[str] | None,
    Option("--map", metavar="FIELD=COLUMN", help="The column of a field. May be repeated."),
]
Encoding = Annotated[str | None, Option(metavar="NAME", help="Of text files. [default: utf-8]")]
DateOrder = Annotated[str | None, Option(metavar="dmy|mdy|ymd", help="How to read 03/04/24.")]
DecimalMark = Annotated[str | None, Option(metavar=".|,", help="The decimal mark.")]
PaletteMethod = Annotated[
    str | None, Option(metavar="dyes|wsm|mahalanobis", help="[default: dyes]")
]
Colours = Annotated[
    str | None,
    Option("--colours", "--colors", metavar="N|auto", help="At most N. [default: auto]"),
]
JobConfig = Annotated[Path, Argument(metavar="CONFIG", help="The job's TOML file.")]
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


def load_settings_with_flags(
    config: Path | None, allow_host: list[str] | None = None, **flags: Any
) -> "Settings":
    """Return the settings from the config file, overridden by the flags that are not None.

    The hosts in `allow_host` are added to the config's allowed hosts instead of replacing them.
    """
    from dyelot.settings import load_settings

    settings = load_settings(config).override(**flags)
    if not allow_host:
        return settings
    hosts = [*settings.downloads.allow_hosts, *allow_host]
    return settings.override(downloads={"allow_hosts": hosts})


def palette_flags(method: str | None, colours: str | None, keep_background: bool) -> dict[str, Any]:
    """Return the palette flags as overrides for the config's `[palette]` section."""
    return {"method": method, "colours": colours, "keep_background": keep_background or None}


def parse_key_value_pairs(texts: list[str] | None, flag: str, expected_form: str) -> dict[str, str]:
    """Parse the KEY=VALUE arguments of a repeated flag into a dictionary.

    `flag` and `expected_form`, such as "--map" and "FIELD=COLUMN", are for the error message.
    """
    pairs = {}
    for text in texts or ():
        key, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"{flag} takes {expected_form}, not {text!r}")
        pairs[key.strip()] = value.strip()
    return pairs


def table_flags(
    column_maps: list[str] | None, encoding: str | None, date_order: str | None
) -> dict[str, Any]:
    """Return `--map`, `--encoding` and `--date-order` as overrides for a load's config section."""
    columns = parse_key_value_pairs(column_maps, "--map", "FIELD=COLUMN")
    return {"map": columns, "encoding": encoding, "date_order": date_order}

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
    str | None,
    Option(
        "--store",
        metavar="DIR|URL",
        help="Where dyelot keeps its tables: a folder, or a bucket's URL such as "
        "s3://bucket/prefix. [default: store]",
    ),
]
Config = Annotated[
    Path | None,
    Option(
        "--config",
        metavar="FILE",
        help="Read settings from this TOML file. Command-line options override the file.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print the results as JSON.")]
Workers = Annotated[
    int | None,
    Option(metavar="N", help="The number of worker processes to use. [default: one per CPU core]"),
]
Feed = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The name of the feed that this data belongs to. A feed is a series of exports from "
        "one source, such as one shop. [default: main]",
    ),
]
Date = Annotated[
    dt.date | None,
    Option(
        parser=parse_date,
        metavar="YYYY-MM-DD",
        help="The date that the data is for. [default: today]",
    ),
]
ColumnMap = Annotated[
    list[str] | None,
    Option(
        "--map",
        metavar="FIELD=COLUMN",
        help="Say which column holds a field, if its heading is not recognised. May be repeated.",
    ),
]
FeedColumnMap = Annotated[
    list[str] | None,
    Option(
        "--map",
        metavar="FIELD=COLUMN",
        help="Say which column holds a field, or give SQL for it, as in 'quantity=qty * pack'. "
        "FIELD= leaves the field out. May be repeated.",
    ),
]
Query = Annotated[
    str | None,
    Option(
        metavar="SQL",
        help="The SELECT to run, if the source is a database (postgresql://, mysql://, or a "
        ".duckdb or .sqlite file). {date} in it stands for --date.",
    ),
]
Where = Annotated[
    str | None,
    Option(
        metavar="SQL", help="""Read only the rows that meet a condition, as in "Shop <> 'Test'"."""
    ),
]
Ignore = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="Do not use this column, whatever it holds. May be repeated."),
]
Sheets = Annotated[
    list[str] | None,
    Option("--sheet", metavar="NAME", help="Read only this sheet of a workbook. May be repeated."),
]
SkipSheets = Annotated[
    list[str] | None,
    Option("--skip-sheet", metavar="NAME", help="Do not read this sheet. May be repeated."),
]
SkipBad = Annotated[
    int | None,
    Option(
        metavar="N",
        help="Leave out up to this many unreadable lines of each file, and list them. [default: 0]",
    ),
]
ResetReading = Annotated[
    bool,
    Option(
        "--reset-reading",
        help="Forget how the feed's earlier files with this header were read, and decide afresh.",
    ),
]
Encoding = Annotated[
    str | None,
    Option(metavar="NAME", help="The character encoding of the input text files. [default: utf-8]"),
]
DateOrder = Annotated[
    str | None,
    Option(
        metavar="dmy|mdy|ymd",
        help="The order of day, month and year in ambiguous dates such as 03/04/24.",
    ),
]
DecimalMark = Annotated[
    str | None,
    Option(
        metavar=".|,",
        help="The decimal mark in the file's numbers, if the numbers leave it unclear.",
    ),
]
PaletteMethod = Annotated[
    str | None,
    Option(
        metavar="dyes|wsm|mahalanobis",
        help="The clustering method that finds a photo's colours. 'dyes' merges the lit and "
        "shaded parts of one colour, 'wsm' is weighted k-means, and 'mahalanobis' is k-means "
        "with the Mahalanobis distance. [default: dyes]",
    ),
]
Colours = Annotated[
    str | None,
    Option(
        "--colours",
        "--colors",
        metavar="N|auto",
        help="The maximum number of colours in a photo's palette, or 'auto' to let the method "
        "choose. [default: auto]",
    ),
]
JobConfig = Annotated[
    Path,
    Argument(
        metavar="CONFIG",
        help="The job's TOML config file, such as the one that `dyelot init` writes.",
    ),
]
AllowHost = Annotated[
    list[str] | None,
    Option(
        metavar="HOST",
        help="Allow downloads from this host even though it has a private or local address. May "
        "be repeated.",
    ),
]
Confirm = Annotated[
    bool,
    Option(
        "--confirm",
        "--yes",
        help="Load a product listing even if it would delist many of its feed's items, or reuses "
        "item ids that another feed has for different-looking products.",
    ),
]
Refresh = Annotated[
    bool,
    Option(
        "--refresh",
        help="Check every photo URL for changes, even if the cached result has not expired.",
    ),
]
DryRun = Annotated[
    bool, Option("--dry-run", help="Show how the input would be read, without changing the store.")
]
KeepBackground = Annotated[
    bool,
    Option(
        "--keep-background",
        help="Measure the colours of the whole photo, without removing the background.",
    ),
]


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


def refuse_configured_inputs(out: Path | None, settings: "Settings", config: Path | None) -> None:
    """Raise `InputError` if an output would replace the config, or a file that the config names."""
    from dyelot.store.outputs import refuse_inputs

    catalogue = settings.catalogue
    inputs = [config, catalogue.corrections, catalogue.card]
    for section in (catalogue, settings.spectra, settings.qc, settings.sales, settings.stock):
        inputs += [section.source] if isinstance(section.source, str) else section.source or ()
    if out:
        refuse_inputs(out, inputs)


def palette_flags(method: str | None, colours: str | None, keep_background: bool) -> dict[str, Any]:
    """Return the palette flags as overrides for the config's `[palette]` section."""
    return {"method": method, "colours": colours, "keep_background": keep_background or None}


def parse_key_value_pairs(texts: list[str] | None, flag: str, expected_form: str) -> dict[str, str]:
    """Parse the KEY=VALUE arguments of a repeated flag into a dictionary.

    `flag` and `expected_form`, such as "--map" and "FIELD=COLUMN", are for the error message.
    """
    return dict(_split_pair(text, flag, expected_form) for text in texts or ())


def _split_pair(text: str, flag: str, expected_form: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"{flag} must be written as {expected_form}, but {text!r} has no '='")
    return key.strip(), value.strip()


def reading_flags(
    column_maps: list[str] | None, means: list[str] | None, *, reset: bool, **others: Any
) -> dict[str, Any]:
    """Return the flags that say how a feed is read, as overrides for its section of the config.

    A field that `--map` names several times gets all of its columns.
    """
    sources: dict[str, list[str]] = {}
    for text in column_maps or ():
        field, source = _split_pair(text, "--map", "FIELD=COLUMN")
        sources.setdefault(field, []).append(source)
    return {
        "map": {field: own if len(own) > 1 else own[0] for field, own in sources.items()},
        "meanings": parse_key_value_pairs(means, "--means", "WORD=MEANING"),
        "reset_reading": reset or None,
        **{name: None if value == [] else value for name, value in others.items()},
    }


def table_flags(
    column_maps: list[str] | None, encoding: str | None, date_order: str | None
) -> dict[str, Any]:
    """Return `--map`, `--encoding` and `--date-order` as overrides for a load's config section."""
    columns = parse_key_value_pairs(column_maps, "--map", "FIELD=COLUMN")
    return {"map": columns, "encoding": encoding, "date_order": date_order}

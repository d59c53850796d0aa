"""The `--dry-run` option of the load commands, which needs neither a store nor Prefect."""

import datetime as dt
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dyelot.settings import Settings


def print_dry_run(kind: str, settings: "Settings", date: dt.date | None = None) -> None:
    """Read the source for a kind of load, and print how it was interpreted. Nothing is stored.

    The reading goes to stdout as TOML, so that it can be added to a job's config. If the files are
    read in different ways, the readings after the first are printed as comments.
    """
    from dyelot.cli.display import escape_control_characters, print_summary
    from dyelot.io.urls import redact_url
    from dyelot.pipeline.loads import KINDS
    from dyelot.pipeline.loads.open_load import dry_run

    summary, readings = dry_run(KINDS[kind], settings, date)
    print_summary(summary)
    files_by_reading = {toml: name for name, toml in readings.items()}
    for number, (toml, name) in enumerate(files_by_reading.items()):
        if number:
            toml = f"{redact_url(name)} is read differently:\n{toml}"
            toml = "\n".join(f"# {line}" for line in toml.split("\n"))
        print(escape_control_characters(toml))

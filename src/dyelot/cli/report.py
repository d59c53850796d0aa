"""The `dyelot report` and `dyelot export` commands, which run without Prefect."""

from pathlib import Path
from typing import Annotated

from typer import Option

from dyelot.cli import options


def report(
    store: options.StoreDir = None,
    config: options.Config = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Also save a copy as this .html file.")
    ] = None,
) -> None:
    """Write report.html in the store. Without sales, it is a range board."""
    settings = options.load_settings_with_flags(config, store=store)
    from dyelot.cli.display import print_summary
    from dyelot.pipeline.jobs.trends import write_report

    print_summary(write_report(settings, out))


def export(
    out: Annotated[Path, Option(metavar="FILE", help="An .xlsx file.")],
    category: Annotated[str | None, Option(metavar="NAME", help="Only this category.")] = None,
    store: options.StoreDir = None,
    config: options.Config = None,
) -> None:
    """Write the figures and every item as a workbook, with swatches."""
    settings = options.load_settings_with_flags(config, store=store)
    import dyelot
    from dyelot.cli.display import print_summary

    print_summary(dyelot.export(dyelot.Store(settings.store), out, category=category))

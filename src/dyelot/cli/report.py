"""The `dyelot report` and `dyelot export` commands, which run without Prefect."""

from pathlib import Path
from typing import Annotated

from typer import Option

from dyelot.cli import options


def report(
    store: options.StoreDir = None,
    config: options.Config = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also save a copy of the report to this .html file."),
    ] = None,
) -> None:
    """Write the buyer's report, report.html, in the store.

    If the store has no sales, the report is a range board, which shows the listed items by colour
    family and category.
    """
    settings = options.load_settings_with_flags(config, store=store)
    options.refuse_configured_inputs(out, settings, config)
    from dyelot.cli.display import print_summary
    from dyelot.pipeline.jobs.trends import write_report

    print_summary(write_report(settings, out))


def export(
    out: Annotated[Path, Option(metavar="FILE", help="The .xlsx file to write.")],
    category: Annotated[
        str | None, Option(metavar="NAME", help="Export only this product category.")
    ] = None,
    store: options.StoreDir = None,
    config: options.Config = None,
) -> None:
    """Export the report's figures and all items to Excel.

    The workbook shows a swatch for each colour.
    """
    settings = options.load_settings_with_flags(config, store=store)
    options.refuse_configured_inputs(out, settings, config)
    import dyelot
    from dyelot.cli.display import print_summary

    print_summary(dyelot.export(dyelot.Store(settings.store), out, category=category))

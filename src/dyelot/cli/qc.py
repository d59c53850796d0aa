"""The `dyelot qc` command, for quality control of dye batches against their standards."""

from typing import Annotated

from typer import Argument, Option

from dyelot.cli import options
from dyelot.cli.dry_run import print_dry_run


def qc(
    source: Annotated[
        list[str] | None,
        Argument(metavar="FILE...", help="QTX, MTF, xtf, mif, or tables with a standard column."),
    ] = None,
    store: options.StoreDir = None,
    config: options.Config = None,
    date: options.Date = None,
    formula: Annotated[str | None, Option(metavar="cmc|ciede2000", help="[at first: cmc]")] = None,
    ratio: Annotated[str | None, Option(metavar="L:C", help="CMC's. [at first: 2:1]")] = None,
    limit: Annotated[
        float | None, Option(metavar="DE", help="The most that passes. [at first: 1]")
    ] = None,
    lights: Annotated[str | None, Option(metavar="NAME,...", help="[at first: D65,A,FL11]")] = None,
    observer: Annotated[int | None, Option(metavar="2|10", help="[at first: 10]")] = None,
    group_within: Annotated[
        float | None, Option(metavar="DE", help="The width of a shade group. [at first: 0.5]")
    ] = None,
    scale: Annotated[
        str | None, Option(metavar="percent|factor|N", help="The value that means 100%.")
    ] = None,
    columns: options.ColumnMap = None,
    encoding: options.Encoding = None,
    date_order: options.DateOrder = None,
    allow_host: options.AllowHost = None,
    dry_run: options.DryRun = False,
) -> None:
    """Judge dye batches against their standards, and write lab.html in the store.

    The store keeps the curves and the tolerance. Without files, its batches are judged again.
    """
    flags = {
        "source": source or None,
        "formula": formula,
        "ratio": ratio,
        "limit": limit,
        "lights": lights,
        "observer": observer,
        "group_within": group_within,
        "scale": scale,
    }
    table_flags = options.table_flags(columns, encoding, date_order)
    settings = options.load_settings_with_flags(
        config, allow_host, store=store, qc=flags | table_flags
    )
    if dry_run:
        print_dry_run("qc", settings)
        return
    from dyelot.cli.session import flow_session

    with flow_session(settings) as session:
        session.check_store()
        from dyelot.flows.qc import qc_flow

        session.run(qc_flow, date=date)

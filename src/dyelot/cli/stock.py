"""The `dyelot stock` command, which loads stock counts."""

import datetime as dt
from typing import Annotated

from typer import Argument, Option

from dyelot.cli import options
from dyelot.cli.dry_run import print_dry_run


def stock(
    source: Annotated[
        list[str] | None,
        Argument(metavar="FILE...", help="The exported files of stock on hand to load."),
    ] = None,
    store: options.StoreDir = None,
    config: options.Config = None,
    feed: options.Feed = None,
    date: Annotated[
        dt.date | None,
        Option(
            parser=options.parse_date,
            metavar="YYYY-MM-DD",
            help="The date of the export. If a file has no date column, this is also the date of "
            "its stock counts.",
        ),
    ] = None,
    columns: options.ColumnMap = None,
    repeats: Annotated[
        str | None,
        Option(
            metavar="check|add",
            help="What to do when several rows have the same date, SKU and location: 'check' "
            "counts identical rows once and refuses rows that differ, and 'add' adds them "
            "up. [default: check]",
        ),
    ] = None,
    encoding: options.Encoding = None,
    allow_host: options.AllowHost = None,
    date_order: options.DateOrder = None,
    decimal: options.DecimalMark = None,
    dry_run: options.DryRun = False,
) -> None:
    """Load stock counts from exported files.

    Where exports disagree, the later export is used.

    The fields, for use with --map, are date, sku, on_hand (the stock at the start of that date),
    received and location.
    """
    flags = {"source": source or None, "feed": feed, "repeats": repeats, "decimal": decimal}
    table_flags = options.table_flags(columns, encoding, date_order)
    settings = options.load_settings_with_flags(
        config, allow_host, store=store, stock=flags | table_flags
    )
    if dry_run:
        print_dry_run("stock", settings)
        return
    from dyelot.cli.session import flow_session

    with flow_session(settings) as session:
        session.check_store()
        from dyelot.flows.stock import stock_flow

        session.run(stock_flow, date=date)

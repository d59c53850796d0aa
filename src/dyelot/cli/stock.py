"""The `dyelot stock` command, which loads stock counts."""

import datetime as dt
from typing import Annotated

from typer import Argument, Option

from dyelot.cli import options
from dyelot.cli.dry_run import print_dry_run


def stock(
    source: Annotated[
        list[str] | None, Argument(metavar="FILE...", help="Exports of stock on hand.")
    ] = None,
    store: options.StoreDir = None,
    config: options.Config = None,
    feed: options.Feed = None,
    date: Annotated[
        dt.date | None,
        Option(
            parser=options.parse_date,
            metavar="YYYY-MM-DD",
            help="Of the export, and of its counts if it has no dates.",
        ),
    ] = None,
    columns: options.ColumnMap = None,
    repeats: Annotated[
        str | None, Option(metavar="check|add", help="For a SKU in several rows of one place.")
    ] = None,
    encoding: options.Encoding = None,
    allow_host: options.AllowHost = None,
    date_order: options.DateOrder = None,
    decimal: options.DecimalMark = None,
    dry_run: options.DryRun = False,
) -> None:
    """Load counts of stock. Where exports differ, the later prevails.

    The fields are date, sku, on_hand (at the start of that date), received and location.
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

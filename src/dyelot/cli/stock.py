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
    columns: options.FeedColumnMap = None,
    means: Annotated[
        list[str] | None,
        Option(
            metavar="WORD=stock|none|unknown",
            help="Say whether the rows that have this word as their status or location hold stock "
            "that could sell. May be repeated.",
        ),
    ] = None,
    where: options.Where = None,
    ignore: options.Ignore = None,
    sheets: options.Sheets = None,
    skip_sheets: options.SkipSheets = None,
    skip_bad: options.SkipBad = None,
    reset_reading: options.ResetReading = False,
    repeats: Annotated[
        str | None,
        Option(
            metavar="check|add",
            help="What to do when several rows have the same date, SKU and location: 'check' "
            "counts identical rows once and refuses rows that differ, and 'add' adds them "
            "up. [default: check]",
        ),
    ] = None,
    query: options.Query = None,
    encoding: options.Encoding = None,
    allow_host: options.AllowHost = None,
    date_order: options.DateOrder = None,
    decimal: options.DecimalMark = None,
    dry_run: options.DryRun = False,
) -> None:
    """Load stock counts from exported files.

    Where exports disagree, the later export is used. How a feed's files are read is stored, so
    later files need no options.

    The fields, for use with --map, are date, sku, on_hand (the stock at the start of that date),
    reserved, received, location and status. To read a column for each location, repeat --map
    on_hand=COLUMN.
    """
    flags = {"query": query, "source": source or None, "feed": feed, "repeats": repeats}
    flags |= options.reading_flags(
        columns,
        means,
        reset=reset_reading,
        where=where,
        ignore=ignore,
        sheets=sheets,
        skip_sheets=skip_sheets,
        skip_bad=skip_bad,
        encoding=encoding,
        date_order=date_order,
        decimal=decimal,
    )
    settings = options.load_settings_with_flags(config, allow_host, store=store, stock=flags)
    if dry_run:
        print_dry_run("stock", settings, date)
        return
    from dyelot.cli.session import flow_session

    with flow_session(settings) as session:
        session.check_store()
        from dyelot.flows.stock import stock_flow

        session.run(stock_flow, date=date)

"""The `dyelot sales` and `dyelot trends` commands, which load sales and analyse them."""

import datetime as dt
from typing import Annotated

from typer import Argument, Option

from dyelot.cli import options
from dyelot.cli.dry_run import print_dry_run


def sales(
    source: Annotated[
        list[str] | None,
        Argument(metavar="FILE...", help="The exported files of sales lines to load."),
    ] = None,
    store: options.StoreDir = None,
    config: options.Config = None,
    feed: options.Feed = None,
    date: Annotated[
        dt.date | None,
        Option(
            parser=options.parse_date,
            metavar="YYYY-MM-DD",
            help="The date of the export, which decides which of two exports is the later. "
            "[default: the date of its last sale]",
        ),
    ] = None,
    columns: options.FeedColumnMap = None,
    means: Annotated[
        list[str] | None,
        Option(
            metavar="WORD=sale|return|refunded|none",
            help="Say how to count the lines that have this word as their status or row type, as "
            "in Layaway=none. May be repeated.",
        ),
    ] = None,
    where: options.Where = None,
    ignore: options.Ignore = None,
    sheets: options.Sheets = None,
    skip_sheets: options.SkipSheets = None,
    skip_bad: options.SkipBad = None,
    reset_reading: options.ResetReading = False,
    fill_down: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            help="An empty cell in this column repeats the one above. May be repeated.",
        ),
    ] = None,
    subtotals: Annotated[
        bool | None,
        Option(
            "--subtotals/--no-subtotals",
            help="Whether a row without a SKU that is the sum of its neighbours is a total. "
            "[default: judged from the file]",
            show_default=False,
        ),
    ] = None,
    timezone: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The shop's time zone, such as Europe/Amsterdam. Times with a UTC offset are "
            "converted to this zone. [default: keep each date as written]",
        ),
    ] = None,
    currency: Annotated[
        str | None,
        Option(
            metavar="CODE", help="The currency of sales lines that do not state one, such as EUR."
        ),
    ] = None,
    overlap: Annotated[
        str | None,
        Option(
            metavar="check|add|replace",
            help="What to do when exports cover the same days: 'check' refuses exports that "
            "conflict, 'add' counts both, and 'replace' treats this export as a correction. "
            "[default: check]",
        ),
    ] = None,
    query: options.Query = None,
    encoding: options.Encoding = None,
    allow_host: options.AllowHost = None,
    date_order: options.DateOrder = None,
    decimal: options.DecimalMark = None,
    dry_run: options.DryRun = False,
) -> None:
    """Load sales from exported files.

    A sale that appears in several exports is counted once. Where exports disagree, the later export
    is used. How a feed's files are read is stored, so later files need no options.

    The main fields, for use with --map, are date, sku, quantity, price, discount, revenue,
    currency, order_id, channel, location, status and type.
    """
    flags = {
        "query": query,
        "source": source or None,
        "feed": feed,
        "currency": currency,
        "overlap": overlap,
        "fill_down": dict.fromkeys(fill_down or (), True),
        "subtotals": subtotals,
    }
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
    settings = options.load_settings_with_flags(
        config, allow_host, store=store, timezone=timezone, sales=flags
    )
    if dry_run:
        print_dry_run("sales", settings)
        return
    from dyelot.cli.session import flow_session

    with flow_session(settings) as session:
        session.check_store()
        from dyelot.flows.sales import sales_flow

        session.run(sales_flow, date=date)


def trends(
    store: options.StoreDir = None,
    config: options.Config = None,
    period: Annotated[
        str | None,
        Option(metavar="week|month", help="Add up sales by week or by month. [default: month]"),
    ] = None,
    week_start: Annotated[
        str | None,
        Option(metavar="DAY", help="The day on which each week starts. [default: monday]"),
    ] = None,
    calendar: Annotated[
        str | None,
        Option(
            metavar="gregorian|4-5-4",
            help="Use ordinary months, or the 4-5-4 retail calendar, whose months are whole "
            "weeks. [default: gregorian]",
        ),
    ] = None,
    by: Annotated[
        str | None,
        Option(
            metavar="period|season",
            help="With 'season', the `trading` table is split by each item's season as well as by "
            "period. [default: period]",
        ),
    ] = None,
    window: Annotated[
        int | None,
        Option(
            metavar="MONTHS",
            help="The maximum number of recent months to compare with the year before, to find "
            "rising and falling colours. [default: 12]",
        ),
    ] = None,
    rate: Annotated[
        list[str] | None,
        Option(
            metavar="CURRENCY=RATE",
            help="What one unit of another currency is worth in your main one, as in USD=0.79. "
            "Repeat it for each currency.",
        ),
    ] = None,
) -> None:
    """Work out which colours sell, and write the report.

    This updates the trend tables and report.html in the store.
    """
    flags = {
        "period": period,
        "week_start": week_start,
        "calendar": calendar,
        "by": by,
        "window": window,
        "exchange_rates": options.parse_key_value_pairs(rate, "--rate", "CURRENCY=RATE"),
    }
    settings = options.load_settings_with_flags(config, store=store, trends=flags)
    from dyelot.cli.session import flow_session

    with flow_session(settings) as session:
        session.check_store(create=False)
        from dyelot.flows.trends import trends_flow

        session.run(trends_flow)

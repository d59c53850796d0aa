"""The `dyelot catalogue` command, which loads a product listing and measures its photos."""

from typing import Annotated

import typer

from dyelot.cli import options
from dyelot.cli.dry_run import print_dry_run


def catalogue(
    source: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SOURCE...",
            help="A folder of product photos, or a listing (a table of products), which may be "
            "split over several files.",
        ),
    ] = None,
    store: options.StoreDir = None,
    config: options.Config = None,
    date: options.Date = None,
    feed: options.Feed = None,
    id_prefix: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT",
            help="Put this text before every item id, for when another feed uses the same ids for "
            "different products.",
        ),
    ] = None,
    workers: options.Workers = None,
    columns: options.FeedColumnMap = None,
    means: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WORD=listed|none",
            help="Say whether the rows that have this word as their status are on offer. May be "
            "repeated.",
        ),
    ] = None,
    where: options.Where = None,
    ignore: options.Ignore = None,
    sheets: options.Sheets = None,
    skip_sheets: options.SkipSheets = None,
    skip_bad: options.SkipBad = None,
    reset_reading: options.ResetReading = False,
    corrections: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="A table with the columns 'item' and 'colour'. Its colours override those "
            "measured from the photos, and add to earlier corrections. An empty colour clears one.",
        ),
    ] = None,
    card: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Your colour card, for matching items to your own named colours: a table of "
            "names with hex or Lab values, or an Adobe .ase file.",
        ),
    ] = None,
    allow_host: options.AllowHost = None,
    connections: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="The maximum number of simultaneous downloads from each host. [default: 16]",
        ),
    ] = None,
    image_base: Annotated[
        str | None,
        typer.Option(
            metavar="DIR|URL",
            help="The folder or URL that the listing's photo paths are relative to. [default: the "
            "listing's folder]",
        ),
    ] = None,
    confirm: options.Confirm = False,
    refresh: options.Refresh = False,
    query: options.Query = None,
    encoding: options.Encoding = None,
    date_order: options.DateOrder = None,
    decimal: options.DecimalMark = None,
    method: options.PaletteMethod = None,
    colours: options.Colours = None,
    keep_background: options.KeepBackground = False,
    dry_run: options.DryRun = False,
) -> None:
    """Load a product listing, and measure its photos' colours.

    The listing is saved as the full range of one feed, such as one shop, on one date. Each item's
    colour palette is published in the store.

    The fields of a listing, for use with --map, are item_id, image, sku, category, title, label,
    launched, ended, style, season, full_price and cost.
    """
    settings = options.load_settings_with_flags(
        config,
        store=store,
        workers=workers,
        allow_host=allow_host,
        downloads={"connections": connections, "refresh": refresh or None},
        palette=options.palette_flags(method, colours, keep_background),
        catalogue={
            "query": query,
            "source": source[0] if source and len(source) == 1 else source,
            "id_prefix": id_prefix,
            "feed": feed,
            "image_base": image_base,
            "corrections": corrections,
            "card": card,
            **options.reading_flags(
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
            ),
        },
    )
    if dry_run:
        print_dry_run("catalogue", settings)
        return
    from dyelot.cli.precompile import DYES, precompile_in_background
    from dyelot.cli.session import flow_session

    kernel_modules = [DYES] if settings.palette.method == "dyes" else []
    with flow_session(settings) as session, precompile_in_background(kernel_modules):
        from dyelot.products.catalogues.sources import check_source

        # Reject a bad source at once, instead of after waiting for Prefect's server to start.
        check_source(settings.catalogue, settings.downloads)
        session.check_store()
        session.start_photo_workers()
        from dyelot.flows.catalogue import catalogue_flow

        session.run(catalogue_flow, date=date, confirm=confirm)

"""Read users' files as a load does, with no store and no Prefect."""

import datetime as dt
from contextlib import ExitStack
from dataclasses import replace

import polars as pl

from dyelot import Settings
from dyelot.io.remote.source_files import SourceFile, fetch_files
from dyelot.pipeline.loads.readings import feed_readings, store_readings
from dyelot.products.catalogues.sources import fetch_listing, read_listing
from dyelot.retail.sales.read import read_sales
from dyelot.retail.stock.read import read_stock
from dyelot.spectral.spectra.read import read_spectra
from dyelot.store.ledger import Run
from dyelot.store.schemas import ITEM_DETAILS, conform


def read_listing_file(source, **options):
    settings = Settings().override(catalogue={"source": source, **options})
    with ExitStack() as cleanup:
        files = fetch_listing(settings.catalogue, settings.downloads, cleanup)
        return read_listing(
            files,
            feed_readings("catalogue", settings.catalogue),
            settings.catalogue,
            settings.downloads,
        )


def listing_of(source, **options):
    """Return a listing with its items in order, and with a column for every detail."""
    listing = read_listing_file(source, **options)
    schema = {"item_id": pl.String(), **ITEM_DETAILS, "skus": pl.List(pl.String)}
    return replace(
        listing, items=conform(schema, listing.items, pad=True).sort("item_id").collect()
    )


class Feed:
    """A feed without a store, whose loads remember their readings as a store's runs do."""

    def __init__(self, kind="sales"):
        self.kind = kind
        self.runs = []

    def load(self, path, timezone=None, **options):
        options = getattr(Settings().override(**{self.kind: options}), self.kind)
        readings, source = feed_readings(self.kind, options, self.runs), SourceFile.in_place(path)
        if self.kind == "sales":
            file = read_sales(source, readings, options, timezone, describe_columns=True)
        else:
            file = read_stock(
                source, readings, options, timezone, dt.date(2024, 3, 14), describe_columns=True
            )
        run = Run(
            number=0,
            run_id="",
            kind=self.kind,
            started=dt.datetime.now(),
            name=options.feed,
            status="completed",
        )
        store_readings(run, readings)
        self.runs.append(run)
        return file


def sales_of(path, timezone=None, **options):
    return Feed("sales").load(path, timezone, **options)


def stock_of(path, **options):
    return Feed("stock").load(path, **options)


def spectra_of(source, scratch, **options):
    settings = Settings().override(spectra={"source": source, **options})
    with ExitStack() as cleanup:
        files = fetch_files(settings.spectra.source, settings.downloads, cleanup)
        return read_spectra(files, settings.spectra, scratch)

"""Read users' files as a load does, with no store and no Prefect."""

from contextlib import ExitStack

from dyelot import Settings
from dyelot.io.remote.source_files import SourceFile, fetch_files
from dyelot.products.catalogues.sources import fetch_listing, read_listing
from dyelot.retail.sales.read import read_sales
from dyelot.spectral.spectra.read import read_spectra


def listing_of(source, **options):
    settings = Settings().override(catalogue={"source": source, **options})
    with ExitStack() as cleanup:
        files = fetch_listing(settings.catalogue, settings.downloads, cleanup)
        return read_listing(files, settings.catalogue, settings.downloads)


def sales_of(path, timezone=None, **options):
    return read_sales(SourceFile.in_place(path), Settings().override(sales=options).sales, timezone)


def spectra_of(source, scratch, **options):
    settings = Settings().override(spectra={"source": source, **options})
    with ExitStack() as cleanup:
        files = fetch_files(settings.spectra.source, settings.downloads, cleanup)
        return read_spectra(files, settings.spectra, scratch)

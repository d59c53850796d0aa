"""Photos in, palettes out."""

import datetime as dt
from pathlib import Path

from prefect import flow

from dyelot.catalogues.cache import PhotoCache
from dyelot.catalogues.load import record_listing
from dyelot.items.publish import publish_items
from dyelot.catalogues.sources import read_listing
from dyelot.flows.artifacts import announce
from dyelot.items.corrections import read_corrections, record_corrections, unmatched_corrections
from dyelot.palettes.recipe import recipe
from dyelot.settings import Settings
from dyelot.store.writer import Writer, open_writer
from dyelot.summary import Summary
from dyelot.tasks.photos import measure_photos


@flow(name="dyelot-catalogue", persist_result=False)
def catalogue_flow(
    source: str | Path | None = None,
    store: str | Path | None = None,
    *,
    date: dt.date | None = None,
    settings: Settings | None = None,
) -> Summary:
    """Record a feed's full listing for `date` (default: today), and publish its palettes.

    `source` is a folder of photos or a listing. It and `store` override `settings`.
    """
    settings = (settings or Settings()).override(store=store, catalogue={"source": source})
    with open_writer(settings.store, wait=settings.wait) as writer:
        return announce(load_catalogue(writer, date or dt.date.today(), settings))


def load_catalogue(writer: Writer, date: dt.date, settings: Settings) -> Summary:
    """Do one catalogue run on an open store."""
    catalogue = settings.catalogue
    with writer.run("catalogue", name=catalogue.feed, date=date, source=catalogue.source) as run:
        listing, corrections = read_listing(catalogue), read_corrections(catalogue)
        cache = PhotoCache(writer.changes, recipe(settings.palette), run.number)
        outcomes = measure_photos(listing.photos["location"], cache, settings)
        summary = record_listing(writer, run, listing, outcomes, cache, catalogue)
        record_corrections(writer, run, corrections)
        publish_items(writer)
        summary.notes += unmatched_corrections(writer, corrections)
    return summary

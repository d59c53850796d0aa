"""Photos in, palettes out."""

import datetime as dt
from pathlib import Path

from dyelot.catalogues.cache import PhotoCache
from dyelot.catalogues.load import record_listing, refuse_mass_delisting
from dyelot.catalogues.sources import read_listing
from dyelot.feedback.summary import Summary
from dyelot.flows.recording import announce, flow
from dyelot.items.corrections import read_corrections, record_corrections, unmatched_corrections
from dyelot.items.publish import publish_items
from dyelot.palettes.recipe import recipe
from dyelot.settings import Settings
from dyelot.store.ledger import Run
from dyelot.store.writer import Writer, writing
from dyelot.tasks.photos import measure_photos


@flow("catalogue")
def catalogue_flow(
    source: str | Path | None = None,
    store: str | Path | None = None,
    *,
    date: dt.date | None = None,
    confirm: bool = False,
    settings: Settings | None = None,
) -> Summary:
    """Record a feed's full listing for `date` (default: today), and publish its palettes.

    `source` is a folder of photos or a listing. It and `store` override `settings`. A listing that
    would delist over half of its feed is refused without `confirm`.
    """
    settings = (settings or Settings()).override(store=store, catalogue={"source": source})
    with writing(settings) as writer:
        return announce(load_catalogue(writer, date or settings.today(), settings, confirm=confirm))


def load_catalogue(
    writer: Writer,
    date: dt.date,
    settings: Settings,
    *,
    confirm: bool = False,
    publish: bool = True,
) -> Summary:
    """Do one catalogue run on an open store."""
    catalogue = settings.catalogue
    with writer.run("catalogue", name=catalogue.feed, date=date, source=catalogue.source) as run:
        corrections = read_corrections(settings)
        summary = _measure_listing(writer, run, settings, confirm)
        record_corrections(writer, run, corrections)
        if publish:
            publish_items(writer)
            summary.notes += unmatched_corrections(writer, corrections)
    return summary


def _measure_listing(writer: Writer, run: Run, settings: Settings, confirm: bool) -> Summary:
    listing = read_listing(settings)
    if not confirm:
        refuse_mass_delisting(writer, run, listing)
    cache = PhotoCache(writer.changes, recipe(settings.palette), run.number)
    outcomes = measure_photos(listing.photos["location"], cache, settings)
    return record_listing(writer, run, listing, outcomes, cache, settings.catalogue)

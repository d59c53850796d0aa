"""The tasks of the catalogue flow, apart from measuring the photos."""

import logging
from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

from dyelot.feedback.summary import describe_counts, pluralise
from dyelot.io.remote.source_files import SourceFile, fetch_file
from dyelot.pipeline.loads.kind import Load
from dyelot.pipeline.loads.readings import feed_readings, store_readings
from dyelot.pipeline.loads.step_result import StepResult
from dyelot.products.cards.card_log import Card, record_card
from dyelot.products.catalogues import sources
from dyelot.products.catalogues.delisting import refuse_mass_delisting
from dyelot.products.catalogues.id_conflicts import check_shared_ids
from dyelot.products.catalogues.record_items import describe_failed_photos, record_items
from dyelot.products.catalogues.sharded_listing import ShardedListing
from dyelot.products.items.corrections import read_corrections, record_corrections
from dyelot.products.items.labels import USES_LABELS, validate_retailer_words
from dyelot.settings import CatalogueSettings, DownloadSettings
from dyelot.tasks.files import note_fetched_files
from dyelot.tasks.photos import MeasuredPhotos
from dyelot.tasks.step import network_step, step

_log = logging.getLogger(__name__)


class CatalogueFiles(NamedTuple):
    """The files of a catalogue load, ready to be read."""

    listing: list[SourceFile]
    corrections: SourceFile | None
    card: SourceFile | None


class ColourRules(NamedTuple):
    """What the retailer has said about colours, apart from the listing's labels."""

    words: dict[str, str]
    """The colour family that each of the retailer's own colour words stands for."""
    corrections: pl.DataFrame | None
    card: Card | None


@network_step("fetch-files")
def fetch_catalogue(
    load: Load, options: CatalogueSettings, downloads: DownloadSettings
) -> CatalogueFiles:
    """Find the listing, the corrections and the colour card, and download any that are remote."""

    def fetch(location: str | None) -> SourceFile | None:
        return fetch_file(location, downloads, load.cleanup) if location else None

    listing = sources.fetch_listing(
        options, downloads, load.cleanup, options.query_for(load.run.day)
    )
    note_fetched_files(load, listing, downloads)
    corrections, card = fetch(options.corrections), fetch(options.card)
    load.protect([*listing, corrections, card])
    return CatalogueFiles(listing, corrections, card)


@step("read-colour-rules")
def read_colour_rules(
    load: Load, files: CatalogueFiles, options: CatalogueSettings, words: Mapping[str, str]
) -> ColourRules:
    """Read and validate the retailer's colour words, colour corrections and colour card.

    The card is the retailer's own list of named colours. This step comes before any photo is
    measured, so that a mistake in these inputs fails the load early.
    """
    checked_words = validate_retailer_words(words)
    corrections = card = None
    if files.corrections:
        corrections = read_corrections(files.corrections, options.encoding)
    if files.card:
        from dyelot.products.cards.read import read_card  # loads numba, which most runs can skip

        colours, reading = read_card(files.card, options.encoding)
        card = Card(colours, options.card_within)
        load.notes += [
            f"Left out of the card: {pluralise(count, 'swatch', 'swatches')} {cause}."
            for cause, count in reading.left_out.items()
        ]
    return ColourRules(checked_words, corrections, card)


@network_step("read-listing")
def read_listing(
    load: Load, files: CatalogueFiles, options: CatalogueSettings, downloads: DownloadSettings
) -> StepResult[ShardedListing]:
    """Read the listing: the table of a shop's items and their photos' locations.

    Raises if it would delist most of the shop's current items, unless `options.confirm` is set.
    """
    readings = feed_readings("catalogue", options, load.writer.runs)
    listing = sources.read_listing(files.listing, readings, options, downloads)
    store_readings(load.run, readings)
    _log.info("Read a listing of %s.", pluralise(listing.items.height, "item"))
    if not options.confirm:
        refuse_mass_delisting(load.writer, load.run, listing)
    return load.wrap_result(ShardedListing(listing, load.writer.changes))


@step("record-listing")
def record_listing(
    load: Load,
    listing: StepResult[ShardedListing],
    photos: StepResult[MeasuredPhotos],
    rules: ColourRules,
    options: CatalogueSettings,
) -> Load:
    """Save what has changed since the previous listing in the store's log, and return the load.

    The colour card and the corrections are saved too. Raises if too many photos failed, or if
    another feed (another shop's listings) uses the same item ids for different products.
    """
    writer, run = load.writer, load.run
    run.settings[USES_LABELS] = True
    if rules.words:
        run.settings["words"] = rules.words
    if rules.card:
        record_card(writer, run, rules.card)
    outcomes, cache = photos.value
    load.failures = record_items(
        writer, run, listing.value, outcomes, cache, options, rules.corrections
    )
    shared_id_notes = check_shared_ids(writer, run, confirmed=options.confirm)
    if rules.corrections is not None:
        record_corrections(writer, run, rules.corrections)
    load.add_read_summaries([listing.value.reading])
    load.facts["Items"] = f"{listing.value.items.height:,} in feed {run.name!r} on {run.date}"
    load.facts["Photos"] = describe_counts(run.computed, run.reused, run.failed)
    load.notes += [*map(describe_failed_photos, load.failures), *shared_id_notes]
    return load

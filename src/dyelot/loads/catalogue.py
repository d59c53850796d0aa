"""A feed's full listing for a day, with its photos."""

from collections.abc import Sequence
from pathlib import Path

from dyelot.catalogues.cache import PhotoCache
from dyelot.catalogues.delisting import refuse_mass_delisting
from dyelot.catalogues.exports import EXPORTS
from dyelot.catalogues.load import record_listing
from dyelot.catalogues.sheet import USUAL
from dyelot.catalogues.sources import read_listing
from dyelot.feedback.summary import tally
from dyelot.items.corrections import read_corrections, record_corrections, review_corrections
from dyelot.items.labels import own_words
from dyelot.items.namer import calibration_in_force
from dyelot.items.publish import publish_items
from dyelot.items.rebuild import rebuild_catalogue
from dyelot.loads.kind import Load, LoadKind
from dyelot.palettes.recipe import recipe
from dyelot.tables.fields import Fields


def _recognise(path: Path, header: Sequence[str]) -> float:
    if path.is_dir() or any(export.score(header) for export in EXPORTS):
        return 1
    return 0.6 if "image" in Fields(USUAL, {}).present(header) else 0


def _load(load: Load) -> None:
    writer, run, settings = load.writer, load.run, load.settings
    assert load.work is not None
    corrections = read_corrections(settings)
    listing = read_listing(settings)
    if not settings.catalogue.confirm:
        refuse_mass_delisting(writer, run, listing)
    cache = PhotoCache(writer.changes, recipe(settings.palette), run.number)
    outcomes = load.work.measure_photos(listing.photos["location"], cache, settings)
    failures = record_listing(writer, run, listing, outcomes, cache, settings.catalogue)
    if corrections is not None:
        record_corrections(writer, run, corrections)
    _supply_words(load)
    load.facts["Items"] = f"{listing.items.height:,} in feed {run.name!r} on {run.date}"
    load.facts["Photos"] = tally(run.computed, run.reused, run.failed)
    load.notes += listing.notes + failures


def _supply_words(load: Load) -> None:
    """Format 1 did not store a calibration's words, which fitting it again will need."""
    calibration = calibration_in_force(load.writer)
    if calibration and (words := own_words(load.settings.calibrate.words)):
        calibration.settings.setdefault("words", words)


def _review(load: Load) -> None:
    if load.settings.catalogue.corrections:
        load.notes += review_corrections(load.writer, load.run)


CATALOGUE = LoadKind(
    name="catalogue",
    title="Catalogue",
    dated_settings=("source", "corrections", "image_base"),
    series=lambda settings: settings.catalogue.feed,
    headings=USUAL,
    recognise=_recognise,
    load=_load,
    logs=("records", "colours", "past_names", "sightings", "thumbnails", "corrections"),
    rebuild=rebuild_catalogue,
    publish=publish_items,
    review=_review,
)

"""A feed's full listing for a day, with its photos."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import polars as pl

from dyelot.feedback.reading import Reading
from dyelot.feedback.summary import describe_counts, pluralise
from dyelot.io.readers.fields import Fields
from dyelot.io.remote.copies import fetch_file
from dyelot.photos.palettes.recipe import recipe
from dyelot.pipeline.loads.kind import Load, LoadKind
from dyelot.products.cards.card_log import Card, card_in_force, card_runs, record_card
from dyelot.products.catalogues.cache import PhotoCache
from dyelot.products.catalogues.clashes import check_shared_ids
from dyelot.products.catalogues.delisting import refuse_mass_delisting
from dyelot.products.catalogues.exports import EXPORTS
from dyelot.products.catalogues.load import record_listing
from dyelot.products.catalogues.locations import is_remote, local_path
from dyelot.products.catalogues.sheet import IN_ANY_LANGUAGE
from dyelot.products.catalogues.sources import fetch_listing, read_listing
from dyelot.products.items.corrections import (
    read_corrections,
    record_corrections,
    review_corrections,
)
from dyelot.products.items.doubts import review_doubts
from dyelot.products.items.labels import USES_LABELS, own_words
from dyelot.products.items.publish import publish_items
from dyelot.products.items.rebuild import rebuild_catalogue
from dyelot.products.items.styles import describe_styles
from dyelot.settings import Settings


def _recognise(path: Path, header: Sequence[str]) -> float:
    if path.is_dir() or any(export.score(header) for export in EXPORTS):
        return 1
    return 0.6 if "image" in Fields(IN_ANY_LANGUAGE, {}).present(header) else 0


def _preview(settings: Settings, cleanup: ExitStack) -> list[Reading]:
    files = fetch_listing(settings.catalogue, settings.downloads, cleanup)
    listing = read_listing(files, settings.catalogue, settings.downloads)
    reading = listing.told()
    local = listing.photos.filter(~is_remote(pl.col("location")))
    paths = local["location"].unique(maintain_order=True)
    missing = [path for path in paths if not os.path.isfile(local_path(path))]
    if missing:
        example = local.filter(location=missing[0])["image"][0]
        reading.totals["Missing"] = f"{pluralise(len(missing), 'photo')}, such as {example}"
    return [reading]


def _load(load: Load) -> None:
    writer, run, settings = load.writer, load.run, load.settings
    assert load.work is not None
    run.settings[USES_LABELS] = True
    if words := own_words(settings.calibrate.words):
        run.settings["words"] = words
    corrections = None
    if settings.catalogue.corrections:
        file = fetch_file(settings.catalogue.corrections, settings.downloads, load.cleanup)
        corrections = read_corrections(file, settings.catalogue.encoding)
    _load_card(load)
    files = fetch_listing(settings.catalogue, settings.downloads, load.cleanup)
    listing = read_listing(files, settings.catalogue, settings.downloads)
    if not settings.catalogue.confirm:
        refuse_mass_delisting(writer, run, listing)
    cache = PhotoCache(writer.changes, recipe(settings.palette), run.number, run.day)
    outcomes = load.work.measure_photos(listing.photos["location"], cache, settings)
    failures = record_listing(writer, run, listing, outcomes, cache, settings.catalogue)
    clashes = check_shared_ids(writer, run, confirmed=settings.catalogue.confirm)
    if corrections is not None:
        record_corrections(writer, run, corrections)
    load.tell([listing.told()])
    load.facts["Items"] = f"{listing.items.height:,} in feed {run.name!r} on {run.date}"
    load.facts["Photos"] = describe_counts(run.computed, run.reused, run.failed)
    load.notes += failures + clashes


def _load_card(load: Load) -> None:
    catalogue = load.settings.catalogue
    if catalogue.card is None:
        return
    from dyelot.products.cards.read import read_card  # numba, which other runs can do without

    file = fetch_file(catalogue.card, load.settings.downloads, load.cleanup)
    colours, reading = read_card(file, catalogue.encoding)
    record_card(load.writer, load.run, Card(colours, catalogue.card_within))
    load.notes += [
        f"Left out of the card: {pluralise(count, 'swatch', 'swatches')} {cause}."
        for cause, count in reading.left_out.items()
    ]


def _review_card(load: Load) -> None:
    card = card_in_force(load.writer)
    if card.colours.height:
        counts = load.writer.changes.read("items").select(pl.col("card_colour", "hex").count())
        near, measured = counts.collect().row(0)
        load.facts["Card"] = (
            f"{pluralise(card.colours.height, 'colour')}; {near:,} of "
            f"{pluralise(measured, 'item')} are within {card.within:g} dE00 of one"
        )
    if "card" in load.run.settings:
        latest = card_runs(load.writer)[-1]
        if latest.settings["card"] != load.run.settings["card"]:
            load.notes.append(f"This card does not count, since that of {latest.day} is later.")


def _review(load: Load) -> None:
    review_doubts(load.writer, load.facts, load.notes)
    _review_card(load)
    load.notes += describe_styles(load.writer.changes.read("items"))
    disputed = load.writer.changes.read("feed_skus").filter(feed=load.run.name).collect()["sku"]
    if len(disputed):
        load.notes.append(
            f"Another feed has {pluralise(len(disputed), 'SKU')} of this one under other items, "
            f"such as {disputed[0]!r}. Each matches only the sales and corrections of the same "
            "--feed, and no spectrum."
        )
    if load.settings.catalogue.corrections:
        load.notes += review_corrections(load.writer, load.run)


CATALOGUE = LoadKind(
    name="catalogue",
    title="Catalogue",
    dated_settings=("source", "corrections", "card", "image_base"),
    series=lambda settings: settings.catalogue.feed,
    headings=IN_ANY_LANGUAGE,
    recognise=_recognise,
    preview=_preview,
    load=_load,
    logs=("records", "colours", "past_names", "sightings", "thumbnails", "corrections", "cards"),
    rebuild=rebuild_catalogue,
    publish=publish_items,
    review=_review,
)

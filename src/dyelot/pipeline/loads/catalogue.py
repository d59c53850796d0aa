"""The catalogue load: a feed's full listing for one day, with its photos."""

import os
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from dyelot.feedback.read_summary import ReadSummary
from dyelot.feedback.summary import pluralise
from dyelot.io.readers.fields import Fields
from dyelot.io.remote.source_files import fetch_file
from dyelot.pipeline.loads.kind import DryRun, Load, LoadKind
from dyelot.pipeline.loads.readings import feed_readings
from dyelot.products.cards.card_log import card_in_force, card_runs
from dyelot.products.catalogues.exports import EXPORTS
from dyelot.products.catalogues.locations import is_remote, local_path
from dyelot.products.catalogues.plain_listing import LISTING_HEADINGS
from dyelot.products.catalogues.sources import fetch_listing, read_listing
from dyelot.products.items.confidence_summary import add_confidence_to_summary
from dyelot.products.items.corrections import read_corrections, summarise_corrections
from dyelot.products.items.publish import publish_items
from dyelot.products.items.rebuild import rebuild_catalogue
from dyelot.products.items.styles import describe_styles


def _score_as_catalogue_source(path: Path, header: Sequence[str]) -> float:
    """Score from 0 to 1 how likely a path is to be a product listing or a folder of photos.

    A folder or a known shop platform's export is certain. Another table needs a photo column.
    """
    if path.is_dir() or any(export.score(header) for export in EXPORTS):
        return 1
    return 0.6 if "image" in Fields(LISTING_HEADINGS, {}).fields_in(header) else 0


def _preview_listing(dry_run: DryRun) -> list[ReadSummary]:
    """Return how the listing would be read, with a count of its local photos that are missing.

    Any corrections and colour card are read too, so that a mistake in them shows.
    """
    options, downloads = dry_run.settings.catalogue, dry_run.settings.downloads
    files = fetch_listing(options, downloads, dry_run.cleanup, dry_run.query(options))
    readings = feed_readings("catalogue", options, dry_run.runs)
    listing = read_listing(files, readings, options, downloads, describe_columns=True)
    reading = listing.reading_with_totals()
    if options.corrections:
        corrections = read_corrections(
            fetch_file(options.corrections, downloads, dry_run.cleanup), options.encoding
        )
        reading.totals["Corrections"] = pluralise(corrections.height, "row")
    if options.card:
        from dyelot.products.cards.read import read_card  # loads numba, which most runs can skip

        colours, card = read_card(
            fetch_file(options.card, downloads, dry_run.cleanup), options.encoding
        )
        left_out = card.facts().get("Left out")
        reading.totals["Card"] = pluralise(colours.height, "colour") + (
            f"; left out {left_out}" if left_out else ""
        )
    local = listing.photos.filter(~is_remote(pl.col("location")))
    paths = local["location"].unique(maintain_order=True)
    missing = [path for path in paths if not os.path.isfile(local_path(path))]
    if missing:
        example = local.filter(location=missing[0])["image"][0]
        reading.totals["Missing"] = f"{pluralise(len(missing), 'photo')}, such as {example}"
    return [reading]


def _summarise_catalogue(load: Load) -> None:
    """Add the facts and notes about the published items to a catalogue load's summary.

    They cover low-confidence colours, matches with the retailer's colour card, inferred styles,
    SKUs that another feed also uses, and what the colour corrections changed.
    """
    add_confidence_to_summary(load.writer, load.facts, load.notes)
    _summarise_card(load)
    load.notes += describe_styles(load.writer.changes.read("items"))
    shared = load.writer.changes.read("feed_skus").filter(feed=load.run.name).collect()["sku"]
    if len(shared):
        load.notes.append(
            f"This feed shares {pluralise(len(shared), 'SKU')}, such as {shared[0]!r}, with "
            "another feed that uses the same SKU for a different item. Such a SKU matches only "
            "the sales and corrections that are loaded with the same --feed. It is never matched "
            "to a measured spectrum."
        )
    facts, notes = summarise_corrections(load.writer, load.run)
    load.facts |= facts
    load.notes += notes


def _summarise_card(load: Load) -> None:
    """Add to the summary how many items match the colour card, the retailer's named colours.

    A note says if this load's card is not used because another card has a later date.
    """
    card = card_in_force(load.writer)
    if card.colours.height:
        counts = load.writer.changes.read("items").select(pl.col("card_colour", "hex").count())
        matched, measured = counts.collect().row(0)
        load.facts["Card"] = (
            f"{pluralise(card.colours.height, 'colour')}; {matched:,} of "
            f"{pluralise(measured, 'item')} are within {card.within:g} dE00 of a card colour"
        )
    if "card" in load.run.settings:
        latest = card_runs(load.writer)[-1]
        if latest.settings["card"] != load.run.settings["card"]:
            load.notes.append(
                "This colour card is not used, because the store has a card with a later date, "
                f"{latest.day}."
            )


CATALOGUE = LoadKind(
    name="catalogue",
    title="Catalogue",
    flow="dyelot.flows.catalogue:catalogue_flow",
    dated_settings=("source", "corrections", "card", "image_base"),
    series_name=lambda settings: settings.catalogue.feed,
    score_header=Fields(LISTING_HEADINGS, {}).score,
    score_source=_score_as_catalogue_source,
    preview=_preview_listing,
    logs=("records", "colours", "past_names", "sightings", "thumbnails", "corrections", "cards"),
    rebuild_logs=rebuild_catalogue,
    stage_tables=publish_items,
    summarise=_summarise_catalogue,
)

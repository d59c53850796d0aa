"""Derive and write the output tables about items, working on one shard of items at a time."""

from collections.abc import Sequence

import polars as pl

from dyelot.products.cards.card_log import card_in_force
from dyelot.products.cards.match import with_card_colours
from dyelot.products.catalogues.derive import read_catalogue
from dyelot.products.catalogues.logs import PAST_NAMES
from dyelot.products.catalogues.skus import assign_skus
from dyelot.products.catalogues.unchanged import repeated_load
from dyelot.products.items.calibration import describe_distrusted_labels
from dyelot.products.items.corrections import corrected_colours
from dyelot.products.items.disagreements import find_disagreements, restore_saved_disagreements
from dyelot.products.items.families import decide_item_colours
from dyelot.products.items.family_corrections import apply_family_corrections
from dyelot.products.items.labels import with_colour_words
from dyelot.products.items.learning import CatalogueModel, fit_catalogue_model
from dyelot.products.items.measured import (
    as_single_colour_palettes,
    daylight_colours,
    publish_samples_as_items,
    standards_of_items,
)
from dyelot.products.items.photo_checks import (
    check_photos,
    lower_confidence_of_conflicts,
    photo_colours_to_check,
)
from dyelot.products.items.photos import describe_lost_calibration_names
from dyelot.products.items.styles import with_styles
from dyelot.spectral.spectra.datasets import Datasets
from dyelot.store.ledger import Run
from dyelot.store.schemas import SCHEMAS
from dyelot.store.shards import SpilledFrames
from dyelot.store.transaction import Transaction
from dyelot.store.writer import Writer

_OVERRIDDEN_COLUMNS = ("family", "shade", "hex", "multicolour", "confidence", "colour_source")
"""The columns of `items` that a correction or a measurement replaces."""


def publish_items(writer: Writer, runs: Sequence[Run] = ()) -> list[str]:
    """Rebuild every output table about items, link spectra to items, and return summary notes.

    The tables are replaced when the run commits. If `runs` is one load that repeats the previous
    load, only the items' `last_seen` changes.
    """
    if len(runs) != 1 or runs[0].status != "running":
        return _derive_item_tables(writer)
    [run] = runs
    if previous := repeated_load(writer, run):
        if run.day != previous.day:
            last_seen = pl.col("last_seen").replace(previous.day, run.day)
            writer.changes.publish("items", writer.changes.read("items").with_columns(last_seen))
        run.table_notes, previous.table_notes = previous.table_notes, []
    else:
        run.table_notes = _derive_item_tables(writer)
    return run.table_notes


def _derive_item_tables(writer: Writer) -> list[str]:
    """Derive the tables about items from scratch, and return summary notes.

    In a store that has spectra but no catalogue, the spectral samples become the items.
    """
    changes = writer.changes
    items = _publish_catalogue_tables(writer)
    skus = changes.read("skus")
    datasets = Datasets(writer)
    datasets.publish(skus if items.height else None)
    samples = datasets.spectra_with_possible_skus()
    if samples is not None and not items.height:
        publish_samples_as_items(changes, samples)
        for table in ("disagreements", "card", "photo_checks"):
            changes.publish_empty(table)
        return []
    model = fit_catalogue_model(writer, items.iter_frames)
    _publish_colour_tables(writer, items, samples, model)
    PAST_NAMES.compact(changes)
    return describe_distrusted_labels(model) + describe_lost_calibration_names(writer)


def _publish_catalogue_tables(writer: Writer) -> SpilledFrames:
    """Write the tables that need no colours: listings, prices, images, skus and feed_skus.

    They take effect when the run commits. The items are not written yet. They are returned, with
    the colour words of their labels and titles added.
    """
    changes = writer.changes
    items = SpilledFrames(changes)
    listings = SpilledFrames(changes)
    images = SpilledFrames(changes)
    sku_claims = SpilledFrames(changes)
    prices = SpilledFrames(changes)
    for catalogue in read_catalogue(writer):
        items.add(with_colour_words(catalogue.items))
        listings.add(catalogue.listings)
        prices.add(catalogue.prices)
        images.add(catalogue.images)
        sku_claims.add(catalogue.sku_claims)
    changes.publish("listings", listings.scan())
    changes.publish("prices", prices.scan())
    changes.publish("images", images.scan())
    sku_tables = assign_skus(sku_claims.scan())
    changes.publish("skus", sku_tables.skus)
    changes.publish("feed_skus", sku_tables.feed_skus)
    return items


def _measured_palettes(changes: Transaction, samples: pl.LazyFrame | None) -> pl.DataFrame:
    """Return a one-colour palette for each item that has a spectrum or a lab's target colour.

    If an item has both, the spectrum is used. `samples` is None if the store has no spectra whose
    sample ids could be SKUs.
    """
    sources = {"standard": standards_of_items(changes)}
    if samples is not None:
        linked = samples.drop_nulls("hex").join(
            changes.read("skus"), left_on="sample_id", right_on="sku", maintain_order="left"
        )
        sources = {"spectrum": linked, **sources}
    palettes = [
        as_single_colour_palettes(daylight_colours(rows, "item_id", "sample_id"), source)
        for source, rows in sources.items()
    ]
    return pl.concat(palettes).unique("item_id", keep="first").collect()


def _override_palettes(corrected: pl.DataFrame, measured: pl.DataFrame) -> pl.DataFrame:
    """Return the one-colour palettes that replace photos' colours: corrections and measurements.

    If an item has both a user's correction and an instrument's measurement, the correction is used.
    Corrections that name only a family are left out.
    """
    corrections = as_single_colour_palettes(corrected.lazy().drop_nulls("hex"), "correction")
    both = pl.concat([corrections, measured.lazy()], how="diagonal")
    return both.unique("item_id", keep="first").collect()


def _publish_colour_tables(
    writer: Writer,
    uncoloured_items: SpilledFrames,
    samples: pl.LazyFrame | None,
    model: CatalogueModel,
) -> None:
    """Colour the items, and write `items`, `palettes`, `card`, `photo_checks` and `disagreements`.

    Each item is first coloured from its photo and its label or title. An instrument's measurement
    overrides that colour, and a user's correction overrides both. `disagreements` lists the items
    whose photo contradicts their label, and leaves out the overridden items.
    """
    changes = writer.changes
    corrected = corrected_colours(writer)
    measured = _measured_palettes(changes, samples)
    overrides = _override_palettes(corrected, measured)
    corrected_families = corrected.filter(pl.col("hex").is_null()).select("item_id", "family")
    card = card_in_force(writer)
    items, palettes = SpilledFrames(changes), SpilledFrames(changes)
    disagreements = [pl.DataFrame(schema=SCHEMAS["disagreements"])]
    checks = [pl.DataFrame(schema=SCHEMAS["photo_checks"])]
    for shard in uncoloured_items.iter_frames():
        coloured = decide_item_colours(writer, shard, model)
        checks.append(check_photos(measured, photo_colours_to_check(changes, coloured)))
        shard_overrides = overrides.join(shard, on="item_id", how="semi")
        shard_overrides = lower_confidence_of_conflicts(shard_overrides, checks[-1])
        rows = shard.join(coloured.items, on="item_id", how="left", maintain_order="left")
        not_overridden = rows.join(shard_overrides, on="item_id", how="anti").join(
            corrected_families, on="item_id", how="anti"
        )
        if model.has_current_photos:
            disagreements.append(find_disagreements(not_overridden))
        else:
            saved = restore_saved_disagreements(writer, not_overridden, coloured.palettes)
            disagreements.append(saved)
        rows = rows.update(shard_overrides.select("item_id", *_OVERRIDDEN_COLUMNS), on="item_id")
        colours = _replace_palettes(coloured.palettes, shard_overrides)
        rows, colours = apply_family_corrections(rows, colours, corrected_families)
        items.add(with_card_colours(rows, colours, card))
        palettes.add(colours)
    changes.publish("items", with_styles(items.scan()))
    changes.publish("palettes", palettes.scan())
    changes.publish("card", card.colours)
    changes.publish("photo_checks", pl.concat(checks).sort(-pl.col("delta_e"), "item_id"))
    clearest_first = pl.concat(disagreements).sort("label_probability", "item_id", nulls_last=True)
    changes.publish("disagreements", clearest_first)


def _replace_palettes(palettes: pl.DataFrame, overrides: pl.DataFrame) -> pl.DataFrame:
    """Return rows of the `palettes` table, where an item in `overrides` has only that colour."""
    columns = list(SCHEMAS["palettes"])
    if overrides.is_empty():
        return palettes.select(columns)
    others = palettes.join(overrides, on="item_id", how="anti").select(columns)
    both = pl.concat([others, overrides.select(columns)], how="vertical_relaxed")
    return both.sort("item_id", "rank")

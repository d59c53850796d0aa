"""Repair the internal logs of the catalogue and of corrections, using the output tables."""

import polars as pl

from dyelot.colour.naming.version import EVIDENCE_VERSION
from dyelot.feedback.summary import pluralise
from dyelot.products.cards.card_log import CARDS, rebuild_cards
from dyelot.products.catalogues.listing_log import RECORDS
from dyelot.products.catalogues.logs import COLOURS, PAST_NAMES
from dyelot.products.catalogues.rebuild import rebuild_history
from dyelot.products.items.corrections import (
    CORRECTION_ENTRIES,
    CORRECTION_VERSIONS,
    CORRECTIONS_FOLDER,
    record_corrections,
)
from dyelot.products.items.labels import catalogue_and_calibration_runs, old_calibration
from dyelot.store.damage import Damage, is_log_damaged
from dyelot.store.label_disagreements import SAVED_DISAGREEMENTS, save_disagreements
from dyelot.store.writer import Writer

_CATALOGUE_TABLES = ("items", "listings", "palettes", "images", "skus")


def rebuild_catalogue(writer: Writer, damage: Damage) -> list[str]:
    """Rebuild the damaged logs of listings, colours, corrections and cards, and return notes.

    The logs of photo locations and of thumbnails need no repair, as the next run writes them again.
    """
    if not writer.loads("catalogue"):
        return []
    notes = []
    if is_log_damaged(damage, RECORDS.folder, COLOURS.folder) or _has_lost_old_names(
        writer, damage
    ):
        notes += _rebuild_history_from_tables(writer, damage)
    if is_log_damaged(damage, CORRECTIONS_FOLDER) and writer.changes.files(
        writer.layout.root / "items"
    ):
        notes += _rebuild_corrections(writer)
    if is_log_damaged(damage, CARDS.log.folder):
        notes += rebuild_cards(writer)
    return notes


def _has_lost_old_names(writer: Writer, damage: Damage) -> bool:
    """Return whether the log of colour names is damaged and some names cannot be recomputed.

    A name can be recomputed only if the colour was stored with the current family classifier's
    output.
    """
    if not is_log_damaged(damage, PAST_NAMES.folder):
        return False
    colours = COLOURS.scan(writer.changes).drop_nulls("share")
    old_colours = colours.filter(pl.col("evidence_version").ne_missing(EVIDENCE_VERSION))
    return old_colours.head(1).collect().height > 0


def _rebuild_history_from_tables(writer: Writer, damage: Damage) -> list[str]:
    """Rebuild the logs of catalogue changes and photo colours from the output tables.

    Returns notes for the user. After a rebuild, earlier catalogue runs and calibrations can no
    longer be undone. Nothing is rebuilt in either of these cases:

    - The tables `items` and `listings` are both missing.
    - Either of those tables is damaged, and part of the log of catalogue changes survives.
    """
    changes = writer.changes
    root = writer.layout.root
    missing = {table for table in _CATALOGUE_TABLES if not changes.files(root / table)}
    altered = {name.partition("/")[0] for name in damage} & set(_CATALOGUE_TABLES) - missing
    damaged = sorted(missing | altered)
    has_records = RECORDS.scan(changes).head(1).collect().height > 0
    if {"items", "listings"} <= missing or (has_records and {"items", "listings"} & set(damaged)):
        return [
            "LOST: part of the catalogue's history may be gone. The store's record of that history "
            "is damaged, and could not be rebuilt because these tables are missing or altered: "
            f"{', '.join(damaged)}. Load the catalogue again."
        ]
    for run in catalogue_and_calibration_runs(writer):
        run.mark_not_undoable()
    save_disagreements(changes, catalogue_and_calibration_runs(writer)[-1])
    calibration = old_calibration(writer)
    calibration_number = calibration.number if calibration else None
    corrected_ids = _family_corrected_item_ids(writer)
    # An item that an instrument measured has that colour as its palette, and not its photo's.
    measured_ids = changes.read("photo_checks").select("item_id").collect().to_series()
    with_photo_palette = corrected_ids.filter(~corrected_ids.is_in(measured_ids.implode()))
    rebuild_history(writer, calibration_number, with_photo_palette)
    notes = [
        "The catalogue's history was rebuilt from its tables. Items keep their listing dates and "
        "colours, but earlier versions of their details, such as titles, are gone. The next "
        "catalogue run will measure the available photos again."
    ]
    if damaged:
        notes.append(
            "LOST: some catalogue data may be gone, because the rebuild needed these tables, which "
            f"are missing or altered: {', '.join(damaged)}. Load the catalogue again."
        )
    return notes


def _family_corrected_item_ids(writer: Writer) -> pl.Series:
    """Return the ids of the items that the user corrected only to a colour family, such as green.

    The output tables do not record the kind of correction, so it is inferred. A correction to an
    exact colour, such as navy, leaves a one-colour palette whose Lab and shade name are exactly
    those computed from the item's hex code. Every other corrected item is returned.
    """
    corrected = writer.changes.read("items").filter(colour_source="correction")
    only_colours = (
        writer.changes.read("palettes").filter(share=1).select("item_id", "lab_l", "lab_a", "lab_b")
    )
    rows = corrected.join(only_colours, on="item_id", how="left").collect()
    if rows.is_empty():
        return rows["item_id"]
    from dyelot.colour.naming.user_colours import (  # loads numba
        NamedColour,
        ParsedColour,
        name_parsed_colour,
    )

    fields = NamedColour._fields[:-1]  # all but the colour's `name`, which `items` does not have
    is_corrected_to_colour = [
        row["hex"] is not None
        and name_parsed_colour(ParsedColour(row["hex"], row["family"]))[:-1]
        == tuple(row[name] for name in fields)
        for row in rows.iter_rows(named=True)
    ]
    return rows.filter(~pl.Series(is_corrected_to_colour))["item_id"]


def _rebuild_corrections(writer: Writer) -> list[str]:
    """Rebuild the logs of corrections from the corrected rows of `items`, and return a note.

    The table does not say which feed a correction came with. So each correction is recorded under
    the first feed that has listed its item, as part of that feed's latest load.
    """
    changes = writer.changes
    loads = writer.loads("catalogue")
    for run in loads:
        run.mark_not_undoable()
    for log in (CORRECTION_ENTRIES.log, CORRECTION_VERSIONS):
        log.replace(changes, pl.DataFrame(schema=log.schema))
    remaining = changes.read("items").filter(colour_source="correction").collect()
    is_family_only = pl.col("item_id").is_in(_family_corrected_item_ids(writer).implode())
    remaining = remaining.with_columns(hex=pl.when(~is_family_only).then("hex"))
    count = remaining.height
    for feed in dict.fromkeys(load.name for load in loads):
        listed = changes.read("listings").filter(feed=feed).select("item_id").collect()
        in_feed = remaining.join(listed, on="item_id", how="semi")
        remaining = remaining.join(listed, on="item_id", how="anti")
        if in_feed.height:
            feed_loads = (load for load in loads if load.name == feed)
            latest_load = max(feed_loads, key=lambda load: (load.day, load.number))
            entries = in_feed.select("hex", "family", sku="item_id", word=pl.lit(None, pl.String))
            record_corrections(writer, latest_load, entries)
    if not count:
        return []
    return [
        f"Colour corrections were rebuilt from the {pluralise(count, 'corrected item')} in the "
        "`items` table. If you still have the corrections file, pass it with --corrections at the "
        "next catalogue run."
    ]


def rebuild_disagreements(writer: Writer, damage: Damage) -> list[str]:
    """Rebuild a damaged log of the items whose photo contradicts their colour label.

    The table `disagreements` holds everything that the log held, so nothing is lost and there are
    no notes.
    """
    if is_log_damaged(damage, SAVED_DISAGREEMENTS.folder) and catalogue_and_calibration_runs(
        writer
    ):
        save_disagreements(writer.changes, catalogue_and_calibration_runs(writer)[-1])
    return []

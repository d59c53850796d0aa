"""Make up for lost logs of the catalogue and of corrections."""

import polars as pl

from dyelot.colour.naming.version import EVIDENCE_VERSION
from dyelot.products.cards.card_log import CARDS, rebuild_cards
from dyelot.products.catalogues.listing_log import RECORDS
from dyelot.products.catalogues.logs import COLOURS, PAST_NAMES
from dyelot.products.catalogues.rebuild import rebuild_history
from dyelot.products.items.corrections import ENTRIES, FOLDER, VERSIONS, record_corrections
from dyelot.products.items.labels import naming_runs, old_calibration
from dyelot.store.damage import Damage, has_lost
from dyelot.store.label_disagreements import SAVED_DISAGREEMENTS, save_disagreements
from dyelot.store.writer import Writer

_TABLES = ("items", "listings", "palettes", "images", "skus")


def rebuild_catalogue(writer: Writer, damage: Damage) -> list[str]:
    """Sightings and thumbnails need nothing: the next run makes them again."""
    if not writer.loads("catalogue"):
        return []
    notes = []
    if has_lost(damage, RECORDS.folder, COLOURS.folder) or _has_lost_names(writer, damage):
        notes += _rebuild_history(writer, damage)
    if has_lost(damage, FOLDER) and writer.changes.files(writer.layout.root / "items"):
        notes += _rebuild_corrections(writer)
    if has_lost(damage, CARDS.folder):
        notes += rebuild_cards(writer)
    return notes


def _has_lost_names(writer: Writer, damage: Damage) -> bool:
    """Names can be worked out again, but for colours that today's model lacks the inputs for."""
    if not has_lost(damage, PAST_NAMES.folder):
        return False
    colours = COLOURS.scan(writer.changes).drop_nulls("share")
    lacking = colours.filter(pl.col("evidence_version").ne_missing(EVIDENCE_VERSION))
    return lacking.head(1).collect().height > 0


def _rebuild_history(writer: Writer, damage: Damage) -> list[str]:
    changes = writer.changes
    missing = {table for table in _TABLES if not changes.files(writer.layout.root / table)}
    altered = {name.partition("/")[0] for name in damage} & set(_TABLES) - missing
    lost = sorted(missing | altered)
    has_records = RECORDS.scan(changes).head(1).collect().height > 0
    if {"items", "listings"} <= missing or (has_records and {"items", "listings"} & set(lost)):
        return [
            f"LOST: perhaps part of the catalogue's history, since {', '.join(lost)} could not "
            "make up for it. Load the catalogue again."
        ]
    for run in naming_runs(writer):
        run.mark_not_undoable()
    save_disagreements(changes, naming_runs(writer)[-1])
    calibration = old_calibration(writer)
    rebuild_history(writer, calibration.number if calibration else None, _refiled_items(writer))
    notes = [
        "The catalogue's history was rebuilt from its tables. Items keep their stays and colours, "
        "but not their earlier details. The next catalogue run measures the photos at hand again."
    ]
    if lost:
        notes.append(f"LOST: what only {', '.join(lost)} held. Load the catalogue again.")
    return notes


def _refiled_items(writer: Writer) -> pl.Series:
    """Return the ids of the corrected items that were given only a family, and kept their own."""
    corrected = writer.changes.read("items").filter(colour_source="correction")
    first = (
        writer.changes.read("palettes").filter(share=1).select("item_id", "lab_l", "lab_a", "lab_b")
    )
    rows = corrected.join(first, on="item_id", how="left").collect()
    if rows.is_empty():
        return rows["item_id"]
    from dyelot.colour.naming.described import Described, Meaning, described  # numba

    fields = Described._fields[:-1]
    given = [
        row["hex"] is not None
        and described(Meaning(row["hex"], row["family"]))[:-1]
        == tuple(row[name] for name in fields)
        for row in rows.iter_rows(named=True)
    ]
    return rows.filter(~pl.Series(given))["item_id"]


def _rebuild_corrections(writer: Writer) -> list[str]:
    """Give each corrected item to the first feed that has listed it, on that feed's last date."""
    changes = writer.changes
    loads = writer.loads("catalogue")
    for run in loads:
        run.mark_not_undoable()
    for log in (ENTRIES, VERSIONS):
        log.replace(changes, pl.DataFrame(schema=log.schema))
    left = changes.read("items").filter(colour_source="correction").collect()
    is_refiled = pl.col("item_id").is_in(_refiled_items(writer).implode())
    left = left.with_columns(hex=pl.when(~is_refiled).then("hex"))
    count = left.height
    for feed in dict.fromkeys(load.name for load in loads):
        listed = changes.read("listings").filter(feed=feed).select("item_id").collect()
        own = left.join(listed, on="item_id", how="semi")
        left = left.join(listed, on="item_id", how="anti")
        if own.height:
            last = max((r for r in loads if r.name == feed), key=lambda r: (r.day, r.number))
            entries = own.select("hex", "family", sku="item_id", word=pl.lit(None, pl.String))
            record_corrections(writer, last, entries)
    if not count:
        return []
    return [
        f"Corrections were rebuilt from the {count:,} items that show one. If you have the file, "
        "name it at the next catalogue run."
    ]


def rebuild_disagreements(writer: Writer, damage: Damage) -> list[str]:
    """The published disagreements are all that the log holds."""
    if has_lost(damage, SAVED_DISAGREEMENTS.folder) and naming_runs(writer):
        save_disagreements(writer.changes, naming_runs(writer)[-1])
    return []

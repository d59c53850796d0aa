"""Stage the public tables of items, a shard of them at a time."""

from collections.abc import Sequence

import polars as pl

from dyelot.catalogues.derive import read_catalogue
from dyelot.catalogues.logs import PAST_NAMES
from dyelot.catalogues.skus import settle_skus
from dyelot.errors import InputError
from dyelot.items.corrections import corrected_colours, with_items
from dyelot.items.disagreements import disagreements, last_trial
from dyelot.items.measured import colours_of, publish_samples_as_items, whole_palette
from dyelot.items.namer import Namer, calibration_in_force, weights_file
from dyelot.items.photos import photo_palettes
from dyelot.spectra.datasets import Datasets
from dyelot.store.large import Pile
from dyelot.store.ledger import Run
from dyelot.store.schemas import SCHEMAS
from dyelot.store.writer import Writer


def publish_items(writer: Writer, runs: Sequence[Run] = ()) -> list[str]:
    """Derive every table of items afresh, whichever runs changed them, and link spectra."""
    changes = writer.changes
    items = _publish_catalogue(writer)
    skus = changes.read("skus")
    datasets = Datasets(writer)
    datasets.publish(skus if items.height else None)
    samples = datasets.named_samples()
    if samples is not None and not items.height:
        publish_samples_as_items(changes, samples)
        changes.publish_empty("disagreements")
        return []
    namer, notes = _namer(writer)
    _publish_colours(writer, items, _overrides(writer, skus, samples), namer)
    PAST_NAMES.compact(changes)
    return notes


def _publish_catalogue(writer: Writer) -> Pile:
    """Stage `listings`, `images` and the SKUs. Returns the items, as yet without colours."""
    changes = writer.changes
    items, listings, images, claims = Pile(changes), Pile(changes), Pile(changes), Pile(changes)
    for catalogue in read_catalogue(writer):
        items.add(catalogue.items)
        listings.add(catalogue.listings)
        images.add(catalogue.images)
        claims.add(catalogue.claims)
    changes.publish("listings", listings.scan())
    changes.publish("images", images.scan())
    settled = settle_skus(claims.scan())
    changes.publish("skus", settled.skus)
    changes.publish("feed_skus", settled.feed_skus)
    return items


def _namer(writer: Writer) -> tuple[Namer, list[str]]:
    """Return the model in force, with notes. A calibration that has none is fitted again."""
    calibration = calibration_in_force(writer)
    if calibration is None:
        return Namer(), []
    target = weights_file(writer, calibration)
    notes = []
    if writer.changes.pending(target) is None:
        from dyelot.items.calibration import labelled_items, stage_weights  # numba

        lacking = f"The calibration {calibration.run_id} has no model for this version of dyelot"
        try:
            labelled = labelled_items(writer, calibration.settings.get("words", {}))
        except InputError:
            return Namer(), [f"{lacking}, and too few labelled photos to fit one to as yet."]
        stage_weights(writer, calibration, labelled.photos())
        notes.append(f"{lacking}, so it was fitted again to {labelled.items.height:,} labels.")
        notes += labelled.notes
    return Namer(calibration.number, writer.changes.pending(target)), notes


def _overrides(writer: Writer, skus: pl.LazyFrame, samples: pl.LazyFrame | None) -> pl.DataFrame:
    """Return the palette of each item that has a correction, or else a spectrum."""
    corrected = with_items(writer, corrected_colours(writer).lazy()).drop_nulls("item_id")
    sources = [whole_palette(corrected.drop("feed", "sku"), "correction")]
    if samples is not None:
        measured = samples.drop_nulls("hex").join(
            skus, left_on="sample_id", right_on="sku", maintain_order="left"
        )
        sources.append(whole_palette(colours_of(measured, "item_id"), "spectrum"))
    return pl.concat(sources, how="diagonal").unique("item_id", keep="first").collect()


def _publish_colours(writer: Writer, bare: Pile, overrides: pl.DataFrame, namer: Namer) -> None:
    changes = writer.changes
    items, palettes = Pile(changes), Pile(changes)
    doubts = [pl.DataFrame(schema=SCHEMAS["disagreements"])]
    trial = last_trial(writer)
    for part in bare.parts():
        colours = _palettes(writer, part, overrides.join(part, on="item_id", how="semi"), namer)
        main = colours.filter("main").select(
            "item_id", "family", "shade", "hex", "multicolour", "colour_source"
        )
        coloured = part.join(main, on="item_id", how="left", maintain_order="left")
        items.add(coloured)
        palettes.add(colours)
        if trial:
            firsts = colours.filter(rank=1).select("item_id", first_hex="hex")
            doubts.append(disagreements(writer, trial, coloured.join(firsts, on="item_id"), namer))
    changes.publish("items", items.scan())
    changes.publish("palettes", palettes.scan())
    surest_first = pl.concat(doubts).sort("label_probability", "item_id", nulls_last=True)
    changes.publish("disagreements", surest_first)


def _palettes(
    writer: Writer, items: pl.DataFrame, overrides: pl.DataFrame, namer: Namer
) -> pl.DataFrame:
    colours = photo_palettes(writer, items.join(overrides, on="item_id", how="anti"), namer)
    colours = colours.with_columns(colour_source=pl.lit("photo"))
    if overrides.is_empty():
        return colours
    return pl.concat([colours, overrides], how="diagonal_relaxed").sort("item_id", "rank")

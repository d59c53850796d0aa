"""Stage the public tables of items, a shard of them at a time."""

from collections.abc import Iterator, Sequence

import polars as pl

from dyelot.catalogues.cache import colour_log
from dyelot.catalogues.derive import Catalogue, derive_catalogue, find_placeholders, settle_skus
from dyelot.catalogues.history import record_log
from dyelot.items.corrections import COLOUR, corrections
from dyelot.items.measured import colours_of, publish_samples_as_items, whole_palette
from dyelot.items.photos import photo_palettes
from dyelot.spectra.datasets import Datasets
from dyelot.store.large import Pile, shards
from dyelot.store.ledger import Run
from dyelot.store.writer import Writer


def read_catalogue(writer: Writer) -> Iterator[Catalogue]:
    """Derive the catalogue from the loads that count, in shards by `item_id`."""
    records, colours = record_log(writer.changes).scan(), colour_log(writer.changes).scan()
    loads = writer.loads("catalogue")
    placeholders = find_placeholders(records, colours, loads)
    for shard in shards(records):
        yield derive_catalogue(records.filter(shard), colours, loads, placeholders)


def publish_items(writer: Writer, runs: Sequence[Run] = ()) -> list[str]:
    """Derive `items`, `palettes`, `listings`, `images` and `skus` afresh, and link spectra."""
    changes, datasets = writer.changes, Datasets(writer)
    items, listings, images, claims = piles = [Pile(changes) for _ in Catalogue._fields]
    for catalogue in read_catalogue(writer):
        for pile, rows in zip(piles, catalogue, strict=True):
            pile.add(rows)
    changes.publish("listings", listings.scan())
    changes.publish("images", images.scan())
    changes.publish("skus", settle_skus(claims.scan()))
    skus, samples = changes.read("skus"), datasets.named_samples()
    datasets.publish(skus if items.height else None)
    if samples is not None and not items.height:
        publish_samples_as_items(changes, samples)
    else:
        _publish_colours(writer, items, _overrides(writer, skus, samples))
    return []


def _overrides(writer: Writer, skus: pl.LazyFrame, samples: pl.LazyFrame | None) -> pl.DataFrame:
    """Return the palette of each item that has a correction, or else a spectrum."""
    sources = [whole_palette(corrections(writer).lazy().select("sku", *COLOUR), "correction")]
    if samples is not None:
        sources.append(whole_palette(colours_of(samples).drop_nulls("hex"), "spectrum"))
    known = pl.concat(sources, how="diagonal").join(skus, on="sku", maintain_order="left")
    return known.drop("sku").unique("item_id", keep="first").collect()


def _publish_colours(writer: Writer, bare: Pile, overrides: pl.DataFrame) -> None:
    items, palettes = Pile(writer.changes), Pile(writer.changes)
    for part in bare.parts():
        own = overrides.join(part, on="item_id", how="semi")
        colours = photo_palettes(writer, part.join(own, on="item_id", how="anti"))
        colours = colours.with_columns(colour_source=pl.lit("photo"))
        if own.height:
            colours = pl.concat([colours, own], how="diagonal_relaxed").sort("item_id", "rank")
        main = colours.filter("main").select(
            "item_id", "family", "shade", "hex", "multicolour", "colour_source"
        )
        items.add(part.join(main, on="item_id", how="left", maintain_order="left"))
        palettes.add(colours)
    writer.changes.publish("items", items.scan())
    writer.changes.publish("palettes", palettes.scan())

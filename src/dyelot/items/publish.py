"""Stage the public tables of items."""

import polars as pl

from dyelot.catalogues.cache import colour_log
from dyelot.catalogues.derive import Catalogue, derive_catalogue
from dyelot.catalogues.history import record_log
from dyelot.items.corrections import COLOUR, corrections
from dyelot.items.measured import colours_of, publish_samples_as_items, whole_palette
from dyelot.items.photos import photo_palettes
from dyelot.spectra.datasets import Datasets
from dyelot.store.writer import Writer


def read_catalogue(writer: Writer) -> Catalogue:
    """Derive the catalogue from the loads that count."""
    records, colours = record_log(writer.changes).scan(), colour_log(writer.changes).scan()
    return derive_catalogue(records, colours, writer.loads("catalogue"))


def publish_items(writer: Writer) -> None:
    """Derive `items`, `palettes`, `listings`, `images` and `skus` afresh, and link spectra."""
    changes, catalogue = writer.changes, read_catalogue(writer)
    changes.publish("listings", catalogue.listings)
    changes.publish("images", catalogue.images)
    datasets = Datasets(writer)
    samples = datasets.named_samples()
    datasets.publish(catalogue.skus if catalogue.items.height else None)
    if samples is not None and catalogue.items.is_empty():
        publish_samples_as_items(changes, samples)
        return
    changes.publish("skus", catalogue.skus)
    palettes = photo_palettes(writer, catalogue.items).with_columns(colour_source=pl.lit("photo"))
    if samples is not None:
        measured = colours_of(samples).drop_nulls("hex")
        measured = measured.join(catalogue.skus.lazy(), on="sku", maintain_order="left")
        palettes = _overruled(palettes, measured.collect(), "spectrum")
    corrected = corrections(writer).join(catalogue.skus, on="sku", maintain_order="left")
    palettes = _overruled(palettes, corrected, "correction")
    main = palettes.filter("main").select(
        "item_id", "family", "shade", "hex", "multicolour", "colour_source"
    )
    items = catalogue.items.join(main, on="item_id", how="left", maintain_order="left")
    changes.publish("items", items)
    changes.publish("palettes", palettes)


def _overruled(palettes: pl.DataFrame, colours: pl.DataFrame, source: str) -> pl.DataFrame:
    """Replace the palettes of the items in `colours` by the first colour that each has there."""
    if colours.is_empty():
        return palettes
    first = colours.lazy().unique("item_id", keep="first").select("item_id", *COLOUR)
    plain = whole_palette(first, source).collect()
    others = palettes.join(plain, on="item_id", how="anti")
    return pl.concat([others, plain], how="diagonal_relaxed").sort("item_id", "rank")

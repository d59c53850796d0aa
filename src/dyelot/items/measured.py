"""Items' colours from spectra."""

import polars as pl

from dyelot.items.corrections import COLOUR
from dyelot.store.large import first_of_each
from dyelot.store.transaction import Transaction


def colours_of(samples: pl.LazyFrame) -> pl.LazyFrame:
    """Return each sample's id as a `sku`, with its colour in daylight."""
    daylight = {f"lab_{axis}": f"daylight_{axis}" for axis in "lab"}
    return samples.with_columns(**daylight).select(*COLOUR, sku="sample_id")


def whole_palette(colours: pl.LazyFrame, source: str) -> pl.LazyFrame:
    """Make each colour the whole palette of its item."""
    return colours.with_columns(
        rank=1, share=1.0, main=True, multicolour=False, colour_source=pl.lit(source)
    )


def publish_samples_as_items(changes: Transaction, samples: pl.LazyFrame) -> None:
    """Without a catalogue, each id is an item. There may be millions, so nothing is collected."""
    colours = first_of_each(colours_of(samples), "sku")
    rows = whole_palette(colours, "spectrum").with_columns(item_id="sku")
    seen = pl.when(pl.col("hex").is_not_null()).then(pl.col("colour_source", "multicolour"))
    unknown = dict.fromkeys(
        ("category", "title", "label", "image", "first_seen", "last_seen", "launched", "ended")
    )
    changes.publish("items", rows.with_columns(seen.name.keep(), **unknown))
    changes.publish("palettes", rows.drop_nulls("hex"))
    changes.publish("skus", rows)

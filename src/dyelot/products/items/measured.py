"""Items' colours from spectra and from the lab's standards."""

import polars as pl

from dyelot.products.items.corrections import COLOUR
from dyelot.spectral.spectra.names import with_names
from dyelot.store.schemas import SCHEMAS, conform
from dyelot.store.shards import first_of_each
from dyelot.store.transaction import Transaction


def colours_of(samples: pl.LazyFrame, *kept: str) -> pl.LazyFrame:
    """Return each sample's `COLOUR` in daylight, with the columns `kept`."""
    daylight = {f"lab_{axis}": f"daylight_{axis}" for axis in "lab"}
    return with_names(samples).with_columns(**daylight).select(*kept, *COLOUR)


def standards_of_items(changes: Transaction) -> pl.LazyFrame:
    """Return the standards in force whose name is a SKU, one an item, shaped like samples."""
    standards = changes.read("standards").filter("in_force")
    daylight = {f"daylight_{axis}": f"lab_{axis}" for axis in "lab"}
    own = standards.select("date", "hex", sample_id="standard", **daylight).join(
        changes.read("skus"), left_on="sample_id", right_on="sku"
    )
    latest_first = own.sort("item_id", "date", "sample_id", descending=[False, True, False])
    return latest_first.unique("item_id", keep="first", maintain_order=True).drop("date")


def whole_palette(colours: pl.LazyFrame, source: str) -> pl.LazyFrame:
    """Make each colour the whole palette of its item."""
    return colours.with_columns(
        rank=1,
        share=1.0,
        main=True,
        multicolour=False,
        confidence=1.0,
        colour_source=pl.lit(source),
    )


def publish_samples_as_items(changes: Transaction, samples: pl.LazyFrame) -> None:
    """Without a catalogue, each id is an item. There may be millions, so nothing is collected."""
    firsts = first_of_each(samples.rename({"sample_id": "item_id"}), "item_id")
    changes.publish("skus", firsts.with_columns(sku="item_id"))
    rows = whole_palette(colours_of(firsts, "item_id"), "spectrum")
    changes.publish("palettes", rows.drop_nulls("hex"))
    if_coloured = pl.when(pl.col("hex").is_not_null()).then(
        pl.col("colour_source", "multicolour", "confidence")
    )
    items = rows.with_columns(if_coloured.name.keep())
    changes.publish("items", conform(SCHEMAS["items"], items, pad=True))

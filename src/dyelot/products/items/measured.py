"""Items' colours as instruments measured them: from spectra and from the lab's standards."""

import polars as pl

from dyelot.products.items.corrections import COLOUR_SCHEMA
from dyelot.spectral.spectra.colour_names import with_colour_names
from dyelot.store.schemas import SCHEMAS, conform
from dyelot.store.shards import drop_duplicates
from dyelot.store.transaction import Transaction


def daylight_colours(samples: pl.LazyFrame, *extra_columns: str) -> pl.LazyFrame:
    """Return each measured sample's hex code, Lab in daylight and colour names.

    The result has the samples' `extra_columns`, followed by the columns of `COLOUR_SCHEMA`.
    """
    daylight = {f"lab_{axis}": f"daylight_{axis}" for axis in "lab"}
    return (
        with_colour_names(samples).with_columns(**daylight).select(*extra_columns, *COLOUR_SCHEMA)
    )


def standards_of_items(changes: Transaction) -> pl.LazyFrame:
    """Return each item's lab standard: the measured target colour that its dyeing must match.

    A standard belongs to an item if the standard's name is one of the item's SKUs. Only standards
    in force count, and the latest wins. The columns are named like those of spectral samples:
    `sample_id` is the standard's name, and `daylight_l`, `daylight_a` and `daylight_b` are its Lab.
    """
    standards = changes.read("standards").filter("in_force")
    daylight = {f"daylight_{axis}": f"lab_{axis}" for axis in "lab"}
    linked = standards.select("date", "hex", sample_id="standard", **daylight).join(
        changes.read("skus"), left_on="sample_id", right_on="sku"
    )
    latest_first = linked.sort("item_id", "date", "sample_id", descending=[False, True, False])
    return latest_first.unique("item_id", keep="first", maintain_order=True).drop("date")


def as_single_colour_palettes(colours: pl.LazyFrame, source: str) -> pl.LazyFrame:
    """Turn each item's one colour into a whole palette, with a share and a confidence of 1.

    `source` becomes the `colour_source`, such as "spectrum" or "correction".
    """
    return colours.with_columns(
        rank=1,
        share=1.0,
        main=True,
        multicolour=False,
        confidence=1.0,
        colour_source=pl.lit(source),
    )


def publish_samples_as_items(changes: Transaction, samples: pl.LazyFrame) -> None:
    """Make each measured sample an item, for a store that has spectra but no catalogue.

    The tables `items`, `skus` and `palettes` are replaced when the run commits. Each distinct
    sample id becomes an item, coloured by its first sample. There may be millions of samples, so
    the rows are never collected in memory.
    """
    first_samples = drop_duplicates(samples.rename({"sample_id": "item_id"}), "item_id")
    rows = as_single_colour_palettes(daylight_colours(first_samples, "item_id"), "spectrum")
    null_without_colour = pl.when(pl.col("hex").is_not_null()).then(
        pl.col("colour_source", "multicolour", "confidence")
    )
    items = rows.with_columns(null_without_colour.name.keep())
    changes.publish_together(
        skus=first_samples.with_columns(sku="item_id"),
        palettes=rows.drop_nulls("hex"),
        items=conform(SCHEMAS["items"], items, pad=True),
    )

"""Stage the public tables of items."""

import polars as pl

from dyelot.catalogues.cache import colour_log
from dyelot.catalogues.derive import derive_catalogue
from dyelot.catalogues.history import record_log
from dyelot.store.writer import Writer


def publish_items(writer: Writer) -> None:
    """Derive `items`, `palettes`, `listings`, `images` and `skus` afresh."""
    changes = writer.changes
    colours = colour_log(changes).scan()
    catalogue = derive_catalogue(record_log(changes).scan(), colours, writer.loads("catalogue"))
    palettes = (
        catalogue.items.lazy()
        .select("item_id", "key")
        .join(colours.drop("evidence"), on="key")
        .unique(["item_id", "rank"])
        .sort("item_id", "rank")
        .collect()
    )
    main = palettes.filter("main").select(
        "item_id", "family", "shade", "hex", "multicolour", colour_source=pl.lit("photo")
    )
    changes.publish(
        "items", catalogue.items.join(main, on="item_id", how="left", maintain_order="left")
    )
    changes.publish("palettes", palettes)
    changes.publish("listings", catalogue.listings)
    changes.publish("images", catalogue.images)
    changes.publish("skus", catalogue.skus)

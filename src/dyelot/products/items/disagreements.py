"""The items whose label lost to their photo."""

import polars as pl

from dyelot.products.items.labels import RESET, naming_runs
from dyelot.store.label_disagreements import DISAGREEMENT_KEY, SAVED_DISAGREEMENTS
from dyelot.store.schemas import SCHEMAS, conform
from dyelot.store.writer import Writer


def disagreements(items: pl.DataFrame) -> pl.DataFrame:
    """Return rows for `disagreements`, of items with all their columns."""
    return conform(SCHEMAS["disagreements"], items.drop_nulls("label_family")).collect()


def past_disagreements(writer: Writer, items: pl.DataFrame, palettes: pl.DataFrame) -> pl.DataFrame:
    """Return those that were found before a migration or a repair, and that still hold."""
    runs = naming_runs(writer)
    resets = [run.number for run in runs if run.settings.get("outcome") == RESET]
    counting = [run.number for run in runs]
    run = pl.col("run")
    tried = SAVED_DISAGREEMENTS.scan(writer.changes).filter(
        run.is_in(counting), run >= max(resets, default=0)
    )
    firsts = palettes.filter(rank=1).select("item_id", first_hex="hex")
    standing = items.select("item_id", "label", "image").join(firsts, on="item_id")
    return disagreements(standing.join(tried.drop_nulls("family").collect(), on=DISAGREEMENT_KEY))

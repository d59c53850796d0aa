"""Find disagreements: the items whose colour label was overruled by their photo."""

import polars as pl

from dyelot.products.items.labels import RESET, catalogue_and_calibration_runs
from dyelot.store.label_disagreements import DISAGREEMENT_KEY, SAVED_DISAGREEMENTS
from dyelot.store.schemas import SCHEMAS, conform
from dyelot.store.writer import Writer


def find_disagreements(items: pl.DataFrame) -> pl.DataFrame:
    """Return a row of the `disagreements` table for each item whose photo overruled its label.

    `items` must have all the columns of that table. Only overruled items have a `label_family`.
    """
    return conform(SCHEMAS["disagreements"], items.drop_nulls("label_family")).collect()


def restore_saved_disagreements(
    writer: Writer, items: pl.DataFrame, palettes: pl.DataFrame
) -> pl.DataFrame:
    """Return the saved cases of a photo contradicting its item's colour label that still apply.

    A migration or a repair of the store saves these disagreements, each with the number of a
    catalogue or calibration run. A disagreement stops applying if any of these happens:

    - The item's label or first palette colour changes.
    - That run is undone.
    - A later run resets the calibration.
    """
    runs = catalogue_and_calibration_runs(writer)
    reset_numbers = [run.number for run in runs if run.settings.get("outcome") == RESET]
    run_numbers = [run.number for run in runs]
    run = pl.col("run")
    saved = SAVED_DISAGREEMENTS.scan(writer.changes).filter(
        run.is_in(run_numbers), run >= max(reset_numbers, default=0)
    )
    first_colours = palettes.filter(rank=1).select("item_id", first_hex="hex")
    current = items.select("item_id", "label", "image").join(first_colours, on="item_id")
    unchanged = current.join(saved.drop_nulls("family").collect(), on=DISAGREEMENT_KEY)
    return find_disagreements(unchanged)

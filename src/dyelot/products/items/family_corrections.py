"""Apply the corrections that name only a family, such as "green".

Such a correction moves the item to that family, but never invents a hex code for the item.
"""

import numpy as np
import polars as pl

from dyelot.colour.naming.vocabulary import FAMILIES

_LAB = ["lab_l", "lab_a", "lab_b"]
# Limits on a colour's distance from the nearest example of a family. They were checked on the H&M
# photos whose label names another family than the photo shows.
_MAX_FAMILY_DISTANCE = 30.0  # the colour could belong to the family: true of nine photos in ten
_MAX_SHADE_DISTANCE = 18.0  # the colour is close enough to name a shade: two photos in three


def apply_family_corrections(
    items: pl.DataFrame, palettes: pl.DataFrame, corrections: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Apply corrections that name only a colour family, and return the new items and palettes.

    `corrections` has the columns `item_id` and `family`. An item that changes family keeps its
    palette if one of its colours could belong to the new family. That colour also gives the shade,
    if it is close enough. If no colour could belong, the photo must show something else, so the
    item loses its palette and its hex code and has only the family.
    """
    corrections = corrections.join(items, on="item_id", how="semi")
    if corrections.is_empty():
        return items, palettes
    moved = corrections.join(items, on=["item_id", "family"], how="anti")
    moved_colours = palettes.join(moved, on="item_id", suffix="_new").sort("item_id", "rank")
    renamed = _rename_for_new_families(moved_colours)
    main = renamed.filter("main").select("item_id", "shade", "hex")
    updates = moved.join(main, on="item_id", how="left").with_columns(
        pl.coalesce("shade", "family")
    )
    is_moved = pl.col("item_id").is_in(moved["item_id"].implode())
    items = items.update(updates, on="item_id", include_nulls=True).update(
        corrections.select("item_id", confidence=1.0, colour_source=pl.lit("correction")),
        on="item_id",
    )
    items = items.with_columns(pl.when(~is_moved | pl.col("hex").is_not_null()).then("multicolour"))
    new_palettes = pl.concat([palettes.filter(~is_moved), renamed.select(palettes.columns)])
    return items, new_palettes.sort("item_id", "rank")


def _rename_for_new_families(colours: pl.DataFrame) -> pl.DataFrame:
    """Rename each palette's colours after the user corrected its item's family to `family_new`.

    `colours` must be sorted by item and rank. The colour that best fits the new family takes that
    family and is marked as `main`. If that colour is too far from the family, the whole palette is
    dropped. If it is only too far to name a shade, the family's name serves as its shade and its
    name.
    """
    if colours.is_empty():
        return colours.with_columns(main=False)
    from dyelot.colour.naming.palette_names import (
        name_palette_colours,  # loads numba, which is slow
    )
    from dyelot.colour.naming.reference_colours import family_distances

    starts = np.append(np.flatnonzero(colours["item_id"].is_first_distinct()), colours.height)
    families = np.array([FAMILIES.index(name) for name in colours["family_new"][starts[:-1]]])
    lab = colours.select(_LAB).to_numpy(order="c", writable=True)
    names = name_palette_colours(lab, colours["share"].to_numpy(writable=True), starts, families)
    distance = family_distances(lab[names.main])[np.arange(len(families)), families]
    renamed = colours.with_columns(
        family=pl.Series(names.families),
        shade=pl.Series(names.shades),
        name=pl.Series(names.names),
        main=np.isin(np.arange(colours.height), names.main),
    )
    renamed = renamed.with_columns(distance=distance.repeat(np.diff(starts)))
    has_no_shade = pl.col("main") & (pl.col("distance") > _MAX_SHADE_DISTANCE)
    return renamed.filter(pl.col("distance") <= _MAX_FAMILY_DISTANCE).with_columns(
        pl.when(has_no_shade).then("family").otherwise(column).alias(column)
        for column in ("shade", "name")
    )

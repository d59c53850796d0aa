"""Corrections that name only a family. They move an item there, and invent no colour for it."""

import numpy as np
import polars as pl

from dyelot.colour.naming.vocabulary import FAMILIES

_LAB = ["lab_l", "lab_a", "lab_b"]
# Distances from a family's examples, up to which a colour may be of it, and tells a shade of it.
# Of the H&M photos that their label files otherwise, nine in ten and two in three are within them.
_PLAUSIBLE, _TELLING = 30.0, 18.0


def refiled(
    items: pl.DataFrame, palettes: pl.DataFrame, families: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return items and palettes after corrections, which give an `item_id` its `family`.

    An item keeps its palette if a colour of that could be of the family, which gives its shade
    if it is close. Otherwise the photo is of something else: the item has the family, and no more.
    """
    families = families.join(items, on="item_id", how="semi")
    if families.is_empty():
        return items, palettes
    moved = families.join(items, on=["item_id", "family"], how="anti")
    renamed = _renamed(palettes.join(moved, on="item_id", suffix="_new").sort("item_id", "rank"))
    main = renamed.filter("main").select("item_id", "shade", "hex")
    changes = moved.join(main, on="item_id", how="left").with_columns(
        pl.coalesce("shade", "family")
    )
    is_moved = pl.col("item_id").is_in(moved["item_id"].implode())
    items = items.update(changes, on="item_id", include_nulls=True).update(
        families.select("item_id", confidence=1.0, colour_source=pl.lit("correction")), on="item_id"
    )
    items = items.with_columns(pl.when(~is_moved | pl.col("hex").is_not_null()).then("multicolour"))
    kept = pl.concat([palettes.filter(~is_moved), renamed.select(palettes.columns)])
    return items, kept.sort("item_id", "rank")


def _renamed(colours: pl.DataFrame) -> pl.DataFrame:
    """Name the palettes that have a colour of their `family_new`, which is marked as `main`."""
    if colours.is_empty():
        return colours.with_columns(main=False)
    from dyelot.colour.naming.colours import name_colours  # numba, which other runs can do without
    from dyelot.colour.naming.textbook import family_distances

    starts = np.append(np.flatnonzero(colours["item_id"].is_first_distinct()), colours.height)
    families = np.array([FAMILIES.index(name) for name in colours["family_new"][starts[:-1]]])
    lab = colours.select(_LAB).to_numpy(order="c", writable=True)
    names = name_colours(lab, colours["share"].to_numpy(writable=True), starts, families)
    distance = family_distances(lab[names.main])[np.arange(len(families)), families]
    named = colours.with_columns(
        family=pl.Series(names.families),
        shade=pl.Series(names.shades),
        name=pl.Series(names.names),
        main=np.isin(np.arange(colours.height), names.main),
    )
    named = named.with_columns(distance=distance.repeat(np.diff(starts)))
    is_vague = pl.col("main") & (pl.col("distance") > _TELLING)
    return named.filter(pl.col("distance") <= _PLAUSIBLE).with_columns(
        pl.when(is_vague).then("family").otherwise(name).alias(name) for name in ("shade", "name")
    )

"""Find items by colour."""

import os

import numpy as np
import polars as pl

from dyelot.colour.difference import ciede2000
from dyelot.errors import InputError, PhotoError
from dyelot.naming.described import describe
from dyelot.naming.vocabulary import FAMILIES, SHADES
from dyelot.store.snapshot import Store

_MINOR = 15.0  # dE00 added for a colour that has none of the share that was asked for
_WORDS = {*FAMILIES, *(shade.name for shade in SHADES)}
Wanted = tuple[tuple[float, float, float], float]
"""A colour's Lab, and its weight in the query."""


def search(
    store: Store, *colours: str | os.PathLike[str], limit: int = 20, category: str | None = None
) -> pl.DataFrame:
    """Return the items that best show all of `colours`, nearest first, with a `distance` in dE00.

    Each is a hex code, a colour's name, or the path of an example photo. A family or a shade
    finds only items that have a colour of that family or shade.
    """
    if not colours or limit < 1:
        raise InputError("search needs a colour, and a limit of at least 1")
    items, palettes = store.items, store.palettes
    if category is not None:
        items = items.filter(pl.col("category").str.to_lowercase() == category.lower())
    wanted: list[Wanted] = []
    for colour in map(str, colours):
        wanted += [(lab, weight / len(colours)) for lab, weight in _meaning(colour)]
        if (word := colour.strip().lower().replace("gray", "grey")) in _WORDS:
            having = palettes.filter((pl.col("family") == word) | (pl.col("shade") == word))
            items = items.join(having, on="item_id", how="semi")
    rows = (
        palettes.join(items, on="item_id", how="semi")
        .select("item_id", "share", "^lab_.$")
        .collect()
    )
    lab, shares = rows.select("^lab_.$").to_numpy(), rows["share"].to_numpy()
    costs = {
        str(n): weight * (ciede2000(lab, target) + _MINOR * np.maximum(1 - shares / weight, 0))
        for n, (target, weight) in enumerate(wanted)
    }
    nearest = pl.DataFrame({"item_id": rows["item_id"], **costs}).lazy().group_by("item_id").min()
    ranked = nearest.select("item_id", distance=pl.sum_horizontal(*costs).round(2)).sort(
        "distance", "item_id"
    )
    shown = store.items.select("item_id", "title", "category", "family", "shade", "hex", "image")
    return shown.join(ranked.head(limit), on="item_id").sort("distance", "item_id").collect()


def _meaning(text: str) -> list[Wanted]:
    if not os.path.isfile(text):
        named_like_a_file = os.sep in text or os.path.splitext(text)[1][1:].isalpha()
        if named_like_a_file or (colour := describe(text)) is None:
            raise InputError(
                f"{text!r} is neither a hex code, nor a colour's name, nor a photo's file"
            )
        return [((colour.lab_l, colour.lab_a, colour.lab_b), 1.0)]
    from dyelot.palettes.extract import extract_palette

    try:
        return [(colour.lab, colour.share) for colour in extract_palette(text).colours]
    except PhotoError as error:
        raise InputError(f"{text}: {error}") from None

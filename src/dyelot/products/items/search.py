"""Find items by colour."""

import os
from typing import NamedTuple

import numpy as np
import polars as pl

from dyelot.colour.difference import ciede2000
from dyelot.colour.naming.described import describe
from dyelot.colour.naming.vocabulary import FAMILIES, SHADES
from dyelot.errors import InputError, PhotoError
from dyelot.store.snapshot import Store

_MINOR = 15.0  # dE00 added for a colour that has none of the share that was asked for
_WORDS = {*FAMILIES, *(shade.name for shade in SHADES)}


class Wanted(NamedTuple):
    """One colour of a query."""

    lab: tuple[float, float, float]
    weight: float


def search(
    store: Store, *colours: str | os.PathLike[str], limit: int = 20, category: str | None = None
) -> pl.DataFrame:
    """Return the items that best show all of `colours`, nearest first, with a `distance` in dE00.

    Each is a hex code, a colour's name, or the path of an example photo. A family or a shade
    finds only items that have a colour of that family or shade.
    """
    if not colours or limit < 1:
        raise InputError("search needs a colour, and a limit of at least 1")
    texts = [str(colour) for colour in colours]
    wanted = [
        colour._replace(weight=colour.weight / len(texts))
        for text in texts
        for colour in _meaning(text)
    ]
    palettes = store.palettes.join(_eligible(store, texts, category), on="item_id", how="semi")
    nearest = _distances(palettes, wanted).sort("distance", "item_id").head(limit)
    shown = store.items.select("item_id", "title", "category", "family", "shade", "hex", "image")
    return shown.join(nearest, on="item_id").sort("distance", "item_id").collect()


def _eligible(store: Store, texts: list[str], category: str | None) -> pl.LazyFrame:
    """Return the items of the category that have each family or shade that was named."""
    items = store.items
    if category is not None:
        items = items.filter(pl.col("category").str.to_lowercase() == category.lower())
    for text in texts:
        word = text.strip().lower().replace("gray", "grey")
        if word in _WORDS:
            having = store.palettes.filter((pl.col("family") == word) | (pl.col("shade") == word))
            items = items.join(having, on="item_id", how="semi")
    return items


def _distances(palettes: pl.LazyFrame, wanted: list[Wanted]) -> pl.LazyFrame:
    """Sum, over the wanted colours, the cost of each item's colour that serves it best."""
    rows = palettes.select("item_id", "share", "lab_l", "lab_a", "lab_b").collect()
    lab = rows.select("lab_l", "lab_a", "lab_b").to_numpy()
    costs = {}
    for number, colour in enumerate(wanted):
        shortfall = np.maximum(1 - rows["share"].to_numpy() / colour.weight, 0)
        costs[str(number)] = colour.weight * (ciede2000(lab, colour.lab) + _MINOR * shortfall)
    best = pl.LazyFrame({"item_id": rows["item_id"], **costs}).group_by("item_id").min()
    return best.select("item_id", distance=pl.sum_horizontal(*costs).round(2))


def _meaning(text: str) -> list[Wanted]:
    if os.path.isfile(text):
        return _palette_of(text)
    _, extension = os.path.splitext(text)
    is_named_like_a_file = os.sep in text or extension.removeprefix(".").isalpha()
    colour = None if is_named_like_a_file else describe(text)
    if colour is None:
        raise InputError(f"{text!r} is neither a hex code, nor a colour's name, nor a photo's file")
    return [Wanted((colour.lab_l, colour.lab_a, colour.lab_b), 1.0)]


def _palette_of(path: str) -> list[Wanted]:
    from dyelot.photos.palettes.extract import extract_palette

    try:
        return [Wanted(colour.lab, colour.share) for colour in extract_palette(path).colours]
    except PhotoError as error:
        raise InputError(f"{path}: {error}") from None

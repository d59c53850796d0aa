"""Find items by colour."""

import os
from typing import NamedTuple

import numpy as np
import polars as pl

from dyelot.arguments import PathLike, argument_error, as_optional_text, as_positive_integer
from dyelot.colour.difference import ciede2000
from dyelot.colour.naming.user_colours import parse_and_name_colour
from dyelot.colour.naming.vocabulary import FAMILIES, SHADES
from dyelot.errors import InputError, PhotoError
from dyelot.store.snapshot import Store, as_store

# The dE00 added for a palette colour that covers none of the share that the query asks for. A
# colour that covers part of that share gets a proportionally smaller penalty.
_SMALL_SHARE_PENALTY = 15.0
_FAMILY_AND_SHADE_NAMES = {*FAMILIES, *(shade.name for shade in SHADES)}


class QueryColour(NamedTuple):
    """One colour that a search asks for."""

    lab: tuple[float, float, float]
    weight: float
    """The share of an item that the colour should cover, and its weight in the total distance."""


def search(
    store: Store | PathLike, *colours: PathLike, limit: int = 20, category: str | None = None
) -> pl.DataFrame:
    """Return the items whose palettes best match all of `colours`, nearest first.

    Each colour is a hex code, a colour's name, or the path of an example photo. The name of a
    family or a shade finds only items that have a colour of that family or shade. The column
    `distance` is in dE00 (CIEDE2000), and includes a penalty if a matching colour covers too
    little of the item.
    """
    if not colours:
        raise InputError("`colours` is empty. Give at least one colour to search for.")
    for colour in colours:
        if not isinstance(colour, str | os.PathLike):
            raise argument_error("colours", "separate hex codes, names or paths", colour)
    limit, category = as_positive_integer(limit, "limit"), as_optional_text(category, "category")
    store = as_store(store)
    terms = [os.fspath(colour) for colour in colours]
    query = [
        colour._replace(weight=colour.weight / len(terms))
        for term in terms
        for colour in _parse_search_term(term)
    ]
    eligible = _eligible_items(store, terms, category)
    palettes = store.palettes.join(eligible, on="item_id", how="semi")
    nearest = _distances_from_query(palettes, query).sort("distance", "item_id").head(limit)
    items = store.items.select("item_id", "title", "category", "family", "shade", "hex", "image")
    return items.join(nearest, on="item_id").sort("distance", "item_id").collect()


def _eligible_items(store: Store, terms: list[str], category: str | None) -> pl.LazyFrame:
    """Return the items that a search may find: those in `category` with the colours asked for.

    For each of `terms` that is the name of a family or a shade, the item's palette must have a
    colour of that family or shade.
    """
    items = store.items
    if category is not None:
        items = items.filter(pl.col("category").str.to_lowercase() == category.lower())
    for term in terms:
        word = term.strip().lower().replace("gray", "grey")
        if word in _FAMILY_AND_SHADE_NAMES:
            matching = store.palettes.filter((pl.col("family") == word) | (pl.col("shade") == word))
            items = items.join(matching, on="item_id", how="semi")
    return items


def _distances_from_query(palettes: pl.LazyFrame, query: list[QueryColour]) -> pl.LazyFrame:
    """Return each item's `distance` from a search query, in dE00.

    Each query colour is matched to the item's palette colour with the lowest cost: the CIEDE2000
    difference, plus a penalty if the palette colour's share is less than the query colour's
    weight. The distance is the weighted sum of those costs.
    """
    rows = palettes.select("item_id", "share", "lab_l", "lab_a", "lab_b").collect()
    lab = rows.select("lab_l", "lab_a", "lab_b").to_numpy()
    costs = {}
    for number, colour in enumerate(query):
        shortfall = np.maximum(1 - rows["share"].to_numpy() / colour.weight, 0)
        penalty = _SMALL_SHARE_PENALTY * shortfall
        costs[str(number)] = colour.weight * (ciede2000(lab, colour.lab) + penalty)
    lowest_costs = pl.LazyFrame({"item_id": rows["item_id"], **costs}).group_by("item_id").min()
    return lowest_costs.select("item_id", distance=pl.sum_horizontal(*costs).round(2))


def _parse_search_term(term: str) -> list[QueryColour]:
    """Return the colours of a search term: a photo's palette, or one hex code or named colour."""
    if os.path.isfile(term):
        return _query_colours_of_photo(term)
    _, extension = os.path.splitext(term)
    is_named_like_a_file = os.sep in term or extension.removeprefix(".").isalpha()
    colour = None if is_named_like_a_file else parse_and_name_colour(term)
    if colour is None:
        raise InputError(
            f"cannot search for {term!r}: it is not a hex code, a known colour name, or the path "
            "of an existing photo"
        )
    return [QueryColour((colour.lab_l, colour.lab_a, colour.lab_b), 1.0)]


def _query_colours_of_photo(path: str) -> list[QueryColour]:
    """Return the palette of an example photo as query colours, each weighted by its share."""
    from dyelot.photos.palettes.extract import extract_palette

    try:
        return [QueryColour(colour.lab, colour.share) for colour in extract_palette(path).colours]
    except PhotoError as error:
        raise InputError(f"{path}: {error}") from None

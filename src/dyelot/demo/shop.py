"""Invent a shop's range, and write its listing and photos."""

import datetime as dt
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from PIL import Image

from dyelot.demo.garments import OUTLINES, garment, outline, photograph


class Dye(NamedTuple):
    """One of the shop's colours."""

    srgb: tuple[int, int, int]
    weight: int
    """How common it is in the range."""


# By the label that the shop gives it.
DYES = {
    "Black": Dye((26, 25, 28), 16),
    "White": Dye((250, 250, 252), 10),
    "Grey": Dye((140, 140, 144), 7),
    "Sand": Dye((218, 198, 168), 9),
    "Chocolate": Dye((92, 60, 40), 4),
    "Red": Dye((200, 32, 42), 3),
    "Burgundy": Dye((112, 26, 44), 3),
    "Blush": Dye((244, 186, 196), 6),
    "Orange": Dye((238, 120, 36), 3),
    "Mustard": Dye((226, 180, 44), 4),
    "Olive": Dye((98, 106, 62), 6),
    "Forest Green": Dye((34, 88, 58), 4),
    "Navy": Dye((32, 44, 88), 11),
    "Sky Blue": Dye((156, 196, 232), 5),
    "Lilac": Dye((186, 158, 218), 3),
}
SIZES = ("S", "M", "L")
_STYLES = ("Aster", "Birch", "Cove", "Dune", "Elm", "Fjord", "Grove", "Heath", "Isle", "Juniper")
_CUTS = ("Classic", "Relaxed")
_PRICES = {
    "T-shirts": 19.95,
    "Knitwear": 59.0,
    "Dresses": 69.95,
    "Trousers": 49.95,
    "Skirts": 39.95,
    "Coats": 149.0,
}
_COST = 0.38  # of the price
_SEASONS = {"Coats": "Winter", "Knitwear": "Winter", "Dresses": "Summer", "Skirts": "Summer"}
_MISLABELLED = ["0109-2", "0133-3", "0158-2", "0176-4", "0203-3", "0211-2"]
_COLOURWAYS = 4
_STRIPED = 0.1  # the share of items
_PALE = 520  # cloth whose sRGB sums to more gets navy stripes, and the rest white
_LOT_SPREAD = 0.015  # how much a dye lot varies in strength


def write_catalogue(folder: Path, launched: dt.date, rng: np.random.Generator) -> pl.DataFrame:
    """Write `products.csv` and `photos/`, with a few faults. Returns the true listing."""
    (folder / "photos").mkdir(parents=True, exist_ok=True)
    weights = np.array([dye.weight for dye in DYES.values()])
    rows = []
    for number, (category, style, cut) in enumerate(product(OUTLINES, _STYLES, _CUTS), start=101):
        shape = outline(category, rng)
        labels = rng.choice(list(DYES), _COLOURWAYS, replace=False, p=weights / weights.sum())
        for way, label in enumerate(labels.tolist(), start=1):
            item = f"{number:04}-{way}"
            image = f"photos/{item}.jpg"
            _photo(shape, DYES[label], rng).save(folder / image, quality=88)
            for size in SIZES:
                sku = f"{item}-{size}"
                rows.append((item, sku, image, category, f"{style} {cut}", label, launched))
    columns = ["item_id", "sku", "image", "category", "title", "colour", "launched"]
    listing = _with_terms(pl.DataFrame(rows, columns, orient="row"))
    broken = folder / listing["image"][-1]
    broken.write_text("<html><body>404 Not Found</body></html>")
    _with_slips(listing).write_csv(folder / "products.csv")
    return listing


def _with_slips(listing: pl.DataFrame) -> pl.DataFrame:
    """Mislabel a few items, for the review to find."""
    is_slip = pl.col("item_id").is_in(_MISLABELLED)
    wrong = pl.when(pl.col("colour") == "Red").then(pl.lit("Navy")).otherwise(pl.lit("Red"))
    return listing.with_columns(colour=pl.when(is_slip).then(wrong).otherwise("colour"))


def _with_terms(listing: pl.DataFrame) -> pl.DataFrame:
    category = pl.col("category")
    price = category.replace_strict(_PRICES)
    return listing.with_columns(
        style=pl.col("item_id").str.split("-").list.first(),
        season=category.replace_strict(_SEASONS, default="Core"),
        price=price,
        cost=(_COST * price).round(2),
    )


def _photo(shape: Image.Image, dye: Dye, rng: np.random.Generator) -> Image.Image:
    lot = tuple(np.array(dye.srgb) * rng.normal(1, _LOT_SPREAD))
    stripe = None
    if rng.random() < _STRIPED:
        stripe = DYES["Navy" if sum(dye.srgb) > _PALE else "White"].srgb
    return photograph(garment(shape, lot, rng, stripe), rng)

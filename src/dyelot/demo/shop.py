"""Generate the synthetic shop's range, and write its catalogue and photos."""

import datetime as dt
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from PIL import Image

from dyelot.demo.garments import OUTLINES, add_studio_backdrop, draw_garment, draw_silhouette


class Dye(NamedTuple):
    """One of the shop's colours."""

    srgb: tuple[int, int, int]
    weight: int
    """The relative frequency of the colour in the range."""


# The keys are the shop's colour labels.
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
_COST_SHARE_OF_PRICE = 0.38
_SEASONS = {"Coats": "Winter", "Knitwear": "Winter", "Dresses": "Summer", "Skirts": "Summer"}
_MISLABELLED_ITEMS = ["0109-2", "0133-3", "0158-2", "0176-4", "0203-3", "0211-2"]
_COLOURWAYS_PER_STYLE = 4
_STRIPED_SHARE_OF_ITEMS = 0.1
_PALE_RGB_SUM = 520  # above this sum, cloth is pale and its stripes are navy, not white
_LOT_SIGMA = 0.015  # the relative standard deviation of a dye lot's strength


def write_catalogue(folder: Path, launched: dt.date, rng: np.random.Generator) -> pl.DataFrame:
    """Write the synthetic shop's `products.csv` and `photos/`, and return the correct catalogue.

    The files have a few wrong colour labels and one broken photo on purpose, for the report to
    find. The returned catalogue has a row for each SKU, with the correct labels.
    """
    (folder / "photos").mkdir(parents=True, exist_ok=True)
    weights = np.array([dye.weight for dye in DYES.values()])
    rows = []
    for number, (category, style, cut) in enumerate(product(OUTLINES, _STYLES, _CUTS), start=101):
        silhouette = draw_silhouette(category, rng)
        labels = rng.choice(
            list(DYES), _COLOURWAYS_PER_STYLE, replace=False, p=weights / weights.sum()
        )
        for colourway, label in enumerate(labels.tolist(), start=1):
            item = f"{number:04}-{colourway}"
            image = f"photos/{item}.jpg"
            _draw_photo(silhouette, DYES[label], rng).save(folder / image, quality=88)
            for size in SIZES:
                sku = f"{item}-{size}"
                rows.append((item, sku, image, category, f"{style} {cut}", label, launched))
    columns = ["item_id", "sku", "image", "category", "title", "colour", "launched"]
    catalogue = _with_style_season_and_prices(pl.DataFrame(rows, columns, orient="row"))
    broken = folder / catalogue["image"][-1]
    broken.write_text("<html><body>404 Not Found</body></html>")
    _with_wrong_labels(catalogue).write_csv(folder / "products.csv")
    return catalogue


def _with_wrong_labels(catalogue: pl.DataFrame) -> pl.DataFrame:
    """Give a few items the wrong colour label, for the report's review section to find."""
    is_mislabelled = pl.col("item_id").is_in(_MISLABELLED_ITEMS)
    wrong = pl.when(pl.col("colour") == "Red").then(pl.lit("Navy")).otherwise(pl.lit("Red"))
    return catalogue.with_columns(colour=pl.when(is_mislabelled).then(wrong).otherwise("colour"))


def _with_style_season_and_prices(catalogue: pl.DataFrame) -> pl.DataFrame:
    """Add each SKU's `style`, `season`, `price` and `cost` to the catalogue."""
    category = pl.col("category")
    price = category.replace_strict(_PRICES)
    return catalogue.with_columns(
        style=pl.col("item_id").str.split("-").list.first(),
        season=category.replace_strict(_SEASONS, default="Core"),
        price=price,
        cost=(_COST_SHARE_OF_PRICE * price).round(2),
    )


def _draw_photo(silhouette: Image.Image, dye: Dye, rng: np.random.Generator) -> Image.Image:
    """Draw a photo of a garment in a slightly varied lot of the dye, sometimes with stripes."""
    lot_colour = tuple(np.array(dye.srgb) * rng.normal(1, _LOT_SIGMA))
    stripe = None
    if rng.random() < _STRIPED_SHARE_OF_ITEMS:
        stripe = DYES["Navy" if sum(dye.srgb) > _PALE_RGB_SUM else "White"].srgb
    return add_studio_backdrop(draw_garment(silhouette, lot_colour, rng, stripe), rng)

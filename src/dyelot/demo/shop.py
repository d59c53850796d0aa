"""Invent a shop's range, and write its listing and photos."""

import datetime as dt
from pathlib import Path

import numpy as np
import polars as pl

from dyelot.demo.garments import OUTLINES, garment, outline, photograph

# The label that the shop gives a dye, its sRGB, and how common it is in the range.
DYES = {
    "Black": ((26, 25, 28), 16),
    "White": ((250, 250, 252), 10),
    "Grey": ((140, 140, 144), 7),
    "Sand": ((218, 198, 168), 9),
    "Chocolate": ((92, 60, 40), 4),
    "Red": ((200, 32, 42), 3),
    "Burgundy": ((112, 26, 44), 3),
    "Blush": ((244, 186, 196), 6),
    "Orange": ((238, 120, 36), 3),
    "Mustard": ((226, 180, 44), 4),
    "Olive": ((98, 106, 62), 6),
    "Forest Green": ((34, 88, 58), 4),
    "Navy": ((32, 44, 88), 11),
    "Sky Blue": ((156, 196, 232), 5),
    "Lilac": ((186, 158, 218), 3),
}
SIZES = ("S", "M", "L")
_STYLES = ("Aster", "Birch", "Cove", "Dune", "Elm", "Fjord", "Grove", "Heath", "Isle", "Juniper")
_CUTS = ("Classic", "Relaxed")
_COLOURWAYS = 4
_STRIPED = 0.1


def write_catalogue(folder: Path, launched: dt.date, rng: np.random.Generator) -> pl.DataFrame:
    """Write `products.csv` and `photos/`, with one broken photo. Returns the listing."""
    (folder / "photos").mkdir(parents=True, exist_ok=True)
    weights = np.array([weight for _, weight in DYES.values()])
    styles = [(c, f"{style} {cut}") for c in OUTLINES for style in _STYLES for cut in _CUTS]
    rows = []
    for number, (category, title) in enumerate(styles, start=101):
        shape = outline(category, rng)
        labels = rng.choice(list(DYES), _COLOURWAYS, replace=False, p=weights / weights.sum())
        for way, label in enumerate(labels.tolist(), start=1):
            item, dye = f"{number:04}-{way}", DYES[label][0]
            stripe = DYES["Navy" if sum(dye) > 520 else "White"][0]
            lot = tuple(np.array(dye) * rng.normal(1, 0.015))
            cutout = garment(shape, lot, rng, stripe if rng.random() < _STRIPED else None)
            photograph(cutout, rng).save(folder / f"photos/{item}.jpg", quality=88)
            rows += [
                (item, f"{item}-{size}", f"photos/{item}.jpg", category, title, label, launched)
                for size in SIZES
            ]
    (folder / rows[-1][2]).write_text("<html><body>404 Not Found</body></html>")
    columns = ["item_id", "sku", "image", "category", "title", "colour", "launched"]
    listing = pl.DataFrame(rows, columns, orient="row")
    listing.write_csv(folder / "products.csv")
    return listing

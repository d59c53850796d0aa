"""The retailers' photos, with their labels."""

import csv
from pathlib import Path
from typing import NamedTuple

# Each folder of photos, and the retailer that it is from.
SETS = {
    "hm": ("photos/hm", "H&M"),
    "shop": ("shop", "H&M"),
    "myntra": ("photos/myntra", "Myntra"),
    "myntra-extra": ("photos/myntra-extra", "Myntra"),
    "mango": ("retailers/mango", "Mango"),
    "amazon": ("retailers/amazon", "Amazon"),
    "furniture": ("retailers/furniture", "furniture"),
    "venia": ("retailers/venia", "Venia"),
    "intersport": ("retailers/intersport", "Intersport"),
    "web-prography": ("retailers/web-prography", "web-prography"),
    "web-apparel": ("retailers/web-apparel", "web-apparel"),
}
RETAILERS = tuple(dict.fromkeys(retailer for _, retailer in SETS.values()))
_COLOURWAYS = {"H&M": 1000, "Myntra": 20}  # a style's ids run on, within this many


class Listed(NamedTuple):
    """A retailer's photo. Text that the source lacks is empty."""

    path: Path
    set: str
    retailer: str
    style: str
    family: str
    colour: str
    pattern: str
    category: str
    title: str


def listed_photos(data: Path) -> list[Listed]:
    """Read every set's `labels.csv`."""
    photos = []
    for name, (folder, retailer) in SETS.items():
        with (data / folder / "labels.csv").open(encoding="utf-8") as file:
            for row in csv.DictReader(file):
                path = data / folder / row["image"]
                style = row.get("style")
                if style is None:
                    style = str(int(path.stem) // _COLOURWAYS[retailer])
                words = (row.get(column, "") for column in Listed._fields[4:])
                photos.append(Listed(path, name, retailer, f"{retailer} {style}", *words))
    return photos

"""List the retailers' labelled photos in the public data sets."""

import csv
from pathlib import Path
from typing import NamedTuple

# Each data set's (folder, retailer).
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
# The colourways of a style have consecutive ids, within a block of this size.
_COLOURWAYS = {"H&M": 1000, "Myntra": 20}


class Listed(NamedTuple):
    """A retailer's photo and its labels. A label that the data set lacks is an empty string."""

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
    """Return every photo that is listed in the `labels.csv` of any data set in `SETS`."""
    photos = []
    for name, (folder, retailer) in SETS.items():
        with (data / folder / "labels.csv").open(encoding="utf-8") as file:
            for row in csv.DictReader(file):
                path = data / folder / row["image"]
                style = row.get("style")
                if style is None:
                    style = str(int(path.stem) // _COLOURWAYS[retailer])
                labels = (row.get(column, "") for column in Listed._fields[4:])
                photos.append(Listed(path, name, retailer, f"{retailer} {style}", *labels))
    return photos

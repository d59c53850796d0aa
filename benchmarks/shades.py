"""How often a photo's shade changes, within its family, when the studio's light does."""

from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.measuring import show
from dyelot import extract_palette
from dyelot.colour.naming.reference_colours import shades_and_names
from dyelot.colour.naming.vocabulary import FAMILIES

_LEVELS = np.arange(256)[:, None] / 255
# Two studios, a little apart in exposure, contrast and white balance.
_STUDIOS = (
    0.015 + 0.985 * _LEVELS**0.95 * [1.008, 1, 0.992],
    -0.015 + 1.015 * _LEVELS**1.05 * [0.992, 1, 1.008],
)


def _under(pixels: np.ndarray, curve: np.ndarray) -> tuple[str, str]:
    """Return the family, and the finest shade that the textbook has for the colour."""
    palette = extract_palette(
        np.rint(255 * curve.clip(0, 1)).astype(np.uint8)[pixels, np.arange(3)]
    )
    lab = np.array([colour.lab for colour in palette.colours if colour.hex == palette.hex][:1])
    (shade,), _ = shades_and_names(lab, np.array([FAMILIES.index(palette.family)]))
    return palette.family, shade


def main(data: Path, scratch: Path) -> None:
    """Relight the photos of `hm` and `myntra`."""
    photos, changed = Counter(), Counter()
    for name in ("hm", "myntra"):
        for path in sorted((data / "photos" / name / "images").iterdir()):
            pixels = np.asarray(Image.open(path).convert("RGB"))
            (family, shade), (other_family, other_shade) = (_under(pixels, c) for c in _STUDIOS)
            if family == other_family:
                photos[family] += 1
                changed[family] += shade != other_shade
    show(["", *FAMILIES], [["changed", *(f"{changed[f] / photos[f]:.2f}" for f in FAMILIES)]])

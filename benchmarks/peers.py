"""Other ways to a photo's main colour, each with its best trick."""

from collections.abc import Callable

import fast_colorthief
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pylette import extract_colors
from sklearn.cluster import KMeans

Strip = NDArray[np.uint8]


def centre_strip(path: str) -> Strip:
    """Return the centre of a photo, less the border's colour, as one row of pixels."""
    photo = Image.open(path)
    if photo.has_transparency_data:
        photo = Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo.convert("RGBA"))
    photo = photo.convert("RGB")
    photo.thumbnail((128, 128))
    pixels = np.asarray(photo)
    border, (height, width) = np.median(pixels[[0, -1]].reshape(-1, 3), axis=0), pixels.shape[:2]
    centre = pixels[height // 4 : -height // 4, width // 4 : -width // 4].reshape(-1, 3)
    kept = centre[np.abs(centre - border).max(axis=1) > 8]
    return (kept if len(kept) > 0.15 * len(centre) else centre)[None]


def _by_colorthief(strip: Strip) -> tuple[float, ...]:
    opaque = np.dstack([np.minimum(strip, 250), np.full(strip.shape[:2], 255, np.uint8)])
    return fast_colorthief.get_palette(opaque, 5, 1)[0]  # it skips white, hence the 250


def _by_pylette(strip: Strip) -> tuple[float, ...]:
    return extract_colors(strip, palette_size=3, resize=None).colors[0].rgb


def by_k_means(strip: Strip) -> tuple[float, ...]:
    """The script that a data team would write."""
    clusters = KMeans(3, n_init=1, random_state=0).fit(strip[0])
    return clusters.cluster_centers_[np.bincount(clusters.labels_).argmax()]


PEERS: dict[str, Callable[[Strip], tuple[float, ...]]] = {
    "KMeans": by_k_means,
    "Pylette": _by_pylette,
    "fast-colorthief": _by_colorthief,
}


def main_colours(path: str) -> list[tuple[float, ...]]:
    """Return each peer's answer, in sRGB."""
    strip = centre_strip(path)
    return [peer(strip) for peer in PEERS.values()]

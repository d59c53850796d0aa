"""The garment paper's claims: does its k beat a fixed one, and its distance Euclid's?

On street photos with label maps, a clustering is judged by how well it recovers the garments, skin
and hair (adjusted Rand index), and by how near its palette comes to the pixels (dE00).
"""

from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.metrics import adjusted_rand_score

from benchmarks.measuring import show
from dyelot.colour.difference import ciede2000
from dyelot.numeric.clustering import k_means, update_centres
from dyelot.photos.images.sample import sample_photo
from dyelot.photos.palettes.colour_counts import count_colours
from dyelot.photos.palettes.mahalanobis import grey_histogram, histogram_peaks, whiten
from training.scenes import street_photos

_STUDIOS = ("hm", "myntra", "full-size")


def _k_with_backdrops(data: Path) -> None:
    medians = []
    for name in _STUDIOS:
        paths = sorted((data / "photos" / name / "images").iterdir())
        pixels = (sample_photo(path).sharp.reshape(-1, 3) for path in paths)
        medians.append(np.median([len(histogram_peaks(grey_histogram(own))) for own in pixels]))
    show(["With the backdrop kept", *_STUDIOS], [["median k", *medians]])


def main(data: Path, scratch: Path) -> None:
    """Cluster the true figure, so that finding it plays no part."""
    _k_with_backdrops(data)
    figures = []
    for photo, parse in (*street_photos(data, held_out=True), *street_photos(data, held_out=False)):
        size = (photo.width * 200 // photo.height, 200)
        pixels, parts = (
            np.array(image.resize(size, Image.Resampling.NEAREST)) for image in (photo, parse)
        )
        k = len(histogram_peaks(grey_histogram(pixels[parts > 0])))
        figures.append((count_colours(pixels, parts > 0), parts, k))
    usual, rows = round(float(np.mean([k for *_, k in figures]))), []
    for fixed in (None, usual, 6, 4):
        row: list[object] = [f"from the peaks (mean {usual})" if fixed is None else fixed]
        for whitened in (True, False):
            scores = []
            for (lab, counts, where), parts, k in figures:
                centres, labels, _ = k_means(
                    whiten(lab, counts) if whitened else lab, counts, fixed or k, 100
                )
                update_centres(lab, counts, labels, centres)
                error = np.average(ciede2000(lab, centres[labels]), weights=counts)
                scores.append(
                    (adjusted_rand_score(parts[parts > 0], labels[where[parts > 0]]), error)
                )
            row += np.mean(scores, axis=0).tolist()
        rows.append(row)
    show(["k", "Mahalanobis: Rand", "dE00", "Euclid: Rand", "dE00"], rows)

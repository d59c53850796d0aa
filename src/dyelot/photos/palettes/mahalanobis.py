"""The garment paper's method (Gao, Song, Wang and Zhang).

The number of colours comes from the peaks of the grey histogram. K-means then runs under one
regularised Lab covariance, which is the same as whitening the colours first.
"""

import numpy as np
from numpy.typing import NDArray

from dyelot.numeric.clustering import Floats, k_means, update_centres
from dyelot.photos.images.sample import Pixels, Sample
from dyelot.photos.masks.find import Product
from dyelot.photos.palettes.segments import Segments, ranked
from dyelot.photos.palettes.tally import tally_colours

_LUMA = np.array([0.299, 0.587, 0.114])
_SIGMA = 2.0  # grey levels; unsmoothed, a histogram has a peak at every third level
_BELL_REACH = 8  # grey levels to each side at which the smoothing is cut off
# Bumps under this share of the mean height are stray pixels. The tallest peak is no measure, as a
# plain backdrop's dwarfs all the garment's.
_STRAY = 0.01
_RIDGE = 1.0  # added to each variance, so that a grey garment's chroma noise is not blown up
_ROUNDS = 100  # the paper runs until the centres settle, which takes far fewer


def grey_histogram(pixels: Pixels) -> Floats:
    """Return the smoothed counts of the 256 grey levels of pixels of shape (n, 3)."""
    counts = np.bincount(np.rint(pixels @ _LUMA).astype(np.intp), minlength=256)
    bell = np.exp(-0.5 * (np.arange(-_BELL_REACH, _BELL_REACH + 1) / _SIGMA) ** 2)
    return np.convolve(counts, bell / bell.sum(), mode="same")


def _turning_points(curve: Floats) -> NDArray[np.intp]:
    """Return the places of peak, valley, ..., peak. The curve is taken to be zero at both ends."""
    slope = np.sign(np.diff(curve, prepend=0, append=0))
    moving = np.flatnonzero(slope)
    before, after = moving[:-1], moving[1:]
    turns = slope[before] != slope[after]
    middles: NDArray[np.intp] = (before[turns] + after[turns] - 1) // 2  # a turn may be a plateau
    return middles


def histogram_peaks(histogram: Floats) -> NDArray[np.intp]:
    """Return the grey levels of the peaks that count.

    Of two peaks nearer than the mean distance between a peak and the next valley, the taller stays.
    """
    without_strays = np.where(histogram > _STRAY * histogram.mean(), histogram, 0.0)
    places = _turning_points(without_strays)
    peaks = places[::2]
    spacing = np.diff(places).mean() if len(peaks) > 1 else 0
    tallest_first = peaks[np.argsort(-histogram[peaks], kind="stable")]
    kept: list[int] = []
    for peak in tallest_first.tolist():
        if all(abs(peak - taller) >= spacing for taller in kept):
            kept.append(peak)
    return np.array(sorted(kept))


def whiten(lab: Floats, counts: Floats) -> Floats:
    """Return coordinates in which Euclid's distance is Mahalanobis'."""
    centred = lab - np.average(lab, axis=0, weights=counts)
    covariance = (centred.T * counts) @ centred / counts.sum() + _RIDGE * np.eye(3)
    return np.ascontiguousarray(np.linalg.solve(np.linalg.cholesky(covariance), centred.T).T)


def mahalanobis(sample: Sample, product: Product, colours: int | None) -> Segments:
    """Cluster the product's distinct colours by Mahalanobis distance."""
    k = colours or len(histogram_peaks(grey_histogram(sample.sharp[product.core])))
    tally = tally_colours(sample.sharp, product.core)
    centres, labels, _ = k_means(whiten(tally.lab, tally.counts), tally.counts, k, _ROUNDS)
    areas = update_centres(tally.lab, tally.counts, labels, centres)  # back to Lab
    return ranked(centres, areas, labels, tally.rows)

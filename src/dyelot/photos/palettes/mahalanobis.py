"""The `mahalanobis` palette method, from Gao, Song, Wang and Zhang's paper on garments.

The number of colours is the number of peaks in the grey-level histogram. K-means then uses the
Mahalanobis distance under one regularised Lab covariance, which is the same as whitening the
colours first.
"""

import numpy as np
from numpy.typing import NDArray

from dyelot.numeric.clustering import Floats, k_means, update_centres
from dyelot.photos.images.sample import Pixels, Sample
from dyelot.photos.masks.find import Product
from dyelot.photos.palettes.colour_counts import count_colours
from dyelot.photos.palettes.segments import Segments, to_sorted_segments

_LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114])
_SMOOTHING_SIGMA = 2.0  # grey levels; without smoothing, about every third level is a peak
_SMOOTHING_RADIUS = 8  # grey levels on each side at which the Gaussian kernel is truncated
# Bins below this share of the histogram's mean height are stray pixels. The threshold is not
# relative to the tallest peak, because a plain backdrop's peak dwarfs all of the garment's.
_NOISE_FLOOR = 0.01
_RIDGE = 1.0  # added to each variance, so that a grey garment's chroma noise is not amplified
_MAX_ITERATIONS = 100  # the paper iterates until convergence, which takes far fewer iterations


def grey_histogram(pixels: Pixels) -> Floats:
    """Return the Gaussian-smoothed 256-bin histogram of grey levels for (n, 3) sRGB pixels."""
    counts = np.bincount(np.rint(pixels @ _LUMA_WEIGHTS).astype(np.intp), minlength=256)
    gaussian = np.exp(
        -0.5 * (np.arange(-_SMOOTHING_RADIUS, _SMOOTHING_RADIUS + 1) / _SMOOTHING_SIGMA) ** 2
    )
    return np.convolve(counts, gaussian / gaussian.sum(), mode="same")


def _turning_points(curve: Floats) -> NDArray[np.intp]:
    """Return the indices of a curve's local extrema, in the order peak, valley, ..., peak.

    The curve is treated as zero beyond both ends.
    """
    slope = np.sign(np.diff(curve, prepend=0, append=0))
    sloped = np.flatnonzero(slope)
    before, after = sloped[:-1], sloped[1:]
    is_turn = slope[before] != slope[after]
    # An extremum may be a plateau, so take its middle.
    middles: NDArray[np.intp] = (before[is_turn] + after[is_turn] - 1) // 2
    return middles


def histogram_peaks(histogram: Floats) -> NDArray[np.intp]:
    """Return the grey levels of a histogram's significant peaks, in ascending order.

    A peak is dropped if it is nearer to a taller kept peak than the mean distance between adjacent
    peaks and valleys.
    """
    denoised = np.where(histogram > _NOISE_FLOOR * histogram.mean(), histogram, 0.0)
    extrema = _turning_points(denoised)
    peaks = extrema[::2]
    min_spacing = np.diff(extrema).mean() if len(peaks) > 1 else 0
    tallest_first = peaks[np.argsort(-histogram[peaks], kind="stable")]
    kept: list[int] = []
    for peak in tallest_first.tolist():
        if all(abs(peak - taller) >= min_spacing for taller in kept):
            kept.append(peak)
    return np.array(sorted(kept))


def whiten(lab: Floats, counts: Floats) -> Floats:
    """Whiten Lab colours, so that Euclidean distance between them equals Mahalanobis distance.

    The covariance is weighted by `counts`, and has a ridge added to its diagonal.
    """
    centred = lab - np.average(lab, axis=0, weights=counts)
    covariance = (centred.T * counts) @ centred / counts.sum() + _RIDGE * np.eye(3)
    return np.ascontiguousarray(np.linalg.solve(np.linalg.cholesky(covariance), centred.T).T)


def cluster_by_mahalanobis(sample: Sample, product: Product, n_colours: int | None) -> Segments:
    """Cluster the product's pixels into colours by K-means with the Mahalanobis distance.

    If `n_colours` is None, there is one cluster for each peak of the grey-level histogram.
    """
    k = n_colours or len(histogram_peaks(grey_histogram(sample.sharp[product.core])))
    distinct = count_colours(sample.sharp, product.core)
    centres, labels, _ = k_means(
        whiten(distinct.lab, distinct.counts), distinct.counts, k, _MAX_ITERATIONS
    )
    # The centres are in whitened coordinates, so recompute them in Lab.
    areas = update_centres(distinct.lab, distinct.counts, labels, centres)
    return to_sorted_segments(centres, areas, labels, distinct.colour_indices)

"""Weighted sort-means, the shoe paper's method (Zeng, Zhou and Chen).

Its three savings are spread over three places: a sample's `sharp` view is the subsampling,
`tally_colours` the hashing, and `sort_means` the search.
"""

from dyelot.numeric.clustering import k_means
from dyelot.photos.images.sample import Sample
from dyelot.photos.masks.find import Product
from dyelot.photos.palettes.segments import Segments, ranked
from dyelot.photos.palettes.tally import tally_colours

COLOURS = 6  # the paper's count for a shoe
ROUNDS = 20


def wsm(sample: Sample, product: Product, colours: int | None) -> Segments:
    """Cluster the product's distinct colours in Lab."""
    tally = tally_colours(sample.sharp, product.core)
    centres, labels, areas = k_means(tally.lab, tally.counts, colours or COLOURS, ROUNDS)
    return ranked(centres, areas, labels, tally.rows)

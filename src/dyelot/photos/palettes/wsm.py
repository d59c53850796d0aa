"""The `wsm` palette method: weighted sort-means, from Zeng, Zhou and Chen's paper on shoes.

The paper speeds up K-means in three ways. Subsampling is done by a `Sample`'s `sharp` image, the
hashing of repeated colours by `count_colours`, and the pruned search by `sort_means`.
"""

from dyelot.numeric.clustering import k_means
from dyelot.photos.images.sample import Sample
from dyelot.photos.masks.find import Product
from dyelot.photos.palettes.colour_counts import count_colours
from dyelot.photos.palettes.segments import Segments, to_sorted_segments

DEFAULT_COLOURS = 6  # the number of colours that the paper extracts from a shoe
MAX_ITERATIONS = 20


def cluster_by_sort_means(sample: Sample, product: Product, n_colours: int | None) -> Segments:
    """Cluster the product's pixels into `n_colours` colours (six if None) by K-means in Lab."""
    distinct = count_colours(sample.sharp, product.core)
    centres, labels, areas = k_means(
        distinct.lab, distinct.counts, n_colours or DEFAULT_COLOURS, MAX_ITERATIONS
    )
    return to_sorted_segments(centres, areas, labels, distinct.colour_indices)

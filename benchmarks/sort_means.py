"""The shoe paper's table: weighted sort-means against plain K-means, from the same start."""

from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image
from sklearn.cluster import KMeans

from benchmarks.measuring import race, show
from dyelot.colour.spaces import image_to_lab
from dyelot.numeric.clustering import (
    Floats,
    Labels,
    seed_by_splitting,
    sort_means,
    squared_distance,
    update_centres,
)
from dyelot.numeric.compiled import kernel
from dyelot.photos.images.sample import Pixels
from dyelot.photos.palettes.colour_counts import count_colours
from dyelot.photos.palettes.segments import to_sorted_segments

ROUNDS, SHOES = 20, 12


@kernel
def lloyd(points: Floats, centres: Floats, rounds: int) -> Labels:
    """Plain K-means, compiled as dyelot's own is."""
    labels, weights = np.zeros(len(points), np.int32), np.ones(len(points))
    for _ in range(rounds):
        for i in range(len(points)):
            nearest, best = np.inf, 0
            for c in range(len(centres)):
                distance = squared_distance(points, i, centres, c)
                if distance < nearest:
                    nearest, best = distance, c
            labels[i] = best
        update_centres(points, weights, labels, centres)
    return labels


def _points(pixels: Pixels) -> Floats:
    return np.ascontiguousarray(image_to_lab(pixels).reshape(3, -1).T, np.float64)


def wsm(shoe: tuple[Pixels, Floats]) -> tuple[int, Floats]:
    """Subsample, hash and sort; then map every pixel of the whole photo to its nearest centre."""
    pixels, centres = shoe[0], shoe[1].copy()
    half = np.ascontiguousarray(pixels[::2, ::2])
    tally = count_colours(half, np.ones(half.shape[:2], np.bool_))
    labels = np.full(len(tally.lab), -1, np.int32)
    _, distances = sort_means(tally.lab, tally.counts, centres, labels, ROUNDS)
    whole = count_colours(pixels, np.ones(pixels.shape[:2], np.bool_))
    nearest = np.full(len(whole.lab), -1, np.int32)
    areas, more = sort_means(whole.lab, whole.counts, centres.copy(), nearest, 1)
    to_sorted_segments(centres, areas, nearest, whole.colour_indices)
    return distances + more, centres


def main(data: Path, scratch: Path) -> None:
    """Whole photos, backdrop and all, as in the paper."""
    folder, rows = data / "photos/myntra", []
    labels = pl.read_csv(folder / "labels.csv")
    names = labels.filter(pl.col("category").str.contains("Shoes"))["image"].head(SHOES)
    photos = [np.array(Image.open(folder / name).convert("RGB")) for name in names]
    for k in (32, 64):
        shoes = [(p, seed_by_splitting(_points(p), np.ones(p.size // 3), k)[0]) for p in photos]
        times = race(
            {
                "wsm": wsm,
                "plain": lambda shoe: lloyd(_points(shoe[0]), shoe[1].copy(), ROUNDS),
                "sklearn": lambda shoe: KMeans(
                    len(shoe[1]), init=shoe[1], max_iter=ROUNDS, tol=0
                ).fit(_points(shoe[0])),
            },
            shoes,
        )
        a_pixel = float(np.mean([wsm(shoe)[0] / (shoe[0].size // 3) / ROUNDS for shoe in shoes]))
        rows.append(
            (
                k,
                a_pixel,
                k / a_pixel,
                *times.values(),
                times["plain"] / times["wsm"],
                times["sklearn"] / times["wsm"],
            )
        )
    show(
        [
            "K",
            "distances a pixel a round",
            "times fewer",
            "wsm ms",
            "plain ms",
            "scikit-learn ms",
            "times plain",
            "times scikit-learn",
        ],
        rows,
    )

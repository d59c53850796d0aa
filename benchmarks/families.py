"""Family against the retailer's label, on styles that the model was not fitted to."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import fast_colorthief
import numpy as np
import polars as pl
from numpy.typing import NDArray
from PIL import Image
from pylette import extract_colors
from sklearn.cluster import KMeans
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.measuring import show
from dyelot.colour.spaces import srgb_to_lab
from dyelot.items.calibration import adjust
from dyelot.naming.textbook import compress
from dyelot.naming.vocabulary import FAMILIES
from training.families import Corpus, read_corpus, train

Numbers = NDArray[np.intp]

FOLDS, SEED = 5, 2027  # not the folds on which the constants were chosen
WHITE = FAMILIES.index("white")
SHOPS = {"hm": ("hm", "shop"), "myntra": ("myntra", "myntra-extra")}


def _predict(corpus: Corpus, chosen: NDArray[np.bool_]) -> Numbers:
    return corpus.photos.families(train(corpus, chosen))


def _scores(found: Numbers, labels: Numbers) -> tuple[float, float]:
    hits = np.count_nonzero((found == WHITE) & (labels == WHITE))
    return float(np.mean(found == labels)), 2 * hits / int(
        (found == WHITE).sum() + (labels == WHITE).sum()
    )


def _peer_colours(path: str) -> list[tuple[float, ...]]:
    """Each peer's main colour with its best trick: the centre only, less the border's colour."""
    photo = Image.open(path).convert("RGB")
    photo.thumbnail((128, 128))
    pixels = np.asarray(photo)
    border, (height, width) = np.median(pixels[[0, -1]].reshape(-1, 3), axis=0), pixels.shape[:2]
    centre = pixels[height // 4 : -height // 4, width // 4 : -width // 4].reshape(-1, 3)
    kept = centre[np.abs(centre - border).max(axis=1) > 8]
    strip = (kept if len(kept) > 0.15 * len(centre) else centre)[None]
    clusters = KMeans(3, n_init=1, random_state=0).fit(strip[0])
    opaque = np.dstack([strip, np.full(strip.shape[:2], 255, np.uint8)])
    return [
        fast_colorthief.get_palette(np.minimum(opaque, np.uint8([250, 250, 250, 255])), 5, 1)[
            0
        ],  # it skips white
        extract_colors(strip, palette_size=3, resize=None).colors[0].rgb,
        clusters.cluster_centers_[np.bincount(clusters.labels_).argmax()],
    ]


def _calibration(data: Path, corpus: Corpus, half: NDArray[np.bool_]) -> None:
    """Start from a model that has seen no photo of H&M's, or none of the styles that are judged."""
    shop, labels, rows = corpus.sets == "shop", corpus.photos.labels, []
    sales = pl.read_csv(data / "shop/transactions.csv", infer_schema=False).select(
        "article_id", month=pl.col("t_dat").str.head(7)
    )
    starts = {
        "Myntra only": np.isin(corpus.sets, SHOPS["myntra"]),
        "all but `shop`": ~shop & (half | (corpus.sets != "hm")),
    }
    for start, chosen in starts.items():
        base = train(corpus, chosen)
        row: list[object] = [start]
        for weights in (base, adjust(base, corpus.photos.take(np.flatnonzero(shop & half)))):
            judged = np.flatnonzero(shop & ~half)
            found = corpus.photos.take(judged).families(weights)
            items = pl.DataFrame(
                {
                    "article_id": [Path(p).stem for p in corpus.paths[judged]],
                    "found": found,
                    "label": labels[judged],
                }
            )
            gaps = [
                np.abs(
                    np.bincount(own["found"], minlength=12)
                    - np.bincount(own["label"], minlength=12)
                ).sum()
                / (2 * own.height)
                for own in sales.join(items, on="article_id").partition_by("month")
            ]
            row += [float(np.mean(found == labels[judged])), float(np.mean(gaps))]
        rows.append(row)
    show(
        [
            "Model fitted on",
            "right",
            "total variation",
            "right, calibrated",
            "total variation, calibrated",
        ],
        rows,
    )


def main(data: Path, scratch: Path) -> None:
    """Refit for each fold, with the code that builds the shipped model."""
    corpus = read_corpus(data)
    labels, fold = (
        corpus.photos.labels,
        np.random.default_rng(SEED).integers(0, FOLDS, 10**6)[corpus.styles],
    )
    judged = {shop: np.flatnonzero((corpus.sets == shop) & ~corpus.relit) for shop in SHOPS}
    trainings = [fold != n for n in range(FOLDS)] + [
        ~np.isin(corpus.sets, own) for own in SHOPS.values()
    ]
    with ProcessPoolExecutor() as pool:
        found = np.array(list(pool.map(partial(_predict, corpus), trainings)))
        peers = {
            shop: np.array(list(pool.map(_peer_colours, corpus.paths[rows].tolist(), chunksize=64)))
            for shop, rows in judged.items()
        }
    results = {
        "dyelot": [found[fold[rows], rows] for rows in judged.values()],
        "dyelot, fitted on the other retailer only": [
            found[FOLDS + n, rows] for n, rows in enumerate(judged.values())
        ],
    }
    for n, peer in enumerate(("fast-colorthief", "Pylette", "a KMeans script")):
        results[peer] = []
        for shop, rows in judged.items():
            colours, named = compress(srgb_to_lab(peers[shop][:, n])), np.empty(len(rows), np.intp)
            for held in (fold[rows] == f for f in range(FOLDS)):  # a namer fitted to this very shop
                named[held] = (
                    KNeighborsClassifier(9, weights="distance")
                    .fit(colours[~held], labels[rows][~held])
                    .predict(colours[held])
                )
            results[peer].append(named)
    show(
        ["", "hm", "hm, white F1", "myntra", "myntra, white F1"],
        (
            [
                name,
                *(
                    s
                    for own, rows in zip(both, judged.values(), strict=True)
                    for s in _scores(own, labels[rows])
                ),
            ]
            for name, both in results.items()
        ),
    )
    _calibration(
        data, corpus, np.random.default_rng(SEED).integers(0, 2, 10**6)[corpus.styles] == 0
    )

"""Fit the family model: `python -m training.families DATA`. Takes about two minutes."""

import csv
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.images.sample import Sample, sample_photo
from dyelot.masks.find import find_product
from dyelot.naming.fit import Photos, fit
from dyelot.naming.model import Weights
from dyelot.naming.vocabulary import FAMILIES
from dyelot.palettes.dyes import dyes
from dyelot.palettes.evidence import gather_evidence

TARGET = Path(__file__).parents[1] / "src/dyelot/naming/families.npz"
# Each set's folder, its weight in training, and how many relit copies of a photo are added.
SETS = {
    "hm": ("photos/hm", 0.33, 3),
    "myntra": ("photos/myntra", 0.13, 3),
    "myntra-extra": ("photos/myntra-extra", 0.19, 3),
    "shop": ("shop", 0.45, 0),
}


class Corpus(NamedTuple):
    """Labelled photos, with a value for each in the arrays."""

    photos: Photos
    paths: NDArray[np.str_]
    sets: NDArray[np.str_]
    styles: NDArray[np.int64]
    """Colourways of one style share a number, so that no fold splits them."""
    relit: NDArray[np.bool_]


def _relit(sample: Sample, rng: np.random.Generator) -> Sample:
    """Show a photo as another studio might have: other exposure, contrast and white balance."""
    levels = np.arange(256)[:, None] / 255
    gain = rng.normal(1, 0.03) * rng.normal(1, 0.004, 3)
    floor = rng.normal(0, 0.02)
    curve = (floor + (1 - floor) * levels ** rng.lognormal(0, 0.1)) * gain
    table = np.rint(255 * curve.clip(0, 1)).astype(np.uint8)
    smooth, sharp = (np.ascontiguousarray(table[view, np.arange(3)]) for view in sample[:2])
    return sample._replace(smooth=smooth, sharp=sharp)


def _evidence(job: tuple[str, int]) -> NDArray[np.float16]:
    path, seed = job
    sample = sample_photo(path)
    sample = _relit(sample, np.random.default_rng(seed)) if seed else sample
    product = find_product(sample)
    return gather_evidence(sample, product, dyes(sample, product, None))


def read_corpus(data: Path) -> Corpus:
    """Measure every labelled photo, and its relit copies."""
    rows = []
    for name, (folder, _, copies) in SETS.items():
        with (data / folder / "labels.csv").open(encoding="utf-8") as file:
            for row in csv.DictReader(file):
                path = data / folder / row["image"]
                # H&M's ids end in a colourway's three digits. Myntra numbers a style's in a run.
                style = int(path.stem) // (20 if name.startswith("myntra") else 1000)
                for copy in range(copies + 1) if row["family"] else ():
                    rows.append((str(path), name, style, copy > 0, FAMILIES.index(row["family"])))
    paths, sets, styles, relit, labels = map(np.array, zip(*rows, strict=True))
    jobs = zip(paths.tolist(), (relit * np.arange(len(rows))).tolist(), strict=True)
    with ProcessPoolExecutor() as pool:
        found = list(pool.map(_evidence, jobs, chunksize=256))
    photos = Photos.of(np.concatenate(found), np.array(list(map(len, found))), labels)
    return Corpus(photos, paths, sets, styles, relit)


def train(corpus: Corpus, chosen: NDArray[np.bool_]) -> Weights:
    """Fit a model to the chosen photos."""
    sets = corpus.sets[chosen]
    importance = np.zeros(len(sets))
    for name in np.unique(sets):
        importance[sets == name] = SETS[name][1] / np.count_nonzero(sets == name)
    photos = corpus.photos.take(np.flatnonzero(chosen))
    return fit(photos, steps=7000, rate=0.006, importance=importance)


def main(data: Path) -> None:
    """Fit to everything, and write the weights into the package."""
    corpus = read_corpus(data)
    weights = train(corpus, np.ones(len(corpus.sets), np.bool_))
    np.savez_compressed(TARGET, **{name: w.astype(np.float16) for name, w in weights.items()})


if __name__ == "__main__":
    main(Path(sys.argv[1]))

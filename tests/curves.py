"""Spectra made in code, and files of them."""

import tempfile
import uuid
from pathlib import Path

import numpy as np

from tests.sources import spectra_of

NM = np.arange(400, 701, 10)


def dyed(count, wavelengths=NM, seed=0):
    """Mixtures of five dyestuffs, after Kubelka and Munk."""
    rng = np.random.default_rng(seed)
    bands = np.exp(-0.5 * ((wavelengths - np.c_[[420, 480, 540, 600, 660]]) / 35) ** 2)
    absorbed = (
        rng.lognormal(-0.5, 1.2, (count, 5)) * (rng.random((count, 5)) < 0.5)
    ) @ bands + 0.02
    return (1 + absorbed - np.sqrt(absorbed**2 + 2 * absorbed)).round(5).astype(np.float32)


def lines(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def wide(spectra, ids=None, wavelengths=NM, separator=","):
    ids = ids or [f"s{n}" for n in range(len(spectra))]
    return lines(
        [["id", *wavelengths], *([i, *row] for i, row in zip(ids, spectra, strict=True))], separator
    )


def read(path, **settings):
    """Returns (ids, wavelengths, factors) for each grid, and the notes."""
    with tempfile.TemporaryDirectory() as folder:
        intake, grids = spectra_of(path, lambda: Path(folder, uuid.uuid4().hex), **settings), []
        for grid in intake.grids:
            values, labels = zip(
                *(intake.load_batch(name) for name, _ in grid.batches), strict=True
            )
            grids.append(
                (
                    [i for part in labels for i in part["sample_id"]],
                    grid.wavelengths,
                    np.vstack(values),
                )
            )
    return grids, intake.notes

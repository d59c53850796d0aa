"""Every method on rows that it was not fitted to, by five-fold cross-validation."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.measuring import show
from dyelot import SpectralModel
from dyelot.spectral.spectra.scores import score_reconstruction
from tests.curves import read

FITTED, UNFITTED = ("D65", "A", "FL11"), ("D50", "FL2", "LED-B3")
# Instrument files that played no part in choosing any constant.
OTHERS = (
    "cgats/barbieri_it874_M1.txt",
    "argyll/colormunki_hires_596.ti3",
    "qtx/Ctmail5.qtx",
    "mat/BarnardNoMunsellNoMacbeth.mat",
)
MODELS = {
    "pca": ("pca", 3),
    "sc-pca": ("sc-pca", 3),
    "cc-pca": ("cc-pca", 3),
    "pca6": ("pca", 6),
    "local": ("local", 3),
}


def _errors(path: Path) -> tuple[int, dict[str, NDArray[np.float64]]]:
    """Return the rows, and by model: RMSE, GFC, and dE00 under D65, fitted lights and others."""
    _, wavelengths, spectra = read(path)[0][0]
    fold, errors = np.random.default_rng(2027).permutation(len(spectra)) % 5, {}
    for name, (method, components) in MODELS.items():
        back = np.empty_like(spectra)
        for held in (fold == n for n in range(5)):
            model = (
                SpectralModel(components=components)
                .set_params(method=method)
                .fit(spectra[~held], wavelengths=wavelengths)
            )
            back[held] = model.decode(model.encode(spectra[held]))
        lit = [
            score_reconstruction(spectra, back, wavelengths, light) for light in FITTED + UNFITTED
        ]
        colour = [scores.delta_e.mean() for scores in lit]
        errors[name] = np.array(
            [
                lit[0].rmse.mean(),
                lit[0].gfc.mean(),
                colour[0],
                np.mean(colour[:3]),
                np.mean(colour[3:]),
            ]
        )
    return len(spectra), errors


def main(data: Path, scratch: Path) -> None:
    """The paper's comparison, then `local` against six-component PCA."""
    sets = {path.stem: _errors(path) for path in sorted((data / "spectra/sets").glob("*.csv"))}
    paper = ("pca", "sc-pca", "cc-pca", "local")
    show(
        ["Three components: RMSE / GFC / dE00", *paper],
        (
            [name, *("{:.4f} / {:.4f} / {:.2f}".format(*errors[m]) for m in paper)]
            for name, (_, errors) in sets.items()
        ),
    )
    others = {Path(name).stem: _errors(data / "spectra/formats" / name) for name in OTHERS}
    rows = []
    for title, group in (("the five together", sets), ("the four together", others)):
        large = {name: errors for name, (count, errors) in group.items() if count >= 400}
        large[title] = {m: np.sum([errors[m] for errors in large.values()], axis=0) for m in MODELS}
        rows += [
            [name, *(errors["local"] / errors["pca6"])[[0, 3, 4]]] for name, errors in large.items()
        ]
    show(
        ["`local` over six-component PCA", "RMSE", "dE00, fitted lights", "dE00, other lights"],
        rows,
    )

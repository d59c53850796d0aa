"""Draw how well a dataset is reduced."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from dyelot.colour.spaces import lab_to_hex
from dyelot.errors import InputError
from dyelot.spectral.spectra.colorimetry import Singles
from dyelot.spectral.spectra.grids import has_colour
from dyelot.spectral.spectra.methods import METHODS, most_clusters
from dyelot.spectral.spectra.model import SpectralModel
from dyelot.spectral.spectra.plot_cube import cube_pixels, draw_cube
from dyelot.spectral.spectra.scores import Scores

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure

_COMPONENTS = (1, 2, 3, 4, 6, 8)
_ROWS = 1500  # enough to rank the methods
_HELD_OUT = 5  # one row in this many
_PAPER_CLUSTERS, _PAPER_ROWS = 32, 12  # for the paper's methods: at most, and rows a cluster
_MARKERS = "osD^"


def check_target(target: Path) -> None:
    """Refuse a plot that cannot be written, before any work is done."""
    if target.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot {target}: name a .png, .svg or .pdf file")
    folder = next(parent for parent in target.absolute().parents if parent.exists())
    if target.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"--plot {target} cannot be written")


def plot_errors(
    model: SpectralModel, spectra: Singles, rows: pl.LazyFrame, title: str, target: Path
) -> None:
    """Show the best, median and worst reconstruction, and error against components by method.

    If the load's `rows` are those of a cube, its pictures come first.
    """
    from matplotlib.figure import Figure

    pixels = cube_pixels(rows)
    bands = 3 if pixels.height else 2
    figure = Figure(figsize=(12, 3.5 * bands), layout="constrained")
    figure.suptitle(title, parse_math=False)
    *top, above, below = figure.subfigures(bands, squeeze=False)[:, 0]
    if top:
        draw_cube(top[0], pixels)
    _draw_examples(above, model, spectra)
    _draw_methods(below, model, spectra)
    target.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(target, dpi=110)


def _draw_examples(figure: "SubFigure", model: SpectralModel, spectra: Singles) -> None:
    grid = model.wavelengths_
    scores = model.errors(spectra)
    coloured = has_colour(model.codebook_.wavelengths)
    ranked = np.argsort(scores.delta_e if coloured else scores.rmse)
    examples = {"Best": ranked[0], "Median": ranked[len(ranked) // 2], "Worst": ranked[-1]}
    panels = figure.subplots(1, len(examples), sharey=True)
    for axes, (name, row) in zip(panels, examples.items(), strict=True):
        (restored,) = model.decode(model.encode(spectra[row]))
        axes.plot(grid, spectra[row], color="black", label="measured")
        axes.plot(grid, restored, "--", color="tab:red", label=f"{model.method}, as stored")
        title = f"{name}: RMSE {scores.rmse[row]:.4f}"
        if coloured:
            axes.fill_between(grid, spectra[row], color=lab_to_hex(scores.lab[row])[0], alpha=0.6)
            title += f", dE00 {scores.delta_e[row]:.2f}"
        axes.set(title=title, xlabel="wavelength (nm)")
    panels[0].set_ylabel("reflectance factor")
    panels[0].legend()


def _draw_methods(figure: "SubFigure", model: SpectralModel, spectra: Singles) -> None:
    coloured = has_colour(model.codebook_.wavelengths)
    shuffled = spectra[np.random.default_rng(0).permutation(len(spectra))[:_ROWS]]
    held, seen = np.split(shuffled, [len(shuffled) // _HELD_OUT])
    left, right = figure.subplots(1, 2)
    if len(held):
        for marker, method in zip(_MARKERS, METHODS, strict=True):
            if method == "cc-pca" and not coloured:
                continue
            k = _clusters(method, len(seen))
            errors = _errors_by_components(model, method, k, seen, held)
            label = method if method == "pca" else f"{method}, K = {k}"
            left.semilogy(_COMPONENTS, [e.rmse.mean() for e in errors], marker=marker, label=label)
            if coloured:
                right.semilogy(_COMPONENTS, [e.delta_e.mean() for e in errors], marker=marker)
        left.legend()
    for axes, name in ((left, "RMSE"), (right, "dE00")):
        axes.set(
            xlabel="components",
            ylabel=f"mean {name} on {len(held)} held-out rows",
            xticks=_COMPONENTS,
        )
        axes.grid(alpha=0.3, which="both")


def _clusters(method: str, rows: int) -> int:
    if method == "local":
        return max(most_clusters(rows), 1)
    return max(min(_PAPER_CLUSTERS, rows // _PAPER_ROWS), 1)


def _errors_by_components(
    model: SpectralModel, method: str, clusters: int, seen: Singles, held: Singles
) -> list[Scores]:
    trial = SpectralModel(**model.get_params())
    trial.set_params(method=method, clusters=clusters, variance=None, max_delta_e=None)
    errors = []
    for components in _COMPONENTS:
        trial.set_params(components=components).fit(seen, wavelengths=model.wavelengths_)
        errors.append(trial.errors(held))
    return errors

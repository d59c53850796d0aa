"""Draw how well a dataset is reduced."""

import os
from pathlib import Path

import numpy as np

from dyelot.colour.spaces import lab_to_hex
from dyelot.errors import InputError
from dyelot.spectra.colorimetry import Singles, has_colour
from dyelot.spectra.methods import METHODS
from dyelot.spectra.model import SpectralModel

_COMPONENTS = (1, 2, 3, 4, 6, 8)
_ROWS = 1500  # enough to rank the methods
_MARKERS = "osD^"


def check_target(target: Path) -> None:
    """Refuse a plot that cannot be written, before any work is done."""
    if target.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot {target}: name a .png, .svg or .pdf file")
    folder = next(parent for parent in target.absolute().parents if parent.exists())
    if target.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"--plot {target} cannot be written")


def plot_errors(model: SpectralModel, spectra: Singles, title: str, target: Path) -> None:
    """Show the best, median and worst reconstruction, and error against components by method."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 7), layout="constrained")
    figure.suptitle(title, parse_math=False)
    above, below = figure.subfigures(2, squeeze=False)[:, 0]
    grid, scores = model.wavelengths_, model.errors(spectra)
    coloured = has_colour(model.codebook_.wavelengths)
    ranked = np.argsort(scores.delta_e if coloured else scores.rmse)[[0, len(spectra) // 2, -1]]
    for axes, name, row in zip(
        above.subplots(1, 3, sharey=True), ("Best", "Median", "Worst"), ranked, strict=True
    ):
        axes.plot(grid, spectra[row], color="black", label="measured")
        axes.plot(
            grid,
            model.decode(model.encode(spectra[row]))[0],
            "--",
            color="tab:red",
            label=f"{model.method}, as stored",
        )
        if coloured:
            axes.fill_between(grid, spectra[row], color=lab_to_hex(scores.lab[row])[0], alpha=0.6)
        colour = f", dE00 {scores.delta_e[row]:.2f}" * coloured
        axes.set(title=f"{name}: RMSE {scores.rmse[row]:.4f}{colour}", xlabel="wavelength (nm)")
    above.axes[0].set_ylabel("reflectance factor")
    above.axes[0].legend()
    shuffled = spectra[np.random.default_rng(0).permutation(len(spectra))[:_ROWS]]
    held, seen = np.split(shuffled, [len(shuffled) // 5])
    left, right = below.subplots(1, 2)
    for marker, method in zip(_MARKERS, METHODS, strict=True):
        if len(held) and (coloured or method != "cc-pca"):
            k = (
                min(32, max(len(seen) // 12, 1))
                if method != "local"
                else min(64, max(len(seen) // 3, 1))
            )
            trial = SpectralModel(**model.get_params()).set_params(
                method=method, clusters=k, variance=None, max_delta_e=None
            )
            errors = [
                trial.set_params(components=c).fit(seen, wavelengths=grid).errors(held)
                for c in _COMPONENTS
            ]
            label = method if method == "pca" else f"{method}, K = {k}"
            left.semilogy(_COMPONENTS, [e.rmse.mean() for e in errors], marker=marker, label=label)
            if coloured:
                right.semilogy(_COMPONENTS, [e.delta_e.mean() for e in errors], marker=marker)
    for axes, name in ((left, "RMSE"), (right, "dE00")):
        axes.set(
            xlabel="components",
            ylabel=f"mean {name} on {len(held)} held-out rows",
            xticks=_COMPONENTS,
        )
        axes.grid(alpha=0.3, which="both")
    if len(held):
        left.legend()
    target.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(target, dpi=110)

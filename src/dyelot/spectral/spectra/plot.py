"""Plot the reconstruction errors of a dataset of spectra, for the `--plot` option."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from dyelot.colour.spaces import lab_to_hex
from dyelot.errors import InputError
from dyelot.spectral.spectra.colorimetry import Float32Array
from dyelot.spectral.spectra.grids import covers_visible_range
from dyelot.spectral.spectra.methods import METHODS, max_clusters_for
from dyelot.spectral.spectra.model import SpectralModel
from dyelot.spectral.spectra.plot_cube import cube_pixels, draw_cube
from dyelot.spectral.spectra.scores import Scores
from dyelot.store.outputs import refuse_store_files

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure

_COMPONENT_COUNTS = (1, 2, 3, 4, 6, 8)
_MAX_COMPARISON_ROWS = 1500  # enough to rank the methods
_HOLD_OUT_ONE_IN = 5
_MAX_PCA_CLUSTERS, _ROWS_PER_PCA_CLUSTER = 32, 12  # for sc-pca and cc-pca
_MARKERS = "osD^"


def check_plot_path(target: Path) -> None:
    """Raise `InputError` if the plot's path has an unsupported extension or is not writable."""
    if target.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot {target}: the file name must end in .png, .svg or .pdf")
    refuse_store_files(target)
    folder = next(parent for parent in target.absolute().parents if parent.exists())
    if target.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(
            f"--plot {target} cannot be written. Name a file in a folder that you can write to."
        )


def plot_errors(
    model: SpectralModel, spectra: Float32Array, rows: pl.LazyFrame, title: str, target: Path
) -> None:
    """Save a figure of example reconstructions, and of each method's error by component count.

    If the load's encoded `rows` are pixels of a hyperspectral cube, maps of the cube come first.
    """
    from matplotlib.figure import Figure

    pixels = cube_pixels(rows)
    panel_rows = 3 if pixels.height else 2
    figure = Figure(figsize=(12, 3.5 * panel_rows), layout="constrained")
    figure.suptitle(title, parse_math=False)
    *cube_row, examples_row, methods_row = figure.subfigures(panel_rows, squeeze=False)[:, 0]
    if cube_row:
        draw_cube(cube_row[0], pixels)
    _draw_examples(examples_row, model, spectra)
    _draw_method_comparison(methods_row, model, spectra)
    target.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(target, dpi=110)


def _draw_examples(figure: "SubFigure", model: SpectralModel, spectra: Float32Array) -> None:
    """Draw the best, median and worst reconstructions over their measured spectra."""
    grid = model.wavelengths_
    scores = model.errors(spectra)
    colour_is_defined = covers_visible_range(model.codebook_.wavelengths)
    ranked = np.argsort(scores.delta_e if colour_is_defined else scores.rmse)
    examples = {"Best": ranked[0], "Median": ranked[len(ranked) // 2], "Worst": ranked[-1]}
    panels = figure.subplots(1, len(examples), sharey=True)
    for axes, (name, row) in zip(panels, examples.items(), strict=True):
        (reconstructed,) = model.decode(model.encode(spectra[row]))
        axes.plot(grid, spectra[row], color="black", label="measured")
        axes.plot(
            grid, reconstructed, "--", color="tab:red", label=f"reconstructed by {model.method}"
        )
        title = f"{name}: RMSE {scores.rmse[row]:.4f}"
        if colour_is_defined:
            axes.fill_between(grid, spectra[row], color=lab_to_hex(scores.lab[row])[0], alpha=0.6)
            title += f", dE00 {scores.delta_e[row]:.2f}"
        axes.set(title=title, xlabel="wavelength (nm)")
    panels[0].set_ylabel("reflectance factor")
    panels[0].legend()


def _draw_method_comparison(
    figure: "SubFigure", model: SpectralModel, spectra: Float32Array
) -> None:
    """Plot each method's held-out RMSE and dE00 against the number of components."""
    colour_is_defined = covers_visible_range(model.codebook_.wavelengths)
    shuffled = spectra[np.random.default_rng(0).permutation(len(spectra))[:_MAX_COMPARISON_ROWS]]
    held_out, training = np.split(shuffled, [len(shuffled) // _HOLD_OUT_ONE_IN])
    rmse_axes, delta_e_axes = figure.subplots(1, 2)
    if len(held_out):
        for marker, method in zip(_MARKERS, METHODS, strict=True):
            if method == "cc-pca" and not colour_is_defined:
                continue
            k = _cluster_count(method, len(training))
            errors = _errors_by_components(model, method, k, training, held_out)
            label = method if method == "pca" else f"{method}, K = {k}"
            rmse_axes.semilogy(
                _COMPONENT_COUNTS,
                [scores.rmse.mean() for scores in errors],
                marker=marker,
                label=label,
            )
            if colour_is_defined:
                delta_e_axes.semilogy(
                    _COMPONENT_COUNTS, [scores.delta_e.mean() for scores in errors], marker=marker
                )
        rmse_axes.legend()
    for axes, name in ((rmse_axes, "RMSE"), (delta_e_axes, "dE00")):
        axes.set(
            xlabel="components",
            ylabel=f"mean {name} on {len(held_out)} held-out rows",
            xticks=_COMPONENT_COUNTS,
        )
        axes.grid(alpha=0.3, which="both")


def _cluster_count(method: str, row_count: int) -> int:
    """Return how many clusters a method gets for `row_count` spectra, in the comparison plot."""
    if method == "local":
        return max(max_clusters_for(row_count), 1)
    return max(min(_MAX_PCA_CLUSTERS, row_count // _ROWS_PER_PCA_CLUSTER), 1)


def _errors_by_components(
    model: SpectralModel, method: str, clusters: int, training: Float32Array, held_out: Float32Array
) -> list[Scores]:
    """Fit a method at each of `_COMPONENT_COUNTS`, and return the held-out scores of each fit."""
    trial = SpectralModel(**model.get_params())
    trial.set_params(method=method, clusters=clusters, variance=None, max_delta_e=None)
    errors = []
    for components in _COMPONENT_COUNTS:
        trial.set_params(components=components).fit(training, wavelengths=model.wavelengths_)
        errors.append(trial.errors(held_out))
    return errors

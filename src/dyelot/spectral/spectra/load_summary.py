"""Summarise a spectra load for the user: its models, reconstruction errors and storage saved."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from dyelot.feedback.summary import pluralise
from dyelot.settings import SpectraSettings
from dyelot.spectral.spectra.grid_models import GridModel

# A reused model fits badly if its error exceeds this multiple of its own held-out error, plus a
# margin. The margin is needed because the held-out error may be tiny.
_BAD_FIT_RATIO = 2.0
_RMSE_MARGIN, _DELTA_E_MARGIN = 1e-3, 0.3
_WORST_SPECTRA_LISTED = 3
_FLOAT_BYTES, _CLUSTER_BYTES = 4, 1


class _Errors(NamedTuple):
    """Reconstruction errors for display. The field names are columns of the `spectra` table."""

    rmse: float
    gfc: float
    delta_e: float | None
    """None or NaN if the spectra do not cover the visible range."""

    def __str__(self) -> str:
        spectral = f"RMSE {self.rmse:.4f}, GFC {self.gfc:.5f}"
        if self.delta_e is None or math.isnan(self.delta_e):
            return spectral
        return f"{spectral}, dE00 {self.delta_e:.2f}"


def summarise_load(
    rows: pl.LazyFrame, grid_models: Sequence[GridModel], settings: SpectraSettings
) -> tuple[dict[str, str], list[str]]:
    """Return the summary of a spectra load, as its facts by title and its warning notes.

    The facts give each model and its errors, the worst spectra, and the storage saved. `rows` holds
    the load's encoded spectra.
    """
    max_delta_e = settings.max_delta_e or math.inf
    by_model, worst = pl.collect_all([_totals_by_model(rows, max_delta_e), _worst_spectra(rows)])
    spectrum_count = sum(grid_model.grid.count for grid_model in grid_models)
    facts = {"Spectra": f"{spectrum_count:,} in dataset {settings.dataset!r}"}
    notes = []
    coefficient_count = 0
    for grid_model in grid_models:
        totals = by_model.filter(model_id=grid_model.model_id).row(0, named=True)
        errors = _Errors(totals["rmse"], totals["gfc"], totals["delta_e"])
        suffix = _grid_suffix(grid_model) if len(grid_models) > 1 else ""
        facts[f"Model{suffix}"] = _describe_model(grid_model, totals["coefficients"])
        for title, fact in _error_facts(grid_model, errors, settings).items():
            facts[title + suffix] = fact
        notes += _model_warnings(grid_model, errors, settings)
        coefficient_count += totals["coefficients"]
    facts["Worst"] = _describe_worst(worst)
    facts["Size"] = _describe_storage(grid_models, coefficient_count)
    if over_limit := int(by_model["over_limit"].sum()):
        notes.append(
            f"For {pluralise(over_limit, 'spectrum', 'spectra')}, compression changes the colour "
            f"by more than the --max-delta-e limit of {max_delta_e:g} (dE00 colour difference). "
            "Every spectrum was stored anyway. The delta_e column of the spectra table gives the "
            "error of each."
        )
    return facts, notes


def _totals_by_model(rows: pl.LazyFrame, max_delta_e: float) -> pl.LazyFrame:
    """Return each model's mean errors, its count of coefficients, and `over_limit`.

    `over_limit` counts the spectra whose colour error after compression exceeds `max_delta_e`.
    """
    return rows.group_by("model_id").agg(
        pl.col(_Errors._fields).mean(),
        coefficients=pl.col("coefficients").list.len().cast(pl.Int64).sum(),
        over_limit=(pl.col("delta_e") > max_delta_e).sum(),
    )


def _worst_spectra(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Return the ids and errors of the few spectra with the largest colour error, then RMSE."""
    return rows.select("sample_id", *_Errors._fields).top_k(
        _WORST_SPECTRA_LISTED, by=["delta_e", "rmse"]
    )


def _grid_suffix(grid_model: GridModel) -> str:
    """Return a suffix such as ` 400-700 nm/31`, which says which grid a summary line is about."""
    wavelengths = grid_model.grid.wavelengths
    return f" {wavelengths[0]:g}-{wavelengths[-1]:g} nm/{len(wavelengths)}"


def _describe_model(grid_model: GridModel, coefficient_count: int) -> str:
    """Return a line with a model's id, method, clusters and mean components per spectrum."""
    grid, model_id, model = grid_model
    return (
        f"{model_id}: {model.method}, {pluralise(model.n_clusters_, 'cluster')}, "
        f"{coefficient_count / grid.count:.3g} components per spectrum "
        f"in place of {len(grid.wavelengths)} bands"
    )


def _error_facts(
    grid_model: GridModel, errors: _Errors, settings: SpectraSettings
) -> dict[str, str]:
    """Return the summary lines, by title, that give a model's mean reconstruction errors.

    A model reused with `--model` was fitted to another dataset, so all the rows count as unseen. A
    newly fitted model gets two lines: its errors on held-out spectra, and its optimistic errors on
    all the spectra.
    """
    if settings.model:
        return {"Unseen rows": str(errors)}
    held_out = grid_model.model.held_out_
    return {
        "Held-out rows": (
            str(_Errors(**held_out)) if held_out else "too few spectra to set any aside for testing"
        ),
        "All rows": f"{errors} (optimistic, since the model was fitted to these spectra)",
    }


def _model_warnings(grid_model: GridModel, errors: _Errors, settings: SpectraSettings) -> list[str]:
    """Return warnings that a reused model fits badly, or that some bands had no values."""
    notes = []
    held_out = grid_model.model.held_out_
    if settings.model and held_out and _fits_badly(errors, held_out):
        notes.append(
            f"The model from dataset {settings.model!r} fits these spectra badly. Its mean errors "
            f"here are {errors}, compared with {_Errors(**held_out)} on that dataset's held-out "
            "rows. Leave out --model to fit a new model to these spectra."
        )
    empty_bands = len(grid_model.grid.wavelengths) - len(grid_model.model.codebook_.wavelengths)
    if empty_bands:
        notes.append(
            f"{pluralise(empty_bands, 'wavelength band')} had no measured values, and will be "
            "empty in the reconstructed spectra."
        )
    return notes


def _fits_badly(errors: _Errors, held_out: dict[str, float]) -> bool:
    """Return whether a reused model's RMSE or colour error is far above its held-out error."""
    bad_rmse = errors.rmse > _BAD_FIT_RATIO * held_out["rmse"] + _RMSE_MARGIN
    bad_colour = (errors.delta_e or 0) > _BAD_FIT_RATIO * held_out["delta_e"] + _DELTA_E_MARGIN
    return bad_rmse or bad_colour


def _describe_worst(worst: pl.DataFrame) -> str:
    """Return a line that lists sample ids with their reconstruction errors, the largest first."""
    rows = worst.sort("delta_e", "rmse", descending=True).rows()
    return "; ".join(f"{sample_id} ({_Errors(*errors)})" for sample_id, *errors in rows)


def _describe_storage(grid_models: Sequence[GridModel], coefficient_count: int) -> str:
    """Return a line that says how much space the compression of the spectra saves."""
    grids = [grid_model.grid for grid_model in grid_models]
    raw_bytes = _FLOAT_BYTES * sum(grid.count * len(grid.wavelengths) for grid in grids)
    code_bytes = (
        _CLUSTER_BYTES * sum(grid.count for grid in grids) + _FLOAT_BYTES * coefficient_count
    )
    model_bytes = sum(grid_model.model.codebook_.curves.nbytes for grid_model in grid_models)
    saved = 1 - (code_bytes + model_bytes) / raw_bytes
    outcome = f"{saved:.0%} saved" if saved > 0 else "no space saved, as there are too few spectra"
    return (
        f"{_format_bytes(code_bytes)} of encoded spectra plus a model of "
        f"{_format_bytes(model_bytes)}, compared with {_format_bytes(raw_bytes)} for the original "
        f"spectra as float32: {outcome}"
    )


def _format_bytes(count: int) -> str:
    """Format a size as bytes, or as megabytes from 1 MB upwards."""
    return f"{count / 1e6:,.1f} MB" if count >= 1e6 else f"{count:,} bytes"

"""Tell the user, without flattery, how well a dataset was reduced."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from dyelot.feedback.summary import pluralise
from dyelot.settings import SpectraSettings
from dyelot.spectral.spectra.choice import Choice

_BADLY = 2.0  # a reused model fits badly at this many times its own held-out error
_RMSE_SLACK, _DELTA_E_SLACK = 1e-3, 0.3  # and this much more, since its own may be tiny
_WORST = 3  # spectra that are named
_FLOAT_BYTES, _CLUSTER_BYTES = 4, 1


class _Errors(NamedTuple):
    rmse: float
    gfc: float
    delta_e: float | None

    def __str__(self) -> str:
        spectral = f"RMSE {self.rmse:.4f}, GFC {self.gfc:.5f}"
        if self.delta_e is None or math.isnan(self.delta_e):
            return spectral
        return f"{spectral}, dE00 {self.delta_e:.2f}"


def account(
    rows: pl.LazyFrame, choices: Sequence[Choice], settings: SpectraSettings
) -> tuple[dict[str, str], list[str]]:
    """Return the facts and the notes of a run's summary."""
    limit = settings.max_delta_e or math.inf
    by_model, worst = pl.collect_all([_by_model(rows, limit), _worst(rows)])
    total = sum(choice.grid.count for choice in choices)
    facts = {"Spectra": f"{total:,} in dataset {settings.dataset!r}"}
    notes = []
    coefficients = 0
    for choice in choices:
        own = by_model.filter(model_id=choice.model_id).row(0, named=True)
        errors = _Errors(own["rmse"], own["gfc"], own["delta_e"])
        tag = _grid_tag(choice) if len(choices) > 1 else ""
        facts[f"Model{tag}"] = _model_fact(choice, own["coefficients"])
        for label, fact in _error_facts(choice, errors, settings).items():
            facts[label + tag] = fact
        notes += _model_notes(choice, errors, settings)
        coefficients += own["coefficients"]
    facts["Worst"] = _worst_fact(worst)
    facts["Size"] = _size_fact(choices, coefficients)
    if over := int(by_model["over"].sum()):
        notes.append(
            f"{pluralise(over, 'spectrum', 'spectra')} could not be held within dE00 {limit:g}."
        )
    return facts, notes


def _by_model(rows: pl.LazyFrame, limit: float) -> pl.LazyFrame:
    return rows.group_by("model_id").agg(
        pl.col(_Errors._fields).mean(),
        coefficients=pl.col("coefficients").list.len().cast(pl.Int64).sum(),
        over=(pl.col("delta_e") > limit).sum(),
    )


def _worst(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.select("sample_id", *_Errors._fields).top_k(_WORST, by=["delta_e", "rmse"])


def _grid_tag(choice: Choice) -> str:
    wavelengths = choice.grid.wavelengths
    return f" {wavelengths[0]:g}-{wavelengths[-1]:g} nm/{len(wavelengths)}"


def _model_fact(choice: Choice, coefficients: int) -> str:
    grid, model_id, model = choice
    return (
        f"{model_id}: {model.method}, {pluralise(model.n_clusters_, 'cluster')}, "
        f"{coefficients / grid.count:.3g} components for {len(grid.wavelengths)} bands"
    )


def _error_facts(choice: Choice, errors: _Errors, settings: SpectraSettings) -> dict[str, str]:
    if settings.model:
        return {"Unseen rows": str(errors)}
    held = choice.model.held_out_
    return {
        "Held-out rows": str(_Errors(**held)) if held else "too few spectra to hold any out",
        "All rows": f"{errors} (fitted rows flatter)",
    }


def _model_notes(choice: Choice, errors: _Errors, settings: SpectraSettings) -> list[str]:
    notes = []
    held = choice.model.held_out_
    if settings.model and held and _fits_badly(errors, held):
        notes.append(
            f"The model of {settings.model!r} fits these spectra badly: {errors}, against "
            f"{_Errors(**held)} on its own held-out rows. Leave out --model to fit their own."
        )
    left_out = len(choice.grid.wavelengths) - len(choice.model.codebook_.wavelengths)
    if left_out:
        notes.append(f"{pluralise(left_out, 'band')} had no values, and stay empty.")
    return notes


def _fits_badly(errors: _Errors, held_out: dict[str, float]) -> bool:
    in_shape = errors.rmse > _BADLY * held_out["rmse"] + _RMSE_SLACK
    in_colour = (errors.delta_e or 0) > _BADLY * held_out["delta_e"] + _DELTA_E_SLACK
    return in_shape or in_colour


def _worst_fact(worst: pl.DataFrame) -> str:
    rows = worst.sort("delta_e", "rmse", descending=True).rows()
    return "; ".join(f"{name} ({_Errors(*errors)})" for name, *errors in rows)


def _size_fact(choices: Sequence[Choice], coefficients: int) -> str:
    grids = [choice.grid for choice in choices]
    raw = _FLOAT_BYTES * sum(grid.count * len(grid.wavelengths) for grid in grids)
    codes = _CLUSTER_BYTES * sum(grid.count for grid in grids) + _FLOAT_BYTES * coefficients
    curves = sum(choice.model.codebook_.curves.nbytes for choice in choices)
    saved = 1 - (codes + curves) / raw
    outcome = f"{saved:.0%} saved" if saved > 0 else "nothing saved, with so few spectra"
    return f"{_size(codes)} and a model of {_size(curves)}, for {_size(raw)} as float32: {outcome}"


def _size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB" if count >= 1e6 else f"{count:,} bytes"

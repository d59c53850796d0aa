"""Get a model for each wavelength grid of a dataset: reused with `--model`, cached or fitted."""

import io
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import xxhash

from dyelot.errors import InputError, suggest_choice
from dyelot.settings import ReductionSettings, SpectraSettings
from dyelot.spectral.spectra.colorimetry import Float32Array, canonical_illuminant
from dyelot.spectral.spectra.datasets import BATCH_SCHEMA, Datasets
from dyelot.spectral.spectra.methods import max_sample_rows
from dyelot.spectral.spectra.model import SpectralModel
from dyelot.spectral.spectra.read import Grid, ParsedSpectra
from dyelot.spectral.spectra.table_rows import model_rows

ALGORITHM = 1  # increase this version with any change to the code that alters a model or a row
_BAND_CHECK_ROWS = 1000  # this many spectra are sampled to see which bands were measured


class GridModel(NamedTuple):
    """The spectra that share one wavelength grid, with the model that encodes them."""

    grid: Grid
    model_id: str
    model: SpectralModel


def choose_models(
    datasets: Datasets, spectra: ParsedSpectra, settings: SpectraSettings
) -> list[GridModel]:
    """Fit or reuse a model for each wavelength grid in the files that were read."""
    reusable = _load_models_to_reuse(datasets, settings)
    return [_choose_model(datasets, spectra, grid, reusable, settings) for grid in spectra.grids]


def batch_key(
    model_id: str, model: SpectralModel, spectra: Float32Array, labels: pl.DataFrame
) -> str:
    """Return the cache key of a batch of spectra: a hash of their values, ids and model.

    `labels` has each spectrum's id, measurement condition and position in the input. The hash also
    covers the version of the code (`ALGORITHM`) and the names of the stored columns.
    """
    digest = xxhash.xxh3_128(f"{ALGORITHM} {list(BATCH_SCHEMA)} {model_id} {model!r}".encode())
    digest.update(spectra.data)
    digest.update(labels.write_csv().encode())
    return digest.hexdigest()


def _load_models_to_reuse(
    datasets: Datasets, settings: SpectraSettings
) -> dict[str, SpectralModel]:
    """Return, by id, the models of the newest load of the dataset that `--model` names.

    The result is empty if `--model` was not given.
    """
    if settings.model is None:
        return {}
    loads = datasets.active_loads()
    if settings.model not in loads:
        hint = suggest_choice(settings.model, loads) if loads else "The store has no spectra yet."
        raise InputError(f"--model: there is no dataset {settings.model!r}. {hint}")
    newest = loads[settings.model][0]
    files = {model_id: datasets.model_file(model_id) for model_id in newest.reduced.batches}
    if not all(map(datasets.has_file, files.values())):
        raise InputError(
            f"--model: the model file of dataset {settings.model!r} is missing from the store. "
            "Load that dataset again to recreate its model."
        )
    return {model_id: SpectralModel.load(file) for model_id, file in files.items()}


def _choose_model(
    datasets: Datasets,
    spectra: ParsedSpectra,
    grid: Grid,
    reusable: dict[str, SpectralModel],
    settings: SpectraSettings,
) -> GridModel:
    """Return the model for one wavelength grid, and save the model in the store if it is new.

    `reusable` has the models, by id, of the dataset that `--model` names. If it has any, one of
    them is used and nothing is fitted. A model is saved in two files: its rows of the
    `spectral_models` table, and an `.npz` file from which it can be loaded again.
    """
    viewing_conditions = {
        "illuminant": canonical_illuminant(settings.illuminant),
        "observer": settings.observer,
    }
    if reusable:
        model_id, model = _match_model_to_grid(reusable, grid, str(settings.model))
        _check_no_conflicting_options(model, settings)
        _check_model_has_all_bands(model, spectra, grid, settings)
        model.set_params(
            **viewing_conditions, max_delta_e=settings.max_delta_e or model.max_delta_e
        )
    else:
        parameters = {name: getattr(settings, name) for name in ReductionSettings.model_fields}
        model_id, model = _fit_or_load_model(
            datasets, spectra, grid, parameters | viewing_conditions
        )
    if not datasets.has_file(datasets.model_rows_file(model_id)):
        datasets.save_immediately(datasets.model_rows_file(model_id), model_rows(model_id, model))
    if not datasets.has_file(datasets.model_file(model_id)):
        buffer = io.BytesIO()
        model.save(buffer)
        datasets.save_immediately(datasets.model_file(model_id), buffer.getvalue())
    return GridModel(grid, model_id, model)


def _fit_or_load_model(
    datasets: Datasets, spectra: ParsedSpectra, grid: Grid, parameters: dict[str, Any]
) -> tuple[str, SpectralModel]:
    """Fit a model to a sample of a grid's spectra, or load it if it is stored. Returns (id, model).

    The id is a hash of the parameters, wavelengths and sample, so no model is fitted twice.
    """
    sample = spectra.sample(grid, max_sample_rows(len(grid.wavelengths)))
    fit_inputs = f"{ALGORITHM} {parameters}".encode() + grid.wavelengths.tobytes()
    model_id = xxhash.xxh3_64_hexdigest(fit_inputs + sample.tobytes())
    if datasets.has_file(datasets.model_file(model_id)):
        return model_id, SpectralModel.load(datasets.model_file(model_id))
    model = SpectralModel().set_params(**parameters)
    return model_id, model.fit(sample, wavelengths=grid.wavelengths)


def _check_no_conflicting_options(model: SpectralModel, settings: SpectraSettings) -> None:
    """Raise `InputError` if the user asked for a size or method that the reused model lacks.

    A model that `--model` reuses is not fitted again, so its size and method cannot change.
    """
    fitted_values = {
        "components": model.n_components_,
        "clusters": model.clusters or model.n_clusters_,
        "variance": model.variance,
        "method": model.method,
    }
    for name, value in fitted_values.items():
        default = getattr(ReductionSettings(), name)
        if getattr(settings, name) not in (default, value):
            raise InputError(
                f"--{name} conflicts with --model {settings.model}, which reuses a model without "
                f"refitting it. Leave out --{name}, or leave out --model to fit a new model."
            )


def _check_model_has_all_bands(
    model: SpectralModel, spectra: ParsedSpectra, grid: Grid, settings: SpectraSettings
) -> None:
    """Raise `InputError` if the spectra have values at a wavelength that the reused model lacks.

    Only a random sample of the spectra is checked.
    """
    measured = grid.wavelengths[~np.isnan(spectra.sample(grid, _BAND_CHECK_ROWS)).all(axis=0)]
    missing = np.setdiff1d(measured, model.codebook_.wavelengths)
    if len(missing):
        raise InputError(
            f"--model {settings.model} reuses a model that has no values at {missing[0]:g} nm, so "
            "it cannot store the new measurements at that wavelength. Leave out --model to fit a "
            "new model."
        )


def _match_model_to_grid(
    models: dict[str, SpectralModel], grid: Grid, dataset: str
) -> tuple[str, SpectralModel]:
    """Return the id and the model, among another dataset's `models`, to use for a wavelength grid.

    If no model has exactly these wavelengths, the model with the widest range is interpolated to
    them and given a new id. Raises `InputError` if they go beyond that range. `dataset` is the name
    of the models' dataset, for the message.
    """
    for model_id, model in models.items():
        if np.array_equal(model.wavelengths_, grid.wavelengths):
            return model_id, model
    widest_id = max(models, key=lambda name: np.ptp(models[name].wavelengths_))
    try:
        resampled = models[widest_id].on_grid(grid.wavelengths)
    except InputError as error:
        raise InputError(
            f"--model {dataset}: {error}. Measurements outside the model's range would be lost. "
            "Leave out --model to fit a new model."
        ) from None
    return xxhash.xxh3_64_hexdigest(widest_id.encode() + grid.wavelengths.tobytes()), resampled

"""Get the model for each grid of a dataset: another dataset's, a stored one, or a new fit."""

import io
from typing import NamedTuple

import numpy as np
import polars as pl
import xxhash

from dyelot.errors import InputError, suggestion
from dyelot.settings import ReductionSettings, SpectraSettings
from dyelot.spectra.colorimetry import standard_light
from dyelot.spectra.datasets import Datasets
from dyelot.spectra.intake import Grid, Intake, Singles
from dyelot.spectra.methods import sample_size
from dyelot.spectra.model import SpectralModel
from dyelot.spectra.rows import model_rows

ALGORITHM = 1  # raise this with any change to the code that alters a model or a row


class Choice(NamedTuple):
    """A grid with its model."""

    grid: Grid
    model_id: str
    model: SpectralModel


def choose_models(datasets: Datasets, intake: Intake, settings: SpectraSettings) -> list[Choice]:
    """Fit or find a model for each grid."""
    borrowed = _borrowed_models(datasets, settings)
    return [_choose(datasets, intake, grid, borrowed, settings) for grid in intake.grids]


def batch_key(model_id: str, model: SpectralModel, values: Singles, labels: pl.DataFrame) -> str:
    """Hash all that a batch's rows depend on."""
    digest = xxhash.xxh3_128(f"{ALGORITHM} {model_id} {model!r}".encode())
    digest.update(values.data)
    digest.update(labels.write_csv().encode())
    return digest.hexdigest()


def _borrowed_models(datasets: Datasets, settings: SpectraSettings) -> dict[str, SpectralModel]:
    """Return the models of the dataset that `settings.model` names, if it names one."""
    if settings.model is None:
        return {}
    loads = datasets.standing()
    if settings.model not in loads:
        hint = suggestion(settings.model, loads) if loads else "The store has none yet."
        raise InputError(f"--model: there is no dataset {settings.model!r}. {hint}")
    return {
        name: SpectralModel.load(datasets.model_file(name))
        for name in loads[settings.model].batches
    }


def _choose(
    datasets: Datasets,
    intake: Intake,
    grid: Grid,
    borrowed: dict[str, SpectralModel],
    settings: SpectraSettings,
) -> Choice:
    """A model's id is the hash of all that it was made from, so that it is never made twice."""
    seen = {"illuminant": standard_light(settings.illuminant), "observer": settings.observer}
    if borrowed:
        model_id, model = _borrow(borrowed, grid, str(settings.model))
        has = {
            "components": model.n_components_,
            "clusters": model.clusters or model.n_clusters_,
            "variance": model.variance,
            "method": model.method,
        }
        for name in (
            name for name in has if getattr(settings, name) not in (None, "local", has[name])
        ):
            raise InputError(
                f"--model {settings.model} is never refitted, so --{name} cannot change it"
            )
        measured = grid.wavelengths[~np.isnan(intake.sample(grid, 1000)).all(axis=0)]
        if len(lost := np.setdiff1d(measured, model.codebook_.wavelengths)):
            raise InputError(
                f"--model {settings.model} has no values at {lost[0]:g} nm, so these would be lost"
            )
        model.set_params(**seen, max_delta_e=settings.max_delta_e or model.max_delta_e)
    else:
        wanted = {name: getattr(settings, name) for name in ReductionSettings.model_fields} | seen
        sample = intake.sample(grid, sample_size(len(grid.wavelengths)))
        recipe = f"{ALGORITHM} {wanted}".encode() + grid.wavelengths.tobytes()
        model_id = xxhash.xxh3_64_hexdigest(recipe + sample.tobytes())
        if datasets.model_file(model_id).exists():
            model = SpectralModel.load(datasets.model_file(model_id))
        else:
            model = SpectralModel().set_params(**wanted).fit(sample, wavelengths=grid.wavelengths)
    if not datasets.model_file(model_id).exists():
        model.save(saved := io.BytesIO())
        datasets.keep(datasets.model_rows(model_id), model_rows(model_id, model))
        datasets.keep(datasets.model_file(model_id), saved.getvalue())
    return Choice(grid, model_id, model)


def _borrow(
    models: dict[str, SpectralModel], grid: Grid, dataset: str
) -> tuple[str, SpectralModel]:
    for model_id, model in models.items():
        if np.array_equal(model.wavelengths_, grid.wavelengths):
            return model_id, model
    model_id, widest = max(models.items(), key=lambda entry: np.ptp(entry[1].wavelengths_))
    try:
        moved = widest.on_grid(grid.wavelengths)
    except InputError as error:
        raise InputError(
            f"--model {dataset}: {error}. Wavelengths outside it would be lost: fit a model "
            "of their own."
        ) from None
    return xxhash.xxh3_64_hexdigest(model_id.encode() + grid.wavelengths.tobytes()), moved

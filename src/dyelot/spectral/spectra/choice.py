"""Get the model for each grid of a dataset: another dataset's, a stored one, or a new fit."""

import io
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import xxhash

from dyelot.errors import InputError, suggestion
from dyelot.settings import ReductionSettings, SpectraSettings
from dyelot.spectral.spectra.colorimetry import standard_light
from dyelot.spectral.spectra.datasets import BATCH, Datasets
from dyelot.spectral.spectra.intake import Grid, Intake, Singles
from dyelot.spectral.spectra.methods import sample_size
from dyelot.spectral.spectra.model import SpectralModel
from dyelot.spectral.spectra.rows import model_rows

ALGORITHM = 1  # raise this with any change to the code that alters a model or a row
_LOOKED_AT = 1000  # spectra, to see which bands were measured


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
    digest = xxhash.xxh3_128(f"{ALGORITHM} {list(BATCH)} {model_id} {model!r}".encode())
    digest.update(values.data)
    digest.update(labels.write_csv().encode())
    return digest.hexdigest()


def _borrowed_models(datasets: Datasets, settings: SpectraSettings) -> dict[str, SpectralModel]:
    """Return the models of the dataset that `settings.model` names, if it names one."""
    if settings.model is None:
        return {}
    known = datasets.standing()
    if settings.model not in known:
        hint = suggestion(settings.model, known) if known else "The store has none yet."
        raise InputError(f"--model: there is no dataset {settings.model!r}. {hint}")
    newest = known[settings.model][0]
    files = {model_id: datasets.model_file(model_id) for model_id in newest.reduced.batches}
    if not all(file.exists() for file in files.values()):
        raise InputError(f"--model: the model of {settings.model!r} was lost. Load that again.")
    return {model_id: SpectralModel.load(file) for model_id, file in files.items()}


def _choose(
    datasets: Datasets,
    intake: Intake,
    grid: Grid,
    borrowed: dict[str, SpectralModel],
    settings: SpectraSettings,
) -> Choice:
    light = {"illuminant": standard_light(settings.illuminant), "observer": settings.observer}
    if borrowed:
        model_id, model = _borrow(borrowed, grid, str(settings.model))
        _refuse_changes(model, settings)
        _refuse_lost_bands(model, intake, grid, settings)
        model.set_params(**light, max_delta_e=settings.max_delta_e or model.max_delta_e)
    else:
        wanted = {name: getattr(settings, name) for name in ReductionSettings.model_fields}
        model_id, model = _own_model(datasets, intake, grid, wanted | light)
    if not datasets.model_rows(model_id).exists():
        datasets.keep(datasets.model_rows(model_id), model_rows(model_id, model))
    if not datasets.model_file(model_id).exists():
        saved = io.BytesIO()
        model.save(saved)
        datasets.keep(datasets.model_file(model_id), saved.getvalue())
    return Choice(grid, model_id, model)


def _own_model(
    datasets: Datasets, intake: Intake, grid: Grid, parameters: dict[str, Any]
) -> tuple[str, SpectralModel]:
    """A model's id is the hash of all that it was made from, so that it is never made twice."""
    sample = intake.sample(grid, sample_size(len(grid.wavelengths)))
    recipe = f"{ALGORITHM} {parameters}".encode() + grid.wavelengths.tobytes()
    model_id = xxhash.xxh3_64_hexdigest(recipe + sample.tobytes())
    if datasets.model_file(model_id).exists():
        return model_id, SpectralModel.load(datasets.model_file(model_id))
    model = SpectralModel().set_params(**parameters)
    return model_id, model.fit(sample, wavelengths=grid.wavelengths)


def _refuse_changes(model: SpectralModel, settings: SpectraSettings) -> None:
    fixed = {
        "components": model.n_components_,
        "clusters": model.clusters or model.n_clusters_,
        "variance": model.variance,
        "method": model.method,
    }
    for name, value in fixed.items():
        default = getattr(ReductionSettings(), name)
        if getattr(settings, name) not in (default, value):
            raise InputError(
                f"--model {settings.model} is never refitted, so --{name} cannot change it"
            )


def _refuse_lost_bands(
    model: SpectralModel, intake: Intake, grid: Grid, settings: SpectraSettings
) -> None:
    measured = grid.wavelengths[~np.isnan(intake.sample(grid, _LOOKED_AT)).all(axis=0)]
    lost = np.setdiff1d(measured, model.codebook_.wavelengths)
    if len(lost):
        raise InputError(
            f"--model {settings.model} has no values at {lost[0]:g} nm, so these would be lost"
        )


def _borrow(
    models: dict[str, SpectralModel], grid: Grid, dataset: str
) -> tuple[str, SpectralModel]:
    for model_id, model in models.items():
        if np.array_equal(model.wavelengths_, grid.wavelengths):
            return model_id, model
    model_id = max(models, key=lambda name: np.ptp(models[name].wavelengths_))  # the widest
    try:
        moved = models[model_id].on_grid(grid.wavelengths)
    except InputError as error:
        raise InputError(
            f"--model {dataset}: {error}. Wavelengths outside it would be lost: fit a model "
            "of their own."
        ) from None
    return xxhash.xxh3_64_hexdigest(model_id.encode() + grid.wavelengths.tobytes()), moved

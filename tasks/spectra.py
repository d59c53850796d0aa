"""The tasks of the spectra flow."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from dyelot.errors import InputError
from dyelot.feedback.progress import track
from dyelot.feedback.summary import pluralise
from dyelot.io.remote.source_files import SourceFile
from dyelot.pipeline.loads.kind import Load
from dyelot.pipeline.loads.step_result import StepResult
from dyelot.settings import SpectraSettings
from dyelot.spectral.spectra import read
from dyelot.spectral.spectra.batch_worker import reduce_batch
from dyelot.spectral.spectra.colorimetry import Float32Array
from dyelot.spectral.spectra.datasets import Datasets, Reduced
from dyelot.spectral.spectra.grid_models import GridModel, batch_key, choose_models
from dyelot.spectral.spectra.load_summary import summarise_load
from dyelot.spectral.spectra.model import SpectralModel
from dyelot.spectral.spectra.plot import check_plot_path, plot_errors
from dyelot.spectral.spectra.read import ParsedSpectra
from dyelot.spectral.spectra.table_rows import batch_rows
from dyelot.tasks.cluster import Compute, batch_runner
from dyelot.tasks.step import step

_log = logging.getLogger(__name__)

_MAX_THREADS = 8  # with more, the one thread that reads and writes the batches cannot keep up
_PLOTTED_SPECTRA = 5000


Models = Sequence[GridModel]
"""The model for each grid of wavelengths in a dataset."""


class SpectraBatch:
    """The spectra that one task compresses, with the model to compress them by.

    This is a plain class, because Prefect would search every field of a dataclass.
    """

    def __init__(self, key: str, model: SpectralModel, values: Float32Array) -> None:
        self.key = key
        self.model = model
        self.values = values


class ReducedBatch:
    """The result of one task: arrays of coefficients, colours and errors, by name."""

    def __init__(self, key: str, arrays: dict[str, NDArray[Any]]) -> None:
        self.key = key
        self.arrays = arrays


def check_outputs(options: SpectraSettings) -> None:
    """Raise if the options name no dataset, or name a plot file that cannot be written."""
    if options.dataset is None:
        raise InputError(
            "the spectra need a dataset name. Give it with --dataset, or as `dataset` under "
            "[spectra]."
        )
    if options.plot:
        check_plot_path(Path(options.plot))


@step("read-spectra")
def read_spectra(
    load: Load, files: Sequence[SourceFile], options: SpectraSettings
) -> StepResult[ParsedSpectra]:
    """Parse the files into batches of spectra, which wait on the store's disk if they are many."""
    spectra = read.read_spectra(files, options, load.writer.changes.scratch_path)
    count, grids = (
        pluralise(spectra.count, "spectrum", "spectra"),
        pluralise(len(spectra.grids), "distinct wavelength grid"),
    )
    _log.info("Read %s, measured on %s.", count, grids)
    return load.wrap_result(spectra)


@step("fit-models")
def fit_models(
    load: Load, spectra: StepResult[ParsedSpectra], options: SpectraSettings
) -> StepResult[Models]:
    """Fit a compression model for each grid of wavelengths, or reuse the store's model for it."""
    return load.wrap_result(choose_models(Datasets(load.writer), spectra.value, options))


@step("reduce-spectra")
def reduce_spectra(
    load: Load, spectra: StepResult[ParsedSpectra], models: StepResult[Models], compute: Compute
) -> Reduced:
    """Compress the spectra to a few coefficients each, in parallel batches.

    Each set of wavelengths (a grid) has its own model. A batch is saved as soon as it is done,
    under a key that is a hash of its spectra and model. A batch that an earlier run saved is
    skipped. The result lists each model's batch keys, and says whether any sample id could be a
    SKU.
    """
    datasets = Datasets(load.writer)
    batch_keys_by_model: dict[str, list[str]] = {
        grid_model.model_id: [] for grid_model in models.value
    }
    running_by_key: dict[str, tuple[GridModel, pl.DataFrame]] = {}
    with (
        batch_runner(compute) as runner,
        track("spectra", spectra.value.count) as advance,
        threadpool_limits(1),
    ):

        def new_batches() -> Iterator[SpectraBatch]:
            """Yield the batches that need reducing, and count the others as reused."""
            for grid_model in models.value:
                for path, count in grid_model.grid.batches:
                    values, sample_labels = spectra.value.load_batch(path)
                    key = batch_key(grid_model.model_id, grid_model.model, values, sample_labels)
                    batch_keys_by_model[grid_model.model_id].append(key)
                    if datasets.has_file(datasets.batch_file(key)):
                        load.run.reused += count
                        advance(count)
                    else:
                        running_by_key[key] = grid_model, sample_labels
                        yield SpectraBatch(key, grid_model.model, values)

        in_flight = runner.slots if runner.is_remote else min(runner.slots, _MAX_THREADS)
        for reduced in runner.map(reduce_spectra_batch, new_batches(), in_flight):
            grid_model, sample_labels = running_by_key.pop(reduced.key)
            rows = batch_rows(grid_model.model_id, grid_model.model, sample_labels, reduced.arrays)
            datasets.save_immediately(datasets.batch_file(reduced.key), rows)
            load.run.computed += sample_labels.height
            advance(sample_labels.height)
    return Reduced(batch_keys_by_model, spectra.value.named)


@step("reduce-spectra-batch")
def reduce_spectra_batch(batch: SpectraBatch) -> ReducedBatch:
    """Compress one batch of spectra to a few coefficients each.

    The numba kernels release Python's global lock, so threads can run batches in parallel.
    """
    return ReducedBatch(batch.key, reduce_batch(batch.model, batch.values))


@step("record-spectra")
def record_spectra(
    load: Load,
    spectra: StepResult[ParsedSpectra],
    models: StepResult[Models],
    reduced: Reduced,
    options: SpectraSettings,
) -> Load:
    """Save the compressed spectra in their dataset, and return the updated load.

    They replace the dataset's contents, unless `options.append` is set.
    """
    datasets = Datasets(load.writer)
    facts, notes = summarise_load(datasets.rows(reduced), models.value, options)
    load.add_read_summaries(spectra.value.readings)
    load.facts |= facts
    load.notes += spectra.value.notes + notes
    _add_to_dataset(load, datasets, reduced, append=options.append)
    return load


def _add_to_dataset(load: Load, datasets: Datasets, reduced: Reduced, *, append: bool) -> None:
    """Add a load's spectra to their dataset, replacing its contents unless `append` is set.

    The summary says which earlier spectra were replaced. Loads take effect in the order of their
    dates, so a stored load with a later date may replace the new spectra at once. The summary then
    says that they are not used.
    """
    run = load.run
    loads_before = datasets.active_loads().get(str(run.name), [])
    if append:
        run.settings["append"] = True
    elif loads_before and not load.has_source_date:
        # A load with no date replaces the dataset, even if the dataset has a future date.
        run.date = max(run.day, loads_before[0].run.day)
    datasets.stage_load(run, reduced)
    loads_after = datasets.active_loads()[str(run.name)]
    replaced = [dataset_load for dataset_load in loads_before if dataset_load not in loads_after]
    if all(dataset_load.run is not run for dataset_load in loads_after):
        later = loads_after[-1].run
        load.notes.append(
            f"These spectra are not used, because run {later.run_id} replaced the dataset with "
            f"spectra of a later date, {later.day}. To use the spectra that you just loaded, load "
            "them again with a later --date, or under another --dataset."
        )
    elif replaced:
        load.facts["Replaced"] = (
            f"{pluralise(datasets.count(replaced), 'spectrum', 'spectra')} from "
            f"{pluralise(len(replaced), 'earlier load')}, the last on {replaced[0].run.day} from "
            f"{replaced[0].run.source}. `dyelot undo {run.run_id}` brings them back."
        )


@step("plot-errors")
def plot_reduction(
    load: Load,
    spectra: StepResult[ParsedSpectra],
    models: StepResult[Models],
    reduced: Reduced,
    target: str,
) -> None:
    """Plot how closely the compressed spectra match the originals, and save the plot to `target`.

    The example curves come from the grid of wavelengths that has the most spectra.
    """
    largest = max(models.value, key=lambda choice: choice.grid.count)
    sample = spectra.value.sample(largest.grid, _PLOTTED_SPECTRA)
    rows = Datasets(load.writer).rows(reduced)
    plot_errors(largest.model, sample, rows, str(load.run.name), Path(target))
    load.facts["Plot"] = target

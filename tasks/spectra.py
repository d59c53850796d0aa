"""Read spectra, fit their models, and reduce them in batches."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import xxhash
from prefect import task
from prefect.cache_policies import NO_CACHE
from threadpoolctl import threadpool_limits

from dyelot.errors import DyelotError, InputError
from dyelot.progress import track
from dyelot.settings import Settings, SpectraSettings
from dyelot.spectra.choice import ALGORITHM, Choice, borrowed_models, choose_model
from dyelot.spectra.datasets import Datasets, Load
from dyelot.spectra.intake import Intake
from dyelot.spectra.measure import reduce_batch
from dyelot.spectra.readers import find_sources
from dyelot.spectra.rows import batch_rows
from dyelot.store.ledger import Run
from dyelot.store.writer import Writer
from dyelot.summary import counted
from dyelot.tasks.batches import map_bounded
from dyelot.tasks.workers import Workers, workers_for


def read_spectra(writer: Writer, settings: SpectraSettings) -> Intake:
    """Read every source into batches."""
    intake, passed = Intake(writer.changes.scratch), list[str]()
    intake.read(
        found
        for name in settings.source
        for found in find_sources(Path(name), name, settings, passed)
    )
    if not intake.count:
        raise InputError(f"{', '.join(settings.source)} holds no files of spectra")
    if passed:
        intake.notes.append(
            f"Passed over {counted(len(passed), 'file')} of other kinds, such as {passed[0]}."
        )
    return intake


def choose_models(datasets: Datasets, intake: Intake, settings: SpectraSettings) -> list[Choice]:
    """Fit or find a model for each grid."""
    borrowed = borrowed_models(datasets, settings)
    return [choose_model(datasets, intake, grid, borrowed, settings) for grid in intake.grids]


class SpectraBatch:
    """A task's work. Not a dataclass, since Prefect would search every field of one for futures."""

    def __init__(
        self,
        datasets: Datasets,
        intake: Intake,
        choice: Choice,
        path: Path,
        workers: Workers | None,
    ) -> None:
        self.datasets, self.intake, self.choice, self.path, self.workers = (
            datasets,
            intake,
            choice,
            path,
            workers,
        )


@task(name="reduce-spectra", cache_policy=NO_CACHE, persist_result=False)
def reduce_spectra_batch(batch: SpectraBatch) -> tuple[Path, str, bool, bool]:
    """Reduce a batch unless the store has it. Returns (path, key, computed, any id is named)."""
    _, model_id, model = batch.choice
    values, labels = batch.intake.batch(batch.path)
    digest = xxhash.xxh3_128(f"{ALGORITHM} {model_id} {model!r}".encode())
    digest.update(values)
    digest.update(labels.write_csv().encode())
    target = batch.datasets.batch_file(digest.hexdigest())
    if computed := not target.exists():
        found = (
            batch.workers.call(reduce_batch, model, values)
            if batch.workers
            else reduce_batch(model, values)
        )
        batch.datasets.keep(target, batch_rows(model_id, model, labels, found))
    return batch.path, digest.hexdigest(), computed, bool(labels["named"].any())


def reduce_spectra(
    run: Run, datasets: Datasets, intake: Intake, choices: Sequence[Choice], settings: Settings
) -> Load:
    """Reduce every batch in parallel tasks, and count the rows in `run`."""
    sizes = {path: count for choice in choices for path, count in choice.grid.batches}
    keys, named = {}, False
    with (
        workers_for("dyelot.spectra.measure") as workers,
        track("spectra", intake.count) as advance,
    ):
        # The kernels release the interpreter's lock, so a few threads do as well as processes.
        processes = workers if min(settings.workers, len(sizes) // 8) > 4 else None
        batches = (
            SpectraBatch(datasets, intake, choice, path, processes)
            for choice in choices
            for path, _ in choice.grid.batches
        )
        with threadpool_limits(1):
            for path, keys[path], computed, has_names in map_bounded(
                reduce_spectra_batch, batches, settings.workers
            ):
                run.computed += sizes[path] * computed
                named |= has_names
                advance(sizes[path])
    run.reused = intake.count - run.computed
    return Load({c.model_id: [keys[path] for path, _ in c.grid.batches] for c in choices}, named)

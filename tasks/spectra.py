"""Reduce spectra in batches."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl
from numpy.typing import NDArray
from prefect import task
from prefect.cache_policies import NO_CACHE
from threadpoolctl import threadpool_limits

from dyelot.feedback.progress import track
from dyelot.spectral.spectra.choice import Choice, batch_key
from dyelot.spectral.spectra.datasets import Datasets, Reduced
from dyelot.spectral.spectra.intake import Intake, Singles
from dyelot.spectral.spectra.measure import reduce_batch
from dyelot.spectral.spectra.model import SpectralModel
from dyelot.spectral.spectra.rows import batch_rows
from dyelot.store.ledger import Run
from dyelot.tasks.batches import Runner

_MOST_THREADS = 8  # beyond these, the one reader and writer cannot keep up


class SpectraBatch:
    """A task's work. Not a dataclass, which Prefect would search for futures."""

    def __init__(self, key: str, model: SpectralModel, values: Singles) -> None:
        self.key = key
        self.model = model
        self.values = values


class ReducedBatch:
    """A task's result."""

    def __init__(self, key: str, found: dict[str, NDArray[Any]]) -> None:
        self.key = key
        self.found = found


@task(name="reduce-spectra", cache_policy=NO_CACHE, persist_result=False)
def reduce_spectra_batch(batch: SpectraBatch) -> ReducedBatch:
    """Reduce a batch. The kernels release the interpreter's lock, so threads run in parallel."""
    return ReducedBatch(batch.key, reduce_batch(batch.model, batch.values))


def reduce_spectra(
    run: Run, datasets: Datasets, intake: Intake, choices: Sequence[Choice], runner: Runner
) -> Reduced:
    """Reduce each batch that the store does not have, and count the rows in `run`."""
    keys: dict[str, list[str]] = {choice.model_id: [] for choice in choices}
    under_way: dict[str, tuple[Choice, pl.DataFrame]] = {}
    with track("spectra", intake.count) as advance, threadpool_limits(1):

        def batches() -> Iterator[SpectraBatch]:
            for choice in choices:
                for path, count in choice.grid.batches:
                    values, labels = intake.batch(path)
                    key = batch_key(choice.model_id, choice.model, values, labels)
                    keys[choice.model_id].append(key)
                    if datasets.batch_file(key).exists():
                        run.reused += count
                        advance(count)
                    else:
                        under_way[key] = choice, labels
                        yield SpectraBatch(key, choice.model, values)

        in_flight = runner.slots if runner.remote else min(runner.slots, _MOST_THREADS)
        for done in runner.map(reduce_spectra_batch, batches(), in_flight):
            choice, labels = under_way.pop(done.key)
            rows = batch_rows(choice.model_id, choice.model, labels, done.found)
            datasets.keep(datasets.batch_file(done.key), rows)
            run.computed += labels.height
            advance(labels.height)
    return Reduced(keys, intake.named)

"""Reduce spectra in batches."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl
from numpy.typing import NDArray
from prefect import task
from prefect.cache_policies import NO_CACHE
from threadpoolctl import threadpool_limits

from dyelot.feedback.progress import track
from dyelot.settings import Settings
from dyelot.spectra.choice import Choice, batch_key
from dyelot.spectra.datasets import Datasets, Load
from dyelot.spectra.intake import Intake, Singles
from dyelot.spectra.measure import reduce_batch
from dyelot.spectra.model import SpectralModel
from dyelot.spectra.rows import batch_rows
from dyelot.store.ledger import Run
from dyelot.tasks.cluster import runner_for

_MOST_THREADS = 8  # beyond these, the one reader and writer cannot keep up


class SpectraBatch:
    """A task's work, and then its result. Not a dataclass, which Prefect would search."""

    found: dict[str, NDArray[Any]]

    def __init__(self, key: str, model: SpectralModel, values: Singles) -> None:
        self.key, self.model, self.values = key, model, values


@task(name="reduce-spectra", cache_policy=NO_CACHE, persist_result=False)
def reduce_spectra_batch(batch: SpectraBatch) -> SpectraBatch:
    """Reduce a batch. The kernels release the interpreter's lock, so threads run in parallel."""
    result = SpectraBatch(batch.key, batch.model, batch.values[:0].copy())
    result.found = reduce_batch(batch.model, batch.values)
    return result


def reduce_spectra(
    run: Run, datasets: Datasets, intake: Intake, choices: Sequence[Choice], settings: Settings
) -> Load:
    """Reduce each batch that the store does not have, and count the rows in `run`."""
    keys: dict[str, list[str]] = {choice.model_id: [] for choice in choices}
    under_way: dict[str, tuple[str, pl.DataFrame]] = {}
    with (
        runner_for(settings) as runner,
        track("spectra", intake.count) as advance,
        threadpool_limits(1),
    ):

        def batches() -> Iterator[SpectraBatch]:
            for grid, model_id, model in choices:
                for path, count in grid.batches:
                    values, labels = intake.batch(path)
                    keys[model_id].append(key := batch_key(model_id, model, values, labels))
                    if datasets.batch_file(key).exists():
                        run.reused += count
                        advance(count)
                    else:
                        under_way[key] = model_id, labels
                        yield SpectraBatch(key, model, values)

        in_flight = runner.slots if runner.remote else min(runner.slots, _MOST_THREADS)
        for batch in runner.map(reduce_spectra_batch, batches(), in_flight):
            model_id, labels = under_way.pop(batch.key)
            datasets.keep(
                datasets.batch_file(batch.key),
                batch_rows(model_id, batch.model, labels, batch.found),
            )
            run.computed += labels.height
            advance(labels.height)
    return Load(keys, intake.named)

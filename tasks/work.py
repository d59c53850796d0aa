"""The heavy work of loads, as Prefect tasks."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from dyelot.products.catalogues.cache import PhotoCache
from dyelot.settings import Settings
from dyelot.spectral.spectra.datasets import Datasets, Reduced
from dyelot.store.ledger import Run
from dyelot.tasks.batches import Runner
from dyelot.tasks.cluster import runner_for
from dyelot.tasks.photos import measure_photos
from dyelot.tasks.workers import Caller, photo_workers

if TYPE_CHECKING:
    from dyelot.spectral.spectra.choice import Choice
    from dyelot.spectral.spectra.intake import Intake


@dataclass(frozen=True)
class Batches:
    """A `dyelot.pipeline.loads.kind.Work` that runs batches on this machine or on a cluster."""

    runner: Callable[[Settings], AbstractContextManager[Runner]] = runner_for
    workers: Callable[[Settings], AbstractContextManager[Caller]] = photo_workers

    def measure_photos(
        self, locations: pl.Series, cache: PhotoCache, settings: Settings
    ) -> pl.DataFrame:
        """Return the outcome of each distinct photo, measuring those that the cache lacks."""
        plan = cache.plan(locations, refresh=settings.downloads.refresh)
        if plan.pending.is_empty():
            return plan.reused
        with self.runner(settings) as runner, self.workers(settings) as workers:
            measured = measure_photos(plan.pending, cache, settings, runner, workers)
        return pl.concat([plan.reused, *measured], rechunk=True)

    def reduce_spectra(
        self,
        run: Run,
        datasets: Datasets,
        intake: "Intake",
        choices: Sequence["Choice"],
        settings: Settings,
    ) -> Reduced:
        """Reduce each batch that the store does not have, and count the rows in `run`."""
        from dyelot.tasks.spectra import reduce_spectra  # numba

        with self.runner(settings) as runner:
            return reduce_spectra(run, datasets, intake, choices, runner)

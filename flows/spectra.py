"""The spectra flow: from an instrument's files to a dataset of reduced spectra."""

from collections.abc import Sequence

from dyelot.arguments import DateLike, PathLike
from dyelot.feedback.summary import Summary
from dyelot.flows.decorator import flow
from dyelot.flows.publishing import publish_load
from dyelot.io.frames import Source
from dyelot.pipeline.loads.open_load import open_load
from dyelot.pipeline.loads.spectra import SPECTRA, spectra_sources
from dyelot.settings import Settings, as_settings
from dyelot.tasks.cluster import Compute
from dyelot.tasks.files import fetch_files
from dyelot.tasks.spectra import (
    check_outputs,
    fit_models,
    plot_reduction,
    read_spectra,
    record_spectra,
    reduce_spectra,
)


@flow("spectra")
def spectra_flow(
    source: Source | Sequence[Source] | None = None,
    store: PathLike | None = None,
    *,
    dataset: str | None = None,
    date: DateLike | None = None,
    plot: PathLike | None = None,
    settings: Settings | None = None,
) -> Summary:
    """Compress reflectance spectra to a few coefficients each, and publish them as `dataset`.

    The dataset's contents are replaced, unless the setting `append` is on. `date` is the day of
    measuring, which is today by default. `plot` is an image file for a plot of the reconstruction
    errors. `source`, `store`, `dataset` and `plot` override the `settings`.
    """
    changes = {"source": source, "dataset": dataset, "plot": plot}
    settings = as_settings(settings).override(store=store, spectra=changes)
    options, compute = settings.spectra, Compute(settings.workers, settings.cluster)
    with open_load(SPECTRA, settings, date) as load:
        check_outputs(options)
        files = fetch_files(load, spectra_sources(options), settings.downloads, options.query)
        spectra = read_spectra(load, files, options)
        models = fit_models(load, spectra, options)
        reduced = reduce_spectra(load, spectra, models, compute)  # a task for each batch
        load = record_spectra(load, spectra, models, reduced, options)
        if options.plot:
            plot_reduction(load, spectra, models, reduced, options.plot)
        return publish_load(load, settings.mirror, settings.downloads)

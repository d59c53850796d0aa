"""A lab's files in, reduced spectra out."""

from collections.abc import Sequence
from pathlib import Path

from prefect import flow

from dyelot.errors import InputError
from dyelot.flows.artifacts import announce
from dyelot.items.publish import publish_items
from dyelot.settings import Settings
from dyelot.spectra.account import account
from dyelot.spectra.datasets import Datasets
from dyelot.spectra.plot import check_target, plot_errors
from dyelot.store.writer import open_writer
from dyelot.summary import Summary
from dyelot.tasks.spectra import choose_models, read_spectra, reduce_spectra


@flow(name="dyelot-spectra", persist_result=False)
def spectra_flow(
    source: str | Path | Sequence[str | Path] | None = None,
    store: str | Path | None = None,
    *,
    dataset: str | None = None,
    plot: Path | None = None,
    settings: Settings | None = None,
) -> Summary:
    """Reduce files or folders of spectra, and publish them as `dataset`, replacing that one.

    `source`, `store` and `dataset` override `settings`. `plot` names a picture to draw.
    """
    settings = (settings or Settings()).override(
        store=store, spectra={"source": source, "dataset": dataset}
    )
    spectra = settings.spectra
    if not spectra.source or spectra.dataset is None:
        raise InputError("name the files and the --dataset, here or under [spectra]")
    if plot:
        check_target(plot)
    with (
        open_writer(settings.store, wait=settings.wait) as writer,
        writer.run("spectra", name=spectra.dataset, source=", ".join(spectra.source)) as run,
    ):
        datasets, intake = Datasets(writer), read_spectra(writer, spectra)
        choices = choose_models(datasets, intake, spectra)
        load = reduce_spectra(run, datasets, intake, choices, settings)
        datasets.record(run, load)
        publish_items(writer)
        facts, notes = account(datasets.rows(load), choices, spectra)
        if plot:
            grid, _, model = max(choices, key=lambda choice: choice.grid.count)
            plot_errors(model, intake.sample(grid, 5000), spectra.dataset, plot)
            facts["Plot"] = str(plot)
    return announce(writer.summary(run, "Spectra", facts, intake.notes + notes))

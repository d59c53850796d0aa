"""A lab's files in, reduced spectra out."""

from collections.abc import Sequence
from pathlib import Path

from dyelot.errors import InputError
from dyelot.feedback.summary import Summary
from dyelot.flows.recording import announce, flow
from dyelot.items.publish import publish_items
from dyelot.settings import Settings
from dyelot.spectra.datasets import Datasets
from dyelot.store.writer import Writer, writing


@flow("spectra")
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
    with writing(settings) as writer:
        return announce(load_spectra(writer, settings, plot=plot))


def load_spectra(
    writer: Writer, settings: Settings, *, plot: Path | None = None, publish: bool = True
) -> Summary:
    """Do one spectra run on an open store."""
    # These load numba, which the process of a catalogue or sales run can do without.
    from dyelot.spectra.account import account
    from dyelot.spectra.choice import choose_models
    from dyelot.spectra.intake import read_spectra
    from dyelot.spectra.plot import check_target, plot_errors
    from dyelot.tasks.spectra import reduce_spectra

    spectra, datasets = settings.spectra, Datasets(writer)
    if not spectra.source or spectra.dataset is None:
        raise InputError("name the files and the --dataset, here or under [spectra]")
    if plot:
        check_target(plot)
    with writer.run("spectra", name=spectra.dataset, source=", ".join(spectra.source)) as run:
        intake = read_spectra(settings, writer.changes.scratch)
        choices = choose_models(datasets, intake, spectra)
        load = reduce_spectra(run, datasets, intake, choices, settings)
        datasets.record(run, load)
        if publish:
            publish_items(writer)
        facts, notes = account(datasets.rows(load), choices, spectra)
        if plot:
            grid, _, model = max(choices, key=lambda choice: choice.grid.count)
            plot_errors(model, intake.sample(grid, 5000), spectra.dataset, plot)
            facts["Plot"] = str(plot)
    return writer.summary(run, "Spectra", facts, intake.notes + notes)

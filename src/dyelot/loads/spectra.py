"""A lab's files of spectra, reduced to a dataset."""

from collections.abc import Sequence
from pathlib import Path

from dyelot.errors import InputError
from dyelot.items.publish import publish_items
from dyelot.loads.kind import Load, LoadKind
from dyelot.settings import Settings
from dyelot.spectra.datasets import Datasets
from dyelot.tables.fields import plain

_PLOTTED = 5000  # spectra


def _for_job(settings: Settings, dated: bool) -> Settings:
    return settings.override(spectra={"dataset": settings.spectra.dataset or "main"})


def _recognise(path: Path, header: Sequence[str]) -> float:
    from dyelot.spectra.grids import band_headings
    from dyelot.spectra.readers import is_instrument_file

    if is_instrument_file(path):
        return 1
    return 0.3 if band_headings(header) or "wavelength" in map(plain, header) else 0


def _load(load: Load) -> None:
    # These load numba, which the process of a catalogue or sales run can do without.
    from dyelot.spectra.account import account
    from dyelot.spectra.choice import choose_models
    from dyelot.spectra.intake import read_spectra
    from dyelot.spectra.plot import check_target, plot_errors

    settings = load.settings.spectra
    if not settings.source or settings.dataset is None:
        raise InputError("name the files and the --dataset, here or under [spectra]")
    if settings.plot:
        check_target(Path(settings.plot))
    assert load.work is not None
    datasets = Datasets(load.writer)
    intake = read_spectra(load.settings, load.writer.changes.scratch)
    choices = choose_models(datasets, intake, settings)
    reduced = load.work.reduce_spectra(load.run, datasets, intake, choices, load.settings)
    earlier = datasets.standing().get(settings.dataset, [])
    load.run.date = max(run.day for run in (load.run, *(part.run for part in earlier)))
    datasets.record(load.run, reduced)
    facts, notes = account(datasets.rows(reduced), choices, settings)
    load.facts |= facts
    load.notes += intake.notes + notes
    if settings.plot:
        largest = max(choices, key=lambda choice: choice.grid.count)
        sample = intake.sample(largest.grid, _PLOTTED)
        plot_errors(largest.model, sample, settings.dataset, Path(settings.plot))
        load.facts["Plot"] = settings.plot


SPECTRA = LoadKind(
    name="spectra",
    title="Spectra",
    dated_settings=("source", "dataset", "plot"),
    for_job=_for_job,
    series=lambda settings: settings.spectra.dataset,
    recognise=_recognise,
    load=_load,
    publish=publish_items,
)

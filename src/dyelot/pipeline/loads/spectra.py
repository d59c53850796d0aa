"""A lab's files of spectra, reduced to a dataset."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import polars as pl

from dyelot.errors import InputError
from dyelot.feedback.reading import Reading
from dyelot.feedback.summary import pluralise
from dyelot.io.readers.fields import plain
from dyelot.io.remote.copies import fetch_files
from dyelot.pipeline.loads.kind import Load, LoadKind
from dyelot.products.items.photo_checks import review_photos
from dyelot.products.items.publish import publish_items
from dyelot.settings import Settings
from dyelot.spectral.spectra.datasets import Datasets, Reduced
from dyelot.spectral.spectra.rebuild import rebuild_spectra

_PLOTTED = 5000  # spectra


def _for_job(settings: Settings, dated: bool) -> Settings:
    """Each day's file holds only that day's measurements, so they add up."""
    spectra = settings.spectra
    changes = {"dataset": spectra.dataset or "main", "append": spectra.append or dated}
    return settings.override(spectra=changes)


def _recognise(path: Path, header: Sequence[str]) -> float:
    from dyelot.spectral.spectra.grids import band_headings
    from dyelot.spectral.spectra.readers import is_instrument_file

    if is_instrument_file(path):
        return 0.9
    return 0.3 if band_headings(header) or "wavelength" in map(plain, header) else 0


def _preview(settings: Settings, cleanup: ExitStack) -> list[Reading]:
    from dyelot.spectral.spectra.intake import read_spectra

    if not settings.spectra.source:
        raise InputError("name the files, here or under [spectra]")
    files = fetch_files(settings.spectra.source, settings.downloads, cleanup)
    intake = read_spectra(files, settings.spectra, scratch=None)
    intake.readings[-1].notes += intake.notes
    return intake.readings


def _load(load: Load) -> None:
    # These load numba, which the process of a catalogue or sales run can do without.
    from dyelot.spectral.spectra.account import account
    from dyelot.spectral.spectra.choice import choose_models
    from dyelot.spectral.spectra.intake import read_spectra
    from dyelot.spectral.spectra.plot import check_target, plot_errors

    settings = load.settings.spectra
    if not settings.source or settings.dataset is None:
        raise InputError("name the files and the --dataset, here or under [spectra]")
    if settings.plot:
        check_target(Path(settings.plot))
    assert load.work is not None
    datasets = Datasets(load.writer)
    files = fetch_files(settings.source, load.settings.downloads, load.cleanup)
    intake = read_spectra(files, settings, load.writer.changes.scratch)
    choices = choose_models(datasets, intake, settings)
    reduced = load.work.reduce_spectra(load.run, datasets, intake, choices, load.settings)
    facts, notes = account(datasets.rows(reduced), choices, settings)
    load.tell(intake.readings)
    load.facts |= facts
    load.notes += intake.notes + notes
    _record(load, datasets, reduced)
    if settings.plot:
        largest = max(choices, key=lambda choice: choice.grid.count)
        sample = intake.sample(largest.grid, _PLOTTED)
        rows = datasets.rows(reduced)
        plot_errors(largest.model, sample, rows, settings.dataset, Path(settings.plot))
        load.facts["Plot"] = settings.plot


def _record(load: Load, datasets: Datasets, reduced: Reduced) -> None:
    """Stage the load, and say what it does to its dataset."""
    run = load.run
    before = datasets.standing().get(str(run.name), [])
    if load.settings.spectra.append:
        run.settings["append"] = True
    elif before and not load.dated:  # it is meant to replace all there is, however that is dated
        run.date = max(run.day, before[0].run.day)
    datasets.record(run, reduced)
    after = datasets.standing()[str(run.name)]
    replaced = [part for part in before if part not in after]
    if all(part.run is not run for part in after):
        later = after[-1].run
        load.notes.append(
            f"They do not count: run {later.run_id} replaced the dataset on {later.day}."
        )
    elif replaced:
        load.facts["Replaced"] = (
            f"{pluralise(datasets.count(replaced), 'spectrum', 'spectra')} of "
            f"{pluralise(len(replaced), 'load')}, the last on {replaced[0].run.day} from "
            f"{replaced[0].run.source}. `dyelot undo {run.run_id}` brings them back."
        )


def _review(load: Load) -> None:
    datasets = Datasets(load.writer)
    parts = datasets.standing()[str(load.run.name)]
    if len(parts) > 1:
        count = pluralise(datasets.count(parts), "spectrum", "spectra")
        load.facts["In the dataset"] = f"{count} from {len(parts):,} loads"
    load.notes += _unlinked(load) + review_photos(load.writer.changes)


def _unlinked(load: Load) -> list[str]:
    """Where some ids are SKUs, one that is not may be mistyped."""
    own = load.writer.changes.read("spectra").filter(dataset=load.run.name, named=True)
    strays = pl.col("sample_id").filter(pl.col("item_id").is_null())
    strays = strays.filter(~strays.str.contains("#", literal=True))  # a second condition
    sums = own.select(pl.col("item_id").count(), count=strays.len(), example=strays.min())
    linked, count, example = sums.collect().row(0)
    if not (linked and count):
        return []
    return [
        f"No item has the id of {pluralise(count, 'spectrum', 'spectra')}, such as {example!r}."
    ]


SPECTRA = LoadKind(
    name="spectra",
    title="Spectra",
    dated_settings=("source", "dataset", "plot"),
    for_job=_for_job,
    series=lambda settings: settings.spectra.dataset,
    recognise=_recognise,
    preview=_preview,
    load=_load,
    logs=("spectra",),
    rebuild=rebuild_spectra,
    publish=publish_items,
    review=_review,
)

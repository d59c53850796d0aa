"""The spectra load: files of reflectance spectra, reduced and stored as a dataset."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from dyelot.feedback.read_summary import ReadSummary
from dyelot.feedback.summary import pluralise
from dyelot.io.readers.fields import normalise_heading
from dyelot.pipeline.loads.kind import DryRun, Load, LoadKind, no_source_error
from dyelot.products.items.photo_checks import describe_photo_mismatches
from dyelot.products.items.publish import publish_items
from dyelot.settings import Settings, SpectraSettings
from dyelot.spectral.spectra.datasets import Datasets
from dyelot.spectral.spectra.rebuild import rebuild_spectra


def spectra_sources(options: SpectraSettings) -> tuple[str, ...]:
    """Return the locations of the files of spectra. Raises if there are none."""
    if not options.source:
        raise no_source_error("files of spectra", "spectra")
    return options.source


def _job_settings(settings: Settings, source_is_dated: bool) -> Settings:
    """Return the settings for a job's spectra step, with the dataset named `main` by default.

    If the source's path has `{date}`, each file holds only one day's measurements. The spectra are
    then appended to the dataset, so that they do not replace the earlier days.
    """
    spectra = settings.spectra
    changes = {"dataset": spectra.dataset or "main", "append": spectra.append or source_is_dated}
    return settings.override(spectra=changes)


def _score_as_spectra_file(path: Path, header: Sequence[str]) -> float:
    """Score from 0 to 1 how likely a file is to hold reflectance spectra.

    A spectrophotometer's own format scores high, and a table with wavelength headings scores low.
    """
    from dyelot.spectral.spectra.grids import find_band_headings
    from dyelot.spectral.spectra.readers import is_instrument_file

    if is_instrument_file(path):
        return 0.9
    return (
        0.3 if find_band_headings(header) or "wavelength" in map(normalise_heading, header) else 0
    )


def _preview_files(dry_run: DryRun) -> list[ReadSummary]:
    """Read the files of spectra for `--dry-run`, and return a summary of how each was parsed."""
    settings = dry_run.settings
    from dyelot.spectral.spectra.read import read_spectra

    files = dry_run.fetch(spectra_sources(settings.spectra), settings.spectra)
    spectra = read_spectra(files, settings.spectra, scratch=None)
    spectra.readings[-1].notes += spectra.notes
    return spectra.readings


def _summarise_dataset(load: Load) -> None:
    """Add the dataset's size to the summary, with notes on how its spectra match the items.

    The notes cover sample ids that match no item, and items whose photo differs in colour from
    their spectrum.
    """
    datasets = Datasets(load.writer)
    dataset_loads = datasets.active_loads()[str(load.run.name)]
    if len(dataset_loads) > 1:
        count = pluralise(datasets.count(dataset_loads), "spectrum", "spectra")
        load.facts["In the dataset"] = f"{count} from {len(dataset_loads):,} loads"
    load.notes += _unmatched_id_notes(load) + describe_photo_mismatches(load.writer.changes)


def _unmatched_id_notes(load: Load) -> list[str]:
    """Return a note if only some sample ids match an item, since the others may be mistyped."""
    # The column `named` is false where a sample's id is only a row number or a pixel's position in
    # a spectral image. Such an id cannot be a SKU.
    spectra = load.writer.changes.read("spectra").filter(dataset=load.run.name, named=True)
    unmatched = pl.col("sample_id").filter(pl.col("item_id").is_null())
    # An id with `#` is a sample's second measurement, which never matches an item.
    unmatched = unmatched.filter(~unmatched.str.contains("#", literal=True))
    totals = spectra.select(
        pl.col("item_id").count(), count=unmatched.len(), example=unmatched.min()
    )
    matched_count, unmatched_count, example = totals.collect().row(0)
    if not (matched_count and unmatched_count):
        return []
    count = pluralise(unmatched_count, "spectrum", "spectra")
    return [
        f"The sample ids of {count}, such as {example!r}, match no item in the catalogue. Those "
        "spectra are stored, but are not linked to an item. Check the ids for typing mistakes."
    ]


SPECTRA = LoadKind(
    name="spectra",
    title="Spectra",
    flow="dyelot.flows.spectra:spectra_flow",
    dated_settings=("source", "dataset", "plot"),
    job_settings=_job_settings,
    series_name=lambda settings: settings.spectra.dataset,
    score_source=_score_as_spectra_file,
    preview=_preview_files,
    logs=("spectra",),
    rebuild_logs=rebuild_spectra,
    stage_tables=publish_items,
    summarise=_summarise_dataset,
)

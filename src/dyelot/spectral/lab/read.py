"""Read the files of a `qc` load into records of standards and batches, and their curves.

An error in any file rejects the whole load.
"""

import datetime as dt
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from dyelot.errors import InputError
from dyelot.feedback.read_summary import ReadSummary
from dyelot.feedback.summary import pluralise
from dyelot.io.readers.read import TABLE_SUFFIXES, format_suffix
from dyelot.io.remote.source_files import SourceFile
from dyelot.settings import QcSettings, SpectraSettings, TableSettings
from dyelot.spectral.lab.conditions import EXCLUDED, INCLUDED
from dyelot.spectral.lab.curves import curve_rows
from dyelot.spectral.lab.readers.mtf import read_mtf
from dyelot.spectral.lab.readers.qtx import read_qtx
from dyelot.spectral.lab.readers.table import NotLabFileError, read_table
from dyelot.spectral.lab.readers.xrite import read_mif, read_xtf
from dyelot.spectral.lab.samples import DETAILS_SCHEMA, ErrorFactory, Samples, validate_curves
from dyelot.spectral.spectra.readers.block import Source
from dyelot.spectral.spectra.scale import MAX_FACTOR_LIKE_PEAK, ScaleDetector
from dyelot.store.schemas import conform

Reader = Callable[[Source], Iterable[Samples]]
INSTRUMENTS: dict[str, Reader] = {
    ".qtx": read_qtx,
    ".mtf": read_mtf,
    ".xtf": read_xtf,
    ".mif": read_mif,
}
"""The reader of each instrument's file format, by file extension."""
_READERS: dict[str, Reader] = INSTRUMENTS | dict.fromkeys(TABLE_SUFFIXES, read_table)
_MAX_NOTES_PER_FILE = 5
_SAMPLE_KEY = ["standard", "batch"]
# A sample's specular-included and specular-excluded curves are paired only if measured this close.
_MAX_TIME_BETWEEN_PAIRED_CURVES = dt.timedelta(minutes=1)


class LabFile(NamedTuple):
    """The standards, batches and reflectance curves that were read from one file."""

    records: pl.DataFrame
    """One row per standard or batch, with the columns of `RECORDS` that describe the file."""
    curves: pl.DataFrame
    """The reflectance curves that the records refer to, as rows of the `curves` table."""
    reading: ReadSummary
    """How the file was read, for the summary."""


def read_lab_files(file: SourceFile, options: QcSettings) -> list[LabFile]:
    """Read the colour standards and dye batches in a file or folder, one `LabFile` per file."""
    shared_options = options.model_dump(include={*TableSettings.model_fields, "scale"})
    source = Source(Path(file.path), file.location, SpectraSettings.parse(shared_options))
    return _read_folder(source) if source.path.is_dir() else [_read_file(source)]


def _read_folder(folder: Source) -> list[LabFile]:
    """Read every file of colour standards or dye batches under a folder, in order of path.

    Hidden and temporary files are ignored. Other kinds of file are skipped with a note.
    """
    files, skipped_files = [], []
    for path in sorted(folder.path.rglob("*")):
        relative_path = path.relative_to(folder.path)
        if not path.is_file() or any(
            part.startswith((".", "~", "__")) for part in relative_path.parts
        ):
            continue
        try:
            files.append(
                _read_file(Source(path, str(folder.name / relative_path), folder.settings))
            )
        except NotLabFileError:
            skipped_files.append(relative_path)
    if not files:
        raise InputError(
            f"{folder.name} holds no files of standards or batches. Give the folder that holds "
            "the measurements exported from the lab's colour software."
        )
    if skipped_files:
        count = pluralise(len(skipped_files), "file")
        note = (
            f"Skipped {count} that dyelot does not recognise as colour standards or dye batches, "
            f"such as {skipped_files[0]}."
        )
        files[-1].reading.notes.append(note)
    return files


def _read_file(source: Source) -> LabFile:
    """Read one file's colour standards and dye batches, with the reader for its extension."""
    reader = _READERS.get(format_suffix(source.path.name))
    if reader is None:
        known_suffixes = ", ".join(filter(None, _READERS))
        raise NotLabFileError(
            f"{source.name} is in no format that qc reads. For `dyelot qc`, export the "
            f"measurements as one of these file types: {known_suffixes}"
        )
    details_and_curves = [
        pair
        for samples in _read_as_factors(source, reader)
        for pair in _details_and_curves(source, samples)
    ]
    if not details_and_curves:
        raise InputError(f"{source.name} holds no standards or batches")
    details, curves = (pl.concat(frames) for frames in zip(*details_and_curves, strict=True))
    # `details` has each curve's names, time and conditions. `records` has a row for each
    # measurement of a standard or batch, which may have two curves.
    records = _with_standard_above(
        _pair_specular_curves(details.sort("line_or_row", maintain_order=True))
    )
    batch_count = records["batch"].count()
    # `reading` is the summary of the file that the user sees, and "Holds" is the title of a line.
    reading = source.reading
    reading.totals["Holds"] = (
        f"{pluralise(records.height - batch_count, 'standard')}, "
        f"{pluralise(batch_count, 'batch', 'batches')}"
    )
    reading.notes += source.notes[:_MAX_NOTES_PER_FILE]
    file_name = Path(source.name.partition("?")[0]).name  # a URL's query may hold a secret
    return LabFile(records.with_columns(file=pl.lit(file_name)), curves, reading)


def _read_as_factors(source: Source, reader: Reader) -> Iterator[Samples]:
    """Yield a file's samples with their values converted to reflectance factors (0-1).

    The scale (the value that means 100% reflectance) comes from the user's settings, or else from
    the file (`full_scale`). Failing both, it is inferred from all the file's values, so the whole
    file is read before anything is yielded.
    """
    groups = []
    user_scale = source.settings.scale
    scale_detector = ScaleDetector(source.name)
    for samples in reader(source):
        if not (user_scale or samples.full_scale):
            scale_detector.add(
                samples.values, samples.details["standard"], None, slice(None), has_real_ids=True
            )
        # Later checks know a sample only by its index, so make `error_at` take that index in place
        # of a line number.
        groups.append(samples._replace(error_at=_error_factory_by_row(samples)))
    inferred_scale = scale_detector.infer_scale()
    for samples in groups:
        scale = user_scale or samples.full_scale or inferred_scale
        if scale == 100 and not user_scale:
            _reject_factors_among_percent(samples)
        yield samples._replace(values=samples.values.astype(float) / scale)


def _reject_factors_among_percent(samples: Samples) -> None:
    """Raise `InputError` for the first curve that looks like factors (0-1) in a file of percent.

    Read as percent, such a curve would be almost black, and a good batch would fail by a wide
    margin.
    """
    peaks = np.fmax.reduce(samples.values, axis=1)
    for row in np.flatnonzero((peaks > 0) & (peaks <= MAX_FACTOR_LIKE_PEAK))[:1].tolist():
        raise samples.error_at(
            row,
            f"this reflectance curve stays under {MAX_FACTOR_LIKE_PEAK}, so it looks like factors "
            "(0-1), but the file is being read as percent (0-100). If the whole file is on one "
            "scale, give that scale with --scale percent or --scale factor. Otherwise, put "
            "the curves of each scale in a separate file.",
        )


def _error_factory_by_row(samples: Samples) -> ErrorFactory:
    """Return a function that makes an error about a sample, given its index in `samples`.

    The error names the sample's line or row in the file.
    """
    return lambda row, message: samples.error_at(samples.details["line_or_row"][row], message)


def _details_and_curves(
    source: Source, samples: Samples
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Validate the samples' curves, and yield a pair of frames for each range of wavelengths.

    The first frame has each sample's names, time, conditions and `curve_id`, and the second has
    their curves.
    """
    if not len(samples.values):
        return
    details = conform(DETAILS_SCHEMA, samples.details, pad=True).collect()
    validated = validate_curves(source.name, samples.wavelengths, samples.values, samples.error_at)
    for rows, wavelengths, factors in validated:
        curves = curve_rows(wavelengths, factors)
        yield details[rows].with_columns(curves["curve_id"]), curves


def _pair_specular_curves(details: pl.DataFrame) -> pl.DataFrame:
    """Merge each sample's specular-included (SCI) and specular-excluded (SCE) rows into one row.

    A sphere instrument can measure both curves at once. A sample's nth SCI curve is paired with its
    nth SCE curve, unless their times are too far apart. The merged row keeps the SCI curve as
    `curve_id` and the SCE curve as `excluded_curve_id`. A curve with no partner keeps a row of its
    own.
    """
    if not (details["specular"] == EXCLUDED).any():
        return details.with_columns(excluded_curve_id=pl.lit(None, pl.Int64))
    pair_key = [*_SAMPLE_KEY, "occurrence"]
    details = details.with_columns(occurrence=pl.int_range(pl.len()).over(*_SAMPLE_KEY, "specular"))
    excluded = details.filter(specular=EXCLUDED)
    excluded = excluded.select(
        *pair_key, excluded_curve_id="curve_id", excluded_measured="measured"
    )
    time_between = (pl.col("measured") - pl.col("excluded_measured")).abs()
    is_too_far_apart = (time_between > _MAX_TIME_BETWEEN_PAIRED_CURVES).fill_null(False)
    paired = details.filter(specular=INCLUDED).join(excluded, on=pair_key, nulls_equal=True)
    paired = paired.filter(~is_too_far_apart).drop("excluded_measured")
    is_stated = pl.col("specular").is_in([INCLUDED, EXCLUDED]).fill_null(False)
    unpaired = details.filter(is_stated).join(paired, on=pair_key, how="anti", nulls_equal=True)
    unstated = details.filter(~is_stated)
    samples = pl.concat([paired, unpaired, unstated], how="diagonal")
    return samples.drop("occurrence").sort("line_or_row")


def _with_standard_above(records: pl.DataFrame) -> pl.DataFrame:
    """Link each dye batch to the last measurement of its standard that precedes it in the file.

    The added column `above_id` is that measurement's curve id. `records` has a row for each
    standard or batch, in the file's order. Its `line_or_row` column is dropped.
    """
    is_standard = pl.col("batch").is_null()
    nearest = pl.when(is_standard).then("curve_id").forward_fill().over("standard")
    return records.with_columns(above_id=pl.when(~is_standard).then(nearest)).drop("line_or_row")

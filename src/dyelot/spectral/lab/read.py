"""Read a load's files into records and curves: all of them, or on any fault none."""

import datetime as dt
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from dyelot.errors import InputError
from dyelot.feedback.reading import Reading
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
from dyelot.spectral.spectra.scale import MAX_FACTOR_LIKE_PEAK, ScaleEvidence
from dyelot.store.schemas import conform

Reader = Callable[[Source], Iterable[Samples]]
INSTRUMENTS: dict[str, Reader] = {
    ".qtx": read_qtx,
    ".mtf": read_mtf,
    ".xtf": read_xtf,
    ".mif": read_mif,
}
_READERS: dict[str, Reader] = INSTRUMENTS | dict.fromkeys(TABLE_SUFFIXES, read_table)
_NOTES = 5  # shown for one file
_SAMPLE = ["standard", "batch"]
_AT_ONCE = dt.timedelta(minutes=1)  # the two curves of one sample are no further apart


class LabFile(NamedTuple):
    """What one file holds."""

    records: pl.DataFrame
    """The columns of the log `RECORDS`, but for `run` and `date`."""
    curves: pl.DataFrame
    reading: Reading


def read_lab_files(file: SourceFile, options: QcSettings) -> list[LabFile]:
    """Read a lab's file, or each file in a folder. A folder's files of other kinds are skipped."""
    shared_options = options.model_dump(include={*TableSettings.model_fields, "scale"})
    source = Source(Path(file.path), file.location, SpectraSettings.parse(shared_options))
    return _read_folder(source) if source.path.is_dir() else [_read(source)]


def _read_folder(folder: Source) -> list[LabFile]:
    files, passed = [], []
    for path in sorted(folder.path.rglob("*")):
        inside = path.relative_to(folder.path)
        if not path.is_file() or any(part.startswith((".", "~", "__")) for part in inside.parts):
            continue
        try:
            files.append(_read(Source(path, str(folder.name / inside), folder.settings)))
        except NotLabFileError:
            passed.append(inside)
    if not files:
        raise InputError(f"{folder.name} holds no files of standards or batches")
    if passed:
        note = f"Passed over {pluralise(len(passed), 'file')} of other kinds, such as {passed[0]}."
        files[-1].reading.notes.append(note)
    return files


def _read(source: Source) -> LabFile:
    reader = _READERS.get(format_suffix(source.path.name))
    if reader is None:
        known = ", ".join(filter(None, _READERS))
        raise NotLabFileError(f"{source.name} is in no format that qc reads: {known}")
    parts = [part for samples in _scaled(source, reader) for part in _with_curves(source, samples)]
    if not parts:
        raise InputError(f"{source.name} holds no standards or batches")
    details, curves = (pl.concat(frames) for frames in zip(*parts, strict=True))
    records = _with_standard_above(_as_one_sample(details.sort("place", maintain_order=True)))
    batches, reading = records["batch"].count(), source.reading
    reading.totals["Holds"] = (
        f"{pluralise(records.height - batches, 'standard')}, "
        f"{pluralise(batches, 'batch', 'batches')}"
    )
    reading.notes += source.notes[:_NOTES]
    name = Path(source.name.partition("?")[0]).name  # a URL's query may be a secret
    return LabFile(records.with_columns(file=pl.lit(name)), curves, reading)


def _scaled(source: Source, reader: Reader) -> Iterator[Samples]:
    """Yield a file's samples as factors. Only all its values can tell the scale, if it does not."""
    samples, stated = [], source.settings.scale
    evidence = ScaleEvidence(source.name)
    for own in reader(source):
        if not (stated or own.full_scale):
            evidence.add(own.values, own.details["standard"], None, slice(None), named=True)
        samples.append(own._replace(error_at=_located(own)))
    found = evidence.infer_scale()
    for own in samples:
        scale = stated or own.full_scale or found
        if scale == 100 and not stated:
            _refuse_factors(own)
        yield own._replace(values=own.values.astype(float) / scale)


def _refuse_factors(samples: Samples) -> None:
    """Among percent, such a curve would fail by far, for no fault of its cloth."""
    peaks = np.fmax.reduce(samples.values, axis=1)
    for row in np.flatnonzero((peaks > 0) & (peaks <= MAX_FACTOR_LIKE_PEAK))[:1].tolist():
        raise samples.error_at(
            row,
            f"it stays under {MAX_FACTOR_LIKE_PEAK}, like factors, where percent is expected. If "
            "the whole file is on one scale, say which with --scale percent or --scale factor.",
        )


def _located(samples: Samples) -> ErrorFactory:
    """Make `fault` take a row of the samples."""
    return lambda row, message: samples.error_at(samples.details["place"][row], message)


def _with_curves(source: Source, samples: Samples) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    if not len(samples.values):
        return
    details = conform(DETAILS_SCHEMA, samples.details, pad=True).collect()
    checked = validate_curves(source.name, samples.wavelengths, samples.values, samples.error_at)
    for rows, wavelengths, factors in checked:
        curves = curve_rows(wavelengths, factors)
        yield details[rows].with_columns(curves["curve_id"]), curves


def _as_one_sample(curves: pl.DataFrame) -> pl.DataFrame:
    """Join a sphere's two curves of one sample. That with the specular excluded is the second."""
    if not (curves["specular"] == EXCLUDED).any():
        return curves.with_columns(excluded_curve_id=pl.lit(None, pl.Int64))
    on = [*_SAMPLE, "turn"]
    curves = curves.with_columns(turn=pl.int_range(pl.len()).over(*_SAMPLE, "specular"))
    excluded = curves.filter(specular=EXCLUDED)
    excluded = excluded.select(*on, excluded_curve_id="curve_id", then="measured")
    is_apart = ((pl.col("measured") - pl.col("then")).abs() > _AT_ONCE).fill_null(False)
    included = curves.filter(specular=INCLUDED).join(excluded, on=on, nulls_equal=True)
    included = included.filter(~is_apart).drop("then")
    is_stated = pl.col("specular").is_in([INCLUDED, EXCLUDED]).fill_null(False)
    alone = curves.filter(is_stated).join(included, on=on, how="anti", nulls_equal=True)
    unstated = curves.filter(~is_stated)
    samples = pl.concat([included, alone, unstated], how="diagonal")
    return samples.drop("turn").sort("place")


def _with_standard_above(records: pl.DataFrame) -> pl.DataFrame:
    is_standard = pl.col("batch").is_null()
    nearest = pl.when(is_standard).then("curve_id").forward_fill().over("standard")
    return records.with_columns(above_id=pl.when(~is_standard).then(nearest)).drop("place")

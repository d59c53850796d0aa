"""Read a dataset's files once, into batches of one grid each."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.errors import InputError
from dyelot.feedback.reading import Reading
from dyelot.feedback.summary import pluralise
from dyelot.io.remote.source_files import SourceFile
from dyelot.settings import SpectraSettings
from dyelot.spectral.spectra.file_totals import FileTotals
from dyelot.spectral.spectra.grids import MIN_BANDS, validate_wavelengths
from dyelot.spectral.spectra.noise import find_detector_overlap, find_noise, visible_bands
from dyelot.spectral.spectra.readers import find_sources
from dyelot.spectral.spectra.readers.block import VALUES_PER_BLOCK, Block, Reader, Source
from dyelot.spectral.spectra.readers.ids import PREVIEW_ROWS, is_row_counter
from dyelot.spectral.spectra.scale import ScaleEvidence

Singles = NDArray[np.float32]
_LABELS = pl.Schema(
    {
        "sample_id": pl.String,
        "condition": pl.String,
        "named": pl.Boolean,
        "position": pl.Int64,
        "origin": pl.UInt32,
    }
)
_HELD = 16  # batches kept in memory, of about 8 MB each; the rest wait on the disk
_NOTES = 5  # shown for one file
_MOST_RANGES = 20  # a block with more ranges of measured bands than this is not parted by them
_ABSURD = 1e9  # a value beyond this stands for "no data", as USGS's -1.23e34 does


@dataclass
class Grid:
    """The spectra that share their wavelengths."""

    wavelengths: NDArray[np.float64]
    batches: list[tuple[Path, int]] = field(default_factory=list)
    """Each batch's path, less its extension, and its count of rows."""
    waiting: list[tuple[Singles, pl.DataFrame]] = field(default_factory=list)

    @property
    def count(self) -> int:
        return sum(rows for _, rows in self.batches)


class Intake:
    """A dataset as read. Values stay in their file's scale until `batch` or `sample` is asked."""

    def __init__(self, scratch: Callable[[], Path] | None) -> None:
        """Without a `scratch` to give paths for its batches, it reads and keeps nothing."""
        self._scratch = scratch
        self._grids: dict[bytes, Grid] = {}
        self._scales: list[float] = []  # by origin: a file, or a part of one that states its scale
        self._held: dict[Path, tuple[Singles, pl.DataFrame]] = {}
        self.count = 0
        self.named = False
        self.notes: list[str] = []
        self.readings: list[Reading] = []

    @property
    def grids(self) -> list[Grid]:
        return list(self._grids.values())

    def read(self, sources: Iterable[tuple[Source, Reader]]) -> None:
        """Read every source, or raise for the first fault."""
        sources = list(sources)
        for source, reader in sources:
            self._read(source, reader, several=len(sources) > 1)
            self.readings.append(source.reading)
            self.notes += source.notes[:_NOTES]
            unshown = len(source.notes) - _NOTES
            if unshown > 0:
                self.notes.append(f"{source.name} has {unshown:,} more like those.")
        for grid in self.grids:
            self._flush(grid)

    def batch(
        self, path: Path, rows: NDArray[np.intp] | None = None
    ) -> tuple[Singles, pl.DataFrame]:
        """Return a batch's reflectance factors, or those of some `rows`, and all its labels."""
        held = path in self._held
        if held:
            values, labels = self._held[path]
        else:
            values = np.load(path.with_suffix(".npy"), mmap_mode="r")
            labels = pl.read_ipc(path.with_suffix(".arrow").read_bytes())
        scales = np.array(self._scales, np.float32)[labels["origin"].to_numpy(), None]
        if rows is not None:
            values = np.asarray(values[rows] / scales[rows])
        elif not held or (scales != 1).any():  # dividing also copies a mapped file into memory
            values = np.asarray(values / scales)
        return values, labels.drop("origin")

    def sample(self, grid: Grid, most: int) -> Singles:
        """Return all of a grid's spectra, or a seeded sample of `most` from all over its files."""
        rng = np.random.default_rng(0)
        chosen = np.sort(rng.choice(grid.count, min(most, grid.count), replace=False))
        parts = []
        start = 0
        for path, count in grid.batches:
            rows = chosen[(chosen >= start) & (chosen < start + count)] - start
            values, _ = self.batch(path, rows)
            parts.append(values)
            start += count
        return np.concatenate(parts)

    def _read(self, source: Source, reader: Reader, *, several: bool) -> None:
        origins: dict[float | None, int] = {}  # by stated scale
        evidence = ScaleEvidence(source.name)
        tally = FileTotals(source)
        empty = 0
        for block in reader(source):
            wavelengths, values, ids, conditions = _tidied(block, source)
            if not len(values):
                empty += len(block.values)
                continue
            empty += len(block.values) - len(values)
            named = block.named and not _only_counts(source, ids)
            self.named |= named
            if several and not block.named:  # places repeat from file to file
                ids = f"{source.path.stem}: " + ids
            stated = source.settings.scale or block.full_scale
            if stated not in origins:
                origins[stated] = len(self._scales)
                self._scales.append(stated or 1.0)
            parts = _by_range(values) if block.named else [_WHOLE]
            visible = visible_bands(wavelengths)
            noise = find_noise(values, visible, stated)
            if noise is not None:
                values = np.where(noise, np.nan, values)
                tally.add_noise(wavelengths[noise.any(axis=0)])
            evidence.add(values, ids, stated, visible, named=block.named)
            labels = self._labels(ids, conditions, origins[stated], named=named)
            for bands, rows in parts:
                part = np.ascontiguousarray(values[rows, bands])
                self._add(wavelengths[bands], part, labels[rows])
                tally.add(wavelengths[bands], len(part))
        if not tally.count:
            raise InputError(f"{source.name} holds no spectra")
        found = evidence.infer_scale()
        if None in origins:
            self._scales[origins[None]] = found
        tally.add_to_summary(list(origins), found)
        if empty:
            source.notes.append(
                f"{source.name}: {pluralise(empty, 'spectrum', 'spectra')} had no data."
            )

    def _labels(
        self, ids: pl.Series, conditions: pl.Series | str | None, origin: int, *, named: bool
    ) -> pl.DataFrame:
        labels = ids.to_frame("sample_id").with_columns(
            condition=pl.lit(conditions),
            named=named,
            position=pl.int_range(self.count, self.count + len(ids)),
            origin=origin,
        )
        return labels.cast(_LABELS)

    def _add(self, wavelengths: NDArray[np.float64], values: Singles, labels: pl.DataFrame) -> None:
        if len(values):
            grid = self._grids.setdefault(wavelengths.tobytes(), Grid(wavelengths))
            grid.waiting.append((values, labels))
            self.count += len(values)
            if sum(part.size for part, _ in grid.waiting) > VALUES_PER_BLOCK // 2:
                self._flush(grid)

    def _flush(self, grid: Grid) -> None:
        if not grid.waiting or self._scratch is None:
            grid.waiting = []
            return
        parts, frames = zip(*grid.waiting, strict=True)
        values = np.concatenate(parts) if len(parts) > 1 else parts[0]
        labels = pl.concat(frames, rechunk=True)
        path = self._scratch()
        if len(self._held) < _HELD:
            self._held[path] = values, labels
        else:
            np.save(path.with_suffix(".npy"), values)
            labels.write_ipc(path.with_suffix(".arrow"))
        grid.batches.append((path, len(values)))
        grid.waiting = []


class _Part(NamedTuple):
    """Some of a block."""

    bands: slice
    rows: slice | NDArray[np.intp]


_WHOLE = _Part(slice(None), slice(None))


def _by_range(values: Singles) -> list[_Part]:
    """Part rows that were measured over different ranges, so that no band is invented."""
    if not np.isnan(values[:, [0, -1]]).any():
        return [_WHOLE]
    measured = ~np.isnan(values)
    starts = measured.argmax(axis=1)
    stops = values.shape[1] - measured[:, ::-1].argmax(axis=1)
    ranges, range_of_row = np.unique(np.c_[starts, stops], axis=0, return_inverse=True)
    if not 1 < len(ranges) <= _MOST_RANGES or (stops - starts < MIN_BANDS).any():
        return [_WHOLE]
    return [
        _Part(slice(start, stop), np.flatnonzero(range_of_row == number))
        for number, (start, stop) in enumerate(ranges.tolist())
    ]


def _only_counts(source: Source, ids: pl.Series) -> bool:
    """Whether a file's ids are a row counter. Its first block decides, unless the user has."""
    if source.settings.map.get("sample_id"):
        return False
    if source.ids_are_row_numbers is None:
        source.ids_are_row_numbers = is_row_counter(ids.head(PREVIEW_ROWS).str.replace("#.*", ""))
    return source.ids_are_row_numbers and bool(ids.str.contains(r"^\d+(#|$)").all())


def _tidied(
    block: Block, source: Source
) -> tuple[NDArray[np.float64], Singles, pl.Series, pl.Series | str | None]:
    """Sort the bands, and leave out the spectra that have no value at all."""
    wavelengths = validate_wavelengths(block.wavelengths, source.name, allow_repeats=True)
    conditions = block.condition
    ids = pl.Series(block.ids, dtype=pl.String)
    with np.errstate(over="ignore"):
        values: Singles = np.require(block.values, np.float32, ["C", "W"])
    again = find_detector_overlap(wavelengths)
    if again.any():
        low, high = wavelengths[again].min(), wavelengths[again].max()
        note = f"{source.name}: detectors overlap at {low:g}-{high:g} nm. The first was read."
        if note not in source.notes:
            source.notes.append(note)
        values, wavelengths = values[:, ~again], wavelengths[~again]
    wavelengths = validate_wavelengths(wavelengths, source.name)
    if (np.diff(wavelengths) < 0).any():
        order = np.argsort(wavelengths)
        values, wavelengths = values.take(order, axis=1), wavelengths[order]
    if values.size and not -_ABSURD < values.min() <= values.max() < _ABSURD:
        values = np.where(np.abs(values) < _ABSURD, values, np.nan)
        measured = ~np.isnan(values).all(axis=1)
        values, ids = values[measured], ids.filter(np.ravel(measured))
        if isinstance(conditions, pl.Series):
            conditions = conditions.filter(np.ravel(measured))
    return wavelengths, values, ids, conditions


def read_spectra(
    files: Sequence[SourceFile], options: SpectraSettings, scratch: Callable[[], Path] | None
) -> Intake:
    """Read the spectra in all the files and folders into batches."""
    intake = Intake(scratch)
    passed: list[str] = []
    paths = {file.location: Path(file.path) for file in files}
    sources: list[tuple[Source, Reader]] = []
    for location, path in paths.items():
        sources.extend(find_sources(path, location, options, passed))
    intake.read(sources)
    if not intake.count:
        raise InputError(f"{', '.join(paths)} holds no files of spectra")
    if passed:
        intake.notes.append(
            f"Passed over {pluralise(len(passed), 'file')} of other kinds, such as {passed[0]}."
        )
    return intake

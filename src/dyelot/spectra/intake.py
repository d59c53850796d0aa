"""Read a dataset's files once, into batches of one grid each."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.errors import InputError
from dyelot.feedback.summary import counted
from dyelot.remote.copies import existing, local_copy
from dyelot.settings import Settings
from dyelot.spectra.grids import in_nanometres
from dyelot.spectra.readers import find_sources
from dyelot.spectra.readers.block import BLOCK_VALUES, Block, Reader, Source
from dyelot.spectra.scale import full_scale

Singles = NDArray[np.float32]
_LABELS = {
    "sample_id": pl.String,
    "condition": pl.String,
    "named": pl.Boolean,
    "position": pl.Int64,
    "origin": pl.UInt32,
}
_HELD = 16  # batches kept in memory, of about 8 MB each; the rest wait on the disk
_NOISE = -0.3  # noise takes no reflectance factor below this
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

    def __init__(self, scratch: Callable[[], Path]) -> None:
        self._scratch = scratch
        self._grids: dict[bytes, Grid] = {}
        self._scales: list[float] = []  # by origin: a file, or a part of one that states its scale
        self._held: dict[Path, tuple[Singles, pl.DataFrame]] = {}
        self.count = 0
        self.named = False
        self.notes: list[str] = []

    @property
    def grids(self) -> list[Grid]:
        return list(self._grids.values())

    def read(self, sources: Iterable[tuple[Source, Reader]]) -> None:
        """Read every source, or raise for the first fault."""
        sources = list(sources)
        for source, reader in sources:
            self._read(source, reader, several=len(sources) > 1)
            self.notes += source.notes[:5]
            if len(source.notes) > 5:
                self.notes.append(f"{source.name} has {len(source.notes) - 5:,} more like those.")
        for grid in self.grids:
            self._flush(grid)

    def batch(
        self, path: Path, rows: NDArray[np.intp] | None = None
    ) -> tuple[Singles, pl.DataFrame]:
        """Return a batch's reflectance factors, or those of some `rows`, and all its labels."""
        values, labels = self._held.get(path) or (
            np.load(path.with_suffix(".npy"), "r"),
            pl.read_ipc(path.with_suffix(".arrow").read_bytes()),
        )
        scales = np.array(self._scales, np.float32)[labels["origin"].to_numpy(), None]
        if path not in self._held or rows is not None or (scales != 1).any():
            values = np.asarray(
                values[rows] / scales[rows] if rows is not None else values / scales
            )
        return values, labels.drop("origin")

    def sample(self, grid: Grid, most: int) -> Singles:
        """Return all of a grid's spectra, or a seeded sample of `most` from all over its files."""
        chosen = np.sort(
            np.random.default_rng(0).choice(grid.count, min(most, grid.count), replace=False)
        )
        parts, start = [], 0
        for path, count in grid.batches:
            parts.append(
                self.batch(path, chosen[(chosen >= start) & (chosen < start + count)] - start)[0]
            )
            start += count
        return np.concatenate(parts)

    def _read(self, source: Source, reader: Reader, *, several: bool) -> None:
        origins: dict[float | None, int] = {}
        lowest: dict[float | None, tuple[float, str]] = {}
        peaks, means, empty, before, named = [], [], 0, self.count, True
        for block in reader(source):
            wavelengths, values, ids = _tidied(block, source.name)
            empty += len(block.values) - len(values)
            stated, named = source.settings.scale or block.full_scale, block.named
            self.named |= named
            if stated not in origins:
                origins[stated] = len(self._scales)
                self._scales.append(stated or 1.0)
            if stated is None and len(values):
                some = values[:: len(values) // 2048 + 1]
                peaks += [np.nanmax(some, axis=1), *[np.array([np.nanmax(values)])] * named]
                means.append(np.nanmean(some, axis=1))
            ids = f"{source.path.stem}: " + ids if several and not named else ids
            labels = ids.to_frame("sample_id").with_columns(
                condition=pl.lit(block.condition),
                named=named,
                position=pl.int_range(self.count, self.count + len(values)),
                origin=origins[stated],
            )
            for bands, rows in _by_range(values) if named else [(slice(None), slice(None))]:
                self._add(
                    wavelengths[bands],
                    np.ascontiguousarray(values[rows, bands]),
                    labels.cast(pl.Schema(_LABELS))[rows],
                )
            if (
                named
                and values.size
                and (low := float(np.nanmin(values))) < lowest.get(stated, (0, ""))[0]
            ):
                lowest[stated] = low, ids[int(np.nanargmin(values)) // values.shape[1]]
        if self.count == before:
            raise InputError(f"{source.name} holds no spectra")
        if peaks:
            found = full_scale(
                source.name, np.concatenate(peaks), np.concatenate(means), named=named
            )
            self._scales[origins[None]] = found
        for stated, (low, sample) in lowest.items():
            if low < _NOISE * self._scales[origins[stated]]:
                raise InputError(
                    f"{source.name}: {sample!r} has the value {low:g}, which is no "
                    "reflectance. Leave a missing value empty."
                )
        if empty:
            source.notes.append(
                f"{source.name}: {counted(empty, 'spectrum', 'spectra')} had no data."
            )

    def _add(self, wavelengths: NDArray[np.float64], values: Singles, labels: pl.DataFrame) -> None:
        if len(values):
            grid = self._grids.setdefault(wavelengths.tobytes(), Grid(wavelengths))
            grid.waiting.append((values, labels))
            self.count += len(values)
            if sum(part.size for part, _ in grid.waiting) > BLOCK_VALUES // 2:
                self._flush(grid)

    def _flush(self, grid: Grid) -> None:
        if grid.waiting:
            (parts, frames), path = zip(*grid.waiting, strict=True), self._scratch()
            values, labels = (
                np.concatenate(parts) if len(parts) > 1 else parts[0],
                pl.concat(frames, rechunk=True),
            )
            if len(self._held) < _HELD:
                self._held[path] = values, labels
            else:
                np.save(path.with_suffix(".npy"), values)
                labels.write_ipc(path.with_suffix(".arrow"))
            grid.batches.append((path, len(values)))
            grid.waiting = []


def _by_range(values: Singles) -> list[tuple[slice, slice | NDArray[np.intp]]]:
    """Part rows that were measured over different ranges, as (bands, rows), so none is invented."""
    if np.isnan(values[:, [0, -1]]).any():
        measured = ~np.isnan(values)
        ends, which = np.unique(
            np.c_[measured.argmax(axis=1), values.shape[1] - measured[:, ::-1].argmax(axis=1)],
            axis=0,
            return_inverse=True,
        )
        if 1 < len(ends) <= 20 and (np.diff(ends) >= 3).all():
            return [
                (slice(*pair), np.flatnonzero(which == n)) for n, pair in enumerate(ends.tolist())
            ]
    return [(slice(None), slice(None))]


def _tidied(block: Block, name: str) -> tuple[NDArray[np.float64], Singles, pl.Series]:
    """Sort the bands, and leave out the spectra that have no value at all."""
    wavelengths, ids = in_nanometres(block.wavelengths, name), pl.Series(block.ids, dtype=pl.String)
    with np.errstate(over="ignore"):
        values: Singles = np.require(block.values, np.float32, ["C", "W"])
    if (np.diff(wavelengths) < 0).any():
        values, wavelengths = values.take(np.argsort(wavelengths), axis=1), np.sort(wavelengths)
    if values.size and not -_ABSURD < values.min() <= values.max() < _ABSURD:
        values = np.where(np.abs(values) < _ABSURD, values, np.nan)
        measured = ~np.isnan(values).all(axis=1)
        values, ids = values[measured], ids.filter(np.ravel(measured))
    return wavelengths, values, ids


def read_spectra(settings: Settings, scratch: Callable[[], Path]) -> Intake:
    """Read every file of every source."""
    intake, passed = Intake(scratch), list[str]()
    with ExitStack() as stack:
        names = existing(settings.spectra.source, settings.downloads)
        paths = {
            name: Path(stack.enter_context(local_copy(name, settings.downloads))) for name in names
        }
        intake.read(
            found
            for name in paths
            for found in find_sources(paths[name], name, settings.spectra, passed)
        )
    if not intake.count:
        raise InputError(f"{', '.join(names)} holds no files of spectra")
    if passed:
        intake.notes.append(
            f"Passed over {counted(len(passed), 'file')} of other kinds, such as {passed[0]}."
        )
    return intake

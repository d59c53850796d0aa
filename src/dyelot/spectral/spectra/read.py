"""Read a dataset's files once, and group their spectra into batches that share a wavelength grid.

A batch is an array of spectra and a frame of labels, which has a row for each spectrum: its sample
id, measurement condition and position in the input.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.errors import InputError
from dyelot.feedback.read_summary import ReadSummary
from dyelot.feedback.summary import pluralise
from dyelot.io.remote.source_files import SourceFile
from dyelot.settings import SpectraSettings
from dyelot.spectral.spectra.file_totals import FileTotals
from dyelot.spectral.spectra.grids import MIN_BANDS, validate_wavelengths
from dyelot.spectral.spectra.noise import find_detector_overlap, find_noise, visible_bands
from dyelot.spectral.spectra.readers import find_sources
from dyelot.spectral.spectra.readers.block import VALUES_PER_BLOCK, Block, Reader, Source
from dyelot.spectral.spectra.readers.ids import PREVIEW_ROWS, is_row_counter
from dyelot.spectral.spectra.scale import ScaleDetector

Float32Array = NDArray[np.float32]
_LABEL_SCHEMA = pl.Schema(
    {
        "sample_id": pl.String,
        "condition": pl.String,
        "named": pl.Boolean,  # whether the sample has an id that could be a SKU
        "position": pl.Int64,
        "scale_index": pl.UInt32,  # an index into the list of full scales
    }
)
_MAX_BATCHES_IN_MEMORY = 16  # each is about 8 MB, and further batches are written to disk
_MAX_NOTES_PER_FILE = 5
_MAX_BAND_RANGES = 20  # a block with more distinct ranges of measured bands is not split
_NO_DATA_MAGNITUDE = 1e9  # a value at least this large marks missing data, as USGS's -1.23e34 does


@dataclass
class Grid:
    """The batches of spectra that share one wavelength grid. The wavelengths are in nanometres."""

    wavelengths: NDArray[np.float64]
    batches: list[tuple[Path, int]] = field(default_factory=list)
    """The path, without a file extension, and the number of spectra of each finished batch."""
    pending: list[tuple[Float32Array, pl.DataFrame]] = field(default_factory=list)
    """The values and labels that have been read but are not in a batch yet."""

    @property
    def count(self) -> int:
        """The number of spectra in the grid's finished batches."""
        return sum(rows for _, rows in self.batches)


class ParsedSpectra:
    """The spectra read from a dataset's files, grouped by wavelength grid into batches.

    Values are stored on their file's own scale, such as percent, because a file's scale may be
    known only once the whole file is read. They become reflectance factors (0-1) when they are
    retrieved.
    """

    def __init__(self, new_scratch_path: Callable[[], Path] | None) -> None:
        """Start with no spectra. `new_scratch_path` returns a new temporary path for each batch.

        For a preview it is None, and the spectra are parsed and counted but not kept.
        """
        self._new_scratch_path = new_scratch_path
        self._grids: dict[bytes, Grid] = {}
        # The value that means 100% in each file, or in each part of a file that states its scale.
        self._full_scales: list[float] = []
        self._batches_in_memory: dict[Path, tuple[Float32Array, pl.DataFrame]] = {}
        self.count = 0
        """The number of spectra that have been read."""
        self.named = False
        """Whether any sample has an id that could be a SKU."""
        self.notes: list[str] = []
        self.readings: list[ReadSummary] = []
        """How each file was read, for the summary."""

    @property
    def grids(self) -> list[Grid]:
        """The wavelength grids, in the order in which they first appeared in the files."""
        return list(self._grids.values())

    def read(self, sources: Iterable[tuple[Source, Reader]]) -> None:
        """Read each file with its reader into batches. Raises `InputError` at the first error."""
        sources = list(sources)
        for source, reader in sources:
            self._read_source(source, reader, has_several_sources=len(sources) > 1)
            self.readings.append(source.reading)
            self.notes += source.notes[:_MAX_NOTES_PER_FILE]
            omitted_notes = len(source.notes) - _MAX_NOTES_PER_FILE
            if omitted_notes > 0:
                self.notes.append(
                    f"{source.name} has {pluralise(omitted_notes, 'more note')}, not shown here."
                )
        for grid in self.grids:
            self._flush(grid)

    def load_batch(
        self, path: Path, rows: NDArray[np.intp] | None = None
    ) -> tuple[Float32Array, pl.DataFrame]:
        """Return a batch's reflectance factors, of shape (spectra, bands), and its labels.

        The labels are each spectrum's id, condition and position in the input. If `rows` is given,
        only those spectra are returned, but the labels still cover the whole batch.
        """
        is_in_memory = path in self._batches_in_memory
        if is_in_memory:
            values, labels = self._batches_in_memory[path]
        else:
            values = np.load(path.with_suffix(".npy"), mmap_mode="r")
            labels = pl.read_ipc(path.with_suffix(".arrow").read_bytes())
        scales = np.array(self._full_scales, np.float32)[labels["scale_index"].to_numpy(), None]
        if rows is not None:
            values = np.asarray(values[rows] / scales[rows])
        elif not is_in_memory or (scales != 1).any():
            # Dividing also copies a memory-mapped file into memory.
            values = np.asarray(values / scales)
        return values, labels.drop("scale_index")

    def sample(self, grid: Grid, max_spectra: int) -> Float32Array:
        """Return a random sample of up to `max_spectra` of a grid's spectra, as factors (0-1).

        The sample is drawn from all the grid's batches with a fixed seed, and keeps their order.
        Its shape is (spectra, bands).
        """
        rng = np.random.default_rng(0)
        chosen = np.sort(rng.choice(grid.count, min(max_spectra, grid.count), replace=False))
        sampled_values = []
        start = 0
        for path, count in grid.batches:
            rows = chosen[(chosen >= start) & (chosen < start + count)] - start
            values, _ = self.load_batch(path, rows)
            sampled_values.append(values)
            start += count
        return np.concatenate(sampled_values)

    def _read_source(self, source: Source, reader: Reader, *, has_several_sources: bool) -> None:
        """Read one file block by block, add its spectra to their grids, and infer its scale.

        The scale is the value that means 100%. `self.named` becomes true if any id could be a SKU.
        """
        # Each stated scale's index in `self._full_scales`. The key None is for the inferred scale.
        scale_indices: dict[float | None, int] = {}
        scale_detector = ScaleDetector(source.name)
        totals = FileTotals(source)
        empty_count = 0
        for block in reader(source):
            wavelengths, values, ids, conditions = _clean_block(block, source)
            if not len(values):
                empty_count += len(block.values)
                continue
            empty_count += len(block.values) - len(values)
            could_be_skus = block.has_real_ids and not _ids_are_row_numbers(source, ids)
            self.named |= could_be_skus
            if has_several_sources and not block.has_real_ids:  # generated ids repeat in each file
                ids = f"{source.path.stem}: " + ids
            stated_scale = source.settings.scale or block.full_scale
            if stated_scale not in scale_indices:
                scale_indices[stated_scale] = len(self._full_scales)
                self._full_scales.append(stated_scale or 1.0)
            selections = _split_by_measured_range(values) if block.has_real_ids else [_WHOLE_BLOCK]
            visible = visible_bands(wavelengths)
            noise = find_noise(values, visible, stated_scale)
            if noise is not None:
                values = np.where(noise, np.nan, values)
                totals.add_noise(wavelengths[noise.any(axis=0)])
            scale_detector.add(values, ids, stated_scale, visible, has_real_ids=block.has_real_ids)
            labels = self._make_labels(
                ids, conditions, scale_indices[stated_scale], could_be_skus=could_be_skus
            )
            for bands, rows in selections:
                selected = np.ascontiguousarray(values[rows, bands])
                self._add_to_grid(wavelengths[bands], selected, labels[rows])
                totals.add(wavelengths[bands], len(selected))
        if not totals.count:
            raise InputError(f"{source.name} holds no spectra")
        inferred_scale = scale_detector.infer_scale()
        if None in scale_indices:
            self._full_scales[scale_indices[None]] = inferred_scale
        totals.add_to_summary(list(scale_indices), inferred_scale)
        if empty_count:
            source.notes.append(
                f"{source.name}: {pluralise(empty_count, 'spectrum', 'spectra')} had no data at "
                "any wavelength, and could not be loaded. The file's other spectra were read."
            )

    def _make_labels(
        self,
        ids: pl.Series,
        conditions: pl.Series | str | None,
        scale_index: int,
        *,
        could_be_skus: bool,
    ) -> pl.DataFrame:
        """Return a row for each spectrum of a block, with its id, condition, position and scale.

        Positions continue from the spectra read so far. The column `named` stores `could_be_skus`.
        """
        labels = ids.to_frame("sample_id").with_columns(
            condition=pl.lit(conditions),
            named=could_be_skus,
            position=pl.int_range(self.count, self.count + len(ids)),
            scale_index=scale_index,
        )
        return labels.cast(_LABEL_SCHEMA)

    def _add_to_grid(
        self, wavelengths: NDArray[np.float64], values: Float32Array, labels: pl.DataFrame
    ) -> None:
        """Queue spectra by wavelength grid, and turn the queue into a batch once it is large."""
        if len(values):
            grid = self._grids.setdefault(wavelengths.tobytes(), Grid(wavelengths))
            grid.pending.append((values, labels))
            self.count += len(values)
            if sum(chunk.size for chunk, _ in grid.pending) > VALUES_PER_BLOCK // 2:
                self._flush(grid)

    def _flush(self, grid: Grid) -> None:
        """Join a grid's pending spectra into one batch, and keep the batch in memory or on disk."""
        if not grid.pending or self._new_scratch_path is None:
            grid.pending = []
            return
        chunks, label_frames = zip(*grid.pending, strict=True)
        values = np.concatenate(chunks) if len(chunks) > 1 else chunks[0]
        labels = pl.concat(label_frames, rechunk=True)
        path = self._new_scratch_path()
        if len(self._batches_in_memory) < _MAX_BATCHES_IN_MEMORY:
            self._batches_in_memory[path] = values, labels
        else:
            np.save(path.with_suffix(".npy"), values)
            labels.write_ipc(path.with_suffix(".arrow"))
        grid.batches.append((path, len(values)))
        grid.pending = []


class _BlockSelection(NamedTuple):
    """A range of bands and a set of rows, which together select part of a block of spectra."""

    bands: slice
    rows: slice | NDArray[np.intp]


_WHOLE_BLOCK = _BlockSelection(slice(None), slice(None))


def _split_by_measured_range(values: Float32Array) -> list[_BlockSelection]:
    """Group a block's spectra by the range of bands that they were measured over.

    Each group gets its own grid, so that no band has to be extrapolated. `values` has shape
    (spectra, bands), with NaN for a band that was not measured. The block stays whole if it has too
    many distinct ranges, or if any range has too few bands.
    """
    if not np.isnan(values[:, [0, -1]]).any():
        return [_WHOLE_BLOCK]
    measured = ~np.isnan(values)
    starts = measured.argmax(axis=1)
    stops = values.shape[1] - measured[:, ::-1].argmax(axis=1)
    ranges, range_of_row = np.unique(np.c_[starts, stops], axis=0, return_inverse=True)
    if not 1 < len(ranges) <= _MAX_BAND_RANGES or (stops - starts < MIN_BANDS).any():
        return [_WHOLE_BLOCK]
    return [
        _BlockSelection(slice(start, stop), np.flatnonzero(range_of_row == number))
        for number, (start, stop) in enumerate(ranges.tolist())
    ]


def _ids_are_row_numbers(source: Source, ids: pl.Series) -> bool:
    """Return whether a block's ids are only row numbers, and so cannot be SKUs.

    - Ids from a column that the user chose with `--map sample_id` are never row numbers.
    - Otherwise `source.ids_are_row_numbers` decides for the file. If the reader has not set it, it
      is inferred here from the first block, and saved.
    - Even then, every id in this block must be a whole number, apart from a suffix such as `#SCE`
      that gives the measurement condition.
    """
    if source.settings.map.get("sample_id"):
        return False
    if source.ids_are_row_numbers is None:
        source.ids_are_row_numbers = is_row_counter(ids.head(PREVIEW_ROWS).str.replace("#.*", ""))
    return source.ids_are_row_numbers and bool(ids.str.contains(r"^\d+(#|$)").all())


def _clean_block(
    block: Block, source: Source
) -> tuple[NDArray[np.float64], Float32Array, pl.Series, pl.Series | str | None]:
    """Return a block's wavelengths, values, ids and conditions, validated and sorted by wavelength.

    Where two detectors overlap, the second detector's bands are dropped. Markers of missing data
    become NaN, and spectra that have no value at all are dropped.
    """
    wavelengths = validate_wavelengths(block.wavelengths, source.name, allow_repeats=True)
    conditions = block.condition
    ids = pl.Series(block.ids, dtype=pl.String)
    with np.errstate(over="ignore"):
        values: Float32Array = np.require(block.values, np.float32, ["C", "W"])
    is_overlap = find_detector_overlap(wavelengths)
    if is_overlap.any():
        low, high = wavelengths[is_overlap].min(), wavelengths[is_overlap].max()
        note = (
            f"{source.name}: two of the instrument's detectors overlap at {low:g}-{high:g} nm. "
            "The first detector's values were used for those wavelengths."
        )
        if note not in source.notes:
            source.notes.append(note)
        values, wavelengths = values[:, ~is_overlap], wavelengths[~is_overlap]
    wavelengths = validate_wavelengths(wavelengths, source.name)
    if (np.diff(wavelengths) < 0).any():
        order = np.argsort(wavelengths)
        values, wavelengths = values.take(order, axis=1), wavelengths[order]
    if values.size and not -_NO_DATA_MAGNITUDE < values.min() <= values.max() < _NO_DATA_MAGNITUDE:
        values = np.where(np.abs(values) < _NO_DATA_MAGNITUDE, values, np.nan)
        has_data = ~np.isnan(values).all(axis=1)
        values, ids = values[has_data], ids.filter(np.ravel(has_data))
        if isinstance(conditions, pl.Series):
            conditions = conditions.filter(np.ravel(has_data))
    return wavelengths, values, ids, conditions


def read_spectra(
    files: Sequence[SourceFile], options: SpectraSettings, scratch: Callable[[], Path] | None
) -> ParsedSpectra:
    """Read the spectra in all the given files and folders, and return them in batches.

    `scratch` returns a new temporary path for each batch. If it is None, the spectra are only
    validated and counted. Raises `InputError` if there are no spectra.
    """
    spectra = ParsedSpectra(scratch)
    skipped_files: list[str] = []
    paths = {file.location: Path(file.path) for file in files}
    sources: list[tuple[Source, Reader]] = []
    for location, path in paths.items():
        sources.extend(find_sources(path, location, options, skipped_files))
    spectra.read(sources)
    if not spectra.count:
        raise InputError(f"{', '.join(paths)} holds no files of spectra")
    if skipped_files:
        spectra.notes.append(
            f"Skipped {pluralise(len(skipped_files), 'file')} that dyelot does not recognise as "
            f"spectra, such as {skipped_files[0]}."
        )
    return spectra

"""The types that the readers of lab files return, and the validation of their reflectance curves.

A sample is one measurement of a standard or a batch.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from dyelot.colour.spaces import Floats
from dyelot.errors import InputError
from dyelot.spectral.lab.conditions import CONDITIONS
from dyelot.spectral.lab.curves import FIRST_NM, LAST_NM, Indices
from dyelot.spectral.spectra.grids import validate_wavelengths
from dyelot.spectral.spectra.noise import MAX_REFLECTANCE, MIN_REFLECTANCE
from dyelot.spectral.spectra.readers.block import Source

ErrorFactory = Callable[[int, str], InputError]
"""A function that makes an error from a line or row number and a message."""
Reflectances = NDArray[np.floating]
DETAILS_SCHEMA = {
    "line_or_row": pl.Int64(),  # the sample's line in a text file, or its row in a table
    "line": pl.Int64(),
    "standard": pl.String(),
    "batch": pl.String(),  # null for a standard
    "measured": pl.Datetime("us"),
    **dict.fromkeys(CONDITIONS, pl.String()),
}
"""The schema of `Samples.details`."""
_MAX_STEP_NM = 20  # ASTM E308 has no tristimulus weights for wider steps
_MIN_REFLECTANCE_BESIDE_GAP = 0.02  # a zero between two values above this is a missing value
_MIN_MEAN_REFLECTANCE = 0.001  # no real cloth is darker


class Samples(NamedTuple):
    """The standards and batches of one file that were measured on the same wavelength grid."""

    details: pl.DataFrame
    """One row for each curve, with its names, time, conditions and position in the file."""
    wavelengths: ArrayLike
    values: Reflectances
    """The curves on the file's own scale, with shape (samples, wavelengths)."""
    full_scale: float | None
    """The value that means 100% reflectance, or None if the file does not say."""
    error_at: ErrorFactory
    """Makes an error that names the file and a sample's position, given its `line_or_row`."""


class Sample(NamedTuple):
    """One standard or batch with its curve in percent, for formats that are read curve by curve.

    Only formats with small files are read in this way. `batch` is None for a standard.
    """

    line: int
    standard: str
    batch: str | None
    wavelengths: tuple[float, ...]
    percent: Sequence[float]
    specular: str | None = None


def group_samples_by_grid(source: Source, samples: Sequence[Sample]) -> Iterator[Samples]:
    """Group measured standards and batches by wavelength grid, and yield one `Samples` per grid."""
    for grid in dict.fromkeys(sample.wavelengths for sample in samples):
        on_grid = [sample for sample in samples if sample.wavelengths == grid]
        details = pl.DataFrame(
            [sample._asdict() | {"line_or_row": sample.line} for sample in on_grid], DETAILS_SCHEMA
        )
        values = np.array([sample.percent for sample in on_grid], np.float32)
        yield Samples(details, grid, values, 100.0, source.error_at)


def validate_curves(
    source_name: str, wavelengths: ArrayLike, factors: Reflectances, make_error: ErrorFactory
) -> Iterator[tuple[Indices, Floats, Reflectances]]:
    """Validate reflectance curves, and yield them in groups that cover the same wavelength range.

    `factors` has the shape (curves, wavelengths). Each group is a tuple of its row indices in
    `factors`, its wavelengths in ascending nanometres, and its curves without their unmeasured
    ends. An invalid curve raises the error that `make_error(row, message)` returns.
    """
    grid = validate_wavelengths(wavelengths, source_name)
    if (np.diff(grid) < 0).any():
        order = np.argsort(grid)
        grid, factors = grid[order], factors[:, order]
    for rows, bands in _group_by_measured_range(factors):
        curves = factors if len(rows) == len(factors) else factors[rows]
        curves = curves[:, bands]
        if invalid := _find_invalid_curve(grid[bands], curves):
            row, message = invalid
            raise make_error(int(rows[row]), message)
        yield rows, grid[bands], curves


def _group_by_measured_range(factors: Reflectances) -> Iterator[tuple[Indices, slice]]:
    """Yield the rows whose curves cover the same bands, together with the slice of those bands.

    NaNs (empty cells) and zeros at either end of a curve mean that those bands were not measured.
    """
    ends = factors[:, [0, -1]]
    if (np.abs(ends) > 0).all():
        yield np.arange(len(factors)), slice(None)
        return
    is_measured = np.abs(factors) > 0
    leading_gaps, trailing_gaps = is_measured.argmax(axis=1), is_measured[:, ::-1].argmax(axis=1)
    for leading, trailing in np.unique(np.c_[leading_gaps, trailing_gaps], axis=0):
        rows = np.flatnonzero((leading_gaps == leading) & (trailing_gaps == trailing))
        yield rows, slice(leading, factors.shape[1] - trailing)


def _find_invalid_curve(grid: Floats, factors: Reflectances) -> tuple[int, str] | None:
    """Return the row of a curve that cannot be judged and the reason, or None if all are valid.

    A problem with the wavelength `grid` affects every curve, and is reported for row 0.
    """
    if grid[0] > FIRST_NM or grid[-1] < LAST_NM:
        return 0, (
            f"the reflectance curve is measured from {grid[0]:g} to {grid[-1]:g} nm, but it must "
            f"cover {FIRST_NM} to {LAST_NM} nm for a pass or fail verdict"
        )
    is_visible_step = (grid[1:] > FIRST_NM) & (grid[:-1] < LAST_NM)
    if (step := np.diff(grid)[is_visible_step].max()) > _MAX_STEP_NM:
        return 0, (
            f"the reflectance curve has a step of {step:g} nm between wavelengths, but a pass or "
            f"fail verdict needs steps of at most {_MAX_STEP_NM} nm"
        )
    if not MIN_REFLECTANCE <= factors.min() <= factors.max() <= MAX_REFLECTANCE:
        row, band = np.argwhere(~((factors >= MIN_REFLECTANCE) & (factors <= MAX_REFLECTANCE)))[0]
        if np.isnan(factors[row, band]):
            return row, (
                f"the reflectance curve has no value at {grid[band]:g} nm. Fill in the value, or "
                "measure the sample again"
            )
        return row, (
            f"{100 * factors[row, band]:.6g}% at {grid[band]:g} nm is not a possible reflectance. "
            "Check the value and its scale"
        )
    if factors.min() <= 0:
        darker_neighbour = np.minimum(factors[:, :-2], factors[:, 2:])
        is_gap = (factors[:, 1:-1] == 0) & (darker_neighbour > _MIN_REFLECTANCE_BESIDE_GAP)
        for row, band in np.argwhere(is_gap)[:1]:
            return row, (
                f"the reflectance curve drops to exactly 0 at {grid[band + 1]:g} nm, so that "
                "wavelength was probably not measured. Measure the sample again"
            )
    means = factors.mean(axis=1)
    if means.min() < _MIN_MEAN_REFLECTANCE:
        return int(means.argmin()), (
            "the reflectance curve is at or near zero throughout, so the sample was probably not "
            "measured. Remove the sample, or measure it again"
        )
    return None

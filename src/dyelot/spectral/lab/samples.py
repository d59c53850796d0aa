"""What every reader of a lab's files gives, and what a curve must be like to be judged."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from dyelot.colour.spaces import Floats
from dyelot.errors import InputError
from dyelot.spectral.lab.conditions import CONDITIONS
from dyelot.spectral.lab.curves import FIRST_NM, LAST_NM, Indices
from dyelot.spectral.spectra.grids import in_nanometres
from dyelot.spectral.spectra.noise import FLUORESCENT, LOWEST
from dyelot.spectral.spectra.readers.block import Source

Fault = Callable[[int, str], InputError]
Values = NDArray[np.floating]
DETAILS = {
    "place": pl.Int64(),  # its line, or in a table its row
    "line": pl.Int64(),
    "standard": pl.String(),
    "batch": pl.String(),  # null for a standard
    "measured": pl.Datetime("us"),
    **dict.fromkeys(CONDITIONS, pl.String()),
}
_WIDEST_STEP = 20  # nanometres: ASTM E308 has no weights for more
_DARK = 0.02  # between values above this, a zero is a gap
_BLACKEST = 0.001  # no cloth's mean reflectance is lower


class Samples(NamedTuple):
    """Standards and batches on one grid."""

    details: pl.DataFrame
    wavelengths: ArrayLike
    values: Values
    full_scale: float | None
    """The value that means 100%, if the file says."""
    fault: Fault
    """Makes the error for a `place`."""


class Sample(NamedTuple):
    """One curve in percent, of a format whose files are small."""

    line: int
    standard: str
    batch: str | None
    wavelengths: tuple[float, ...]
    percent: Sequence[float]
    specular: str | None = None


def gathered(source: Source, samples: Sequence[Sample]) -> Iterator[Samples]:
    """Put together the curves that have one grid."""
    for grid in dict.fromkeys(sample.wavelengths for sample in samples):
        alike = [sample for sample in samples if sample.wavelengths == grid]
        details = pl.DataFrame([one._asdict() | {"place": one.line} for one in alike], DETAILS)
        values = np.array([sample.percent for sample in alike], np.float32)
        yield Samples(details, grid, values, 100.0, source.fault)


def checked_curves(
    name: str, wavelengths: ArrayLike, factors: Values, fault: Fault
) -> Iterator[tuple[Indices, Floats, Values]]:
    """Yield rows that were measured over one range, with that rising grid and their curves.

    `fault` makes the error for a row that could not be judged.
    """
    grid = in_nanometres(wavelengths, name)
    if (np.diff(grid) < 0).any():
        order = np.argsort(grid)
        grid, factors = grid[order], factors[:, order]
    for rows, bands in _by_range(factors):
        own = factors if len(rows) == len(factors) else factors[rows]
        own = own[:, bands]
        if found := _first_fault(grid[bands], own):
            raise fault(int(rows[found[0]]), found[1])
        yield rows, grid[bands], own


def _by_range(factors: Values) -> Iterator[tuple[Indices, slice]]:
    """An empty cell or a zero at either end of a curve stands for "not measured"."""
    ends = factors[:, [0, -1]]
    if (np.abs(ends) > 0).all():
        yield np.arange(len(factors)), slice(None)
        return
    measured = np.abs(factors) > 0
    starts, lacking = measured.argmax(axis=1), measured[:, ::-1].argmax(axis=1)
    for start, short in np.unique(np.c_[starts, lacking], axis=0):
        rows = np.flatnonzero((starts == start) & (lacking == short))
        yield rows, slice(start, factors.shape[1] - short)


def _first_fault(grid: Floats, factors: Values) -> tuple[int, str] | None:
    if grid[0] > FIRST_NM or grid[-1] < LAST_NM:
        needed = f"a verdict needs {FIRST_NM} to {LAST_NM}"
        return 0, f"it is measured from {grid[0]:g} to {grid[-1]:g} nm, and {needed}"
    visible = (grid[1:] > FIRST_NM) & (grid[:-1] < LAST_NM)
    if (step := np.diff(grid)[visible].max()) > _WIDEST_STEP:
        return 0, f"it has a step of {step:g} nm, and a verdict needs at most {_WIDEST_STEP}"
    if not LOWEST <= factors.min() <= factors.max() <= FLUORESCENT:
        row, band = np.argwhere(~((factors >= LOWEST) & (factors <= FLUORESCENT)))[0]
        if np.isnan(factors[row, band]):
            return row, f"it has no value at {grid[band]:g} nm"
        return row, f"{100 * factors[row, band]:.6g}% at {grid[band]:g} nm is no reflectance"
    if factors.min() <= 0:
        is_hole = (factors[:, 1:-1] == 0) & (np.minimum(factors[:, :-2], factors[:, 2:]) > _DARK)
        for row, band in np.argwhere(is_hole)[:1]:
            return row, f"it has 0 at {grid[band + 1]:g} nm, which was not measured"
    means = factors.mean(axis=1)
    if means.min() < _BLACKEST:
        return int(means.argmin()), "it reflects nothing, so it was not measured"
    return None

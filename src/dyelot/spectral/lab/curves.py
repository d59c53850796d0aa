"""Measured curves, each known by its content, and what follows from one alone."""

from collections.abc import Callable

import numpy as np
import polars as pl
import xxhash
from numpy.typing import NDArray

from dyelot.colour.spaces import Floats
from dyelot.settings import values
from dyelot.spectral.spectra.colorimetry import interpolation, weights

FIRST_NM, LAST_NM = 400, 700
"""The range that every curve must cover, and over which strength is summed."""
Indices = NDArray[np.intp]
_STEPS = 10_000_000  # to which an id rounds a factor, so that it is the same as from percent
_STRENGTH_BANDS = np.arange(FIRST_NM, LAST_NM + 1.0, 10)
_DARKEST = 1e-4  # noise may take a black below zero, where K/S has no value


def grid_text(wavelengths: Floats) -> str:
    """Spell a rising grid as `400:700:10`, or if it is uneven, as a list with commas."""
    even = f"{wavelengths[0]:.10g}:{wavelengths[-1]:.10g}:{wavelengths[1] - wavelengths[0]:.10g}"
    if np.array_equal(grid_of(even), wavelengths):
        return even
    return ",".join(f"{nm:.10g}" for nm in wavelengths)


def grid_of(text: str) -> Floats:
    return np.array(values.wavelengths(text), np.float64)


def curve_rows(wavelengths: Floats, factors: NDArray[np.floating]) -> pl.DataFrame:
    """Return rows of the table `curves`. An id is a hash, and the same in every version."""
    grid = grid_text(wavelengths)
    steps = np.rint(factors * _STEPS)
    seeds = [xxhash.xxh3_64_intdigest(grid.encode(), band) | 1 for band in range(len(wavelengths))]
    ids = steps.astype(np.int64) @ np.array(seeds, np.uint64).view(np.int64)
    reflectance = pl.Series(factors.astype(np.float32, order="C")).arr.to_list()
    rows = pl.DataFrame({"curve_id": ids, "reflectance": reflectance})
    return rows.select("curve_id", pl.lit(grid).alias("grid"), "reflectance")


class Curves:
    """Rows of the table `curves`, as arrays. Each is integrated on its own grid."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self._places = rows.select("curve_id").with_row_index("place")
        self._grids: list[tuple[Floats, Indices, Floats]] = []
        for (grid,), own in rows.with_row_index("place").partition_by("grid", as_dict=True).items():
            wavelengths = grid_of(str(grid))
            factors = own["reflectance"].list.to_array(len(wavelengths)).to_numpy()
            self._grids.append((wavelengths, own["place"].to_numpy(), factors.astype(np.float64)))

    def places(self, ids: pl.Series) -> Indices:
        """Return the row of each id."""
        found = ids.to_frame("curve_id").join(self._places, "curve_id", maintain_order="left")
        return found["place"].to_numpy().astype(np.intp)

    def xyz(self, light: str, observer: int) -> Floats:
        """Return each curve's X, Y and Z over those of a perfect white."""
        return self._each(lambda grid, factors: factors @ weights(grid, light, observer), 3)

    def absorption(self) -> Floats:
        """Return each curve's sum of Kubelka and Munk's K/S."""
        return self._each(_absorption, 1)[:, 0]

    def _each(self, measure: Callable[[Floats, Floats], Floats], width: int) -> Floats:
        found = np.empty((self._places.height, width))
        for wavelengths, places, factors in self._grids:
            found[places] = measure(wavelengths, factors)
        return found


def _absorption(wavelengths: Floats, factors: Floats) -> Floats:
    r = factors @ interpolation(wavelengths, _STRENGTH_BANDS).T
    np.maximum(r, _DARKEST, out=r)
    ratios = np.subtract(1, r)
    ratios *= ratios
    ratios /= r
    sums: Floats = ratios.sum(axis=1, keepdims=True) / 2
    return sums

"""Measured reflectance curves: their content-hash ids, tristimulus values and K/S sums."""

from collections.abc import Callable

import numpy as np
import polars as pl
import xxhash
from numpy.typing import NDArray

from dyelot.colour.spaces import Floats
from dyelot.settings import values
from dyelot.spectral.spectra.colorimetry import interpolation_matrix, tristimulus_weights

FIRST_NM, LAST_NM = 400, 700
"""The wavelength range that every curve must cover, and over which colour strength is summed."""
Indices = NDArray[np.intp]
# A factor is rounded to one part in this many before hashing, so that a curve has the same id
# whether its file gave factors or percent.
_ID_STEPS_PER_UNIT = 10_000_000
_STRENGTH_WAVELENGTHS = np.arange(FIRST_NM, LAST_NM + 1.0, 10)
_CHUNK_CURVES = 2048  # few enough for the processor's cache
_MIN_REFLECTANCE = 1e-4  # noise may take a black to zero or below, where K/S is undefined


def format_grid(wavelengths: Floats) -> str:
    """Format ascending wavelengths as `400:700:10`, or as a list with commas if steps differ."""
    as_range = (
        f"{wavelengths[0]:.10g}:{wavelengths[-1]:.10g}:{wavelengths[1] - wavelengths[0]:.10g}"
    )
    if np.array_equal(parse_grid(as_range), wavelengths):
        return as_range
    return ",".join(f"{nm:.10g}" for nm in wavelengths)


def parse_grid(text: str) -> Floats:
    """Parse a wavelength grid, such as `400:700:10` or `400,420,450`, into nanometres."""
    return np.array(values.parse_wavelengths(text), np.float64)


def curve_rows(wavelengths: Floats, factors: NDArray[np.floating]) -> pl.DataFrame:
    """Return rows of the table `curves` for reflectance factors of shape (curves, wavelengths).

    The column `grid` holds the wavelengths as text, such as "400:700:10". `curve_id` is a hash of
    that text and the rounded factors. Stores keep these ids, so the hash must stay the same in
    every version of dyelot.
    """
    grid = format_grid(wavelengths)
    quantised = np.rint(factors * _ID_STEPS_PER_UNIT)
    # The hash is a dot product, modulo 2**64, with a pseudo-random odd number for each wavelength.
    odd_multipliers = [
        xxhash.xxh3_64_intdigest(grid.encode(), band) | 1 for band in range(len(wavelengths))
    ]
    ids = quantised.astype(np.int64) @ np.array(odd_multipliers, np.uint64).view(np.int64)
    reflectance = pl.Series(factors.astype(np.float32, order="C")).arr.to_list()
    rows = pl.DataFrame({"curve_id": ids, "reflectance": reflectance})
    return rows.select("curve_id", pl.lit(grid).alias("grid"), "reflectance")


class Curves:
    """The reflectance curves in some rows of the table `curves`, as arrays for colorimetry.

    Each curve is integrated on the wavelength grid on which it was measured. Results are in the
    order of the rows.
    """

    def __init__(self, rows: pl.DataFrame) -> None:
        """Group rows of the `curves` table by wavelength grid, with one array for each grid."""
        self._index_by_id = rows.select("curve_id").with_row_index("index")
        # For each grid: its wavelengths, the row indices of its curves, and their factors.
        self._by_grid: list[tuple[Floats, Indices, Floats]] = []
        partitions = rows.with_row_index("index").partition_by("grid", as_dict=True)
        for (grid,), grid_rows in partitions.items():
            wavelengths = parse_grid(str(grid))
            factors = grid_rows["reflectance"].list.to_array(len(wavelengths)).to_numpy()
            indices = grid_rows["index"].to_numpy()
            self._by_grid.append((wavelengths, indices, factors.astype(np.float64)))

    def row_indices(self, ids: pl.Series) -> Indices:
        """Return the position of each curve id among the rows that this object was built from."""
        rows = ids.to_frame("curve_id").join(self._index_by_id, "curve_id", maintain_order="left")
        return rows["index"].to_numpy().astype(np.intp)

    def xyz(self, light: str, observer: int) -> Floats:
        """Return the tristimulus values X, Y and Z under an illuminant, with shape (curves, 3).

        Each value is divided by that of a perfect white under the same illuminant.
        """
        return self._map_by_grid(
            lambda grid, factors: factors @ tristimulus_weights(grid, light, observer), 3
        )

    def ks_sums(self) -> Floats:
        """Return each curve's sum of Kubelka-Munk K/S values, which measures depth of shade."""
        return self._map_by_grid(_sum_ks, 1)[:, 0]

    def _map_by_grid(self, function: Callable[[Floats, Floats], Floats], columns: int) -> Floats:
        """Call `function(wavelengths, factors)` for each grid, and gather the results in row order.

        The result has the shape (curves, columns).
        """
        results = np.empty((self._index_by_id.height, columns))
        for wavelengths, indices, factors in self._by_grid:
            results[indices] = function(wavelengths, factors)
        return results


def _sum_ks(wavelengths: Floats, factors: Floats) -> Floats:
    """Sum the Kubelka-Munk K/S = (1 - R)² / 2R of each curve, from 400 to 700 nm in steps of 10.

    `factors` has the shape (curves, wavelengths), and the result (curves, 1).
    """
    weights = interpolation_matrix(wavelengths, _STRENGTH_WAVELENGTHS).T
    sums = np.empty((len(factors), 1))
    for start in range(0, len(factors), _CHUNK_CURVES):
        rows = slice(start, start + _CHUNK_CURVES)
        reflectance = np.maximum(factors[rows] @ weights, _MIN_REFLECTANCE)
        sums[rows, 0] = ((1 - reflectance) ** 2 / reflectance).sum(axis=1) / 2
    return sums

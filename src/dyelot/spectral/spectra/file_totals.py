"""Count the spectra in a file, and describe for the summary how the file was read."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dyelot.feedback.summary import pluralise
from dyelot.spectral.spectra.readers.block import Source

_MAX_GRIDS_LISTED = 3  # any further wavelength grids are only counted


class FileTotals:
    """One file's counts of spectra and of noisy bands, collected block by block."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._count_by_grid: Counter[str] = Counter()
        self._noisy_wavelengths: set[float] = set()

    @property
    def count(self) -> int:
        """The number of spectra counted so far, on all grids."""
        return self._count_by_grid.total()

    def add(self, wavelengths: NDArray[np.float64], count: int) -> None:
        """Count `count` more spectra, which were measured at these ascending wavelengths."""
        grid = f"{len(wavelengths):,} bands, {wavelengths[0]:g}-{wavelengths[-1]:g} nm"
        self._count_by_grid[grid] += count

    def add_noise(self, wavelengths: NDArray[np.float64]) -> None:
        """Record the wavelengths at which at least one value was dropped as noise."""
        self._noisy_wavelengths.update(wavelengths.tolist())

    def add_to_summary(self, stated_scales: Sequence[float | None], inferred_scale: float) -> None:
        """Record what the file held, for the summary that the user sees after a load.

        The lines give the quantity measured (reflectance), the scale, the counts of spectra and any
        warnings. A scale is the value that means 100%. `stated_scales` lists the distinct scales
        that the file or the user gave. A None in that list stands for the spectra that had no
        stated scale, which were read with `inferred_scale`.
        """
        source = self._source
        grids = [
            f"{pluralise(count, 'spectrum', 'spectra')} of {grid}"
            for grid, count in self._count_by_grid.most_common()
        ]
        if len(grids) > _MAX_GRIDS_LISTED:
            grids[_MAX_GRIDS_LISTED:] = [
                pluralise(len(grids) - _MAX_GRIDS_LISTED, "more wavelength grid")
            ]
        justification = (
            f"the file says {source.reflectance_statement!r}"
            if source.reflectance_statement
            else "assumed, because the file names no other quantity"
        )
        source.reading.totals |= {
            "Quantity": f"reflectance: {justification}",
            "Scale": "; ".join(
                self._describe_scale(scale, inferred_scale) for scale in stated_scales
            ),
            "Found": "; ".join(grids),
        }
        if noisy := self._noisy_wavelengths:
            source.reading.totals["Noise"] = (
                f"impossible reflectance values were dropped from {pluralise(len(noisy), 'band')} "
                f"outside the visible range, from {min(noisy):g} to {max(noisy):g} nm"
            )
        if source.ids_are_row_numbers:
            source.reading.totals["Ids"] = (
                "the sample ids look like row numbers, so they match no item in the catalogue. "
                "If they are SKUs, name their column with --map sample_id=COLUMN"
            )

    def _describe_scale(self, stated_scale: float | None, inferred_scale: float) -> str:
        """Return a phrase that gives the scale of the values, and how that scale is known."""
        full_scale = stated_scale or inferred_scale
        scale = {1.0: "factors", 100.0: "percent"}.get(full_scale, f"{full_scale:,g} means 100%")
        if self._source.settings.scale:
            return f"{scale}, as given by --scale"
        return (
            f"{scale}, as the file states" if stated_scale else f"{scale}, inferred from the values"
        )

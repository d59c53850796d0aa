"""Count what a file of spectra held, and say how it was read."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dyelot.feedback.summary import pluralise
from dyelot.spectral.spectra.readers.block import Source

_LISTED = 3  # grids that are told one by one


class Tally:
    """One file's totals, gathered a block at a time."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._by_grid: Counter[str] = Counter()
        self._noisy: set[float] = set()

    @property
    def count(self) -> int:
        return self._by_grid.total()

    def add(self, wavelengths: NDArray[np.float64], spectra: int) -> None:
        """Count spectra on a rising grid."""
        grid = f"{len(wavelengths):,} bands, {wavelengths[0]:g}-{wavelengths[-1]:g} nm"
        self._by_grid[grid] += spectra

    def add_noise(self, wavelengths: NDArray[np.float64]) -> None:
        """Count bands in which some value was left out."""
        self._noisy.update(wavelengths.tolist())

    def tell(self, stated: Sequence[float | None], found: float) -> None:
        """Fill in the file's reading. `found` is the scale wherever none was `stated`."""
        source = self._source
        grids = [
            f"{pluralise(spectra, 'spectrum', 'spectra')} of {grid}"
            for grid, spectra in self._by_grid.most_common()
        ]
        if len(grids) > _LISTED:
            grids[_LISTED:] = [pluralise(len(grids) - _LISTED, "more grid")]
        why = f"the file says {source.said!r}" if source.said else "the file names no other"
        source.reading.totals |= {
            "Quantity": f"reflectance: {why}",
            "Scale": "; ".join(self._scale(scale, found) for scale in stated),
            "Found": "; ".join(grids),
        }
        if self._noisy:
            source.reading.totals["Noise"] = (
                f"impossible values left out of {pluralise(len(self._noisy), 'band')} outside the "
                f"visible, from {min(self._noisy):g} to {max(self._noisy):g} nm"
            )
        if source.numbered:
            source.reading.totals["Ids"] = (
                "they only count the samples, so they match no item. "
                "If they are SKUs, say so with --map sample_id=COLUMN"
            )

    def _scale(self, stated: float | None, found: float) -> str:
        white = stated or found
        scale = {1.0: "factors", 100.0: "percent"}.get(white, f"{white:,g} is 100%")
        if self._source.settings.scale:
            return f"{scale}, by --scale"
        return f"{scale}, as the file states" if stated else f"{scale}, judged by the values"

"""Decide whether a file that does not say holds factors or percent."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.errors import InputError
from dyelot.spectral.spectra.noise import FLUORESCENT, LOWEST, peak_of

_USUAL_MEAN = 1.1  # in a file of factors, the median spectrum's mean is no higher
FACTOR_PEAK = 1.2  # among percent, a spectrum that peaks no higher looks like factors
_MIXED_SHARE = 0.2  # a file with more than this share of those mixes scales
_GLINTS = 0.99  # pixels whose peak is above this quantile may be glints
_SAMPLED = 2048  # spectra of a block whose peak and mean are kept


class _Lowest(NamedTuple):
    value: float
    sample_id: str


class ScaleEvidence:
    """What a file's values say about their scale, gathered a block at a time."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._named = True
        self._visible_peak = 0.0
        self._peaks: list[NDArray[np.float32]] = []
        self._means: list[NDArray[np.float32]] = []
        self._lowest: dict[float | None, _Lowest] = {}  # by stated scale

    def add(
        self,
        values: NDArray[np.float32],
        ids: pl.Series,
        stated: float | None,
        visible: slice,
        *,
        named: bool,
    ) -> None:
        """Take in a block, of which the file or the user may have `stated` the scale."""
        self._named = named
        if not len(values):
            return
        if stated is None:
            some = values[:: len(values) // _SAMPLED + 1]
            self._visible_peak = max(self._visible_peak, peak_of(some[:, visible]))
            self._means.append(np.nanmean(some, axis=1))
            self._peaks.append(np.nanmax(some, axis=1))
            if named and len(some) < len(values):  # the highest must not be skipped
                self._peaks.append(np.array([np.nanmax(values)]))
        if named:
            low = float(np.nanmin(values))
            so_far = self._lowest[stated].value if stated in self._lowest else 0
            if low < so_far:
                row = int(np.nanargmin(values)) // values.shape[1]
                self._lowest[stated] = _Lowest(low, ids[row])

    def settle(self) -> float:
        """Return the value that means 100% where none was stated. Refuse what is no reflectance."""
        found = 1.0
        if self._peaks:
            peaks, means = np.concatenate(self._peaks), np.concatenate(self._means)
            found = _full_scale(self._name, peaks, means, named=self._named)
            if found > 1 and self._visible_peak <= FACTOR_PEAK:
                raise InputError(
                    f"{self._name} looks like factors in the visible, and like percent outside it. "
                    "Say which with --scale percent or --scale factor."
                )
        for stated, lowest in self._lowest.items():
            if lowest.value < LOWEST * (stated or found):
                raise InputError(
                    f"{self._name}: {lowest.sample_id!r} has the value {lowest.value:g}, which is "
                    "no reflectance. Leave a missing value empty."
                )
        return found


def _full_scale(
    name: str, peaks: NDArray[np.float32], means: NDArray[np.float32], *, named: bool
) -> float:
    """Return the value that means 100%, from the peak and mean of a file's spectra.

    Among many pixels, a few may be glints or dead. Among `named` samples, each one counts.
    """
    top = float(peaks.max() if named else np.quantile(peaks, _GLINTS))
    options = "--scale percent or --scale factor"
    if top > 100 * FLUORESCENT:
        raise InputError(
            f"{name} has values up to {top:,.0f}: raw counts or a lamp's power, not reflectance. "
            "If it is scaled reflectance, give the value of 100% with --scale."
        )
    if top <= FLUORESCENT:
        if np.median(means) <= _USUAL_MEAN:
            return 1.0
        raise InputError(
            f"{name}, with values up to {top:.3g}, could be in percent or not. "
            f"Say which with {options}."
        )
    like_factors = np.mean(peaks <= FACTOR_PEAK)
    if named and like_factors > _MIXED_SHARE:
        raise InputError(
            f"{name} seems to mix scales: {like_factors:.0%} of its spectra stay "
            f"under {FACTOR_PEAK}, and others reach {top:.4g}. If all are on one, "
            f"say which with {options}."
        )
    return 100.0

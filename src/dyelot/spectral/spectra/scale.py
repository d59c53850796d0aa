"""Infer whether a file's reflectances are factors (0-1) or percent, when it does not say."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dyelot.errors import InputError
from dyelot.spectral.spectra.noise import MAX_REFLECTANCE, MIN_REFLECTANCE, peak_value

_MAX_MEDIAN_FACTOR = 1.1  # in a file of factors, the median of the spectra's means is no higher
MAX_FACTOR_LIKE_PEAK = 1.2  # a spectrum whose peak is no higher than this looks like factors
_MAX_FACTOR_LIKE_FRACTION = 0.2  # a percent file with more such spectra seems to mix scales
_GLINT_QUANTILE = 0.99  # pixels whose peak is above this quantile may be specular highlights
_SAMPLED_ROWS_PER_BLOCK = 2048  # the peak and mean of at most this many spectra are kept


class _LowestValue(NamedTuple):
    """The most negative value in a file, and the sample that has it."""

    value: float
    sample_id: str


class ScaleDetector:
    """Statistics of a file's values, collected block by block, to infer the file's scale."""

    def __init__(self, file_name: str) -> None:
        self._file_name = file_name
        self._has_real_ids = True
        self._visible_peak = 0.0
        self._peaks: list[NDArray[np.float32]] = []
        self._means: list[NDArray[np.float32]] = []
        self._lowest_by_scale: dict[float | None, _LowestValue] = {}  # the key is the stated scale

    def add(
        self,
        values: NDArray[np.float32],
        ids: pl.Series,
        stated_scale: float | None,
        visible: slice,
        *,
        has_real_ids: bool,
    ) -> None:
        """Record what a block of spectra, of shape (n, bands), shows about the file's scale.

        - `stated_scale` is the value that means 100%, if the file or the user gave one. Without it,
          the highest and the mean value of some spectra are kept, to infer the scale from.
        - `visible` selects the visible bands.
        - `has_real_ids` is false for pixels and for rows without ids, among which outliers are
          tolerated. If it is true, the lowest negative value is also kept, to be checked later.
        """
        self._has_real_ids = has_real_ids
        if not len(values):
            return
        if stated_scale is None:
            sample = values[:: len(values) // _SAMPLED_ROWS_PER_BLOCK + 1]
            self._visible_peak = max(self._visible_peak, peak_value(sample[:, visible]))
            self._means.append(np.nanmean(sample, axis=1))
            self._peaks.append(np.nanmax(sample, axis=1))
            # Sampling must not miss the highest value.
            if has_real_ids and len(sample) < len(values):
                self._peaks.append(np.array([np.nanmax(values)]))
        if has_real_ids:
            block_minimum = float(np.nanmin(values))
            lowest_so_far = (
                self._lowest_by_scale[stated_scale].value
                if stated_scale in self._lowest_by_scale
                else 0
            )
            if block_minimum < lowest_so_far:
                row = int(np.nanargmin(values)) // values.shape[1]
                self._lowest_by_scale[stated_scale] = _LowestValue(block_minimum, ids[row])

    def infer_scale(self) -> float:
        """Return the value that means 100% (1 or 100) for the file's spectra with no stated scale.

        Raises `InputError` if the scale is ambiguous, or if the values cannot be reflectances.
        """
        inferred_scale = 1.0
        if self._peaks:
            peaks, means = np.concatenate(self._peaks), np.concatenate(self._means)
            inferred_scale = _infer_full_scale(
                self._file_name, peaks, means, has_real_ids=self._has_real_ids
            )
            if inferred_scale > 1 and self._visible_peak <= MAX_FACTOR_LIKE_PEAK:
                raise InputError(
                    f"{self._file_name} has an unclear reflectance scale: its values look like "
                    "factors (0-1) at visible wavelengths, but like percent at other wavelengths. "
                    "Give the scale with --scale percent or --scale factor."
                )
        for stated_scale, lowest in self._lowest_by_scale.items():
            if lowest.value < MIN_REFLECTANCE * (stated_scale or inferred_scale):
                raise InputError(
                    f"{self._file_name}: {lowest.sample_id!r} has the value {lowest.value:g}, "
                    "which is too far below zero to be a reflectance. If it marks a missing "
                    "measurement, leave the value empty instead."
                )
        return inferred_scale


def _infer_full_scale(
    file_name: str, peaks: NDArray[np.float32], means: NDArray[np.float32], *, has_real_ids: bool
) -> float:
    """Return 1 for factors or 100 for percent, from the peak and the mean of each spectrum.

    Raises `InputError` if the scale is ambiguous, mixed or too large. Every spectrum counts if
    `has_real_ids` is true. For pixels and rows without ids, outliers are ignored, as they may be
    highlights or dead pixels.
    """
    highest = float(peaks.max() if has_real_ids else np.quantile(peaks, _GLINT_QUANTILE))
    options = "--scale percent or --scale factor"
    if highest > 100 * MAX_REFLECTANCE:
        raise InputError(
            f"{file_name} has values up to {highest:,.0f}, which look like raw counts or a lamp's "
            "power, not reflectance. If they are reflectance on another scale, give the value "
            "that means 100% with --scale."
        )
    if highest <= MAX_REFLECTANCE:
        if np.median(means) <= _MAX_MEDIAN_FACTOR:
            return 1.0
        raise InputError(
            f"{file_name} has reflectances up to {highest:.3g}, which could be in percent or not: "
            "they are very low for percent (0-100), but high for factors (0-1). "
            f"Give the scale with {options}."
        )
    factor_like_fraction = np.mean(peaks <= MAX_FACTOR_LIKE_PEAK)
    if has_real_ids and factor_like_fraction > _MAX_FACTOR_LIKE_FRACTION:
        raise InputError(
            f"{file_name} seems to mix scales. {factor_like_fraction:.0%} of its spectra have no "
            f"value above {MAX_FACTOR_LIKE_PEAK}, which suggests factors (0-1), but others reach "
            f"{highest:.4g}, which suggests percent. Convert the spectra to one scale. If they "
            f"already share one, state that scale with {options}."
        )
    return 100.0

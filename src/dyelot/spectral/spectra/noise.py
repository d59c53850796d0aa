"""Detect noise at the ends of a spectrometer's range, and overlaps between its detectors."""

import numpy as np
from numpy.typing import NDArray

from dyelot.spectral.spectra.grids import MIN_BANDS

MAX_REFLECTANCE = 3.0  # the highest reflectance factor that a fluorescent dye reaches
MIN_REFLECTANCE = -0.3  # ordinary noise takes no reflectance factor below this
_RELIABLE_START_NM, _RELIABLE_END_NM = 400, 700  # every colour instrument measures this well
_MIN_JUMP_FRACTION = 0.5  # a step from the previous band above this fraction of a value is a jump
_MAX_SMOOTH_JUMP_RATE = 0.25  # out-of-range values are noise if a larger fraction of them jump
_MAX_DETECTOR_JOINS = 3
_MAX_OVERLAP_FRACTION = 0.2  # of the whole wavelength range


def visible_bands(wavelengths: NDArray[np.float64]) -> slice:
    """Return the slice of ascending `wavelengths` that lies within 400-700 nm.

    If too few bands for a spectrum lie there, the slice covers all the bands.
    """
    start = int(np.searchsorted(wavelengths, _RELIABLE_START_NM))
    stop = int(np.searchsorted(wavelengths, _RELIABLE_END_NM, side="right"))
    return slice(start, stop) if stop - start >= MIN_BANDS else slice(0, len(wavelengths))


def peak_value(values: NDArray[np.float32]) -> float:
    """Return the largest value in an array, ignoring NaNs, or 0 if no value is positive."""
    return float(np.fmax.reduce(values, axis=None, initial=0))


def find_noise(
    values: NDArray[np.float32], visible: slice, full_scale: float | None
) -> NDArray[np.bool_] | None:
    """Return a mask of the impossible reflectances outside the `visible` bands, or None if none.

    `values` has shape (n, bands). `full_scale` is the value that means 100%, or None if unknown.
    With an unknown scale, high values are noise only if they change abruptly from band to band. A
    smooth rise may be real: a black dye in percent can look like factors in visible light, and
    still reflect the infrared.
    """
    if visible == slice(0, values.shape[1]):
        return None
    white = full_scale or (100 if peak_value(values[:, visible]) > MAX_REFLECTANCE else 1)
    impossible = (values > MAX_REFLECTANCE * white) | (values < MIN_REFLECTANCE * white)
    impossible[:, visible] = False
    if full_scale is None and impossible.any():
        steps = np.abs(np.diff(values, axis=1, prepend=values[:, 1:2]))
        jumped = impossible & ((values < 0) | (steps > _MIN_JUMP_FRACTION * values))
        impossible &= (jumped.sum(axis=1) > _MAX_SMOOTH_JUMP_RATE * impossible.sum(axis=1))[:, None]
    return impossible if impossible.any() else None


def find_detector_overlap(wavelengths: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Return a mask of the bands where a detector repeats the range of the previous detector.

    The wavelengths are in the file's order, so they step backwards where the next detector takes
    over. The mask is all False if the backward steps suggest another cause:

    - There are many of them, so the wavelengths are unsorted.
    - One goes a long way back, or the file ends in the repeated range, as with a second scan.
    - The only repeated band is a visible one, which is probably misplaced.
    """
    # Negate a descending scan, so that both directions can be treated alike.
    ascending = wavelengths if wavelengths[-1] > wavelengths[0] else -wavelengths
    backtrack_nm = np.r_[-1, np.maximum.accumulate(ascending)[:-1] - ascending[1:]]
    repeated: NDArray[np.bool_] = backtrack_nm >= 0
    backward_step_count = np.count_nonzero(np.diff(ascending) <= 0)
    is_narrow = backtrack_nm.max() <= _MAX_OVERLAP_FRACTION * np.ptp(ascending)
    is_one_misplaced_band = (
        repeated.sum() == 1 and _RELIABLE_START_NM <= wavelengths[repeated][0] <= _RELIABLE_END_NM
    )
    if (
        backward_step_count <= _MAX_DETECTOR_JOINS
        and is_narrow
        and not is_one_misplaced_band
        and not repeated[-1]
    ):
        return repeated
    return np.zeros_like(repeated)

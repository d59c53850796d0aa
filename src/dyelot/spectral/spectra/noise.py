"""Faults at the ends of a detector's range: noise, and an overlap with the next detector."""

import numpy as np
from numpy.typing import NDArray

from dyelot.spectral.spectra.grids import FEWEST_BANDS

FLUORESCENT = 3.0  # the highest factor that a fluorescent dye reaches
LOWEST = -0.3  # ordinary noise takes no reflectance factor below this
_SOUND_FROM, _SOUND_TO = 400, 700  # nanometres that every colour instrument measures well
_JUMP = 0.5  # a value that differs from the one before by this share of itself has jumped
_JUMPY = 0.25  # impossible values are noise if more than this share of them have jumped
_MOST_JOINS = 3
_WIDEST_OVERLAP = 0.2  # as a share of the whole range


def visible_bands(wavelengths: NDArray[np.float64]) -> slice:
    """Return the visible part of a rising grid, or all of one that has none."""
    start = int(np.searchsorted(wavelengths, _SOUND_FROM))
    stop = int(np.searchsorted(wavelengths, _SOUND_TO, side="right"))
    return slice(start, stop) if stop - start >= FEWEST_BANDS else slice(0, len(wavelengths))


def peak_of(values: NDArray[np.float32]) -> float:
    """Return the highest value that was measured, and at least 0."""
    return float(np.fmax.reduce(values, axis=None, initial=0))


def find_noise(
    values: NDArray[np.float32], visible: slice, full_scale: float | None
) -> NDArray[np.bool_] | None:
    """Mark the values outside the visible that no reflectance could have, if there are any.

    Where the scale is not known, a smooth rise is no noise: black dyes reflect the infrared.
    """
    if visible == slice(0, values.shape[1]):
        return None
    white = full_scale or (100 if peak_of(values[:, visible]) > FLUORESCENT else 1)
    impossible = (values > FLUORESCENT * white) | (values < LOWEST * white)
    impossible[:, visible] = False
    if full_scale is None and impossible.any():
        steps = np.abs(np.diff(values, axis=1, prepend=values[:, 1:2]))
        jumped = impossible & ((values < 0) | (steps > _JUMP * values))
        impossible &= (jumped.sum(axis=1) > _JUMPY * impossible.sum(axis=1))[:, None]
    return impossible if impossible.any() else None


def overlapping(wavelengths: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Mark the bands, in a file's order, where a detector goes over the last one's range again.

    Wavelengths in no order, a second scan, and one stray band in the visible are no overlap.
    """
    rising = wavelengths if wavelengths[-1] > wavelengths[0] else -wavelengths
    behind = np.r_[-1, np.maximum.accumulate(rising)[:-1] - rising[1:]]
    again: NDArray[np.bool_] = behind >= 0
    joins = np.count_nonzero(np.diff(rising) <= 0)
    is_short = behind.max() <= _WIDEST_OVERLAP * np.ptp(rising)
    is_stray = again.sum() == 1 and _SOUND_FROM <= wavelengths[again][0] <= _SOUND_TO
    if joins <= _MOST_JOINS and is_short and not is_stray and not again[-1]:
        return again
    return np.zeros_like(again)

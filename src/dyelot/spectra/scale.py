"""Decide whether a file that does not say holds factors or percent."""

import numpy as np
from numpy.typing import NDArray

from dyelot.errors import InputError

_FLUORESCENT = 3.0  # the highest factor that a fluorescent dye reaches


def full_scale(
    name: str, peaks: NDArray[np.float32], means: NDArray[np.float32], *, named: bool
) -> float:
    """Return the value that means 100%, from the peak and mean of a file's spectra.

    Among many pixels, a few may be glints or dead. Among `named` samples, each one counts.
    """
    top = float(peaks.max() if named else np.quantile(peaks, 0.99))
    advice = "Say which with --scale percent or --scale factor."
    if top > 100 * _FLUORESCENT:
        raise InputError(
            f"{name} has values up to {top:,.0f}: raw counts or a lamp's power, not reflectance. "
            "If it is scaled reflectance, give the value of 100% with --scale."
        )
    if top <= _FLUORESCENT and np.median(means) <= 1.1:
        return 1.0
    if top <= _FLUORESCENT:
        raise InputError(
            f"{name}, with values up to {top:.3g}, could be in percent or not. {advice}"
        )
    if named and np.mean(peaks <= 1.2) > 0.2:
        raise InputError(
            f"{name} seems to mix scales: {np.mean(peaks <= 1.2):.0%} of its spectra stay "
            f"under 1.2, and others reach {top:.4g}. If all are on one, "
            f"{advice[0].lower()}{advice[1:]}"
        )
    return 100.0

"""Recognise and validate wavelength grids, and the column headings that name wavelengths.

A grid is the list of wavelengths at which a spectrum was measured. Each wavelength is a band.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dyelot.arguments import argument_error
from dyelot.errors import InputError

MIN_BANDS = 3
MAX_BANDS = 10_000
_MIN_WAVELENGTH_NM, _MAX_WAVELENGTH_NM = 150, 30_000
_VISIBLE_START_NM, _VISIBLE_END_NM = 380, 780
_BLUE_NM, _RED_NM = 450, 650  # a grid must reach both of these for a colour to be computed
_BAND_HEADING = re.compile(
    r"(?P<prefix>|.*?[^\d.,])"
    r"(?P<number>\d+(?:[.,]\d+)?(?:e[+-]\d\d)?)"
    r"\s*[(\[]?(?:nm|[uµμ]m)?[)\]]?\W*r?\W*",
    re.I,
)
_WAVELENGTH_HEADING = re.compile(
    r"(?:wave.?lengths?|lambda|wv?l|wave|λ|wellenlänge|nm|[uµμ]m|nanomet(?:er|re)s?)"
    r"[\W_]*(?:in )?(?:nm|[uµμ]m|(?:nano|micro)\w+)?[\W_]*\d{0,2}",
    re.I,
)
_MAX_STEP_VARIATION = 0.3  # even steps differ by less than this fraction of the smallest step


def is_wavelength_heading(heading: str) -> bool:
    """Return whether a heading names a column of wavelengths.

    Examples are `Wavelength (nm)`, `[nm]` and `wavelength.1`.
    """
    return bool(_WAVELENGTH_HEADING.fullmatch(heading.lstrip("#([ ")))


def is_evenly_spaced(wavelengths: ArrayLike) -> bool:
    """Return whether numbers are about evenly spaced, as wavelengths are but not reflectances."""
    steps = np.diff(wavelengths)
    return len(steps) > 1 and bool(
        steps.all() and np.ptp(steps) < _MAX_STEP_VARIATION * np.abs(steps).min()
    )


def check_band_count(count: int, file_name: str) -> None:
    """Raise `InputError` if a file has more bands (wavelengths) than the limit."""
    if count > MAX_BANDS:
        raise InputError(
            f"{file_name} has {count:,} bands, over the limit of {MAX_BANDS:,}. Export the "
            "spectra again with a larger step between wavelengths."
        )


def _to_nanometres(values: NDArray[np.float64]) -> NDArray[np.float64] | None:
    """Return wavelengths in nanometres, or None if they are neither nanometres nor micrometres.

    The unit is inferred from the size of the values.
    """
    if not len(values):
        return None
    if _in_wavelength_range(values):
        return values.round(4)
    from_micrometres = values * 1000
    if not _in_wavelength_range(from_micrometres):
        return None
    are_band_numbers = (values % 1 == 0).all()  # such as 1, 2, 3
    return None if are_band_numbers else from_micrometres.round(4)


def _in_wavelength_range(nanometres: NDArray[np.float64]) -> bool:
    """Return whether every value is a plausible wavelength in nanometres."""
    return bool(nanometres.min() >= _MIN_WAVELENGTH_NM and nanometres.max() <= _MAX_WAVELENGTH_NM)


def validate_wavelengths(
    wavelengths: ArrayLike, source_name: str = "the wavelength grid", *, allow_repeats: bool = False
) -> NDArray[np.float64]:
    """Validate wavelengths and return them in nanometres, in their original order.

    Micrometres are converted. Too few, too many or implausible wavelengths raise an `InputError`
    that names `source_name`. A repeated wavelength does too, unless `allow_repeats` is true.
    """
    try:
        values = np.array(wavelengths, np.float64).ravel()
    except (TypeError, ValueError):
        raise argument_error("wavelengths", "an array of numbers", wavelengths) from None
    check_band_count(len(values), source_name)
    if len(values) < MIN_BANDS:
        raise InputError(
            f"{source_name} has too few wavelengths ({len(values)}): "
            f"a spectrum needs at least {MIN_BANDS}"
        )
    grid = _to_nanometres(values)
    if grid is None:
        raise InputError(
            f"{source_name} has wavelengths from {values.min():g} to {values.max():g}, "
            "which are not plausible as either nanometres or micrometres. Wavelengths must lie "
            f"between {_MIN_WAVELENGTH_NM} and {_MAX_WAVELENGTH_NM:,} nm."
        )
    distinct, counts = np.unique(grid, return_counts=True)
    if counts.max() > 1 and not allow_repeats:
        raise InputError(
            f"{source_name} has the wavelength {distinct[counts.argmax()]:g} nm more than once. "
            "Remove or correct the repeated wavelength."
        )
    return grid


def is_wavelength_grid(values: ArrayLike) -> bool:
    """Return whether numbers could be wavelengths: plausible in size, and strictly monotonic."""
    numbers = np.array(values, np.float64).ravel()
    steps = np.diff(numbers)
    return _could_be_wavelengths(numbers) and bool((steps > 0).all() or (steps < 0).all())


def _could_be_wavelengths(numbers: NDArray[np.float64]) -> bool:
    """Return whether there are enough numbers for a spectrum, all of a wavelength's size."""
    return len(numbers) >= MIN_BANDS and _to_nanometres(numbers) is not None


def group_band_headings(headings: Sequence[str]) -> dict[str, dict[int, float]]:
    """Find the headings that name a wavelength, such as `400`, `SCI 400` or `0,4 µm`.

    Returns `{prefix: {column index: wavelength as written}}`, where the prefix is the text before
    the number, in upper case. The largest group comes first. A group is left out if its numbers
    could not be the wavelengths of a spectrum.
    """
    groups: dict[str, dict[int, float]] = defaultdict(dict)
    for position, heading in enumerate(headings):
        if match := _BAND_HEADING.fullmatch(heading.strip()):
            prefix = match["prefix"].strip(" _-").upper()
            groups[prefix][position] = float(match["number"].replace(",", "."))
    largest_first = sorted(groups, key=lambda prefix: -len(groups[prefix]))
    return {
        prefix: groups[prefix]
        for prefix in largest_first
        if _could_be_wavelengths(np.array(list(groups[prefix].values())))
    }


def find_band_headings(headings: Sequence[str]) -> dict[int, float]:
    """Return `{column index: wavelength as written}` for the headings that name wavelengths.

    If the headings have several prefixes, such as `SCI 400` and `SCE 400`, only the largest group
    is returned. The result is empty if the table has no such headings.
    """
    return next(iter(group_band_headings(headings).values()), {})


def covers_visible_range(wavelengths: NDArray[np.float64]) -> bool:
    """Return whether ascending wavelengths (nm) cover enough visible light to compute a colour."""
    visible_count = np.count_nonzero(
        (wavelengths >= _VISIBLE_START_NM) & (wavelengths <= _VISIBLE_END_NM)
    )
    return bool(wavelengths[0] <= _BLUE_NM and wavelengths[-1] >= _RED_NM and visible_count >= 3)

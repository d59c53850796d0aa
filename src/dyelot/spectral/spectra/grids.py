"""Wavelengths as files spell them."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dyelot.errors import InputError

FEWEST_BANDS = 3
MOST_BANDS = 10_000
_SHORTEST, _LONGEST = 150, 30_000  # nanometres
VISIBLE_FROM, VISIBLE_TO = 380, 780
_BLUE, _RED = 450, 650  # a range that does not reach both has no colour to speak of
_HEADING = re.compile(
    r"(?P<prefix>|.*?[^\d.,])"
    r"(?P<number>\d+(?:[.,]\d+)?(?:e[+-]\d\d)?)"
    r"\s*[(\[]?(?:nm|[uµμ]m)?[)\]]?\W*r?\W*",
    re.I,
)
_WAVELENGTH = re.compile(
    r"(?:wave.?lengths?|lambda|wv?l|wave|λ|wellenlänge|nm|[uµμ]m|nanomet(?:er|re)s?)"
    r"[\W_]*(?:in )?(?:nm|[uµμ]m|(?:nano|micro)\w+)?[\W_]*\d{0,2}",
    re.I,
)
_STEADY = 0.3  # steady steps differ by less than this share of the smallest


def is_wavelength_heading(heading: str) -> bool:
    """Whether a heading is the likes of `Wavelength (nm)`, `[nm]` or `wavelength.1`."""
    return bool(_WAVELENGTH.fullmatch(heading.lstrip("#([ ")))


def is_even(wavelengths: ArrayLike) -> bool:
    """Whether numbers go in steady steps, as wavelengths do and reflectances do not."""
    steps = np.diff(wavelengths)
    return len(steps) > 1 and bool(steps.all() and np.ptp(steps) < _STEADY * np.abs(steps).min())


def check_bands(count: int, name: str) -> None:
    """Refuse a file by its count of bands alone."""
    if count > MOST_BANDS:
        raise InputError(f"{name} has {count:,} bands, over the limit of {MOST_BANDS:,}")


def _scaled(values: NDArray[np.float64]) -> NDArray[np.float64] | None:
    """Return nanometres, if the values are either those or micrometres."""
    if not len(values):
        return None
    if _in_range(values):
        return values.round(4)
    from_micrometres = values * 1000
    if not _in_range(from_micrometres):
        return None
    is_count = (values % 1 == 0).all()  # such as 1, 2, 3
    return None if is_count else from_micrometres.round(4)


def _in_range(nanometres: NDArray[np.float64]) -> bool:
    return bool(nanometres.min() >= _SHORTEST and nanometres.max() <= _LONGEST)


def in_nanometres(
    wavelengths: ArrayLike, name: str = "the grid", *, repeats: bool = False
) -> NDArray[np.float64]:
    """Check wavelengths, and convert them if they are in micrometres. Their order stays."""
    values = np.array(wavelengths, np.float64).ravel()
    check_bands(len(values), name)
    if len(values) < FEWEST_BANDS:
        raise InputError(f"{name} has {len(values)} wavelengths, and a spectrum needs three")
    grid = _scaled(values)
    if grid is None:
        raise InputError(
            f"{name} has wavelengths from {values.min():g} to {values.max():g}, "
            "which are neither nanometres nor micrometres"
        )
    distinct, counts = np.unique(grid, return_counts=True)
    if counts.max() > 1 and not repeats:
        raise InputError(f"{name} has the wavelength {distinct[counts.argmax()]:g} more than once")
    return grid


def is_grid(values: ArrayLike) -> bool:
    """Whether numbers could be wavelengths: in range, and in order."""
    numbers = np.array(values, np.float64).ravel()
    steps = np.diff(numbers)
    return _could_be_bands(numbers) and bool((steps > 0).all() or (steps < 0).all())


def _could_be_bands(numbers: NDArray[np.float64]) -> bool:
    return len(numbers) >= FEWEST_BANDS and _scaled(numbers) is not None


def band_families(headings: Sequence[str]) -> dict[str, dict[int, float]]:
    """Find the headings that name bands, such as `400`, `SCI 400` or `0,4 µm`, by position.

    They are grouped by what stands before the number, the largest group first.
    """
    families: dict[str, dict[int, float]] = defaultdict(dict)
    for position, heading in enumerate(headings):
        if found := _HEADING.fullmatch(heading.strip()):
            prefix = found["prefix"].strip(" _-").upper()
            families[prefix][position] = float(found["number"].replace(",", "."))
    largest_first = sorted(families, key=lambda prefix: -len(families[prefix]))
    return {
        prefix: families[prefix]
        for prefix in largest_first
        if _could_be_bands(np.array(list(families[prefix].values())))
    }


def band_headings(headings: Sequence[str]) -> dict[int, float]:
    """Return the largest of `band_families`, which may be empty."""
    return next(iter(band_families(headings).values()), {})


def has_colour(wavelengths: NDArray[np.float64]) -> bool:
    """Whether a rising grid, in nanometres, covers enough of the visible."""
    visible = np.count_nonzero((wavelengths >= VISIBLE_FROM) & (wavelengths <= VISIBLE_TO))
    return bool(wavelengths[0] <= _BLUE and wavelengths[-1] >= _RED and visible >= 3)

"""Wavelengths as files spell them."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dyelot.errors import InputError

MOST_BANDS = 10_000
_SHORTEST, _LONGEST = 150, 30_000  # nanometres
_HEADING = re.compile(
    r"(|.*?[^\d.,])(\d+(?:[.,]\d+)?(?:e[+-]\d\d)?)\s*[(\[]?(?:nm|[uµμ]m)?[)\]]?\W*r?\W*", re.I
)


def check_bands(count: int, name: str) -> None:
    """Refuse a file by its count of bands alone."""
    if count > MOST_BANDS:
        raise InputError(f"{name} has {count:,} bands, over the limit of {MOST_BANDS:,}")


def _scaled(values: NDArray[np.float64]) -> NDArray[np.float64] | None:
    for unit in (1, 1000):
        if len(values) and values.min() * unit >= _SHORTEST and values.max() * unit <= _LONGEST:
            whole = unit > 1 and (values % 1 == 0).all()  # 1, 2, 3: a count, not micrometres
            return None if whole else (values * unit).round(4)
    return None


def in_nanometres(wavelengths: ArrayLike, name: str = "the grid") -> NDArray[np.float64]:
    """Check wavelengths, and convert them if they are in micrometres. Their order stays."""
    values = np.array(wavelengths, np.float64).ravel()
    check_bands(len(values), name)
    if len(values) < 3:
        raise InputError(f"{name} has {len(values)} wavelengths, and a spectrum needs three")
    if (grid := _scaled(values)) is None:
        raise InputError(
            f"{name} has wavelengths from {values.min():g} to {values.max():g}, "
            "which are neither nanometres nor micrometres"
        )
    distinct, counts = np.unique(grid, return_counts=True)
    if counts.max() > 1:
        raise InputError(f"{name} has the wavelength {distinct[counts.argmax()]:g} more than once")
    return grid


def is_grid(values: ArrayLike) -> bool:
    """Whether numbers could be wavelengths: in range, and in order."""
    numbers = np.array(values, np.float64).ravel()
    steps = np.diff(numbers)
    return (
        len(numbers) >= 3
        and _scaled(numbers) is not None
        and bool((steps > 0).all() or (steps < 0).all())
    )


def band_families(headings: Sequence[str]) -> dict[str, dict[int, float]]:
    """Find the headings that name bands, such as `400`, `SCI 400` or `0,4 µm`, by position.

    They are grouped by what stands before the number, the largest group first.
    """
    families: dict[str, dict[int, float]] = defaultdict(dict)
    for position, heading in enumerate(headings):
        if found := _HEADING.fullmatch(heading.strip()):
            families[found[1].strip(" _-").upper()][position] = float(found[2].replace(",", "."))
    plausible = [
        (name, f)
        for name, f in families.items()
        if len(f) >= 3 and _scaled(np.array([*f.values()])) is not None
    ]
    return dict(sorted(plausible, key=lambda entry: -len(entry[1])))


def band_headings(headings: Sequence[str]) -> dict[int, float]:
    """Return the largest of `band_families`, which may be empty."""
    return next(iter(band_families(headings).values()), {})

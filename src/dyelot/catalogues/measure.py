"""What a worker process does with photos. It needs neither Polars nor Prefect."""

import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from dyelot.errors import PhotoError, Reason
from dyelot.images.decode import read_photo
from dyelot.settings import PaletteSettings

SLICE_SECONDS = 0.5  # a worker reports back this often: the most work that a crash can lose
# These may pass without the photo changing, so the next run tries again.
_PASSING = (Reason.CRASHED, Reason.UNSUPPORTED)


class PhotoRun(NamedTuple):
    """What holds for every photo of a run."""

    palette: PaletteSettings
    recipe: str
    known: Path
    """A sorted `.npy` of the keys that have a result already."""


class Sighting(NamedTuple):
    """A photo to measure."""

    location: str
    far: bool
    """Whether it must be downloaded."""
    stamp: str | None = None
    """A local file's state now, or a remote one's when it was last seen."""
    key: bytes | None = None
    """What a remote one was then."""


class Outcome(NamedTuple):
    """What became of one photo."""

    key: bytes | None
    """The hash of its content and the recipe, unless it failed in a way that may pass."""
    reason: str | None = None
    detail: str | None = None
    colours: tuple[tuple[Any, ...], ...] = ()
    """Its rows of the `colours` log. There are none if the key was known."""


def key_of(data: bytes, recipe: str) -> bytes:
    """Hash a photo's content with the recipe."""
    return xxhash.xxh3_128_digest(data, seed=int(recipe, 16))


def measure_slice(order: PhotoRun, photos: list[str | bytes]) -> list[Outcome]:
    """Measure photos, given as paths or content, from the first on, until time is up."""
    known = np.load(order.known, mmap_mode="r") if order.known.exists() else np.empty(0, "S16")
    known = np.asarray(known)
    deadline = time.monotonic() + SLICE_SECONDS
    outcomes = []
    for photo in photos:
        outcomes.append(_measure(order, photo, known))
        if time.monotonic() > deadline:
            break
    return outcomes


def _measure(order: PhotoRun, photo: str | bytes, known: NDArray[np.bytes_]) -> Outcome:
    from dyelot.palettes.extract import analyse  # numba: only workers pay for it

    try:
        data = photo if isinstance(photo, bytes) else read_photo(photo)
    except PhotoError as error:
        return Outcome(None, error.reason.value, error.detail)
    key = key_of(data, order.recipe)
    place = int(known.searchsorted(key))
    if known[place : place + 1].tobytes() == key:
        return Outcome(key)
    try:
        *_, evidence, palette = analyse(data, order.palette)
    except PhotoError as error:
        if error.reason in _PASSING:
            return Outcome(None, error.reason.value, error.detail)
        return Outcome(key, colours=((key, 1, error.reason.value, error.detail, *[None] * 12),))
    flags = " ".join(palette.flags)
    main = [(c.family, c.hex) for c in palette.colours].index((palette.family, palette.hex))
    rows = tuple(
        (
            *(key, i + 1, None, None, flags, palette.multicolour, i == main),
            *(c.share, c.hex, *c.lab, c.family, c.shade, c.name, evidence[i].tobytes()),
        )
        for i, c in enumerate(palette.colours)
    )
    return Outcome(key, colours=rows)

"""What a worker process does with photos. It needs neither Polars nor Prefect."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from dyelot.errors import PhotoError, Reason
from dyelot.photos.images.decode import read_photo
from dyelot.settings import PaletteSettings

if TYPE_CHECKING:
    from dyelot.photos.palettes.extract import Measurement, Palette

SLICE_SECONDS = 0.5  # a worker reports back this often: the most work that a crash can lose
KEY_BYTES = 16
# These may pass without the photo changing, so the next run tries again.
_PASSING = (Reason.CRASHED, Reason.UNSUPPORTED)


class MeasureOptions(NamedTuple):
    """What holds for every photo of a run."""

    palette: PaletteSettings
    measured: Path
    """A sorted `.npy` of the keys that have a result under this recipe already."""
    pictured: Path
    """The same of those that have a thumbnail."""


class PhotoLocation(NamedTuple):
    """A photo to measure."""

    location: str
    is_remote: bool
    """Whether it must be downloaded."""
    stamp: str | None = None
    """A local file's state now, or a remote one's when it was last seen."""
    key: bytes | None = None
    """What it was when last seen in that state."""
    secret: bool = False
    """Whether its URL cannot be kept, so that a thumbnail must be made now or never."""
    fresh_days: int | None = None
    """For how long its host last said that it would not change."""


class PhotoContent(NamedTuple):
    """A photo as a worker gets it."""

    photo: str | bytes
    """Its path, or its bytes."""
    wants_thumbnail: bool


class ColourRow(NamedTuple):
    """One colour of a photo, for the logs of colours and of names."""

    key: bytes
    rank: int = 1
    reason: str | None = None
    detail: str | None = None
    flags: str | None = None
    multicolour: bool | None = None
    share: float | None = None
    hex: str | None = None
    lab_l: float | None = None
    lab_a: float | None = None
    lab_b: float | None = None
    pattern: str | None = None
    evidence: bytes | None = None
    family: str | None = None
    shade: str | None = None
    name: str | None = None
    main: bool | None = None
    confidence: float | None = None


class PhotoOutcome(NamedTuple):
    """What became of one photo."""

    key: bytes | None
    """The hash of its content, unless it failed in a way that may pass."""
    reason: str | None = None
    detail: str | None = None
    colours: tuple[ColourRow, ...] = ()
    """There are none if the key was known."""
    thumbnail: bytes | None = None


def content_key(data: bytes) -> bytes:
    """Hash a photo's content."""
    return xxhash.xxh3_128_digest(data)


class KeySet:
    """Keys in a sorted `.npy`. A cluster's workers cannot see the file, and find none."""

    def __init__(self, path: Path) -> None:
        self._keys: NDArray[np.bytes_] = np.empty(0, f"S{KEY_BYTES}")
        if path.exists():
            self._keys = np.asarray(np.load(path, mmap_mode="r"))

    def __contains__(self, key: bytes) -> bool:
        place = int(self._keys.searchsorted(key))
        return self._keys[place : place + 1].tobytes() == key


def measure_slice(run: MeasureOptions, photos: list[PhotoContent]) -> list[PhotoOutcome]:
    """Measure photos from the first on, until time is up.

    They are named here too, where the kernels are warm, which spares publishing that.
    """
    from dyelot.photos.palettes.extract import name_palettes  # numba: only workers pay for it

    known = KeySet(run.measured)
    pictured = KeySet(run.pictured)
    deadline = time.monotonic() + SLICE_SECONDS
    outcomes: list[PhotoOutcome] = []
    fresh: dict[int, Measurement] = {}
    for place, (photo, wants_thumbnail) in enumerate(photos):
        outcome, measurement = _measure(photo, run.palette, known)
        if wants_thumbnail and outcome.key and outcome.key not in pictured:
            outcome = outcome._replace(thumbnail=_thumbnail(photo))
        outcomes.append(outcome)
        if measurement:
            fresh[place] = measurement
        if time.monotonic() > deadline:
            break
    for place, palette in zip(fresh, name_palettes([*fresh.values()]), strict=True):
        key = outcomes[place].key
        assert key is not None
        outcomes[place] = outcomes[place]._replace(colours=_rows(key, fresh[place], palette))
    return outcomes


def _measure(
    photo: str | bytes, settings: PaletteSettings, known: KeySet
) -> "tuple[PhotoOutcome, Measurement | None]":
    from dyelot.photos.palettes.extract import measure

    try:
        data = photo if isinstance(photo, bytes) else read_photo(photo)
    except PhotoError as error:
        return PhotoOutcome(None, error.reason.value, error.detail), None
    key = content_key(data)
    if key in known:
        return PhotoOutcome(key), None
    try:
        return PhotoOutcome(key), measure(data, settings)
    except PhotoError as error:
        if error.reason in _PASSING:
            return PhotoOutcome(None, error.reason.value, error.detail), None
        failure = ColourRow(key, reason=error.reason.value, detail=error.detail)
        return PhotoOutcome(key, colours=(failure,)), None


def _thumbnail(photo: str | bytes) -> bytes | None:
    from dyelot.photos.images.thumbnail import thumbnail

    try:
        return thumbnail(photo)
    except PhotoError:
        return None


def _rows(key: bytes, measurement: "Measurement", palette: "Palette") -> tuple[ColourRow, ...]:
    flags = " ".join(palette.flags)
    looks = [(colour.family, colour.hex) for colour in palette.colours]
    main = looks.index((palette.family, palette.hex))
    rows = []
    for i, colour in enumerate(palette.colours):
        light, a, b = colour.lab
        rows.append(
            ColourRow(
                key,
                rank=i + 1,
                flags=flags,
                multicolour=palette.multicolour,
                share=colour.share,
                hex=colour.hex,
                lab_l=light,
                lab_a=a,
                lab_b=b,
                pattern=palette.pattern,
                evidence=None if i else measurement.prediction.evidence.tobytes(),
                family=colour.family,
                shade=colour.shade,
                name=colour.name,
                main=i == main,
                confidence=palette.confidence,
            )
        )
    return tuple(rows)

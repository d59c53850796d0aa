"""Measure photos' palettes in a worker process. This module imports neither Polars nor Prefect."""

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

WORKER_CALL_SECONDS = (
    0.5  # a worker returns results this often, so a crash loses no more work than this
)
KEY_BYTES = 16  # the length of a photo's content hash
# These failures may go away without the photo changing, so they are not cached.
_TRANSIENT_FAILURES = (Reason.CRASHED, Reason.UNSUPPORTED)


class MeasureOptions(NamedTuple):
    """What a worker needs for every photo of a run: the settings, and what is cached already."""

    palette: PaletteSettings
    measured_keys_file: Path | None = None
    """A sorted `.npy` file of the content hashes that already have a result under this recipe."""
    thumbnail_keys_file: Path | None = None
    """A sorted `.npy` file of the content hashes that already have a thumbnail."""


class PhotoLocation(NamedTuple):
    """The path or URL of a photo to measure, with what the cache knows about it."""

    location: str
    is_remote: bool
    """Whether the photo must be downloaded."""
    stamp: str | None = None
    """A local file's current size and times, or a remote file's last validator, such as an ETag."""
    key: bytes | None = None
    """The photo's content hash when it last had that stamp, if the cache has it."""
    secret: bool = False
    """Whether the URL holds secrets and is not stored, so that a thumbnail cannot be made later."""
    fresh_days: int | None = None
    """For how many days the host last said that the photo would not change."""


class PhotoContent(NamedTuple):
    """One photo as it is sent to a worker process."""

    photo: str | bytes
    """The path of a local file, or the downloaded bytes."""
    wants_thumbnail: bool


class ColourRow(NamedTuple):
    """One colour of a photo's palette, as a row for the logs `COLOURS` and `PAST_NAMES`.

    Those logs describe the fields. A photo that failed has one row, with a `reason` and `detail`.
    """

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
    """The result of processing one photo: its colours, a cache hit, or a failure."""

    key: bytes | None
    """The hash of the photo's content. None after a failure that the next run should retry."""
    reason: str | None = None
    """The `Reason` for a failure that will be retried. A cached failure is a row of `colours`."""
    detail: str | None = None
    colours: tuple[ColourRow, ...] = ()
    """The newly measured colours. Empty if the content hash was already in the cache."""
    thumbnail: bytes | None = None


def content_key(data: bytes) -> bytes:
    """Return the 128-bit XXH3 hash of a photo's bytes, which is the photo's key in the cache."""
    return xxhash.xxh3_128_digest(data)


class KeySet:
    """A read-only set of content hashes: a binary search in a sorted, memory-mapped `.npy` file.

    The set is empty if the file does not exist, as on a cluster's workers, which cannot see it.
    """

    def __init__(self, path: Path | None) -> None:
        """Memory-map a sorted file of content hashes. The set is empty if the file is missing."""
        self._keys: NDArray[np.bytes_] = np.empty(0, f"S{KEY_BYTES}")
        if path and path.exists():
            self._keys = np.asarray(np.load(path, mmap_mode="r"))

    def __contains__(self, key: bytes) -> bool:
        """Whether the content hash `key` is in the set, by binary search."""
        index = int(self._keys.searchsorted(key))
        return self._keys[index : index + 1].tobytes() == key


def measure_until_deadline(
    options: MeasureOptions, photos: list[PhotoContent]
) -> list[PhotoOutcome]:
    """Measure photos in order until `WORKER_CALL_SECONDS` have passed, and return their outcomes.

    The result may cover only the first few of `photos`. The colours are named here too, because the
    worker has already loaded the numba kernels. That saves the main process from loading them.
    """
    from dyelot.photos.palettes.extract import name_palettes  # only workers import numba

    measured_keys = KeySet(options.measured_keys_file)
    thumbnail_keys = KeySet(options.thumbnail_keys_file)
    deadline = time.monotonic() + WORKER_CALL_SECONDS
    outcomes: list[PhotoOutcome] = []
    measurements: dict[int, Measurement] = {}  # by index in `outcomes`
    for index, (photo, wants_thumbnail) in enumerate(photos):
        outcome, measurement = _measure_photo(photo, options.palette, measured_keys)
        if wants_thumbnail and outcome.key and outcome.key not in thumbnail_keys:
            outcome = outcome._replace(thumbnail=_thumbnail_or_none(photo))
        outcomes.append(outcome)
        if measurement:
            measurements[index] = measurement
        if time.monotonic() > deadline:
            break
    for index, palette in zip(measurements, name_palettes([*measurements.values()]), strict=True):
        key = outcomes[index].key
        assert key is not None
        outcomes[index] = outcomes[index]._replace(
            colours=_colour_rows(key, measurements[index], palette)
        )
    return outcomes


def _measure_photo(
    photo: str | bytes, settings: PaletteSettings, measured_keys: KeySet
) -> "tuple[PhotoOutcome, Measurement | None]":
    """Read, hash and measure one photo. The measurement is None for a cache hit or a failure.

    The outcome's `key` is the photo's content hash. A failure that may be temporary, such as an
    unreadable file, gets no key, so that the next run tries again. Any other failure is returned as
    a row for the cache, so that the same content is not tried again.
    """
    from dyelot.photos.palettes.extract import measure_photo

    try:
        data = photo if isinstance(photo, bytes) else read_photo(photo)
    except PhotoError as error:
        return PhotoOutcome(None, error.reason.value, error.detail), None
    key = content_key(data)
    if key in measured_keys:
        return PhotoOutcome(key), None
    try:
        return PhotoOutcome(key), measure_photo(data, settings)
    except PhotoError as error:
        if error.reason in _TRANSIENT_FAILURES:
            return PhotoOutcome(None, error.reason.value, error.detail), None
        failure = ColourRow(key, reason=error.reason.value, detail=error.detail)
        return PhotoOutcome(key, colours=(failure,)), None


def _thumbnail_or_none(photo: str | bytes) -> bytes | None:
    """Return a photo's JPEG thumbnail, or None if the photo cannot be read."""
    from dyelot.photos.images.thumbnail import make_thumbnail

    try:
        return make_thumbnail(photo)
    except PhotoError:
        return None


def _colour_rows(
    key: bytes, measurement: "Measurement", palette: "Palette"
) -> tuple[ColourRow, ...]:
    """Return one log row for each colour of a photo's palette.

    `main` marks the colour that gives the photo its colour family. Only the first row holds
    `evidence`, the family classifier's raw output for the photo.
    """
    flags = " ".join(palette.flags)
    families_and_hexes = [(colour.family, colour.hex) for colour in palette.colours]
    main_index = families_and_hexes.index((palette.family, palette.hex))
    rows = []
    for i, colour in enumerate(palette.colours):
        lightness, a, b = colour.lab
        rows.append(
            ColourRow(
                key,
                rank=i + 1,
                flags=flags,
                multicolour=palette.multicolour,
                share=colour.share,
                hex=colour.hex,
                lab_l=lightness,
                lab_a=a,
                lab_b=b,
                pattern=palette.pattern,
                evidence=None if i else measurement.prediction.evidence.tobytes(),
                family=colour.family,
                shade=colour.shade,
                name=colour.name,
                main=i == main_index,
                confidence=palette.confidence,
            )
        )
    return tuple(rows)

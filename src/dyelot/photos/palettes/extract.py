"""A photo in, its palette out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, chain
from typing import Literal, NamedTuple

import numpy as np

from dyelot.colour.naming.colours import name_colours
from dyelot.colour.naming.shop import as_confidence, votes_of
from dyelot.colour.spaces import lab_to_hex
from dyelot.numeric.clustering import Floats
from dyelot.photos.images.sample import (
    MIN_DECODED_SIDE,
    Photo,
    Sample,
    sample_photo,
    sharp_edge_mask,
)
from dyelot.photos.masks.find import Product, find_product
from dyelot.photos.palettes.classifier import Prediction, classify
from dyelot.photos.palettes.dyes import cluster_by_dye
from dyelot.photos.palettes.mahalanobis import cluster_by_mahalanobis
from dyelot.photos.palettes.segments import Segments, is_multicolour
from dyelot.photos.palettes.window import window_on
from dyelot.photos.palettes.wsm import cluster_by_sort_means
from dyelot.settings import Method, PaletteSettings

_LAB_DECIMALS = 2
# Where brightness jumps at this share of the product, its pattern is too fine for the
# usual decoding, which would mix its colours. It is then decoded again, larger.
_FINE_SHARE = 0.5

METHODS: dict[Method, Callable[[Sample, Product, int | None], Segments]] = {
    "dyes": cluster_by_dye,
    "wsm": cluster_by_sort_means,
    "mahalanobis": cluster_by_mahalanobis,
}


@dataclass(frozen=True, slots=True)
class Colour:
    """One colour of a palette. `lab` is CIELAB under D65 and the 2° observer."""

    hex: str
    lab: tuple[float, float, float]
    share: float
    family: str
    shade: str
    name: str


@dataclass(frozen=True, slots=True)
class Palette:
    """A product's colours by falling share, and the family that a buyer would file it under."""

    family: str
    shade: str
    hex: str
    multicolour: bool
    colours: tuple[Colour, ...]
    flags: tuple[str, ...]
    confidence: float
    """The chance that a retailer which dyelot has never seen files it under `family`."""
    pattern: str


class Measurement(NamedTuple):
    """What the store keeps of a photo: its colours by falling share, as yet without names."""

    codes: list[str]
    lab: Floats
    shares: list[float]
    prediction: Prediction
    multicolour: bool
    flags: tuple[str, ...]


class Analysis(NamedTuple):
    """A palette with every step that led to it."""

    sample: Sample
    product: Product
    segments: Segments
    palette: Palette


def extract_palette(
    photo: Photo,
    *,
    method: Method = "dyes",
    colours: int | Literal["auto"] = "auto",
    keep_background: bool = False,
) -> Palette:
    """Return the palette of the product in a photo.

    `photo` is a path, a file's bytes, a Pillow image, or an sRGB array of shape (height, width)
    or (height, width, 1 to 4): integers from 0 to 255, `uint16`, or floats from 0 to 1.

    Guarantees:

    - The same photo and options always give the same palette.
    - There is at least one colour, and never more than `colours`.
    - Shares are positive, fall from first to last, and sum to 1.
    - The palette's family, shade and hex are those of one of its colours.
    - A colour's family, shade and name never contradict each other.

    Raises `PhotoError` for a photo that cannot be used, and `InputError` for a wrong call.
    """
    return analyse(photo, _settings(str(method), str(colours), bool(keep_background))).palette


@lru_cache(maxsize=16)
def _settings(method: str, colours: int | str, keep_background: bool) -> PaletteSettings:
    return PaletteSettings().override(
        method=method, colours=colours, keep_background=keep_background
    )


def analyse(photo: Photo, settings: PaletteSettings) -> Analysis:
    """Decode, find the product, cluster and name."""
    sample, product, segments = _segment(photo, settings)
    (palette,) = name_palettes([_measurement(sample, product, segments)])
    return Analysis(sample, product, segments, palette)


def measure(photo: Photo, settings: PaletteSettings) -> Measurement:
    """Do all that needs the pixels."""
    return _measurement(*_segment(photo, settings))


def _segment(photo: Photo, settings: PaletteSettings) -> tuple[Sample, Product, Segments]:
    sample = sample_photo(photo)
    product = find_product(sample, keep_background=settings.keep_background)
    half = (
        sample.original_long_side // 2
    )  # JPEG stores colour at half the size, so more would not help
    if half >= 2 * MIN_DECODED_SIDE and _is_finely_patterned(sample, product):
        sample = sample._replace(sharp=sample_photo(photo, min_decoded_side=half).sharp)
    count = None if settings.colours == "auto" else settings.colours
    return sample, product, METHODS[settings.method](sample, product, count)


def _is_finely_patterned(sample: Sample, product: Product) -> bool:
    edges = sharp_edge_mask(sample) & product.core
    return bool(np.count_nonzero(edges) > _FINE_SHARE * np.count_nonzero(product.core))


def _measurement(sample: Sample, product: Product, segments: Segments) -> Measurement:
    return Measurement(
        codes=lab_to_hex(segments.lab),
        lab=segments.lab.round(_LAB_DECIMALS) + 0.0,  # adding zero turns -0.0 into 0.0
        shares=segments.shares.tolist(),
        prediction=classify(window_on(sample, product), segments),
        multicolour=is_multicolour(segments),
        flags=(*product.flags, "bad_profile") if sample.bad_profile else product.flags,
    )


def name_palettes(measurements: Sequence[Measurement]) -> list[Palette]:
    """Name photos by what they show alone. Many at once cost little more than one."""
    if not measurements:
        return []
    starts = [0, *accumulate(len(measurement.codes) for measurement in measurements)]
    lab = np.concatenate([measurement.lab for measurement in measurements])
    shares = [share for measurement in measurements for share in measurement.shares]
    votes = votes_of(np.array([measurement.prediction.evidence for measurement in measurements]))
    names = name_colours(lab, np.array(shares), np.array(starts), votes.argmax(axis=1))
    codes = chain.from_iterable(measurement.codes for measurement in measurements)
    labs = map(tuple, lab.tolist())
    colours = tuple(map(Colour, codes, labs, shares, names.families, names.shades, names.names))
    confidences = as_confidence(votes.max(axis=1)).tolist()
    palettes = []
    for photo, measurement in enumerate(measurements):
        main = colours[names.main[photo]]
        palette = Palette(
            family=main.family,
            shade=main.shade,
            hex=main.hex,
            multicolour=measurement.multicolour,
            colours=colours[starts[photo] : starts[photo + 1]],
            flags=measurement.flags,
            confidence=confidences[photo],
            pattern=measurement.prediction.pattern,
        )
        palettes.append(palette)
    return palettes

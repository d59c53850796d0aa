"""Extract the palette of the product in a photo: decode, segment, cluster, classify and name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, chain
from typing import Literal, NamedTuple

import numpy as np

from dyelot.colour.naming.palette_names import name_palette_colours
from dyelot.colour.naming.shop_model import as_confidence, family_probabilities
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
from dyelot.photos.palettes.classifier import Prediction, classify_product
from dyelot.photos.palettes.dyes import cluster_by_dye
from dyelot.photos.palettes.mahalanobis import cluster_by_mahalanobis
from dyelot.photos.palettes.segments import Segments, is_multicolour
from dyelot.photos.palettes.window import product_window
from dyelot.photos.palettes.wsm import cluster_by_sort_means
from dyelot.settings import PaletteMethod, PaletteSettings

_LAB_DECIMALS = 2
# If more than this share of the product lies on sharp edges, its pattern is so fine that the usual
# decoding would mix its colours. The photo is then decoded again at a larger size.
_FINE_PATTERN_EDGE_SHARE = 0.5

METHODS: dict[PaletteMethod, Callable[[Sample, Product, int | None], Segments]] = {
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
    """A product's colours in descending order of share, and the colour family of the product."""

    family: str
    shade: str
    hex: str
    multicolour: bool
    colours: tuple[Colour, ...]
    flags: tuple[str, ...]
    confidence: float
    """The probability that a retailer unknown to dyelot would file the product under `family`."""
    pattern: str


class Measurement(NamedTuple):
    """What the store keeps of a photo: its unnamed colours, in descending order of share."""

    hex_codes: list[str]
    lab: Floats
    shares: list[float]
    prediction: Prediction
    multicolour: bool
    flags: tuple[str, ...]


class Analysis(NamedTuple):
    """A palette together with the intermediate results from which it was computed."""

    sample: Sample
    product: Product
    segments: Segments
    palette: Palette


def extract_palette(
    photo: Photo,
    *,
    method: PaletteMethod = "dyes",
    colours: int | Literal["auto"] = "auto",
    keep_background: bool = False,
) -> Palette:
    """Return the palette of the product in a photo.

    `photo` is a path, a file's bytes, a Pillow image, or an sRGB array of shape (height, width)
    or (height, width, 1 to 4): integers from 0 to 255, `uint16`, or floats from 0 to 1.

    Guarantees:

    - The same photo and options always give the same palette.
    - There is at least one colour, and never more than `colours`.
    - Shares are positive, are in descending order, and sum to 1.
    - The palette's family, shade and hex are those of one of its colours.
    - A colour's family, shade and name never contradict each other.

    Raises `PhotoError` for a photo that cannot be used, and `InputError` for an invalid argument.
    """
    # Passed as text, any argument can be a key of the cache. The settings parse the text.
    settings = _palette_settings(str(method), str(colours), str(keep_background))
    return analyse_photo(photo, settings).palette


@lru_cache(maxsize=16)
def _palette_settings(method: str, colours: str, keep_background: str) -> PaletteSettings:
    """Validate the options of `extract_palette`, and return them as `PaletteSettings`.

    Each option is passed as text, such as "3" or "False", so that it can be a key of the cache.
    """
    return PaletteSettings().override(
        method=method, colours=colours, keep_background=keep_background
    )


def analyse_photo(photo: Photo, settings: PaletteSettings) -> Analysis:
    """Extract a photo's named palette, and return it with the intermediate results."""
    sample, product, segments = _segment_photo(photo, settings)
    (palette,) = name_palettes([_build_measurement(sample, product, segments)])
    return Analysis(sample, product, segments, palette)


def measure_photo(photo: Photo, settings: PaletteSettings) -> Measurement:
    """Measure a photo's colours and classify its product, without naming the colours.

    This covers every step that needs the pixels. `name_palettes` names the colours afterwards.
    """
    return _build_measurement(*_segment_photo(photo, settings))


def _segment_photo(photo: Photo, settings: PaletteSettings) -> tuple[Sample, Product, Segments]:
    """Decode a photo, find the product, and cluster its colours with the configured method.

    A large photo of a fine pattern, such as thin stripes, is decoded again at a higher resolution,
    so that the pattern's colours do not blend. Only `sample.sharp`, the copy of the photo whose
    pixels are clustered, is replaced.
    """
    sample = sample_photo(photo)
    product = find_product(sample, keep_background=settings.keep_background)
    # JPEG stores colour at half the resolution, so decoding any larger would not help.
    half_side = sample.original_long_side // 2
    if half_side >= 2 * MIN_DECODED_SIDE and _is_finely_patterned(sample, product):
        sample = sample._replace(sharp=sample_photo(photo, min_decoded_side=half_side).sharp)
    n_colours = None if settings.colours == "auto" else settings.colours
    return sample, product, METHODS[settings.method](sample, product, n_colours)


def _is_finely_patterned(sample: Sample, product: Product) -> bool:
    """Return whether most of the product's pixels lie on sharp edges, as in fine stripes."""
    edges = sharp_edge_mask(sample) & product.core
    return bool(np.count_nonzero(edges) > _FINE_PATTERN_EDGE_SHARE * np.count_nonzero(product.core))


def _build_measurement(sample: Sample, product: Product, segments: Segments) -> Measurement:
    """Return what the store keeps of an analysed photo, as a `Measurement`.

    That is the palette's colours (`segments`), a neural network's prediction of the product's
    colour family and pattern, and any warning flags.
    """
    return Measurement(
        hex_codes=lab_to_hex(segments.lab),
        lab=segments.lab.round(_LAB_DECIMALS) + 0.0,  # adding zero turns -0.0 into 0.0
        shares=segments.shares.tolist(),
        prediction=classify_product(product_window(sample, product), segments),
        multicolour=is_multicolour(segments),
        flags=(*product.flags, "bad_profile") if sample.bad_profile else product.flags,
    )


def name_palettes(measurements: Sequence[Measurement]) -> list[Palette]:
    """Name the colours of measured photos, and return one `Palette` for each photo.

    The names depend only on the photos, and not on what the retailer calls the colours. The work is
    vectorised, so naming many photos takes little longer than naming one photo.
    """
    if not measurements:
        return []
    # All the photos' colours are concatenated. Photo p has the rows `starts[p]:starts[p + 1]`.
    starts = [0, *accumulate(len(measurement.hex_codes) for measurement in measurements)]
    lab = np.concatenate([measurement.lab for measurement in measurements])
    shares = [share for measurement in measurements for share in measurement.shares]
    probabilities = family_probabilities(
        np.array([measurement.prediction.evidence for measurement in measurements])
    )
    names = name_palette_colours(
        lab, np.array(shares), np.array(starts), probabilities.argmax(axis=1)
    )
    hex_codes = chain.from_iterable(measurement.hex_codes for measurement in measurements)
    labs = map(tuple, lab.tolist())
    colours = tuple(map(Colour, hex_codes, labs, shares, names.families, names.shades, names.names))
    confidences = as_confidence(probabilities.max(axis=1)).tolist()
    palettes = []
    for index, measurement in enumerate(measurements):
        # The main colour is the one that best fits the product's predicted colour family.
        main = colours[names.main[index]]
        palette = Palette(
            family=main.family,
            shade=main.shade,
            hex=main.hex,
            multicolour=measurement.multicolour,
            colours=colours[starts[index] : starts[index + 1]],
            flags=measurement.flags,
            confidence=confidences[index],
            pattern=measurement.prediction.pattern,
        )
        palettes.append(palette)
    return palettes

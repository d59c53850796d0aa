"""A photo in, its palette out."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.colour.spaces import lab_to_hex
from dyelot.images.sample import Photo, Sample, sample_photo
from dyelot.masks.find import Product, find_product
from dyelot.naming.model import judge, prepare, shipped
from dyelot.naming.textbook import shades_and_names
from dyelot.naming.vocabulary import FAMILIES
from dyelot.palettes.dyes import dyes
from dyelot.palettes.evidence import gather_evidence
from dyelot.palettes.mahalanobis import mahalanobis
from dyelot.palettes.segments import Segments, is_multicolour
from dyelot.palettes.wsm import wsm
from dyelot.settings import Method, PaletteSettings

METHODS: dict[Method, Callable[[Sample, Product, int | None], Segments]] = {
    "dyes": dyes,
    "wsm": wsm,
    "mahalanobis": mahalanobis,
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


class Analysis(NamedTuple):
    """A palette with every step that led to it."""

    sample: Sample
    product: Product
    segments: Segments
    evidence: NDArray[np.float16]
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
    sample = sample_photo(photo)
    product = find_product(sample, keep_background=settings.keep_background)
    count = None if settings.colours == "auto" else settings.colours
    segments = METHODS[settings.method](sample, product, count)
    evidence = gather_evidence(sample, product, segments)
    families, (main,), _ = judge(shipped(), prepare(evidence), np.array([0, len(evidence)]))
    colours = tuple(
        Colour(code, (light, a, b), share, FAMILIES[family], shade, name)
        for code, (light, a, b), share, family, shade, name in zip(
            lab_to_hex(segments.lab),
            (segments.lab.round(2) + 0.0).tolist(),
            segments.shares.tolist(),
            families.tolist(),
            *shades_and_names(segments.lab, families),
            strict=True,
        )
    )
    flags = product.flags + ("bad_profile",) * sample.bad_profile
    own = colours[main]
    palette = Palette(own.family, own.shade, own.hex, is_multicolour(segments), colours, flags)
    return Analysis(sample, product, segments, evidence, palette)

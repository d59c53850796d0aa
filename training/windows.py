"""Labelled photos, real and made up, as the family network is shown them."""

from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from dyelot.colour.naming.textbook import family_distances, textbook_families
from dyelot.colour.naming.vocabulary import FAMILIES, PATTERNS, SHADES
from dyelot.colour.spaces import hex_to_lab, lab_to_srgb, srgb_to_lab
from dyelot.photos.images.sample import Photo, sample_photo
from dyelot.photos.masks.find import find_product
from dyelot.photos.palettes.window import window_on
from training import clutter, scenes
from training.dyeing import Rng, dye, pale, weave
from training.scenes import Scene
from training.sources import Listed

NONE = -1
FORMS = 3  # of each photo: as it is, saved again, and cluttered
TEXTBOOK, WOVEN = "textbook", "woven"  # the sources of made-up photos
_TEXTBOOK_PHOTOS, _WOVEN_PHOTOS = 4000, 4000
_STRAY_BY_CHROMA = 0.06  # a dye strays from its example by one Lab unit, plus this of its chroma

# H&M's patterns. The others, such as lace or a print on the chest, are none of ours for sure.
PATTERN_OF = {
    **dict.fromkeys(("Solid", "Melange", "Denim", "Chambray", "Slub", "Neps"), "solid"),
    **{"Stripe": "stripes", "Check": "checks", "Argyle": "checks", "Colour blocking": "block"},
    **dict.fromkeys(("All over pattern", "Dot"), "print"),
}


class Windows(NamedTuple):
    """A row a photo."""

    pictures: NDArray[np.float16]
    """Shape (photos, `FORMS`, height, width, channels)."""
    families: NDArray[np.intp]
    patterns: NDArray[np.intp]
    sources: NDArray[np.str_]
    """A set of photos, `TEXTBOOK` or `WOVEN`."""
    styles: NDArray[np.str_]


def _window(photo: Photo) -> NDArray[np.float16]:
    sample = sample_photo(photo)
    return window_on(sample, find_product(sample)).transpose(1, 2, 0).astype(np.float16)


def saved_again(photo: Image.Image, scale: float, quality: int) -> bytes | Image.Image:
    """Return a photo at another size, as a JPEG unless it has alpha."""
    resized = ImageOps.scale(photo, scale, Image.Resampling.LANCZOS)
    return resized if photo.mode == "RGBA" else scenes.as_jpeg(resized, quality)


def opened(listed: Listed) -> Image.Image:
    """Return a retailer's photo in RGB, or RGBA."""
    photo = Image.open(listed.path)
    return photo.convert("RGBA" if photo.has_transparency_data else "RGB")


def with_clutter(photo: Image.Image, kind: clutter.Kind, rng: Rng) -> Image.Image:
    """Put one of `clutter.OVER` on a real photo, whose goods are taken to be in the middle."""
    parts = np.zeros(photo.size[::-1], np.uint8)
    parts[photo.height // 5 : -photo.height // 5, photo.width // 4 : -photo.width // 4] = (
        scenes.GOODS
    )
    return kind(Scene(photo, parts), rng).photo


def _forms(photo: Image.Image, rng: Rng) -> NDArray[np.float16]:
    again = saved_again(photo, rng.uniform(0.6, 1.3), int(rng.integers(65, 92)))
    cluttered = with_clutter(photo, rng.choice(list(clutter.OVER)), rng)
    return np.stack([_window(form) for form in (photo, again, saved_again(cluttered, 1, 90))])


def _number(name: str, names: tuple[str, ...]) -> int:
    return names.index(name) if name in names else NONE


def _real_row(listed: Listed, seed: int) -> tuple:
    """Return a retailer's photo as a row of `Windows`."""
    family = _number(listed.family, FAMILIES)
    pattern = _number(PATTERN_OF.get(listed.pattern, ""), PATTERNS)
    forms = _forms(opened(listed), np.random.default_rng(seed))
    return forms, family, pattern, listed.set, listed.style


def _made_of(cloth: NDArray[np.float32], cutouts: list[Image.Image], rng: Rng) -> Image.Image:
    """Photograph cloth as a swatch, as drawn goods, or as one of the plain `cutouts`."""
    kind = rng.random()
    if kind < 0.15:
        return scenes.picture_of(cloth)
    if kind < 0.55 or not cutouts:
        goods = scenes.drawn_goods(rng, cloth)
    else:
        goods = scenes.dyed_anew(
            cutouts[rng.integers(len(cutouts))].resize(cloth.shape[1::-1]), cloth
        )
    return scenes.laid_out(goods, scenes.backdrop(scenes.any_size(rng), rng), rng).photo


def _textbook_colours(rng: Rng) -> NDArray[np.float64]:
    """Draw the shades' examples, colours near them, and any colours whose family is plain."""
    known = hex_to_lab([code for shade in SHADES for code in shade.examples])
    lab = known[rng.integers(len(known), size=_TEXTBOOK_PHOTOS)]
    stray = rng.integers(2, size=len(lab)) * (1 + _STRAY_BY_CHROMA * np.hypot(*lab.T[1:]))
    lab += rng.normal(size=lab.shape) * stray[:, None]
    others = srgb_to_lab(rng.integers(0, 256, (_TEXTBOOK_PHOTOS // 3, 3)))
    nearest, second = np.sort(family_distances(others), axis=1).T[:2]
    return np.vstack([lab, others[second > 2 * nearest]])


def _textbook_rows() -> list[tuple]:
    """Draw goods in textbook colours. They hold the network where real photos are few."""
    rng, rows = np.random.default_rng(0), []
    lab = _textbook_colours(rng)
    for colour, family in zip(lab_to_srgb(lab), textbook_families(lab).tolist(), strict=True):
        cloth = weave("solid", colour, (160, 200), rng)
        pattern = "solid"
        if rng.random() < 0.25:  # a lesser part in another colour does not name the item
            lines = cloth if rng.random() < 0.5 else cloth.transpose(1, 0, 2)
            lines[:: rng.choice([1, -1])][: int(rng.uniform(0.1, 0.38) * len(lines))] = dye(rng)
            pattern = ""
        forms = _forms(_made_of(cloth, [], rng), rng)
        rows.append((forms, family, _number(pattern, PATTERNS), TEXTBOOK, TEXTBOOK))
    return rows


def _woven_rows(plain_cutouts: list[Image.Image]) -> list[tuple]:
    """Make goods of each pattern, since few real ones have checks or blocks."""
    rng, rows = np.random.default_rng(1), []
    for number in rng.integers(len(PATTERNS), size=_WOVEN_PHOTOS).tolist():
        ground = pale(rng) if rng.random() < 0.1 else dye(rng)
        cloth = weave(PATTERNS[number], ground, (180, 220), rng)
        rows.append((_forms(_made_of(cloth, plain_cutouts, rng), rng), NONE, number, WOVEN, WOVEN))
    return rows


def _plain_cutouts(photos: list[Listed]) -> list[Image.Image]:
    """Cut out some of the garments that H&M calls solid, for their folds."""
    cutouts = []
    for listed in [one for one in photos if one.pattern == "Solid" and one.family == "beige"]:
        photo = opened(listed)
        opacity = Image.fromarray(find_product(sample_photo(photo)).core).convert("L")
        photo.putalpha(opacity.resize(photo.size, Image.Resampling.BILINEAR))
        cutouts.append(photo.crop(photo.getbbox()))
    return cutouts


def gather(photos: list[Listed]) -> Windows:
    """Return a row for each of the photos, and then the made-up ones."""
    with ProcessPoolExecutor() as pool:
        made_up = pool.submit(_textbook_rows), pool.submit(_woven_rows, _plain_cutouts(photos))
        rows = list(pool.map(_real_row, photos, range(len(photos)), chunksize=256))
        rows += [row for future in made_up for row in future.result()]
    return Windows(*map(np.array, zip(*rows, strict=True)))

"""Build the family network's training set: the windows of labelled real and synthetic photos."""

from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from dyelot.colour.naming.reference_colours import family_distances, nearest_families
from dyelot.colour.naming.vocabulary import FAMILIES, PATTERNS, SHADES
from dyelot.colour.spaces import hex_to_lab, lab_to_srgb, srgb_to_lab
from dyelot.photos.images.sample import Photo, sample_photo
from dyelot.photos.masks.find import find_product
from dyelot.photos.palettes.window import product_window
from training import clutter, scenes
from training.dyeing import Rng, make_cloth, random_dye, random_white
from training.scenes import Scene
from training.sources import Listed

NONE = -1
FORMS = 3  # versions of each photo: original, saved again, and cluttered
TEXTBOOK, WOVEN = "textbook", "woven"  # the sources of synthetic photos
_TEXTBOOK_PHOTOS, _WOVEN_PHOTOS = 4000, 4000
# A shade's example is jittered by one Lab unit, plus this share of its chroma.
_JITTER_PER_CHROMA = 0.06

# H&M's pattern labels, mapped to dyelot's. The others, such as lace or a print on the chest, have
# no clear equivalent.
PATTERN_OF = {
    **dict.fromkeys(("Solid", "Melange", "Denim", "Chambray", "Slub", "Neps"), "solid"),
    **{"Stripe": "stripes", "Check": "checks", "Argyle": "checks", "Colour blocking": "block"},
    **dict.fromkeys(("All over pattern", "Dot"), "print"),
}


class Windows(NamedTuple):
    """The family network's training set. Each array has one row for each photo."""

    pictures: NDArray[np.float16]
    """Shape (photos, `FORMS`, height, width, channels)."""
    families: NDArray[np.intp]
    patterns: NDArray[np.intp]
    sources: NDArray[np.str_]
    """The name of the photo's data set, or `TEXTBOOK` or `WOVEN` for a synthetic photo."""
    styles: NDArray[np.str_]


def _window(photo: Photo) -> NDArray[np.float16]:
    """Return the family network's input for a photo, with channels last."""
    sample = sample_photo(photo)
    return product_window(sample, find_product(sample)).transpose(1, 2, 0).astype(np.float16)


def saved_again(photo: Image.Image, scale: float, quality: int) -> bytes | Image.Image:
    """Return a photo rescaled and encoded as JPEG, or only rescaled if it has alpha."""
    resized = ImageOps.scale(photo, scale, Image.Resampling.LANCZOS)
    return resized if photo.mode == "RGBA" else scenes.as_jpeg(resized, quality)


def opened(listed: Listed) -> Image.Image:
    """Open a retailer's photo as RGB, or as RGBA if it has transparency."""
    photo = Image.open(listed.path)
    return photo.convert("RGBA" if photo.has_transparency_data else "RGB")


def with_clutter(photo: Image.Image, kind: clutter.Kind, rng: Rng) -> Image.Image:
    """Add one kind of `clutter.OVER` to a real photo, whose product is assumed to be central."""
    parts = np.zeros(photo.size[::-1], np.uint8)
    parts[photo.height // 5 : -photo.height // 5, photo.width // 4 : -photo.width // 4] = (
        scenes.GOODS
    )
    return kind(Scene(photo, parts), rng).photo


def _augmented_windows(photo: Image.Image, rng: Rng) -> NDArray[np.float16]:
    """Return the windows of a photo's three versions: original, saved again, and cluttered."""
    again = saved_again(photo, rng.uniform(0.6, 1.3), int(rng.integers(65, 92)))
    cluttered = with_clutter(photo, rng.choice(list(clutter.OVER)), rng)
    return np.stack([_window(form) for form in (photo, again, saved_again(cluttered, 1, 90))])


def _index_or_none(name: str, names: tuple[str, ...]) -> int:
    """Return the index of `name` in `names`, or `NONE` if it is not there."""
    return names.index(name) if name in names else NONE


def _real_row(listed: Listed, seed: int) -> tuple:
    """Return a retailer's photo as a row of `Windows`."""
    family = _index_or_none(listed.family, FAMILIES)
    pattern = _index_or_none(PATTERN_OF.get(listed.pattern, ""), PATTERNS)
    forms = _augmented_windows(opened(listed), np.random.default_rng(seed))
    return forms, family, pattern, listed.set, listed.style


def _synthetic_photo(
    cloth: NDArray[np.float32], cutouts: list[Image.Image], rng: Rng
) -> Image.Image:
    """Return a synthetic photo of cloth as a swatch, a drawn product or one of the `cutouts`."""
    kind = rng.random()
    if kind < 0.15:
        return scenes.to_image(cloth)
    if kind < 0.55 or not cutouts:
        goods = scenes.drawn_goods(rng, cloth)
    else:
        goods = scenes.recolour_cutout(
            cutouts[rng.integers(len(cutouts))].resize(cloth.shape[1::-1]), cloth
        )
    return scenes.paste_on_background(
        goods, scenes.random_backdrop(scenes.random_size(rng), rng), rng
    ).photo


def _textbook_colours(rng: Rng) -> NDArray[np.float64]:
    """Return random Lab colours whose family is unambiguous.

    They are the shades' examples, colours near those, and random colours that are much nearer to
    one family than to any other.
    """
    known = hex_to_lab([code for shade in SHADES for code in shade.examples])
    lab = known[rng.integers(len(known), size=_TEXTBOOK_PHOTOS)]
    jitter = rng.integers(2, size=len(lab)) * (1 + _JITTER_PER_CHROMA * np.hypot(*lab.T[1:]))
    lab += rng.normal(size=lab.shape) * jitter[:, None]
    others = srgb_to_lab(rng.integers(0, 256, (_TEXTBOOK_PHOTOS // 3, 3)))
    nearest, second = np.sort(family_distances(others), axis=1).T[:2]
    return np.vstack([lab, others[second > 2 * nearest]])


def _textbook_rows() -> list[tuple]:
    """Return rows of `Windows` for synthetic products in colours whose family is unambiguous.

    They anchor the network in regions of colour space that have few real photos.
    """
    rng, rows = np.random.default_rng(0), []
    lab = _textbook_colours(rng)
    for colour, family in zip(lab_to_srgb(lab), nearest_families(lab).tolist(), strict=True):
        cloth = make_cloth("solid", colour, (160, 200), rng)
        pattern = "solid"
        if rng.random() < 0.25:  # a smaller part in another colour does not change the family
            lines = cloth if rng.random() < 0.5 else cloth.transpose(1, 0, 2)
            lines[:: rng.choice([1, -1])][: int(rng.uniform(0.1, 0.38) * len(lines))] = random_dye(
                rng
            )
            pattern = ""
        forms = _augmented_windows(_synthetic_photo(cloth, [], rng), rng)
        rows.append((forms, family, _index_or_none(pattern, PATTERNS), TEXTBOOK, TEXTBOOK))
    return rows


def _woven_rows(plain_cutouts: list[Image.Image]) -> list[tuple]:
    """Return rows of `Windows` for synthetic patterns, as few real photos have checks or blocks."""
    rng, rows = np.random.default_rng(1), []
    for number in rng.integers(len(PATTERNS), size=_WOVEN_PHOTOS).tolist():
        ground = random_white(rng) if rng.random() < 0.1 else random_dye(rng)
        cloth = make_cloth(PATTERNS[number], ground, (180, 220), rng)
        rows.append(
            (
                _augmented_windows(_synthetic_photo(cloth, plain_cutouts, rng), rng),
                NONE,
                number,
                WOVEN,
                WOVEN,
            )
        )
    return rows


def _plain_cutouts(photos: list[Listed]) -> list[Image.Image]:
    """Cut out the beige garments that H&M labels as solid, to give synthetic cloth real folds."""
    cutouts = []
    for listed in [one for one in photos if one.pattern == "Solid" and one.family == "beige"]:
        photo = opened(listed)
        opacity = Image.fromarray(find_product(sample_photo(photo)).core).convert("L")
        photo.putalpha(opacity.resize(photo.size, Image.Resampling.BILINEAR))
        cutouts.append(photo.crop(photo.getbbox()))
    return cutouts


def gather(photos: list[Listed]) -> Windows:
    """Return the training set: a row for each of `photos`, followed by the synthetic rows."""
    with ProcessPoolExecutor() as pool:
        made_up = pool.submit(_textbook_rows), pool.submit(_woven_rows, _plain_cutouts(photos))
        rows = list(pool.map(_real_row, photos, range(len(photos)), chunksize=256))
        rows += [row for future in made_up for row in future.result()]
    return Windows(*map(np.array, zip(*rows, strict=True)))

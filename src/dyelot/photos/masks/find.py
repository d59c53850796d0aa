"""Find the product in a photo."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.colour.spaces import image_to_lab
from dyelot.photos.images.sample import Sample
from dyelot.photos.masks.network import border_colour, predict_mask
from dyelot.photos.masks.regions import Mask, Planes, outermost, shrink, steepness, without_specks

_SMALLEST_SIDE = 12  # pixels; a smaller picture has no border to speak of
_FLAT = 0.1  # a picture with no steeper pixel is one colour
_SPECK = 0.06  # a piece under this share of the largest is dust, a logo or a caption
_LEAST_CORE = 0.25  # a product with no more than this share in its core is too thin to have one
_SAME_AS_BACKDROP, _LIKE_BACKDROP = 1.0, 8.0  # in each of L, a and b
_PLAIN_BORDER = 0.68  # the share of the border that a plain backdrop has
_BLANK = 0.35  # a mask with this share of it, out to the border, has gone astray
_LEAST_AREA = 12  # pixels; with fewer on sale, the network has found nothing
_FILLS = 0.9  # a product over this share of the picture leaves no backdrop
_ROUGH = 1.5  # the median steepness from which what surrounds a product is a scene
_UNEVEN = 14.0  # and the spread in Lab from which a picture is no mere swatch
_BEHIND_ALPHA = np.array([100, 0, 0], np.float32)  # white, as on a shop's page


class Views(NamedTuple):
    """A sample as the networks need it."""

    lab: Planes
    steep: Planes
    visible: Mask
    border: NDArray[np.float32]
    """The Lab of the picture's border."""


class Product(NamedTuple):
    """Where the product is. Masks have the sample's height and width."""

    mask: Mask
    core: Mask
    """The part of the mask that is safe from mixing with its surroundings."""
    odds: Planes
    """The log odds that each pixel shows it."""
    views: Views
    flags: tuple[str, ...]


def views_of(sample: Sample) -> Views:
    """Convert a sample to Lab, and find its edges."""
    lab = image_to_lab(sample.smooth)
    steep = steepness(lab)
    alpha = sample.alpha
    if alpha is None:
        return Views(lab, steep, np.ones(steep.shape, np.bool_), border_colour(lab))
    visible = alpha > alpha.max() // 2
    if visible.all():
        return Views(lab, steep, visible, border_colour(lab))
    lab[:, ~visible] = _BEHIND_ALPHA[:, None]
    return Views(lab, steep, visible, _BEHIND_ALPHA)


def find_product(sample: Sample, *, keep_background: bool = False) -> Product:
    """Separate the product from its backdrop, its wearer and any clutter. It is never empty."""
    views = views_of(sample)
    if keep_background:
        return _all_that_shows(views, ())
    if min(views.steep.shape) < _SMALLEST_SIDE or views.steep.max() < _FLAT:
        return _all_that_shows(views, ("no_backdrop",) if views.visible.all() else ())

    odds, worn = predict_mask(*views)
    off_border = np.abs(views.lab - views.border[:, None, None]).max(axis=0)
    if not worn and _is_blank(odds > 0, off_border < _SAME_AS_BACKDROP, views.visible):
        odds = off_border - _LIKE_BACKDROP
    found = odds > 0
    mask = without_specks(found & views.visible, _SPECK)
    odds[(found & ~mask) | ~views.visible] = -np.inf
    area = np.count_nonzero(mask)
    if area < _LEAST_AREA or (area > _FILLS * mask.size and not worn):
        return _all_that_shows(views, _flags_without_backdrop(views))
    flags = ("no_backdrop", "busy") if _is_in_scene(views, mask) else ()
    core = _core(mask, off_border > _LIKE_BACKDROP)
    return Product(mask, core, odds, views, (*flags, "person") if worn else flags)


def _is_blank(found: Mask, like_border: Mask, visible: Mask) -> bool:
    """Whether the network has found nothing on a plain backdrop, or much of that backdrop itself.

    It may take goods in a corner for a badge. But what stands alone is the product.
    """
    blank, area = found & like_border, np.count_nonzero(found)
    if area >= _LEAST_AREA and (
        np.count_nonzero(blank) < _BLANK * area or not outermost(blank).any()
    ):
        return False
    return bool(outermost(like_border).mean() > _PLAIN_BORDER and visible.all())


def _all_that_shows(views: Views, flags: tuple[str, ...]) -> Product:
    odds = np.where(views.visible, np.float32(np.inf), np.float32(-np.inf))
    return Product(views.visible, views.visible, odds, views, flags)


def _flags_without_backdrop(views: Views) -> tuple[str, ...]:
    if not views.visible.all():
        return ()
    is_swatch = views.lab.var(axis=(1, 2)).sum() < _UNEVEN**2
    return ("no_backdrop",) if is_swatch else ("no_backdrop", "busy")


def _is_in_scene(views: Views, mask: Mask) -> bool:
    around = views.visible & ~mask
    rough = np.count_nonzero(around & (views.steep > _ROUGH))
    return bool(2 * rough > np.count_nonzero(around) > (1 - _FILLS) * mask.size)


def _core(mask: Mask, is_unlike: Mask) -> Mask:
    """Leave out the rim, and more of it where it is like the backdrop: the mask may have leaked."""
    inside = shrink(mask)
    for core in (shrink(shrink(inside)) | (inside & is_unlike), inside):
        if np.count_nonzero(core) > _LEAST_CORE * np.count_nonzero(mask):
            return core
    return mask

"""Find the product in a photo."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.colour.spaces import image_to_lab
from dyelot.images.sample import Sample
from dyelot.masks.backdrop import SEEN, Backdrop, fit_backdrop
from dyelot.masks.flood import flood
from dyelot.masks.frames import BLUR, inner_picture, within_inset_frame
from dyelot.masks.holes import find_holes, restore_stripes
from dyelot.masks.people import garment_in_scene, garment_on_person
from dyelot.masks.regions import Box, Mask, Planes, bounds, inset, shrink, steepness, without_specks

_SMALLEST_SIDE = 8  # pixels; a smaller picture has no border to speak of
_SPECK = 0.04  # a piece under this share of the largest is dust, a logo or a caption
_VARIED = 14.0  # the spread in Lab above which a picture without a backdrop is no mere swatch
_LARGE_HOLES = 0.05  # holes over this share of the product have ringing and shadows of their own
_LEAST_CORE = 0.25  # a product with no more than this share in its core is too thin to have one
_SAME_BACKDROP = 2.0  # how near in L, a and b the backdrops inside and outside a frame must be
_FILLED = 0.95  # the least share of its box that a photo with rounded corners fills


class Product(NamedTuple):
    """Where the product is. Masks have the sample's height and width."""

    mask: Mask
    core: Mask
    """The part of the mask that is safe from mixing with its surroundings."""
    lab: Planes
    steep: Planes
    backdrop: NDArray[np.float64] | None
    """The backdrop's Lab, where there is one."""
    flags: tuple[str, ...]


class Separation(NamedTuple):
    """A plain backdrop, and all that stands before it."""

    mask: Mask
    backdrop: Backdrop


def find_product(sample: Sample, *, keep_background: bool = False) -> Product:
    """Separate the product from its backdrop and its wearer. The mask is never empty."""
    lab = image_to_lab(sample.smooth)
    steep = steepness(lab)
    alpha = sample.alpha
    visible = np.ones(steep.shape, np.bool_) if alpha is None else alpha > alpha.max() // 2
    if keep_background:
        return Product(visible, visible, lab, steep, None, ())

    if alpha is None or visible.all():
        found = separate(lab, steep)
        if found is None:
            return _without_backdrop(lab, steep, visible)
    else:
        found = _separate_within_bars(lab, steep, visible)
    is_cut_out = found is None
    mask = visible if found is None else found.mask & visible
    backdrop = None if found is None else found.backdrop.colour

    garment = garment_on_person(lab, mask)
    if garment is not None:
        garment &= visible
        if garment.any():
            return Product(garment, _core(garment), lab, steep, backdrop, ("person",))
    return Product(mask, mask if is_cut_out else _core(mask), lab, steep, backdrop, ())


def _without_backdrop(lab: Planes, steep: Planes, whole: Mask) -> Product:
    """A swatch or a close-up is all product. In a scene, the network makes the best of it."""
    busy = min(steep.shape) >= _SMALLEST_SIDE and lab.var(axis=(1, 2)).sum() > _VARIED**2
    if not busy:
        return Product(whole, whole, lab, steep, None, ("no_backdrop",))
    flags: tuple[str, ...] = ("no_backdrop", "busy")
    found = garment_in_scene(lab, steep)
    if found is None:
        return Product(whole, whole, lab, steep, None, flags)
    mask, worn = found
    if worn:
        flags += ("person",)
    return Product(mask, _core(mask), lab, steep, None, flags)


def _core(mask: Mask) -> Mask:
    core = shrink(mask)
    return core if np.count_nonzero(core) > _LEAST_CORE * np.count_nonzero(mask) else mask


def separate(lab: Planes, steep: Planes) -> Separation | None:
    """Return all that stands before a plain backdrop, or None if there is no such backdrop."""
    box = inner_picture(lab)
    found = None if box is None else _separate_within(lab, steep, box)
    if found is None:
        found = _separate(lab, steep)
    if found is None:
        return None
    return _without_inset_frame(lab, steep, found)


def _without_inset_frame(lab: Planes, steep: Planes, found: Separation) -> Separation:
    """Look again within what may be a frame. It is one if the same backdrop goes on inside."""
    box = within_inset_frame(found.mask)
    framed = None if box is None else _separate_within(lab, steep, box)
    if framed is None:
        return found
    apart = np.abs(framed.backdrop.colour - found.backdrop.colour).max()
    return framed if apart < _SAME_BACKDROP else found


def _separate(lab: Planes, steep: Planes) -> Separation | None:
    if min(steep.shape) < _SMALLEST_SIDE:
        return None
    backdrop = fit_backdrop(lab, steep)
    if not backdrop.is_plausible:
        return None
    mask = ~flood(backdrop, steep)
    holes = find_holes(mask, backdrop)
    if holes is not None:
        if np.count_nonzero(holes) > _LARGE_HOLES * np.count_nonzero(mask):
            holes = flood(backdrop, steep, holes)
        mask &= ~holes
    mask, pieces = without_specks(mask, _SPECK)
    if pieces == 0:
        return None
    restore_stripes(mask, lab, in_pieces=pieces > 1)
    return Separation(mask, backdrop)


def _separate_within(lab: Planes, steep: Planes, box: Box) -> Separation | None:
    found = _separate(lab[:, *box].copy(), steep[box].copy())
    if found is None or found.backdrop.cover.min() < SEEN:
        return None
    mask = np.zeros(steep.shape, np.bool_)
    mask[box] = found.mask
    return Separation(mask, found.backdrop)


def _separate_within_bars(lab: Planes, steep: Planes, visible: Mask) -> Separation | None:
    """Transparent bars or rounded corners hold a whole photo, where other alpha is a cut-out."""
    box = bounds(visible)
    inside = visible[box]
    spans_picture = any(np.equal(inside.shape, visible.shape))
    if inside.mean() < _FILLED or not spans_picture or min(inside.shape) <= 2 * BLUR:
        return None
    found = _separate_within(lab, steep, inset(box, BLUR))
    if found is None or not found.backdrop.is_studio:
        return None
    return found if (found.mask & visible).any() else None

"""Find the product in a photo."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.colour.spaces import image_to_lab
from dyelot.images.sample import Sample
from dyelot.masks.backdrop import Backdrop, fit_backdrop
from dyelot.masks.flood import flood
from dyelot.masks.frames import inner_picture, within_inset_frame
from dyelot.masks.holes import find_holes, restore_stripes
from dyelot.masks.people import garment_in_scene, garment_on_person
from dyelot.masks.regions import Box, Mask, Planes, bounds, shrink, steepness, without_specks

_SMALLEST_SIDE = 8  # pixels; a smaller picture has no border to speak of
_SPECK = 0.04  # a piece under this share of the largest is dust, a logo or a caption
_VARIED = 14.0  # the spread in Lab above which a picture without a backdrop is no mere swatch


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


def find_product(sample: Sample, *, keep_background: bool = False) -> Product:
    """Separate the product from its backdrop and its wearer. The mask is never empty."""
    lab = image_to_lab(sample.smooth)
    steep = steepness(lab)
    alpha = sample.alpha
    visible = np.ones(steep.shape, np.bool_) if alpha is None else alpha > alpha.max() // 2
    if keep_background:
        return Product(visible, visible, lab, steep, None, ())
    opaque = alpha is None or visible.all()
    found = separate(lab, steep) if opaque else _separate_within_bars(lab, steep, visible)
    if found is None and opaque:
        return _without_backdrop(lab, steep, visible)
    mask, backdrop = (found[0] & visible, found[1].colour) if found else (visible, None)
    garment = garment_on_person(lab, mask)
    if garment is not None and (garment := garment & visible).any():
        return Product(garment, _core(garment), lab, steep, backdrop, ("person",))
    return Product(mask, _core(mask) if found else mask, lab, steep, backdrop, ())


def _without_backdrop(lab: Planes, steep: Planes, whole: Mask) -> Product:
    """A swatch or a close-up is all product. In a scene, the network makes the best of it."""
    flags: tuple[str, ...] = ("no_backdrop",)
    if min(steep.shape) >= _SMALLEST_SIDE and lab.var(axis=(1, 2)).sum() > _VARIED**2:
        flags += ("busy",)
        if found := garment_in_scene(lab, steep):
            mask, person = found
            return Product(mask, _core(mask), lab, steep, None, flags + ("person",) * person)
    return Product(whole, whole, lab, steep, None, flags)


def _core(mask: Mask) -> Mask:
    core = shrink(mask)
    return core if 4 * np.count_nonzero(core) > np.count_nonzero(mask) else mask


def separate(lab: Planes, steep: Planes) -> tuple[Mask, Backdrop] | None:
    """Return all that stands before a plain backdrop, or None if there is no such backdrop."""
    box = inner_picture(lab)
    found = (box and _separate_within(lab, steep, box)) or _separate(lab, steep)
    if found and (box := within_inset_frame(found[0])):
        framed = _separate_within(lab, steep, box)
        if framed and np.abs(framed[1].colour - found[1].colour).max() < 2:
            return framed
    return found


def _separate(lab: Planes, steep: Planes) -> tuple[Mask, Backdrop] | None:
    if min(steep.shape) < _SMALLEST_SIDE:
        return None
    backdrop = fit_backdrop(lab, steep)
    if not backdrop.is_plausible:
        return None
    mask = ~flood(backdrop, steep)
    if (holes := find_holes(mask, backdrop)) is not None:
        large = 20 * np.count_nonzero(holes) > np.count_nonzero(mask)
        mask &= ~(flood(backdrop, steep, holes) if large else holes)
    mask, pieces = without_specks(mask, _SPECK)
    restore_stripes(mask, lab, in_pieces=pieces > 1)
    return (mask, backdrop) if pieces else None


def _separate_within(lab: Planes, steep: Planes, box: Box) -> tuple[Mask, Backdrop] | None:
    found = _separate(lab[:, *box].copy(), steep[box].copy())
    if found is None or found[1].cover.min() < 0.1:
        return None
    mask = np.zeros(steep.shape, np.bool_)
    mask[box] = found[0]
    return mask, found[1]


def _separate_within_bars(lab: Planes, steep: Planes, seen: Mask) -> tuple[Mask, Backdrop] | None:
    """Transparent bars or rounded corners hold a whole photo, where other alpha is a cut-out."""
    rows, columns = bounds(seen)
    inside = seen[rows, columns]
    if inside.mean() < 0.95 or not any(np.equal(inside.shape, seen.shape)):
        return None
    box = slice(rows.start + 2, rows.stop - 2), slice(columns.start + 2, columns.stop - 2)
    found = _separate_within(lab, steep, box) if min(inside.shape) > 4 else None
    return found if found and found[1].is_studio and (found[0] & seen).any() else None

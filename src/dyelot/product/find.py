"""Find the product in a photo."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.colour.spaces import image_to_lab
from dyelot.images.sample import Pixels, Sample
from dyelot.product.backdrop import Backdrop, fit_backdrop, flood
from dyelot.product.frames import inner_picture
from dyelot.product.holes import find_holes, restore_stripes
from dyelot.product.regions import Mask, Planes, shrink, steepness, without_specks

_SMALLEST_SIDE = 8  # pixels; a smaller picture has no border to speak of
_SPECK = 0.04  # a piece under this share of the largest is dust, a logo or a caption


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
    """Separate the product from its backdrop. The mask is never empty."""
    lab = image_to_lab(sample.smooth)
    steep = steepness(lab)
    visible = _visible(sample.alpha, steep.shape)
    if keep_background:
        return Product(visible, visible, lab, steep, None, ())
    if not visible.all():
        return Product(visible, visible, lab, steep, None, ())
    found = _separate_framed(lab, steep) or _separate(lab, steep)
    if found is None:
        return Product(visible, visible, lab, steep, None, ("no_backdrop",))
    mask, backdrop = found
    return Product(mask, _core(mask), lab, steep, backdrop.colour, ())


def _visible(alpha: Pixels | None, shape: tuple[int, ...]) -> Mask:
    return np.ones(shape, np.bool_) if alpha is None else alpha > alpha.max() // 2


def _core(mask: Mask) -> Mask:
    core = shrink(mask)
    return core if 4 * np.count_nonzero(core) > np.count_nonzero(mask) else mask


def _separate(lab: Planes, steep: Planes) -> tuple[Mask, Backdrop] | None:
    if min(steep.shape) < _SMALLEST_SIDE:
        return None
    backdrop = fit_backdrop(lab, steep)
    if not backdrop.is_plausible:
        return None
    mask = ~flood(backdrop, steep)
    mask &= ~find_holes(mask, backdrop)
    restore_stripes(mask, lab)
    mask = without_specks(mask, _SPECK)
    return (mask, backdrop) if mask.any() else None


def _separate_framed(lab: Planes, steep: Planes) -> tuple[Mask, Backdrop] | None:
    box = inner_picture(lab)
    if box is None:
        return None
    found = _separate(lab[:, *box].copy(), steep[box].copy())
    if found is None or found[1].cover.min() < 0.1:
        return None
    mask = np.zeros(steep.shape, np.bool_)
    mask[box] = found[0]
    return mask, found[1]

"""Find the product in a photo: run the mask network, clean up its mask, and handle its failures."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.colour.spaces import image_to_lab
from dyelot.photos.images.sample import Sample
from dyelot.photos.masks.network import border_colour, predict_mask
from dyelot.photos.masks.regions import (
    Mask,
    Planes,
    border_pixels,
    erode,
    gradient_magnitude,
    remove_small_regions,
)

_MIN_SIDE = 12  # pixels: a smaller image has no usable border
_FLAT_GRADIENT = 0.1  # an image whose gradient is below this everywhere is one flat colour
# A region with less than this share of the largest region's area is dust, a logo or a caption.
_MIN_REGION_SHARE = 0.06
# If erosion leaves no more than this share of the mask, the product is too thin for it.
_MIN_CORE_SHARE = 0.25
# Distances from the border's colour, as the largest of the differences in L, a and b.
_SAME_AS_BACKDROP_DISTANCE, _NEAR_BACKDROP_DISTANCE = 1.0, 8.0
# A backdrop is plain if it has one colour on this share of the border.
_MIN_PLAIN_BORDER_SHARE = 0.68
# A mask is wrong if this share of it has the backdrop's colour, and that part reaches the border.
_MAX_BACKDROP_SHARE = 0.35
_MIN_PRODUCT_PIXELS = 12  # with fewer pixels in its mask, the network has found nothing
_MAX_PRODUCT_SHARE = 0.9  # a product that covers more of the image leaves no backdrop
_BUSY_GRADIENT = 1.5  # a background with a larger median gradient is a busy scene
_MAX_SWATCH_STD = 14.0  # an image with a larger standard deviation in Lab is not a plain swatch
_TRANSPARENT_FILL_LAB = np.array([100, 0, 0], np.float32)  # white, as on a shop's page


class PixelFeatures(NamedTuple):
    """The per-pixel features of a photo, from which the inputs of both networks are built."""

    lab: Planes
    """Shape (3, height, width). Transparent pixels are white."""
    gradient: Planes
    """Shape (height, width): the gradient magnitude, in Lab units per pixel."""
    visible: Mask
    """The pixels that are not transparent."""
    border_lab: NDArray[np.float32]
    """The median Lab colour of the image's border, or white if any pixel is transparent."""


class Product(NamedTuple):
    """The pixels of a photo that show the product. Arrays have the sample's height and width."""

    mask: Mask
    core: Mask
    """The mask without its rim, whose pixels may be blended with the background."""
    logits: Planes
    """The log odds that each pixel shows the product."""
    features: PixelFeatures
    flags: tuple[str, ...]
    """Any of "no_backdrop", "busy" and "person"."""


def pixel_features(sample: Sample) -> PixelFeatures:
    """Convert a shrunken photo to Lab, and find its gradient, visible pixels and border colour."""
    lab = image_to_lab(sample.smooth)
    gradient = gradient_magnitude(lab)
    alpha = sample.alpha
    if alpha is None:
        return PixelFeatures(lab, gradient, np.ones(gradient.shape, np.bool_), border_colour(lab))
    visible = alpha > alpha.max() // 2
    if visible.all():
        return PixelFeatures(lab, gradient, visible, border_colour(lab))
    lab[:, ~visible] = _TRANSPARENT_FILL_LAB[:, None]
    return PixelFeatures(lab, gradient, visible, _TRANSPARENT_FILL_LAB)


def find_product(sample: Sample, *, keep_background: bool = False) -> Product:
    """Segment the product in a photo from its backdrop, its wearer and any clutter.

    The mask is never empty. Every visible pixel counts as product if `keep_background` is true, or
    if no product can be separated from a backdrop.
    """
    features = pixel_features(sample)
    if keep_background:
        return _whole_image_as_product(features, ())
    if min(features.gradient.shape) < _MIN_SIDE or features.gradient.max() < _FLAT_GRADIENT:
        return _whole_image_as_product(features, ("no_backdrop",) if features.visible.all() else ())

    logits, is_worn = predict_mask(*features)
    border_distance = np.abs(features.lab - features.border_lab[:, None, None]).max(axis=0)
    if not is_worn and _network_missed_product(
        logits > 0, border_distance < _SAME_AS_BACKDROP_DISTANCE, features.visible
    ):
        # Fall back on every pixel that differs from the backdrop's colour.
        logits = border_distance - _NEAR_BACKDROP_DISTANCE
    predicted = logits > 0
    mask = remove_small_regions(predicted & features.visible, _MIN_REGION_SHARE)
    logits[(predicted & ~mask) | ~features.visible] = -np.inf
    area = np.count_nonzero(mask)
    if area < _MIN_PRODUCT_PIXELS or (area > _MAX_PRODUCT_SHARE * mask.size and not is_worn):
        return _whole_image_as_product(features, _flags_without_backdrop(features))
    flags = ("no_backdrop", "busy") if _has_busy_background(features, mask) else ()
    core = _mask_core(mask, border_distance > _NEAR_BACKDROP_DISTANCE)
    return Product(mask, core, logits, features, (*flags, "person") if is_worn else flags)


def _network_missed_product(predicted: Mask, matches_border: Mask, visible: Mask) -> bool:
    """Return whether the network that segments the product has clearly failed on a photo.

    Only a photo with a plain backdrop and no transparency is checked. The network has failed if its
    `predicted` mask is nearly empty, or if much of that mask has the backdrop's colour and reaches
    the border. This can happen when a product in a corner looks like a promotional badge.

    `matches_border` marks the pixels that have the colour of the photo's border, and `visible`
    marks those that are not transparent.
    """
    predicted_backdrop, area = predicted & matches_border, np.count_nonzero(predicted)
    if area >= _MIN_PRODUCT_PIXELS and (
        np.count_nonzero(predicted_backdrop) < _MAX_BACKDROP_SHARE * area
        or not border_pixels(predicted_backdrop).any()
    ):
        return False
    return bool(border_pixels(matches_border).mean() > _MIN_PLAIN_BORDER_SHARE and visible.all())


def _whole_image_as_product(features: PixelFeatures, flags: tuple[str, ...]) -> Product:
    """Treat the whole photo as the product: its mask is every pixel that is not transparent."""
    logits = np.where(features.visible, np.float32(np.inf), np.float32(-np.inf))
    return Product(features.visible, features.visible, logits, features, flags)


def _flags_without_backdrop(features: PixelFeatures) -> tuple[str, ...]:
    """Return the flags for a photo in which no product could be separated from a backdrop.

    An opaque photo is "no_backdrop", and also "busy" unless it is as uniform as a fabric swatch. A
    photo with transparency gets no flags.
    """
    if not features.visible.all():
        return ()
    is_swatch = features.lab.var(axis=(1, 2)).sum() < _MAX_SWATCH_STD**2
    return ("no_backdrop",) if is_swatch else ("no_backdrop", "busy")


def _has_busy_background(features: PixelFeatures, mask: Mask) -> bool:
    """Return whether the product has a sizeable background, of which over half is textured."""
    background = features.visible & ~mask
    n_textured = np.count_nonzero(background & (features.gradient > _BUSY_GRADIENT))
    return bool(
        2 * n_textured > np.count_nonzero(background) > (1 - _MAX_PRODUCT_SHARE) * mask.size
    )


def _mask_core(mask: Mask, differs_from_backdrop: Mask) -> Mask:
    """Return the mask without its rim, whose pixels may be blended with the backdrop.

    The rim is one pixel wide. It is three pixels wide where the colour is near the backdrop's,
    because the mask may have leaked there. A product too thin for that is eroded less, or not at
    all.
    """
    eroded = erode(mask)
    for core in (erode(erode(eroded)) | (eroded & differs_from_backdrop), eroded):
        if np.count_nonzero(core) > _MIN_CORE_SHARE * np.count_nonzero(mask):
            return core
    return mask

"""Partial labels for real studio photos, worked out from their category and layout.

They are model-labelled: no person has checked them. Pixels in doubt are left unknown.
"""

import numpy as np
from numpy.typing import NDArray

from dyelot.masks.network import ALSO_WORN, BACKDROP, BODY, ON_SALE
from dyelot.masks.regions import Mask, Planes, bounds, shrink
from training.scenes import UNKNOWN

TOPS = {
    "Tshirts",
    "Shirts",
    "Tops",
    "Kurtas",
    "Kurtis",
    "Sweaters",
    "Sweatshirts",
    "Jackets",
    "Tunics",
}
BOTTOMS = {"Trousers", "Jeans", "Shorts", "Track Pants", "Capris", "Leggings", "Lounge Shorts"}
UNDERWEAR = {"Briefs", "Trunk"}
SOMETIMES_WORN = {
    "Innerwear Vests",
    "Dresses",
    "Skirts",
    "Kurta Sets",
    "Dupatta",
    "Stoles",
    "Scarves",
    "Stockings",
    "Waistcoat",
    "Mufflers",
}


def _near(lab: Planes, seeds: Mask, within: float) -> Mask:
    """Return the pixels whose colour is common among the seeds."""
    colours = lab.transpose(1, 2, 0) * np.float32([0.35, 1, 1])
    chosen = colours[seeds][:: max(np.count_nonzero(seeds) // 60, 1)]
    close = np.linalg.norm(colours[:, :, None] - chosen, axis=3) < within
    return close.sum(axis=2) >= max(2, 0.05 * len(chosen))


def studio_labels(lab: Planes, mask: Mask, category: str) -> tuple[NDArray[np.uint8], bool] | None:
    """Return each pixel's class and whether there is a person, or None if that is unclear."""
    classes = np.where(mask, ON_SALE, BACKDROP).astype(np.uint8)
    if category in SOMETIMES_WORN:
        return None
    if category not in TOPS | BOTTOMS | UNDERWEAR:
        return classes, False
    rows, columns = bounds(mask)
    down = (np.arange(mask.shape[0])[:, None] - rows.start) / (rows.stop - rows.start) + 0 * mask
    across = np.abs(np.arange(mask.shape[1]) - np.nonzero(mask)[1].mean()) / (
        columns.stop - columns.start
    )
    hue, chroma = np.degrees(np.arctan2(lab[2], lab[1])), np.hypot(lab[1], lab[2])
    skin = mask & (hue > 35) & (hue < 80) & (chroma > 14) & (chroma < 48) & (lab[0] > 40)
    core, head = shrink(mask), mask & (down < 0.17)
    if category in UNDERWEAR:
        if skin.sum() < 0.3 * mask.sum():
            return classes, False
        classes[skin | (mask & ((down < 0.1) | (down > 0.92)))] = BODY
        return classes, True
    if category in TOPS:
        narrow = head.sum(axis=1).max() < 0.55 * mask.sum(axis=1).max()
        face = skin & core & (down > 0.06) & (down < 0.2)
        if not (narrow and mask[-1].any() and face.sum() > 0.1 * head.sum()):
            return (classes, False) if not mask[-1].any() and not face.any() else None
        skin &= _near(lab, face, 9)
        cloth = _near(lab, core & (down > 0.38) & (down < 0.7) & (across < 0.2) & ~skin, 7)
        other = mask & (down > 0.96) & ~skin & ~cloth
        legs = (down > 0.74) & _near(lab, other & core, 7) & ~cloth & ~skin & mask
        sure = (down > 0.4) & (down < 0.68) & (across < 0.17) & (mask | (across < 0.1))
        worn = sure | (mask & cloth & ~skin & (down > 0.3) & (down < 0.93))
        body = head | (skin & ~cloth & ~sure) | (mask & ~cloth & (down < 0.24))
    else:
        if not mask[0].any():
            return (classes, False) if skin.sum() < 0.01 * mask.sum() else None
        seeds = core & (down > 0.3) & (down < 0.42) & (across < 0.25)
        cloth = _near(lab, seeds, 8)
        worn = seeds | (mask & cloth & (down > 0.18) & (down < 0.86))
        body = skin & ~cloth & ~seeds
        legs = other = (
            mask
            & ~skin
            & ((down < 0.05) | (down > 0.96) | (~cloth & ((down < 0.16) | (down > 0.9))))
        )
    classes[mask] = UNKNOWN
    classes[~mask & (across < 0.35) & (down > 0.2) & (down < 0.9) & (lab[0][worn].mean() > 85)] = (
        UNKNOWN
    )
    classes[other | legs], classes[worn], classes[body] = ALSO_WORN, ON_SALE, BODY
    return classes, True

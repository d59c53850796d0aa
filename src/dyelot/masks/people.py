"""Tell the garment on sale from the person who wears it.

No colour is dropped for being skin-like: tan leather and camel coats are. Skin-like colour only
decides whether the network is asked at all, which spares most flat shots its cost.
"""

import numpy as np

from dyelot.masks import network
from dyelot.masks.regions import Mask, Planes, bounds, without_specks
from dyelot.numeric.compiled import kernel

_SKIN = 0.003  # the least share of skin-like pixels that a person shows
_LEAST = 0.12  # a "garment" under this share of a figure is a misreading
_LEAKED = 0.25  # a garment with more than this share outside the mask was flooded as backdrop
_PHOTOGRAPHED = 0.5  # the median steepness under which a picture is flat patches, not a scene
_APART = 0.35  # how much of a scene's product must be in colours that its border lacks


@kernel
def _skin_share(lab: Planes, mask: Mask) -> float:
    skin = area = 0
    for y in range(0, mask.shape[0], 2):
        light, a, b, row = lab[0, y], lab[1, y], lab[2, y], mask[y]
        for x in range(len(row)):
            area += row[x]
            warm = (a[x] > 3) & (a[x] < 36) & (b[x] > 0.55 * a[x]) & (b[x] < 5 * a[x])
            skin += row[x] & warm & (b[x] > 5) & (b[x] < 45) & (light[x] > 18)
    return skin / max(area, 1)


def garment_on_person(lab: Planes, figure: Mask) -> Mask | None:
    """Return what a figure wears for sale, or None if the figure is no person."""
    if min(figure.shape) < 24 or _skin_share(lab, figure) < _SKIN:
        return None
    box = bounds(figure, margin=2)
    encoding = network.encode(network.network_input(lab, figure, box, known=True))
    if not encoding.person:
        return None
    classes = network.decode(encoding, lab, box)
    garment, area = classes == network.ON_SALE, np.count_nonzero(figure)
    if np.count_nonzero(garment & ~figure) < _LEAKED * np.count_nonzero(garment):
        garment &= figure
    if np.count_nonzero(garment) < _LEAST * area:
        garment |= figure & (classes == network.ALSO_WORN)
    return without_specks(garment, 0.1)[0] if np.count_nonzero(garment) >= _LEAST * area else None


def garment_in_scene(lab: Planes, steep: Planes) -> tuple[Mask, bool] | None:
    """Return the likely product in a picture without a backdrop, and whether it is being worn."""
    if min(steep.shape) < 24 or np.median(steep) < _PHOTOGRAPHED:
        return None
    whole = np.ones(steep.shape, np.bool_)
    box = bounds(whole)
    encoding = network.encode(network.network_input(lab, whole, box, known=False))
    garment = without_specks(network.decode(encoding, lab, box) == network.ON_SALE, 0.1)[0]
    if garment.mean() < 0.02 or not (encoding.person or _stands_out(lab, garment)):
        return None
    return garment, encoding.person


def _stands_out(lab: Planes, mask: Mask) -> bool:
    """Whether the mask's colours differ from the rest's. In a close-up of a print they do not."""
    cells = ((lab[0] // 20) * 81 + (lab[1] + 112) // 25 * 9 + (lab[2] + 112) // 25).astype(np.intp)
    inside, outside = (np.bincount(cells[m].clip(0), minlength=600) for m in (mask, ~mask))
    return bool(np.abs(inside / inside.sum() - outside / max(outside.sum(), 1)).sum() > 2 * _APART)

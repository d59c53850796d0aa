"""Tell the garment on sale from the person who wears it.

No colour is dropped for being skin-like: tan leather and camel coats are. Skin-like colour only
decides whether the network is asked at all, which spares most flat shots its cost.
"""

import numpy as np
from numpy.typing import NDArray

from dyelot.masks import network
from dyelot.masks.regions import Mask, Planes, bounds, without_specks
from dyelot.numeric.compiled import inner, kernel

# Skin-like colour, in Lab.
_SKIN_LEAST_L = 18.0
_SKIN_LEAST_A, _SKIN_MOST_A = 3.0, 36.0
_SKIN_LEAST_B, _SKIN_MOST_B = 5.0, 45.0
_SKIN_REDDEST, _SKIN_YELLOWEST = 0.55, 5.0  # b over a: hues from 29° to 79°
_SKIN = 0.003  # the least share of skin-like pixels that a person shows

_SMALLEST_SIDE = 24  # pixels; the network is not asked about a smaller picture
MARGIN = 2  # pixels round a figure that the network is shown
_SPECK = 0.1  # a piece of garment under this share of the largest is dropped
_LEAST = 0.12  # a "garment" under this share of a figure is a misreading
_LEAST_IN_SCENE = 0.02  # and so is one under this share of a scene
_LEAKED = 0.25  # a garment with more than this share outside the mask was flooded as backdrop
_PHOTOGRAPHED = 0.5  # the median steepness under which a picture is flat patches, not a scene
_APART = 0.35  # how much of a scene's product must be in colours that its border lacks

# Colours are compared in coarse cells of Lab.
_CELL_L, _CELL_AB = 20, 25  # a cell's sides
_LEAST_AB = -112  # where the cells of a and b start
_CELLS_AB = 9  # how many there are of each
_CELLS = 600  # more than there are in all


@inner
def _is_skin_like(light: float, a: float, b: float) -> bool:
    """With `&`, not `and`, many pixels are tested at once."""
    a_fits = (a > _SKIN_LEAST_A) & (a < _SKIN_MOST_A)
    b_fits = (b > _SKIN_LEAST_B) & (b < _SKIN_MOST_B)
    hue_fits = (b > _SKIN_REDDEST * a) & (b < _SKIN_YELLOWEST * a)
    return a_fits & b_fits & hue_fits & (light > _SKIN_LEAST_L)


@kernel
def _skin_share(lab: Planes, mask: Mask) -> float:
    """Return the share of the mask that is skin-like, judged by every other row."""
    skin = area = 0
    for y in range(0, mask.shape[0], 2):
        light, a, b = lab[0, y], lab[1, y], lab[2, y]
        row = mask[y]
        for x in range(len(row)):
            if row[x]:
                area += 1
            if row[x] & _is_skin_like(light[x], a[x], b[x]):
                skin += 1
    return skin / max(area, 1)


def garment_on_person(lab: Planes, figure: Mask) -> Mask | None:
    """Return what a figure wears for sale, or None if the figure is no person."""
    if min(figure.shape) < _SMALLEST_SIDE or _skin_share(lab, figure) < _SKIN:
        return None
    box = bounds(figure, margin=MARGIN)
    encoding = network.encode(network.network_input(lab, figure, box, known=True))
    if not encoding.person:
        return None
    classes = network.decode(encoding, lab, box)
    garment = classes == network.ON_SALE
    if np.count_nonzero(garment & ~figure) < _LEAKED * np.count_nonzero(garment):
        garment &= figure
    least_area = _LEAST * np.count_nonzero(figure)
    if np.count_nonzero(garment) < least_area:
        garment |= figure & (classes == network.ALSO_WORN)
    if np.count_nonzero(garment) < least_area:
        return None
    garment, _ = without_specks(garment, _SPECK)
    return garment


def garment_in_scene(lab: Planes, steep: Planes) -> tuple[Mask, bool] | None:
    """Return the likely product in a picture without a backdrop, and whether it is being worn."""
    if min(steep.shape) < _SMALLEST_SIDE or np.median(steep) < _PHOTOGRAPHED:
        return None
    whole = np.ones(steep.shape, np.bool_)
    box = bounds(whole)
    encoding = network.encode(network.network_input(lab, whole, box, known=False))
    classes = network.decode(encoding, lab, box)
    garment, _ = without_specks(classes == network.ON_SALE, _SPECK)
    if garment.mean() < _LEAST_IN_SCENE:
        return None
    if not encoding.person and not _stands_out(lab, garment):
        return None
    return garment, encoding.person


def _stands_out(lab: Planes, mask: Mask) -> bool:
    """Whether the mask's colours differ from the rest's. In a close-up of a print they do not."""
    cells = _colour_cells(lab)
    inside, outside = _cell_shares(cells[mask]), _cell_shares(cells[~mask])
    unshared = np.abs(inside - outside).sum() / 2
    return bool(unshared > _APART)


def _colour_cells(lab: Planes) -> NDArray[np.intp]:
    light = lab[0] // _CELL_L
    a, b = (lab[1:] - _LEAST_AB) // _CELL_AB
    cells: NDArray[np.intp] = ((light * _CELLS_AB + a) * _CELLS_AB + b).astype(np.intp)
    return cells.clip(0)


def _cell_shares(cells: NDArray[np.intp]) -> NDArray[np.float64]:
    return np.bincount(cells, minlength=_CELLS) / max(len(cells), 1)

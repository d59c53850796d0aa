"""Frames and letterbox bars: flat margins round a picture that has a backdrop of its own."""

from dyelot.masks.regions import (
    BOTTOM,
    LEFT,
    RIGHT,
    TOP,
    Box,
    Mask,
    Planes,
    bounds,
    inset,
    place_by_side,
    squared_difference,
)
from dyelot.numeric.compiled import kernel

BLUR = 2  # pixels within a margin's end that are mixed with it
_SAME = 1.5  # Lab distance within which a pixel belongs to a margin
_MAX_BAR, _MAX_FRAME = 0.4, 0.08  # shares of the picture's side; a wider frame is a backdrop
_STRIDE = 3  # one pixel in this many is tried along a line
_ENDED = 0.9  # a line with a larger share of other colours is the picture's first
_RAGGED = 0.3  # one with less, but more than this, crosses a product: the margin is its backdrop

_INSET_SPAN = 0.8  # the least share of the picture's height and width that an inset frame spans
_INSET_SIDE = 24  # and its least side in pixels
_INSET_LINE = 3  # its line lies within this many pixels of its bounds
_INSET_UNBROKEN = 0.95  # and runs along this share of each side


@kernel
def _margin(lab: Planes, side: int) -> int:
    """Return the depth of a side's flat margin, if it ends in a straight line, and else 0."""
    _, height, width = lab.shape
    if side in (TOP, BOTTOM):
        length, across = width, height
    else:
        length, across = height, width
    corner = int(length * _MAX_FRAME) + 1  # left out, as the next side's frame may lie there
    edge_y, edge_x = place_by_side(side, length // 2, 0, height, width)
    for depth in range(int(across * _MAX_BAR)):
        different = tried = 0
        for along in range(corner, length - corner, _STRIDE):
            y, x = place_by_side(side, along, depth, height, width)
            tried += 1
            if squared_difference(lab, y, x, edge_y, edge_x) > _SAME**2:
                different += 1
        if different > _ENDED * tried:
            return depth
        if different > _RAGGED * tried:
            break
    return 0


def _between_margins(lab: Planes, near_side: int, far_side: int, size: int) -> slice | None:
    near, far = _margin(lab, near_side), _margin(lab, far_side)
    return slice(near + BLUR, size - far - BLUR) if near and far else None


def inner_picture(lab: Planes) -> Box | None:
    """Return the box within a frame or a pair of bars, or None if there are neither."""
    _, height, width = lab.shape
    rows = _between_margins(lab, TOP, BOTTOM, height)
    columns = _between_margins(lab, LEFT, RIGHT, width)
    if rows is None and columns is None:
        return None
    return rows or slice(0, height), columns or slice(0, width)


def within_inset_frame(mask: Mask) -> Box | None:
    """Return the box within what may be a thin frame drawn a little way in from the edge."""
    box = bounds(mask)
    frame = mask[box]
    height, width = mask.shape
    high, wide = frame.shape
    if high < _INSET_SPAN * height or wide < _INSET_SPAN * width or min(high, wide) < _INSET_SIDE:
        return None
    lines = (
        frame[:_INSET_LINE].any(axis=0),
        frame[-_INSET_LINE:].any(axis=0),
        frame[:, :_INSET_LINE].any(axis=1),
        frame[:, -_INSET_LINE:].any(axis=1),
    )
    if min(line.mean() for line in lines) < _INSET_UNBROKEN:
        return None
    return inset(box, _INSET_LINE + BLUR)

"""Frames and letterbox bars: flat margins round a picture that has a backdrop of its own."""

from dyelot.masks.regions import Box, Mask, Planes, bounds
from dyelot.numeric.compiled import kernel

_SAME = 1.5  # Lab distance within which a pixel belongs to a margin
_MAX_BAR, _MAX_FRAME = 0.4, 0.08  # shares of the picture's side; a wider frame is a backdrop


@kernel
def _margin(lab: Planes, side: int, inset: int) -> int:
    """Return the depth of a side's flat margin, if it ends in a straight line, and else 0.

    Sides are top, bottom, left and right. `inset` pixels are ignored at both ends of each line.
    """
    _, height, width = lab.shape
    depths, length = (height, width) if side < 2 else (width, height)
    y0, x0 = (
        (side * (height - 1), width // 2) if side < 2 else (height // 2, (side - 2) * (width - 1))
    )
    for depth in range(int(depths * _MAX_BAR)):
        line = depths - 1 - depth if side % 2 else depth
        different = tried = 0
        for i in range(inset, length - inset, 3):
            y, x = (line, i) if side < 2 else (i, line)
            apart = 0.0
            for channel in range(3):
                apart += (lab[channel, y, x] - lab[channel, y0, x0]) ** 2
            different += apart > _SAME**2
            tried += 1
        if different > 0.9 * tried:
            return depth
        if different > 0.3 * tried:
            break
    return 0


def inner_picture(lab: Planes) -> tuple[slice, slice] | None:
    """Return the box within a frame or a pair of bars, or None if there are neither."""
    _, height, width = lab.shape
    top, bottom = (_margin(lab, side, int(width * _MAX_FRAME) + 1) for side in (0, 1))
    left, right = (_margin(lab, side, int(height * _MAX_FRAME) + 1) for side in (2, 3))
    rows = slice(top + 2, height - bottom - 2) if top and bottom else slice(0, height)
    columns = slice(left + 2, width - right - 2) if left and right else slice(0, width)
    if (top and bottom) or (left and right):
        return rows, columns
    return None


def within_inset_frame(mask: Mask) -> Box | None:
    """Return the box within what may be a thin frame drawn a little way in from the edge."""
    rows, columns = bounds(mask)
    high, wide = rows.stop - rows.start, columns.stop - columns.start
    if high < 0.8 * mask.shape[0] or wide < 0.8 * mask.shape[1] or min(high, wide) < 24:
        return None
    box = mask[rows, columns]
    sides = (
        box[:3].any(axis=0),
        box[-3:].any(axis=0),
        box[:, :3].any(axis=1),
        box[:, -3:].any(axis=1),
    )
    if min(side.mean() for side in sides) < 0.95:
        return None
    return slice(rows.start + 5, rows.stop - 5), slice(columns.start + 5, columns.stop - 5)

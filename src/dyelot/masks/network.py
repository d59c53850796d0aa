"""A small convolutional network that sees people and what they wear.

It has about 85,000 weights, in `person.npz`; `training/person.py` fits them. This is only its
forward pass. Feature maps have shape (height, width, channels).
"""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyelot.images.blocks import nearest_source
from dyelot.masks.regions import Box, Mask, Planes, corner_and_size
from dyelot.numeric.compiled import inner, kernel
from dyelot.numeric.linear import rectify

Map = NDArray[np.float32]

HEIGHT, WIDTH = 64, 48
_CLASSES = 4
BACKDROP, ON_SALE, ALSO_WORN, BODY = range(_CLASSES)
LAB_CENTRE, LAB_SCALE = (55.0, 0.0, 0.0), (30.0, 12.0, 12.0)
_MASK = 3  # the input's channel after L, a and b
_RULES_HEIGHT, _RULES_WIDTH = HEIGHT // 2, WIDTH // 2  # the output's cells
_RULE, _BIAS = 4, 3  # a cell has four numbers for each class: weights of L, a and b, then a bias


class Encoding(NamedTuple):
    """The first half of the network: enough to tell whether there is a person."""

    person: bool
    fine: Map
    middle: Map
    coarse: Map


@cache
def _weights() -> dict[str, Map]:
    with files(__package__).joinpath("person.npz").open("rb") as file, np.load(file) as stored:
        return {name: values.astype(np.float32) for name, values in stored.items()}


@inner
def _scaled(value: float, channel: int) -> float:
    return (value - LAB_CENTRE[channel]) * (1 / LAB_SCALE[channel])


@kernel
def _resample(
    lab: Planes, mask: Mask, known: bool, top: int, left: int, height: int, width: int
) -> Map:
    out = np.zeros((HEIGHT, WIDTH, _MASK + 1), np.float32)
    for row in range(HEIGHT):
        y = top + nearest_source(row, HEIGHT, height)
        for column in range(WIDTH):
            x = left + nearest_source(column, WIDTH, width)
            for channel in range(3):
                out[row, column, channel] = _scaled(lab[channel, y, x], channel)
            if known:
                out[row, column, _MASK] = 1 if mask[y, x] else -1
    return out


def network_input(lab: Planes, mask: Mask, box: Box, *, known: bool) -> Map:
    """Stretch a box to the network's size: scaled Lab, and the mask as ±1, or 0 if not `known`."""
    return _resample(lab, mask, known, *corner_and_size(box))


@kernel
def _patches(source: Map, stride: int) -> Map:
    """Lay out each 3x3 neighbourhood as a row, so that a convolution is one matrix product."""
    height, width, depth = source.shape
    rows, columns = height // stride, width // stride
    out = np.zeros((rows, columns, 9 * depth), np.float32)
    flat, target = source.ravel(), out.ravel()
    for row in range(rows):
        for dy in range(3):
            y = row * stride + dy - 1
            if not 0 <= y < height:
                continue
            for column in range(columns):
                x = column * stride - 1
                first, last = max(x, 0), min(x + 3, width)
                neighbour = 3 * dy + first - x
                # With unsigned indices numba tests none for being negative, and copies in bulk.
                read = np.uint64((y * width + first) * depth)
                write = np.uint64(((row * columns + column) * 9 + neighbour) * depth)
                for i in range(np.uint64((last - first) * depth)):
                    target[write + np.uint64(i)] = flat[read + np.uint64(i)]
    return out


def _dense(name: str, source: Map) -> Map:
    weights = _weights()
    out: Map = np.dot(source.reshape(-1, source.shape[-1]), weights[name])
    rectify(out, weights[f"{name}_bias"], 0.0)
    return out.reshape(*source.shape[:-1], -1)


def _convolve(name: str, source: Map, stride: int = 1) -> Map:
    return _dense(name, _patches(source, stride))


def _doubled(source: Map) -> Map:
    return source.repeat(2, axis=1).repeat(2, axis=0)


def encode(picture: Map) -> Encoding:
    """Run the network as far as its verdict on whether the picture shows a person."""
    weights = _weights()
    fine = _convolve("down1", picture, 2)
    middle = _convolve("down2", fine, 2)
    coarse = _convolve("mix", _convolve("down3", middle, 2))
    whole = _dense("whole", _convolve("down4", coarse, 2).ravel())
    person = (whole @ weights["person"] + weights["person_bias"])[0] > 0
    return Encoding(bool(person), fine, middle, coarse + _dense("context", whole))


@kernel
def _classify(
    rules: Map, lab: Planes, top: int, left: int, height: int, width: int
) -> NDArray[np.uint8]:
    classes = np.zeros(lab.shape[1:], np.uint8)
    colour = np.empty(3, np.float32)
    for y in range(height):
        row = rules[nearest_source(y, height, _RULES_HEIGHT)]
        for x in range(width):
            rule = row[nearest_source(x, width, _RULES_WIDTH)]
            for channel in range(3):
                colour[channel] = _scaled(lab[channel, top + y, left + x], channel)
            best = -np.inf
            for kind in range(_CLASSES):
                score = rule[_RULE * kind + _BIAS]
                for channel in range(3):
                    score += rule[_RULE * kind + channel] * colour[channel]
                if score > best:
                    best = score
                    classes[top + y, left + x] = kind
    return classes


def decode(encoding: Encoding, lab: Planes, box: Box) -> NDArray[np.uint8]:
    """Give each pixel its class; outside the box that is `BACKDROP`.

    The network predicts a linear rule over colour for each coarse cell, so edges stay sharp.
    """
    weights = _weights()
    middle = _convolve("up2", _doubled(_convolve("up3", encoding.coarse)) + encoding.middle)
    fine = _convolve("up1", _doubled(_dense("narrow", middle)) + encoding.fine)
    rules = fine.reshape(-1, fine.shape[-1]) @ weights["rules"] + weights["rules_bias"]
    rules = rules.reshape(_RULES_HEIGHT, _RULES_WIDTH, -1)
    return _classify(rules, lab, *corner_and_size(box))

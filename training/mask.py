"""Fit the mask network, `dyelot.photos.masks.network`, to made-up scenes and to real photos."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageOps
from torch import Tensor, nn
from torch.nn import functional

from dyelot.photos.images.sample import sample_photo
from dyelot.photos.masks.find import pixel_features
from dyelot.photos.masks.network import CELL_SIDE, CHANNELS, network_input
from training import clutter, layers, scenes
from training.dyeing import Rng, any_cloth, dye, pale, redye, weave
from training.layers import QUANTUM, block
from training.scenes import PARTS, UNKNOWN, Scene

ROUNDS, EXAMPLES, STEPS = 2, 140_000, 65_000  # each round has examples of its own
BATCH, RATE = 32, 4e-3
_PARTS_WEIGHT, _PERSON_WEIGHT = 0.3, 0.03  # in the loss, beside that of what is on sale
_CLUTTER_WEIGHT = 2.0  # what a pixel of clutter or skin counts for, as its colour is foreign
_RAREST_SHAPE = 300  # examples; fewer would be learnt by heart


class Material(NamedTuple):
    """What scenes are made of."""

    worn: list[Scene]
    flat: list[Scene]
    cutouts: list[Image.Image]
    """With true alpha."""
    traced: list[Image.Image]
    """Cut from the real photos."""
    people: list[tuple[Image.Image, Image.Image]]


class Example(NamedTuple):
    """A scene as the network gets it, or many of one shape."""

    picture: NDArray[np.int8]
    """Shape (height, width, channels)."""
    on_sale: NDArray[np.uint8]
    """1, 0, `UNKNOWN`, or 2 for clutter and skin."""
    parts: NDArray[np.uint8]
    """By cell."""
    worn: bool


def _any(things: list, rng: Rng):
    return things[rng.integers(len(things))]


def _real(scene: Scene, rng: Rng) -> Scene:
    """Perhaps dye a real photo's garments anew, and put things behind what is well outlined."""
    if scene.worn and rng.random() < 0.3:
        pixels = np.array(scene.photo, np.float32)
        part = rng.choice([scenes.TOP, scenes.BOTTOM])
        redye(pixels, scene.parts == part, any_cloth(scene.photo.size, rng))
        scene = scene._replace(photo=scenes.picture_of(pixels))
    if np.mean(scene.parts == UNKNOWN) < 0.04 and rng.random() < 0.5:
        return clutter.cluttered(scene, rng, clutter.BEHIND)
    return scene


def _laid_out(material: Material, cutout: Image.Image, rng: Rng) -> Scene:
    size, kind = scenes.any_size(rng), rng.random()
    if kind < 0.06:
        return scenes.laid_out(cutout, Image.new("RGBA", size), rng)
    if kind < 0.1:
        return scenes.laid_out(cutout, scenes.wall(_any(material.people, rng)[0], size, rng), rng)
    scene = scenes.laid_out(cutout, scenes.backdrop(size, rng), rng)
    return clutter.cluttered(scene, rng, clutter.BEHIND) if rng.random() < 0.8 else scene


def _hard_case(material: Material, kind: str, rng: Rng) -> Scene:
    """Draw what is otherwise too rare: a `band` of the backdrop, or clutter `behind`."""
    colour = pale(rng) if kind == "behind" and rng.random() < 0.45 else dye(rng)
    if rng.random() < 0.65:
        cutout = scenes.drawn_goods(rng, weave("solid", colour, (200, 200), rng))
    else:
        cutout = _any(material.cutouts, rng)
        cutout = scenes.dyed_anew(cutout, weave("solid", colour, cutout.size, rng))
    ground = scenes.backdrop(scenes.any_size(rng), rng)
    scene = scenes.laid_out(cutout, ground, rng)
    if kind == "band":
        return scenes.banded(scene, ground, rng) if colour.min() < 190 else scene
    return _any(list(clutter.BEHIND), rng)(scene, rng)


def _bare_scene(material: Material, rng: Rng) -> Scene:
    chances = {
        **{"worn": 0.17, "flat": 0.18, "posed": 0.08, "street": 0.04, "figure": 0.015},
        **{"cutout": 0.06, "traced": 0.14, "drawn": 0.14, "close-up": 0.025},
        **{"band": 0.05, "behind": 0.1},
    }
    kind = rng.choice(list(chances), p=list(chances.values()))
    if kind in ("band", "behind"):
        return _hard_case(material, kind, rng)
    if kind in ("worn", "flat"):
        return _real(_any(getattr(material, kind), rng), rng)
    if kind in ("posed", "street"):
        return scenes.posed(*_any(material.people, rng), rng, studio=kind == "posed")
    if kind == "figure":
        return scenes.drawn_person(rng)
    if kind == "close-up":
        return scenes.close_up(_any(material.cutouts, rng), rng)
    if kind == "drawn":
        return _laid_out(material, scenes.drawn_goods(rng), rng)
    cutout = _any(material.cutouts if kind == "cutout" else material.traced, rng)
    if rng.random() < 0.06:
        cutout = scenes.paired(cutout, scenes.dyed_anew(cutout, any_cloth(cutout.size, rng)), rng)
    elif rng.random() < 0.58:
        cutout = scenes.dyed_anew(cutout, any_cloth(cutout.size, rng))
    return _laid_out(material, cutout, rng)


def _cut_out(scene: Scene) -> Scene:
    photo = scene.photo.copy()
    photo.putalpha(Image.fromarray(scene.parts != scenes.BACKDROP).convert("L"))
    return scene._replace(photo=photo)


def any_scene(material: Material, rng: Rng) -> Scene:
    """Draw a scene of any kind, and perhaps clutter it."""
    scene = _bare_scene(material, rng)
    if rng.random() < 0.5:
        scene = scene._replace(
            photo=ImageOps.mirror(scene.photo), parts=scene.parts[:, ::-1].copy()
        )
    if scene.worn and rng.random() < 0.03:
        scene = _cut_out(scene)
    return clutter.cluttered(scene, rng, clutter.OVER) if rng.random() < 0.75 else scene


def as_saved(photo: Image.Image, rng: Rng) -> bytes | Image.Image:
    """Mostly a JPEG, and now and then a small one."""
    if rng.random() < 0.08:
        photo = ImageOps.contain(photo, (int(rng.choice([48, 64, 80, 96])),) * 2)
    elif rng.random() < 0.3:
        photo = ImageOps.scale(photo, rng.uniform(0.65, 0.95))
    if photo.mode == "RGBA" or rng.random() < 0.25:
        return photo
    return scenes.as_jpeg(photo, int(rng.integers(70, 97)))


def example(scene: Scene, rng: Rng) -> Example:
    """See a scene as dyelot does."""
    views = pixel_features(sample_photo(as_saved(scene.photo, rng)))
    picture = network_input(*views)
    size = views.gradient.shape[::-1]

    def share(where: NDArray[np.bool_]) -> NDArray[np.float64]:
        shrunk = Image.fromarray(where).convert("L").resize(size, Image.Resampling.BOX)
        return np.asarray(shrunk) / 255

    parts = np.asarray(Image.fromarray(scene.parts).resize(size, Image.Resampling.NEAREST))
    on_sale = np.select(
        [share(scene.parts == UNKNOWN) > 0.4, share(np.isin(scene.parts, scene.on_sale)) > 0.6],
        [UNKNOWN, 1],
        2 * np.isin(parts, (scenes.CLUTTER, scenes.BODY)),
    ).astype(np.uint8)
    padding = [
        (0, padded - own) for padded, own in zip(picture.shape[1:], parts.shape, strict=True)
    ]
    on_sale, parts = (np.pad(map_, padding, constant_values=UNKNOWN) for map_ in (on_sale, parts))
    packed = np.rint(picture / QUANTUM).clip(-127, 127).astype(np.int8).transpose(1, 2, 0)
    return Example(
        packed, on_sale, parts[CELL_SIDE // 2 :: CELL_SIDE, CELL_SIDE // 2 :: CELL_SIDE], scene.worn
    )


def examples(material: Material, count: int, seed: int) -> Iterator[Example]:
    """Make examples that have something on sale."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        scene = any_scene(material, rng)
        if np.isin(scene.parts, scene.on_sale).any():
            yield example(scene, rng)


def by_shape(made: list[Example]) -> list[list[Example]]:
    """Group examples that can share a batch."""
    groups = defaultdict(list)
    for one in made:
        groups[one.picture.shape].append(one)
    return [group for group in groups.values() if len(group) >= _RAREST_SHAPE]


class Network(nn.Module):
    """A U-Net from cells of four pixels to the whole picture and back."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = block(CHANNELS, 32, CELL_SIDE, CELL_SIDE)
        self.middle = nn.Sequential(block(32, 48, stride=2), block(48, 48))
        self.coarse = nn.Sequential(block(48, 64, stride=2), block(64, 64))
        self.far = nn.Sequential(block(64, 96, stride=2), block(96, 96))
        self.whole = block(96, 96, 1)
        self.context = nn.Conv2d(96, 64, 1)
        self.up_coarse = nn.Sequential(block(64, 64), block(64, 48, 1))
        self.up_middle = block(48, 32)
        self.up_fine = block(32, 32, 1)
        self.rules = nn.Conv2d(32, CHANNELS + CELL_SIDE**2, 1)
        self.person = nn.Conv2d(96, 1, 1)
        self.parts = nn.Conv2d(32, len(PARTS), 1)  # only to learn from

    def cells(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        """Return the features of each cell, and the log odds that there is a person."""
        fine = self.fine(picture)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        far = self.far(coarse)
        whole = self.whole(functional.adaptive_avg_pool2d(far, 1))
        context = functional.interpolate(self.context(far + whole), scale_factor=2)
        coarse = self.up_coarse(coarse + context[:, :, : coarse.shape[2], : coarse.shape[3]])
        middle = self.up_middle(functional.interpolate(coarse, scale_factor=2) + middle)
        fine = self.up_fine(functional.interpolate(middle, scale_factor=2) + fine)
        return fine, self.person(whole).flatten(1)

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        """Return the rules of each cell, and the log odds that there is a person."""
        cells, person = self.cells(picture)
        return self.rules(cells), person


def _loss(model: Network, batch: list[Example], rng: Rng) -> Tensor:
    """Judge one row of each cell's pixels."""
    picture, on_sale, parts, worn = (
        torch.from_numpy(np.stack(part)) for part in zip(*batch, strict=True)
    )
    picture = picture.bfloat16().mul_(QUANTUM)
    with torch.autocast("cpu", torch.bfloat16):
        cells, person = model.cells(picture.permute(0, 3, 1, 2))
        rules, seen_parts = model.rules(cells).permute(0, 2, 3, 1), model.parts(cells)
    row = int(rng.integers(CELL_SIDE))
    pixels = picture[:, row::CELL_SIDE].unflatten(2, (-1, CELL_SIDE)).float()
    truth = on_sale[:, row::CELL_SIDE].unflatten(2, (-1, CELL_SIDE))
    biases = rules[..., CHANNELS + CELL_SIDE * row : CHANNELS + CELL_SIDE * (row + 1)].float()
    odds = (pixels * rules[..., None, :CHANNELS].float()).sum(4) + biases

    goods = (truth == 1).float()
    weight = (truth != UNKNOWN) + (_CLUTTER_WEIGHT - 1) * (truth == 2)
    loss = functional.binary_cross_entropy_with_logits(odds, goods, weight)
    found = odds.sigmoid() * weight  # overlap counts small goods as much as large ones
    overlap = (2 * (found * goods).sum((1, 2, 3)) + 1) / ((found + goods).sum((1, 2, 3)) + 1)
    some = slice(row % 2, None, 2)
    seen_parts, parts = (
        seen_parts[:, :, some, some].float().contiguous(),
        parts[:, some, some].long(),
    )
    loss += _PARTS_WEIGHT * functional.cross_entropy(seen_parts, parts, ignore_index=UNKNOWN)
    person_loss = functional.binary_cross_entropy_with_logits(person[:, 0].float(), worn.float())
    return loss + (1 - overlap).mean() + _PERSON_WEIGHT * person_loss


def fit(model: Network, groups: list[list[Example]], steps: int) -> None:
    """Train on batches of one shape each."""
    rng = np.random.default_rng(0)
    sizes = np.array([len(group) for group in groups])

    def loss_of() -> Tensor:
        group = groups[rng.choice(len(groups), p=sizes / sizes.sum())]
        return _loss(model, [group[i] for i in rng.integers(len(group), size=BATCH)], rng)

    layers.train(model, loss_of, steps=steps, rate=RATE)


def export(model: Network, target: Path) -> None:
    """Write the network into the package."""
    layers.export(
        model, torch.zeros(1, CHANNELS, 112, 80), ["rules", "person"], target, any_size=True
    )

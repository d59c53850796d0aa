"""Train the mask network, `dyelot.photos.masks.network`, on synthetic scenes and real photos."""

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
from training.dyeing import Rng, make_cloth, random_cloth, random_dye, random_white, recolour
from training.layers import QUANTISATION_STEP, conv_block
from training.scenes import PARTS, UNKNOWN, Scene

ROUNDS, EXAMPLES, STEPS = 2, 140_000, 65_000  # each round generates new examples
BATCH, RATE = 32, 4e-3
_PARTS_WEIGHT, _PERSON_WEIGHT = 0.3, 0.03  # weights of the auxiliary losses
_CLUTTER_WEIGHT = 2.0  # the loss weight of clutter and skin, which would add false colours
_MIN_EXAMPLES_PER_SHAPE = 300  # the network would memorise a smaller group


class Material(NamedTuple):
    """The labelled photos and cut-outs from which training scenes are made."""

    worn: list[Scene]
    flat: list[Scene]
    cutouts: list[Image.Image]
    """Cut-outs with ground-truth alpha."""
    traced: list[Image.Image]
    """Cut-outs made from real photos with the teacher's labels."""
    people: list[tuple[Image.Image, Image.Image]]


class Example(NamedTuple):
    """One training example: the mask network's input for a scene, and its targets."""

    picture: NDArray[np.int8]
    """Shape (height, width, channels)."""
    on_sale: NDArray[np.uint8]
    """For each pixel: 1 for the product, 2 for clutter or skin, `UNKNOWN`, or otherwise 0."""
    parts: NDArray[np.uint8]
    """The class in `PARTS` of each cell."""
    worn: bool


def _random_choice(things: list, rng: Rng):
    return things[rng.integers(len(things))]


def _augment_real(scene: Scene, rng: Rng) -> Scene:
    """Augment a real photo: sometimes recolour a garment, or add clutter behind a clear outline."""
    if scene.worn and rng.random() < 0.3:
        pixels = np.array(scene.photo, np.float32)
        part = rng.choice([scenes.TOP, scenes.BOTTOM])
        recolour(pixels, scene.parts == part, random_cloth(scene.photo.size, rng))
        scene = scene._replace(photo=scenes.to_image(pixels))
    if np.mean(scene.parts == UNKNOWN) < 0.04 and rng.random() < 0.5:
        return clutter.add_clutter(scene, rng, clutter.BEHIND)
    return scene


def _cutout_scene(material: Material, cutout: Image.Image, rng: Rng) -> Scene:
    """Paste a cut-out on a random background: transparent, a street or a studio backdrop."""
    size, kind = scenes.random_size(rng), rng.random()
    if kind < 0.06:
        return scenes.paste_on_background(cutout, Image.new("RGBA", size), rng)
    if kind < 0.1:
        return scenes.paste_on_background(
            cutout,
            scenes.street_background(_random_choice(material.people, rng)[0], size, rng),
            rng,
        )
    scene = scenes.paste_on_background(cutout, scenes.random_backdrop(size, rng), rng)
    return clutter.add_clutter(scene, rng, clutter.BEHIND) if rng.random() < 0.8 else scene


def _hard_case(material: Material, kind: str, rng: Rng) -> Scene:
    """Make a scene that would otherwise be too rare.

    `kind` is "band" for a product with a stripe in the backdrop's colour, or "behind" for a plain
    product with clutter behind it.
    """
    colour = random_white(rng) if kind == "behind" and rng.random() < 0.45 else random_dye(rng)
    if rng.random() < 0.65:
        cutout = scenes.drawn_goods(rng, make_cloth("solid", colour, (200, 200), rng))
    else:
        cutout = _random_choice(material.cutouts, rng)
        cutout = scenes.recolour_cutout(cutout, make_cloth("solid", colour, cutout.size, rng))
    ground = scenes.random_backdrop(scenes.random_size(rng), rng)
    scene = scenes.paste_on_background(cutout, ground, rng)
    if kind == "band":
        return scenes.add_backdrop_stripes(scene, ground, rng) if colour.min() < 190 else scene
    return _random_choice(list(clutter.BEHIND), rng)(scene, rng)


def _bare_scene(material: Material, rng: Rng) -> Scene:
    """Return a scene of a random kind, with no clutter laid over it yet."""
    probabilities = {
        **{"worn": 0.17, "flat": 0.18, "posed": 0.08, "street": 0.04, "figure": 0.015},
        **{"cutout": 0.06, "traced": 0.14, "drawn": 0.14, "close-up": 0.025},
        **{"band": 0.05, "behind": 0.1},
    }
    kind = rng.choice(list(probabilities), p=list(probabilities.values()))
    if kind in ("band", "behind"):
        return _hard_case(material, kind, rng)
    if kind in ("worn", "flat"):
        return _augment_real(_random_choice(getattr(material, kind), rng), rng)
    if kind in ("posed", "street"):
        return scenes.person_scene(
            *_random_choice(material.people, rng), rng, studio=kind == "posed"
        )
    if kind == "figure":
        return scenes.drawn_person(rng)
    if kind == "close-up":
        return scenes.close_up(_random_choice(material.cutouts, rng), rng)
    if kind == "drawn":
        return _cutout_scene(material, scenes.drawn_goods(rng), rng)
    cutout = _random_choice(material.cutouts if kind == "cutout" else material.traced, rng)
    if rng.random() < 0.06:
        cutout = scenes.side_by_side(
            cutout, scenes.recolour_cutout(cutout, random_cloth(cutout.size, rng)), rng
        )
    elif rng.random() < 0.58:
        cutout = scenes.recolour_cutout(cutout, random_cloth(cutout.size, rng))
    return _cutout_scene(material, cutout, rng)


def _with_transparent_backdrop(scene: Scene) -> Scene:
    photo = scene.photo.copy()
    photo.putalpha(Image.fromarray(scene.parts != scenes.BACKDROP).convert("L"))
    return scene._replace(photo=photo)


def random_scene(material: Material, rng: Rng) -> Scene:
    """Return a random training scene, sometimes mirrored and usually with clutter over it."""
    scene = _bare_scene(material, rng)
    if rng.random() < 0.5:
        scene = scene._replace(
            photo=ImageOps.mirror(scene.photo), parts=scene.parts[:, ::-1].copy()
        )
    if scene.worn and rng.random() < 0.03:
        scene = _with_transparent_backdrop(scene)
    return clutter.add_clutter(scene, rng, clutter.OVER) if rng.random() < 0.75 else scene


def random_encoding(photo: Image.Image, rng: Rng) -> bytes | Image.Image:
    """Degrade a photo at random: sometimes shrink it, and usually encode it as JPEG."""
    if rng.random() < 0.08:
        photo = ImageOps.contain(photo, (int(rng.choice([48, 64, 80, 96])),) * 2)
    elif rng.random() < 0.3:
        photo = ImageOps.scale(photo, rng.uniform(0.65, 0.95))
    if photo.mode == "RGBA" or rng.random() < 0.25:
        return photo
    return scenes.as_jpeg(photo, int(rng.integers(70, 97)))


def to_example(scene: Scene, rng: Rng) -> Example:
    """Convert a scene to a training example, with the same preprocessing as dyelot uses."""
    features = pixel_features(sample_photo(random_encoding(scene.photo, rng)))
    picture = network_input(*features)
    size = features.gradient.shape[::-1]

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
        (0, padded - unpadded)
        for padded, unpadded in zip(picture.shape[1:], parts.shape, strict=True)
    ]
    on_sale, parts = (np.pad(map_, padding, constant_values=UNKNOWN) for map_ in (on_sale, parts))
    packed = np.rint(picture / QUANTISATION_STEP).clip(-127, 127).astype(np.int8).transpose(1, 2, 0)
    return Example(
        packed, on_sale, parts[CELL_SIDE // 2 :: CELL_SIDE, CELL_SIDE // 2 :: CELL_SIDE], scene.worn
    )


def generate_examples(material: Material, count: int, seed: int) -> Iterator[Example]:
    """Yield examples for `count` random scenes, skipping any scene that shows no product."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        scene = random_scene(material, rng)
        if np.isin(scene.parts, scene.on_sale).any():
            yield to_example(scene, rng)


def group_by_shape(made: list[Example]) -> list[list[Example]]:
    """Group examples by the shape of their input for batching, and drop the small groups."""
    groups = defaultdict(list)
    for one in made:
        groups[one.picture.shape].append(one)
    return [group for group in groups.values() if len(group) >= _MIN_EXAMPLES_PER_SHAPE]


class Network(nn.Module):
    """The mask network: a U-Net whose finest level has cells of 4x4 pixels."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = conv_block(CHANNELS, 32, CELL_SIDE, CELL_SIDE)
        self.middle = nn.Sequential(conv_block(32, 48, stride=2), conv_block(48, 48))
        self.coarse = nn.Sequential(conv_block(48, 64, stride=2), conv_block(64, 64))
        self.far = nn.Sequential(conv_block(64, 96, stride=2), conv_block(96, 96))
        self.whole = conv_block(96, 96, 1)
        self.context = nn.Conv2d(96, 64, 1)
        self.up_coarse = nn.Sequential(conv_block(64, 64), conv_block(64, 48, 1))
        self.up_middle = conv_block(48, 32)
        self.up_fine = conv_block(32, 32, 1)
        self.cell_weights = nn.Conv2d(32, CHANNELS + CELL_SIDE**2, 1)
        self.person = nn.Conv2d(96, 1, 1)
        self.parts = nn.Conv2d(32, len(PARTS), 1)  # an auxiliary output, used only in training

    def cells(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        """Return (each cell's features, the logit that the photo shows a person)."""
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
        """Return (each cell's linear classifier, the logit that the photo shows a person)."""
        cells, person = self.cells(picture)
        return self.cell_weights(cells), person


def _loss(model: Network, batch: list[Example], rng: Rng) -> Tensor:
    """Return the loss on a batch, evaluated on one random row of each cell's pixels.

    It sums weighted cross-entropy and Dice loss on the mask, and the auxiliary losses on each
    cell's class and on whether there is a person.
    """
    picture, on_sale, parts, worn = (
        torch.from_numpy(np.stack(part)) for part in zip(*batch, strict=True)
    )
    picture = picture.bfloat16().mul_(QUANTISATION_STEP)
    with torch.autocast("cpu", torch.bfloat16):
        cells, person = model.cells(picture.permute(0, 3, 1, 2))
        cell_weights, part_logits = (
            model.cell_weights(cells).permute(0, 2, 3, 1),
            model.parts(cells),
        )
    row = int(rng.integers(CELL_SIDE))
    pixels = picture[:, row::CELL_SIDE].unflatten(2, (-1, CELL_SIDE)).float()
    truth = on_sale[:, row::CELL_SIDE].unflatten(2, (-1, CELL_SIDE))
    biases = cell_weights[
        ..., CHANNELS + CELL_SIDE * row : CHANNELS + CELL_SIDE * (row + 1)
    ].float()
    logits = (pixels * cell_weights[..., None, :CHANNELS].float()).sum(4) + biases

    goods = (truth == 1).float()
    weight = (truth != UNKNOWN) + (_CLUTTER_WEIGHT - 1) * (truth == 2)
    loss = functional.binary_cross_entropy_with_logits(logits, goods, weight)
    predicted = logits.sigmoid() * weight  # Dice loss weighs small products as much as large ones
    dice = (2 * (predicted * goods).sum((1, 2, 3)) + 1) / ((predicted + goods).sum((1, 2, 3)) + 1)
    some = slice(row % 2, None, 2)
    part_logits, parts = (
        part_logits[:, :, some, some].float().contiguous(),
        parts[:, some, some].long(),
    )
    loss += _PARTS_WEIGHT * functional.cross_entropy(part_logits, parts, ignore_index=UNKNOWN)
    person_loss = functional.binary_cross_entropy_with_logits(person[:, 0].float(), worn.float())
    return loss + (1 - dice).mean() + _PERSON_WEIGHT * person_loss


def fit(model: Network, groups: list[list[Example]], steps: int) -> None:
    """Train the mask network, drawing each batch from one group of examples of the same shape."""
    rng = np.random.default_rng(0)
    sizes = np.array([len(group) for group in groups])

    def next_loss() -> Tensor:
        group = groups[rng.choice(len(groups), p=sizes / sizes.sum())]
        return _loss(model, [group[i] for i in rng.integers(len(group), size=BATCH)], rng)

    layers.train(model, next_loss, steps=steps, rate=RATE)


def export(model: Network, target: Path) -> None:
    """Export the mask network to the ONNX file `target`."""
    layers.export(
        model, torch.zeros(1, CHANNELS, 112, 80), ["rules", "person"], target, any_size=True
    )

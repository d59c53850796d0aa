"""Label the pixels of real photos with a teacher model, as training data for the mask network.

The teacher is DINOv2 (Meta, Apache 2.0) with a small head. DINOv2 is far too slow to ship, but a
head trained on synthetic scenes generalises to real photos. The teacher classifies patches of 14x14
pixels, and its predictions are then refined by colour. Uncertain pixels are labelled `UNKNOWN`. The
results are model-labelled.
"""

import io
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel

from dyelot.colour.spaces import image_to_lab
from dyelot.photos.masks.regions import border_pixels
from training import clutter, scenes
from training.dyeing import Rng, random_cloth
from training.scenes import ACCESSORY, BACKDROP, BODY, BOTTOM, GOODS, TOP, UNKNOWN, Scene
from training.sources import Listed

_MODEL, _FEATURES, _PATCH, _PATCHES = "facebook/dinov2-small", 384, 14, 270
_MEAN, _STD = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
_CLASSES = GOODS + 1  # the teacher counts shadows and reflections as backdrop
_SCENES, _STEPS, _BATCH = 1100, 2500, 1024

# Thresholds on the highest probability of `BODY` in any patch.
_HAND_PROBABILITY, _NO_PERSON_PROBABILITY, _PERSON_PROBABILITY = 0.25, 0.5, 0.9
_MAX_UNKNOWN_RATIO = 0.04  # unknown pixels per pixel of the product
_MIN_LABEL_PROBABILITY = 0.75  # a pixel is labelled only if one class is more probable than this
_PLAIN, _CLEAR, _STARK = 2.5, 22.0, 45.0  # Lab distances from a plain backdrop
_COLOUR_SIGMA = 7.0  # the Lab distance over which neighbouring pixels stop sharing their labels

_LEGWEAR = "pant short jean trouser legging jogger slack skirt capri bottom brief trunk stocking"
_WHOLE = "dress set"
_UPPER = "shirt top kurt sweat jacket tunic vest coat blazer blouse padding hood cardigan mtm"
_UPPER += " jumper sleeveless"


class Teacher:
    """A frozen DINOv2 with a trainable head that classifies each patch of a photo."""

    def __init__(self) -> None:
        self._trunk = AutoModel.from_pretrained(_MODEL).eval().bfloat16()
        self.head = nn.Sequential(
            nn.Dropout(0.2), nn.Linear(_FEATURES, 128), nn.GELU(), nn.Linear(128, _CLASSES)
        ).eval()

    @torch.no_grad()
    def features(self, photo: Image.Image) -> Tensor:
        """Return DINOv2's feature vector for each patch, of shape (rows, columns, features)."""
        scale = np.sqrt(_PATCHES / (photo.width * photo.height))
        columns, rows = round(photo.width * scale), round(photo.height * scale)
        resized = photo.resize((columns * _PATCH, rows * _PATCH), Image.Resampling.BICUBIC)
        pixels = (torch.from_numpy(np.array(resized)) / 255 - _MEAN) / _STD
        tokens = self._trunk(pixels.permute(2, 0, 1)[None].bfloat16()).last_hidden_state
        return tokens[0, 1:].reshape(rows, columns, -1).float()

    @torch.no_grad()
    def patches(self, photo: Image.Image) -> NDArray[np.float16]:
        """Return each patch's class probabilities, of shape (classes, rows, columns)."""
        return self.head(self.features(photo)).softmax(2).permute(2, 0, 1).half().numpy()

    def fit(self, data: Path, goods: list[Image.Image]) -> None:
        """Train the head on synthetic scenes of people, of garment cut-outs and of `goods`."""
        rng = np.random.default_rng(0)
        people = list(scenes.street_photos(data, held_out=False))
        cutouts = scenes.true_cutouts(data, held_out=False)
        features, shares = [], []
        for _ in range(_SCENES):
            scene = _random_scene(people, cutouts if rng.random() < 0.4 else goods, rng)
            found = self.features(Image.open(io.BytesIO(scenes.as_jpeg(scene.photo, 85))))
            plain = np.where(scene.parts == scenes.CLUTTER, BACKDROP, scene.parts)
            parts = functional.one_hot(torch.tensor(plain).long(), _CLASSES).float()
            pooled = functional.adaptive_avg_pool2d(parts.permute(2, 0, 1), found.shape[:2])
            features.append(found.flatten(0, 1))
            shares.append(pooled.flatten(1).T)
        self._fit_head(torch.cat(features), torch.cat(shares))

    def _fit_head(self, features: Tensor, shares: Tensor) -> None:
        """Train the head by cross-entropy against each class's share of each patch."""
        optimiser = torch.optim.AdamW(self.head.parameters(), weight_decay=0.1)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=_STEPS)
        self.head.train()
        for chosen in torch.randint(len(features), (_STEPS, _BATCH)):
            optimiser.zero_grad()
            functional.cross_entropy(self.head(features[chosen]), shares[chosen]).backward()
            optimiser.step()
            schedule.step()
        self.head.eval()


def _random_scene(
    people: list[tuple[Image.Image, Image.Image]], cutouts: list[Image.Image], rng: Rng
) -> Scene:
    """Return a random synthetic scene of a person or a cut-out, for training the teacher."""
    kind, (street, parse) = rng.random(), people[rng.integers(len(people))]
    if kind < 0.55:
        return scenes.person_scene(street, parse, rng, studio=kind < 0.35)
    cutout, size = cutouts[rng.integers(len(cutouts))], scenes.random_size(rng)
    if rng.random() < 0.5:
        cutout = scenes.recolour_cutout(cutout, random_cloth(cutout.size, rng))
    if kind < 0.6:
        return scenes.paste_on_background(cutout, scenes.street_background(street, size, rng), rng)
    scene = scenes.paste_on_background(cutout, scenes.random_backdrop(size, rng), rng)
    return clutter.add_clutter(scene, rng, clutter.BEHIND)


def open_on_white(path: Path) -> Image.Image:
    """Open a photo, composite it on white, and resize it to the size of a scene."""
    photo = Image.open(path).convert("RGBA")
    scale = scenes.SIDE / max(photo.size)
    size = round(photo.width * scale), round(photo.height * scale)
    white = Image.new("RGBA", photo.size, "white")
    return Image.alpha_composite(white, photo).convert("RGB").resize(size)


def _refine_by_colour(patches: Tensor, lab: Tensor) -> NDArray[np.float32]:
    """Upsample class probabilities from patches to pixels, with a joint bilateral filter.

    Each pixel averages the probabilities of nearby pixels that have a similar colour.
    """
    half = functional.avg_pool2d(lab[None], 2, ceil_mode=True)
    probabilities = functional.interpolate(patches[None], half.shape[2:], mode="bilinear")

    def neighbourhoods(planes: Tensor) -> Tensor:
        padded = functional.pad(planes, (6, 6, 6, 6), mode="replicate")
        return functional.unfold(padded, 5, dilation=3).view(planes.shape[1], 25, *half.shape[2:])

    squared_distances = (neighbourhoods(half) - half[0, :, None]).square().sum(0)
    weights = (-squared_distances / (2 * _COLOUR_SIGMA**2)).softmax(0)
    for _ in range(2):
        probabilities = (neighbourhoods(probabilities) * weights).sum(1)[None] ** 1.5
        probabilities /= probabilities.sum(1, keepdim=True)
    return functional.interpolate(probabilities, lab.shape[1:], mode="bilinear")[0].numpy()


def _backdrop_distance(lab: NDArray[np.float32]) -> NDArray[np.float32] | None:
    """Return each pixel's Lab distance from the backdrop, or None if the backdrop is not plain."""
    border = border_pixels(lab)
    colour = np.median(border, axis=1)
    if np.quantile(np.linalg.norm(border.T - colour, axis=1), 0.7) > 2 * _PLAIN:
        return None
    return np.linalg.norm(lab - colour[:, None, None], axis=0)


def _worn_on_sale(category: str) -> tuple[int, ...]:
    """Return the classes of pixel that are on sale in a photo of a model, by its category."""

    def mentions(words: str) -> bool:
        return any(word in category.lower() for word in words.split())

    if mentions(_UPPER):
        return (TOP,)
    if mentions(_WHOLE):
        return TOP, BOTTOM
    return (BOTTOM,) if mentions(_LEGWEAR) else (ACCESSORY,)


def _is_worn(patches: NDArray[np.float16]) -> bool | None:
    """Return whether a photo shows a person, or None if that is unclear.

    Weak evidence of a body is enough if the clothes look worn, because a photo of trousers may show
    only a hand.
    """
    body = patches[BODY].max()
    dressed = patches[[TOP, BOTTOM, ACCESSORY]].sum() > 1.5 * patches[GOODS].sum()
    if body > _PERSON_PROBABILITY or (dressed and body > _HAND_PROBABILITY):
        return True
    return None if body > _NO_PERSON_PROBABILITY else False


def _correct_by_backdrop(
    parts: NDArray[np.uint8], distance: NDArray[np.float32], worn: bool
) -> None:
    """Correct pixel labels in place, using each pixel's `distance` from a plain backdrop's colour.

    Straps and holes are too fine for the teacher's patches, and white products are too faint.
    """
    known = (parts != BACKDROP) & (parts != UNKNOWN)
    parts[(parts == BACKDROP) & (distance > _CLEAR)] = UNKNOWN
    if known.any() and np.quantile(distance[known], 0.25) < _CLEAR:
        near = ndimage.binary_dilation(known, iterations=_PATCH + 6)
        parts[near & (parts == BACKDROP)] = UNKNOWN
    else:
        parts[(distance < _PLAIN) & ((parts == UNKNOWN) | (distance < 1))] = BACKDROP
    if not worn:
        joined = ndimage.binary_propagation(parts == GOODS, mask=distance > _STARK)
        parts[joined] = GOODS


def label_photo(listed: Listed, patches: NDArray[np.float16]) -> Scene | None:
    """Return a real photo as a labelled `Scene`, or None if it may or may not show a person."""
    worn = _is_worn(patches)
    if worn is None:
        return None
    photo = open_on_white(listed.path)
    lab = image_to_lab(np.array(photo))
    probabilities = _refine_by_colour(torch.from_numpy(patches).float(), torch.from_numpy(lab))
    on_sale = _worn_on_sale(listed.category) if worn else (GOODS,)
    for part in [GOODS, *on_sale[1:]] if worn else [BODY, TOP, BOTTOM, ACCESSORY]:
        probabilities[on_sale[0]] += probabilities[part]
        probabilities[part] = 0
    parts = np.where(
        probabilities.max(axis=0) > _MIN_LABEL_PROBABILITY, probabilities.argmax(axis=0), UNKNOWN
    ).astype(np.uint8)
    distance = _backdrop_distance(lab)
    if distance is not None:
        _correct_by_backdrop(parts, distance, worn)
    return Scene(photo, parts, on_sale)


def as_cutout(scene: Scene) -> Image.Image | None:
    """Return the product in a labelled photo as an RGBA cut-out, or None if too much is unknown."""
    goods = scene.parts == GOODS
    if np.count_nonzero(scene.parts == UNKNOWN) >= _MAX_UNKNOWN_RATIO * np.count_nonzero(goods):
        return None
    cutout = scene.photo.copy()
    inside = Image.fromarray(ndimage.binary_erosion(goods)).convert("L")
    cutout.putalpha(inside)
    return cutout.crop(inside.getbbox()) if inside.getbbox() else None

"""Label the pixels of real photos, for the mask network to learn from. They are model-labelled.

DINOv2 (Meta, Apache 2.0) is far too slow to ship, but a small head on its features, fitted to
made-up scenes, carries over to real photos. It speaks of patches of 14 pixels, which colour then
sharpens. Pixels in doubt are left unknown.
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
from training.dyeing import Rng, any_cloth
from training.scenes import ACCESSORY, BACKDROP, BODY, BOTTOM, GOODS, TOP, UNKNOWN, Scene
from training.sources import Listed

_MODEL, _FEATURES, _PATCH, _PATCHES = "facebook/dinov2-small", 384, 14, 270
_MEAN, _SPREAD = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
_CLASSES = GOODS + 1  # shadows and reflections are backdrop to it
_SCENES, _STEPS, _BATCH = 1100, 2500, 1024

_A_HAND, _NOBODY, _SOMEBODY = 0.25, 0.5, 0.9  # the most that any patch is a body
_FEW = 0.04  # unknown pixels for each of the goods
_SURE = 0.75  # the chance of a part from which a pixel is labelled
_PLAIN, _CLEAR, _STARK = 2.5, 22.0, 45.0  # Lab distances from a plain backdrop
_ALIKE = 7.0  # the Lab distance over which pixels stop sharing their labels

_LEGWEAR = "pant short jean trouser legging jogger slack skirt capri bottom brief trunk stocking"
_WHOLE = "dress set"
_UPPER = "shirt top kurt sweat jacket tunic vest coat blazer blouse padding hood cardigan mtm"
_UPPER += " jumper sleeveless"


class Teacher:
    """DINOv2, and a head that names the part in each patch."""

    def __init__(self) -> None:
        self._trunk = AutoModel.from_pretrained(_MODEL).eval().bfloat16()
        self.head = nn.Sequential(
            nn.Dropout(0.2), nn.Linear(_FEATURES, 128), nn.GELU(), nn.Linear(128, _CLASSES)
        ).eval()

    @torch.no_grad()
    def features(self, photo: Image.Image) -> Tensor:
        """Return a vector a patch, of shape (rows, columns, features)."""
        scale = np.sqrt(_PATCHES / (photo.width * photo.height))
        columns, rows = round(photo.width * scale), round(photo.height * scale)
        resized = photo.resize((columns * _PATCH, rows * _PATCH), Image.Resampling.BICUBIC)
        pixels = (torch.from_numpy(np.array(resized)) / 255 - _MEAN) / _SPREAD
        tokens = self._trunk(pixels.permute(2, 0, 1)[None].bfloat16()).last_hidden_state
        return tokens[0, 1:].reshape(rows, columns, -1).float()

    @torch.no_grad()
    def patches(self, photo: Image.Image) -> NDArray[np.float16]:
        """Return each part's chance in each patch, of shape (parts, rows, columns)."""
        return self.head(self.features(photo)).softmax(2).permute(2, 0, 1).half().numpy()

    def fit(self, data: Path, goods: list[Image.Image]) -> None:
        """Fit the head to people, to cut-outs, and to `goods` with alpha of their own."""
        rng = np.random.default_rng(0)
        people = list(scenes.street_photos(data, held_out=False))
        cutouts = scenes.true_cutouts(data, held_out=False)
        features, shares = [], []
        for _ in range(_SCENES):
            scene = _scene(people, cutouts if rng.random() < 0.4 else goods, rng)
            found = self.features(Image.open(io.BytesIO(scenes.as_jpeg(scene.photo, 85))))
            plain = np.where(scene.parts == scenes.CLUTTER, BACKDROP, scene.parts)
            parts = functional.one_hot(torch.tensor(plain).long(), _CLASSES).float()
            pooled = functional.adaptive_avg_pool2d(parts.permute(2, 0, 1), found.shape[:2])
            features.append(found.flatten(0, 1))
            shares.append(pooled.flatten(1).T)
        self._fit_head(torch.cat(features), torch.cat(shares))

    def _fit_head(self, features: Tensor, shares: Tensor) -> None:
        optimiser = torch.optim.AdamW(self.head.parameters(), weight_decay=0.1)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=_STEPS)
        self.head.train()
        for chosen in torch.randint(len(features), (_STEPS, _BATCH)):
            optimiser.zero_grad()
            functional.cross_entropy(self.head(features[chosen]), shares[chosen]).backward()
            optimiser.step()
            schedule.step()
        self.head.eval()


def _scene(
    people: list[tuple[Image.Image, Image.Image]], cutouts: list[Image.Image], rng: Rng
) -> Scene:
    kind, (street, parse) = rng.random(), people[rng.integers(len(people))]
    if kind < 0.55:
        return scenes.posed(street, parse, rng, studio=kind < 0.35)
    cutout, size = cutouts[rng.integers(len(cutouts))], scenes.any_size(rng)
    if rng.random() < 0.5:
        cutout = scenes.dyed_anew(cutout, any_cloth(cutout.size, rng))
    if kind < 0.6:
        return scenes.laid_out(cutout, scenes.wall(street, size, rng), rng)
    scene = scenes.laid_out(cutout, scenes.backdrop(size, rng), rng)
    return clutter.cluttered(scene, rng, clutter.BEHIND)


def on_white(path: Path) -> Image.Image:
    """Open a photo at the size of a scene, with white behind any alpha."""
    photo = Image.open(path).convert("RGBA")
    scale = scenes.SIDE / max(photo.size)
    size = round(photo.width * scale), round(photo.height * scale)
    white = Image.new("RGBA", photo.size, "white")
    return Image.alpha_composite(white, photo).convert("RGB").resize(size)


def _sharpened(patches: Tensor, lab: Tensor) -> NDArray[np.float32]:
    """Spread the patches' chances over pixels, each pixel agreeing with near ones of its colour."""
    half = functional.avg_pool2d(lab[None], 2, ceil_mode=True)
    chances = functional.interpolate(patches[None], half.shape[2:], mode="bilinear")

    def around(planes: Tensor) -> Tensor:
        padded = functional.pad(planes, (6, 6, 6, 6), mode="replicate")
        return functional.unfold(padded, 5, dilation=3).view(planes.shape[1], 25, *half.shape[2:])

    apart = (around(half) - half[0, :, None]).square().sum(0)
    weights = (-apart / (2 * _ALIKE**2)).softmax(0)
    for _ in range(2):
        chances = (around(chances) * weights).sum(1)[None] ** 1.5
        chances /= chances.sum(1, keepdim=True)
    return functional.interpolate(chances, lab.shape[1:], mode="bilinear")[0].numpy()


def _off_backdrop(lab: NDArray[np.float32]) -> NDArray[np.float32] | None:
    """Return each pixel's distance from the backdrop, if the border shows a plain one."""
    border = border_pixels(lab)
    colour = np.median(border, axis=1)
    if np.quantile(np.linalg.norm(border.T - colour, axis=1), 0.7) > 2 * _PLAIN:
        return None
    return np.linalg.norm(lab - colour[:, None, None], axis=0)


def _worn_on_sale(category: str) -> tuple[int, ...]:
    def names(words: str) -> bool:
        return any(word in category.lower() for word in words.split())

    if names(_UPPER):
        return (TOP,)
    if names(_WHOLE):
        return TOP, BOTTOM
    return (BOTTOM,) if names(_LEGWEAR) else (ACCESSORY,)


def _is_worn(patches: NDArray[np.float16]) -> bool | None:
    """Whether there is a person, or None if that is unclear. Trousers may show only a hand."""
    body = patches[BODY].max()
    dressed = patches[[TOP, BOTTOM, ACCESSORY]].sum() > 1.5 * patches[GOODS].sum()
    if body > _SOMEBODY or (dressed and body > _A_HAND):
        return True
    return None if body > _NOBODY else False


def _by_plain_backdrop(parts: NDArray[np.uint8], distance: NDArray[np.float32], worn: bool) -> None:
    """Mend labels in place: straps and holes are too fine for patches, and whites too faint."""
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


def labelled(listed: Listed, patches: NDArray[np.float16]) -> Scene | None:
    """Return a real photo with its parts, or None if it is unclear whether a person is in it."""
    worn = _is_worn(patches)
    if worn is None:
        return None
    photo = on_white(listed.path)
    lab = image_to_lab(np.array(photo))
    chances = _sharpened(torch.from_numpy(patches).float(), torch.from_numpy(lab))
    on_sale = _worn_on_sale(listed.category) if worn else (GOODS,)
    for part in [GOODS, *on_sale[1:]] if worn else [BODY, TOP, BOTTOM, ACCESSORY]:
        chances[on_sale[0]] += chances[part]
        chances[part] = 0
    parts = np.where(chances.max(axis=0) > _SURE, chances.argmax(axis=0), UNKNOWN).astype(np.uint8)
    distance = _off_backdrop(lab)
    if distance is not None:
        _by_plain_backdrop(parts, distance, worn)
    return Scene(photo, parts, on_sale)


def as_cutout(scene: Scene) -> Image.Image | None:
    """Return the goods of a real photo with alpha, if hardly a pixel of it is in doubt."""
    goods = scene.parts == GOODS
    if np.count_nonzero(scene.parts == UNKNOWN) >= _FEW * np.count_nonzero(goods):
        return None
    cutout = scene.photo.copy()
    inside = Image.fromarray(ndimage.binary_erosion(goods)).convert("L")
    cutout.putalpha(inside)
    return cutout.crop(inside.getbbox()) if inside.getbbox() else None

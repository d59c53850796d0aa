"""Fit dyelot's networks again: `python -m training DATA [mask] [family]`.

It needs the `train` extra, 16 GB of memory, and about an hour and a half on two cores.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from dyelot.photos.masks import network
from dyelot.photos.palettes import classifier
from training import family, mask, scenes, teacher, windows
from training.sources import Listed, listed_photos

PACKAGE = Path(__file__).parents[1] / "src/dyelot"
_UNSEEN_SETS = ("hm", "myntra")  # the mask network sees none of these, so that they can judge it
_EVERY_PALE, _EVERY_OTHER = 2, 10  # of `shop`, which would outnumber the rest


def _for_the_teacher(photos: list[Listed]) -> list[Listed]:
    judged = {photo.style for photo in photos if photo.set == "hm"}
    shop = [photo for photo in photos if photo.set == "shop" and photo.style not in judged]
    return [photo for photo in photos if photo.set not in (*_UNSEEN_SETS, "shop", "intersport")] + [
        photo
        for number, photo in enumerate(shop)
        if number % (_EVERY_PALE if photo.family in ("white", "beige") else _EVERY_OTHER) == 0
    ]


def _material(data: Path, photos: list[Listed]) -> mask.Material:
    """Have the teacher label real photos, and gather all else that scenes are made of."""
    with_alpha = scenes.unmarked_cutouts([one.path for one in photos if one.set == "intersport"])
    labeller = teacher.Teacher()
    labeller.fit(data, with_alpha)
    labelled = (
        teacher.labelled(photo, labeller.patches(teacher.on_white(photo.path)))
        for photo in _for_the_teacher(photos)
    )
    real = [scene for scene in labelled if scene]
    flat = [scene for scene in real if scene.on_sale == (scenes.GOODS,)]
    return mask.Material(
        worn=[scene for scene in real if scene.worn],
        flat=flat,
        cutouts=[one.reduce(2) for one in scenes.true_cutouts(data, held_out=False)] + with_alpha,
        traced=[cutout for scene in flat if (cutout := teacher.as_cutout(scene))],
        people=[
            (photo.reduce(2), parse.resize(photo.reduce(2).size, Image.Resampling.NEAREST))
            for photo, parse in scenes.street_photos(data, held_out=False)
        ],
    )


def fit_mask(data: Path, photos: list[Listed]) -> None:
    """Write the mask network into the package."""
    material, model = _material(data, photos), mask.Network()
    for seed in range(mask.ROUNDS):
        mask.fit(
            model, mask.by_shape(list(mask.examples(material, mask.EXAMPLES, seed))), mask.STEPS
        )
    mask.export(model, PACKAGE / "photos/masks" / network.MODEL_FILE)


def fit_family(photos: list[Listed]) -> None:
    """Write the family network into the package. It learns from the mask that is there."""
    shown = windows.gather(photos)
    everything = np.ones(len(shown.sources), np.bool_)
    model = family.Network(
        family.fit_judges(shown, everything), family.fit_pattern(shown, everything)
    )
    family.export(model, PACKAGE / "photos/palettes" / classifier.MODEL_FILE)


def main() -> None:
    """Fit the networks that are named, or both."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("networks", nargs="*", metavar="mask|family", default=["mask", "family"])
    given = parser.parse_args()
    torch.manual_seed(0)
    photos = listed_photos(given.data)
    if "mask" in given.networks:
        fit_mask(given.data, photos)
    if "family" in given.networks:
        fit_family(photos)


if __name__ == "__main__":
    main()

"""Retrain dyelot's networks: `python -m training DATA [mask] [family]`.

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
_HELD_OUT_SETS = ("hm", "myntra")  # held out of the mask network's training, to evaluate it
# The `shop` set would outnumber the rest, so only every nth pale or other photo is used.
_EVERY_PALE, _EVERY_OTHER = 2, 10


def _photos_to_label(photos: list[Listed]) -> list[Listed]:
    """Choose the real photos that the teacher model labels, leaving out the held-out sets."""
    held_out_styles = {photo.style for photo in photos if photo.set == "hm"}
    shop = [photo for photo in photos if photo.set == "shop" and photo.style not in held_out_styles]
    return [
        photo for photo in photos if photo.set not in (*_HELD_OUT_SETS, "shop", "intersport")
    ] + [
        photo
        for number, photo in enumerate(shop)
        if number % (_EVERY_PALE if photo.family in ("white", "beige") else _EVERY_OTHER) == 0
    ]


def _gather_material(data: Path, photos: list[Listed]) -> mask.Material:
    """Label real photos with the teacher model, and load the other inputs of synthetic scenes."""
    with_alpha = scenes.unmarked_cutouts([one.path for one in photos if one.set == "intersport"])
    labeller = teacher.Teacher()
    labeller.fit(data, with_alpha)
    labelled = (
        teacher.label_photo(photo, labeller.patches(teacher.open_on_white(photo.path)))
        for photo in _photos_to_label(photos)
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
    """Train the mask network, and export it to the package as ONNX."""
    material, model = _gather_material(data, photos), mask.Network()
    for seed in range(mask.ROUNDS):
        mask.fit(
            model,
            mask.group_by_shape(list(mask.generate_examples(material, mask.EXAMPLES, seed))),
            mask.STEPS,
        )
    mask.export(model, PACKAGE / "photos/masks" / network.MODEL_FILE)


def fit_family(photos: list[Listed]) -> None:
    """Train the family network, and export it to the package as ONNX.

    Its inputs are computed with the mask network that is currently in the package.
    """
    dataset = windows.gather(photos)
    everything = np.ones(len(dataset.sources), np.bool_)
    model = family.Network(
        family.fit_judges(dataset, everything), family.fit_pattern(dataset, everything)
    )
    family.export(model, PACKAGE / "photos/palettes" / classifier.MODEL_FILE)


def main() -> None:
    """Train the networks named on the command line, or both if none is named."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("networks", nargs="*", metavar="mask|family", default=["mask", "family"])
    arguments = parser.parse_args()
    torch.manual_seed(0)
    photos = listed_photos(arguments.data)
    if "mask" in arguments.networks:
        fit_mask(arguments.data, photos)
    if "family" in arguments.networks:
        fit_family(photos)


if __name__ == "__main__":
    main()

"""Masks and palettes against exact truth: pasted cut-outs, and people with label maps."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops, ImageFilter

from benchmarks.measuring import show
from dyelot.colour.difference import ciede2000
from dyelot.colour.spaces import srgb_to_lab
from dyelot.photos.palettes.extract import analyse_photo
from dyelot.settings import PaletteSettings
from training import scenes

SIZE = (360, 480)
BACKDROPS = {  # the colours at the top and at the bottom, and the depth of a shadow
    "white": ((255, 255, 255), (255, 255, 255), 0),
    "light grey, with a shadow": ((236, 235, 233), (236, 235, 233), 0.12),
    "graded": ((248, 248, 250), (205, 205, 210), 0),
    "tinted": ((238, 222, 210), (230, 212, 200), 0.08),
    "coloured": ((150, 190, 200), (140, 180, 195), 0),
}


def pasted(
    cutout: Image.Image, backdrop: str, rng: np.random.Generator
) -> tuple[bytes, Image.Image]:
    """Return a JPEG of the cut-out off centre, and the cut-out alone in that place."""
    top, bottom, depth = BACKDROPS[backdrop]
    cutout = cutout.convert("RGBA")
    cutout.thumbnail(tuple(int(side * rng.uniform(0.55, 0.85)) for side in SIZE))
    layer = Image.new("RGBA", SIZE)
    layer.paste(
        cutout,
        tuple(
            int((a - b) * rng.uniform(0.05, 0.95)) for a, b in zip(SIZE, cutout.size, strict=True)
        ),
    )
    shadow = ImageChops.offset(layer.getchannel("A"), 4, 6).filter(ImageFilter.GaussianBlur(8))
    paper = np.linspace(top, bottom, SIZE[1])[:, None] * (
        1 - depth * np.asarray(shadow)[..., None] / 255
    )
    photo = Image.fromarray(paper.round().astype(np.uint8))
    photo.paste(layer, mask=layer)
    photo.save(buffer := io.BytesIO(), "JPEG", quality=88)
    return buffer.getvalue(), layer


def _cutouts(data: Path) -> None:
    """The odd-numbered ones: the others helped to fit the mask network."""
    paths, rows = sorted((data / "photos/cutouts/images").iterdir())[1::2], []
    for backdrop in BACKDROPS:
        rng, overlaps, misses = np.random.default_rng(1), [], []
        for path in paths:
            photo, layer = pasted(Image.open(path), backdrop, rng)
            found, pixels = analyse_photo(photo, PaletteSettings()), np.asarray(layer)
            mask = found.product.mask
            truth = (
                np.asarray(layer.getchannel("A").resize(mask.shape[::-1], Image.Resampling.BOX))
                > 127
            )
            overlaps.append((mask & truth).sum() / (mask | truth).sum())
            mean = srgb_to_lab(pixels[pixels[..., 3] > 127][::7, :3]).mean(axis=0)
            misses.append(ciede2000(found.segments.shares @ found.segments.lab, mean)[0])
        rows.append(
            (backdrop, np.mean(overlaps), np.median(misses), np.mean(np.array(misses) <= 4))
        )
    rows.append(("all", *np.mean([row[1:] for row in rows], axis=0)))
    show(["Backdrop", "mask overlap (IoU)", "median dE00", "within 4 dE00"], rows)


def _people(data: Path) -> None:
    """The quarter of the street photos that the network has not seen."""
    rows = []
    for setting in ("in the street", "cut out, on white"):
        kept, total = np.zeros(4), np.zeros(4)
        for photo, parse in scenes.street_photos(data, held_out=True):
            if setting != "in the street":
                photo = Image.composite(
                    photo,
                    Image.new("RGB", photo.size, "white"),
                    Image.fromarray(np.asarray(parse) > 0),
                )
            mask = analyse_photo(photo, PaletteSettings()).product.mask
            labels = np.asarray(parse.resize(mask.shape[::-1], Image.Resampling.NEAREST))
            for n, kinds in enumerate(
                [[scenes.SKIN], [scenes.HAIR], [0], scenes.UPPER + scenes.WHOLE + scenes.LOWER]
            ):
                kept[n], total[n] = (
                    kept[n] + np.isin(labels, kinds)[mask].sum(),
                    total[n] + np.isin(labels, kinds).sum(),
                )
        rows.append((setting, *(1 - kept / total)))
    show(["People", "skin dropped", "hair dropped", "background dropped", "clothing lost"], rows)


def main(data: Path, scratch: Path) -> None:
    """Both tables."""
    _cutouts(data)
    _people(data)

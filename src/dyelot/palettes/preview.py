"""Draw how palettes came about: a card for each photo, and a contact sheet of cards."""

import math
import textwrap
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from dyelot.colour.spaces import lab_to_srgb, srgb_to_lab
from dyelot.errors import InputError, PhotoError
from dyelot.images.sample import Pixels
from dyelot.palettes.extract import Analysis, Palette
from dyelot.palettes.mahalanobis import grey_histogram, histogram_peaks
from dyelot.settings import Method

MOST_CARDS = 600
_SIDE, _GAP, _LINE = 176, 6, 16  # pixels: a panel, the space round it, and a line of text
_INK, _FAINT = "#202020", "#909090"


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(12)


def _panel(pixels: Pixels | None = None) -> Image.Image:
    if pixels is None:
        return Image.new("RGB", (_SIDE, _SIDE), "white")
    return ImageOps.pad(
        Image.fromarray(pixels), (_SIDE, _SIDE), Image.Resampling.NEAREST, color="white"
    )


def _on_chequers(pixels: Pixels, shown: np.ndarray) -> Image.Image:
    """Blank out pixels with a pattern that no product has, so that white and grey stay visible."""
    y, x = np.indices(shown.shape) // 4
    chequers = np.array([(150, 205, 215), (190, 230, 235)], np.uint8)[(y + x) % 2]
    return _panel(np.where(shown[..., None], pixels, chequers))


def _swatches(palette: Palette) -> Image.Image:
    panel = _panel()
    draw, top = ImageDraw.Draw(panel), 0.0
    for rank, colour in enumerate(palette.colours):
        bottom = top + colour.share * (_SIDE - 1)
        draw.rectangle((0, top, 36, bottom), colour.hex, _FAINT)
        top = bottom
        if rank < _SIDE // _LINE:
            line = rank * _LINE
            draw.rectangle((42, line + 2, 53, line + 13), colour.hex, _FAINT)
            draw.text((58, line), f"{colour.share:.0%} {colour.shade}", _INK, _font())
    return panel


def _scatter(analysis: Analysis) -> Image.Image:
    """Plot pixels in Lab from an angle, with L upwards, each in its cluster's colour."""
    labels, centres = analysis.segments.labels, analysis.segments.lab
    step = max(np.count_nonzero(labels >= 0) // 2500, 1)
    lab = srgb_to_lab(analysis.sample.sharp[labels >= 0][::step])
    reach = max(float(np.abs(lab[:, 1:]).max()), 12.0)
    view = np.array([[0, -1.1], [52 / reach, 20 / reach], [-52 / reach, 20 / reach]]).T

    def placed(colours: np.ndarray) -> list[list[float]]:
        points: list[list[float]] = (colours @ view.T + (_SIDE / 2, 130)).tolist()
        return points

    panel = Image.new("RGB", (_SIDE, _SIDE), "#dde6e8")
    draw = ImageDraw.Draw(panel)
    for name, end in zip("Lab", placed(np.diag([105, 1.4 * reach, 1.4 * reach])), strict=True):
        draw.line([_SIDE / 2, 130, *end], _FAINT)
        draw.text((end[0] - 3, end[1] - 13), name, _INK, _font())
    inks = [colour.hex for colour in analysis.palette.colours]
    for (x, y), label in zip(placed(lab), labels[labels >= 0][::step], strict=True):
        draw.rectangle((x, y, x + 1, y + 1), inks[label])
    for (x, y), ink in zip(placed(centres), inks, strict=True):
        draw.circle((x, y), 4, ink, _INK)
    return panel


def _histogram(analysis: Analysis) -> Image.Image:
    counts = grey_histogram(analysis.sample.sharp[analysis.product.core])
    across = 4 + np.arange(256) / 255 * (_SIDE - 8)
    up = _SIDE - 2 - counts / counts.max() * (_SIDE - 16)
    panel = _panel()
    draw = ImageDraw.Draw(panel)
    draw.polygon([4, _SIDE - 2, *np.c_[across, up].ravel(), _SIDE - 4, _SIDE - 2], "#c8c8c8", _INK)
    for peak in histogram_peaks(counts):
        for turn in (0, 60):  # two triangles make a star
            draw.regular_polygon((across[peak], up[peak] - 5, 5), 3, turn, "#d02020")
    return panel


def card(name: str, result: Analysis | PhotoError, method: Method) -> Image.Image:
    """Draw one photo's steps side by side."""
    if isinstance(result, PhotoError):
        title, panels = f"failed, {result}", {}
    else:
        sample, product, segments, _, palette = result
        title = " ".join([palette.family, *(f"({flag})" for flag in palette.flags)])
        photo = sample.smooth
        panels = {
            "photo": _panel(photo)
            if sample.alpha is None
            else _on_chequers(photo, sample.alpha > 0),
            "mask": _on_chequers(photo, product.mask),
            "segmentation": _on_chequers(
                lab_to_srgb(segments.lab)[segments.labels], segments.labels >= 0
            ),
            "palette": _swatches(palette),
        }
        if method != "dyes":
            panels |= {
                "Lab scatter": _scatter(result),
                "grey histogram and peaks": _histogram(result),
            }
    width = (4 if method == "dyes" else 6) * (_SIDE + _GAP) + _GAP
    picture = Image.new("RGB", (width, _SIDE + 2 * _LINE + 2 * _GAP), "white")
    draw = ImageDraw.Draw(picture)
    shown = name[-60:].encode(errors="replace").decode()
    draw.text((_GAP, 2), textwrap.shorten(f"{shown}: {title}", 120), _INK, _font())
    for place, (caption, panel) in enumerate(panels.items()):
        picture.paste(panel, (_GAP + place * (_SIDE + _GAP), _LINE + 2))
        draw.text((_GAP + place * (_SIDE + _GAP), _SIDE + _LINE + 3), caption, _FAINT, _font())
    return picture


def check_target(target: Path, images: Sequence[str]) -> None:
    """Refuse a sheet that cannot be written, or that would replace one of its own photos."""
    if target.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp"):
        raise InputError(f"--preview {target}: name a .png, .jpg or .webp file")
    if len(images) > MOST_CARDS:
        raise InputError(f"a contact sheet takes {MOST_CARDS} photos, not {len(images):,}")
    if target.exists() and any(Path(image).resolve() == target.resolve() for image in images):
        raise InputError(f"--preview {target} would replace a photo")


def write_sheet(cards: Sequence[Image.Image], target: Path) -> None:
    """Lay cards out in a roughly square grid."""
    width, height = cards[0].size
    columns = max(round(math.sqrt(len(cards) * height / width)), 1)
    sheet = Image.new("RGB", (columns * width, -(-len(cards) // columns) * height), "white")
    for number, picture in enumerate(cards):
        sheet.paste(picture, (number % columns * width, number // columns * height))
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(iio.imwrite("<bytes>", np.asarray(sheet), extension=target.suffix.lower()))

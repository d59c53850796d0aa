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
from dyelot.photos.images.sample import Pixels
from dyelot.photos.palettes.extract import Analysis, Palette
from dyelot.photos.palettes.mahalanobis import grey_histogram, histogram_peaks
from dyelot.settings import Method

MOST_CARDS = 600
_SIDE, _GAP, _LINE = 176, 6, 16  # pixels: a panel, the space round it, and a line of text
_INK, _FAINT = "#202020", "#909090"
_NAME_LETTERS, _TITLE_LETTERS = 60, 120  # the most that a card shows
_PANELS, _PAPER_PANELS = 4, 6  # on a card of `dyes`, and of either paper's method

_CHEQUER = 4  # pixels
_CHEQUER_COLOURS = np.array([(150, 205, 215), (190, 230, 235)], np.uint8)

_BAR_RIGHT, _CHIP_LEFT, _CHIP_SIDE, _TEXT_LEFT = 36, 42, 11, 58  # pixels, in the palette's panel

_DOTS = 2500  # a scatter is thinned to no fewer than this many
_ORIGIN = (_SIDE / 2, 130)  # where black is drawn
_LEAST_REACH = 12.0  # a and b are scaled to the most vivid pixel, but to no less than this
_RISE = 1.1  # pixels up for each unit of L
_ACROSS, _DOWN = 52, 20  # pixels to the most vivid a or b
_L_AXIS, _AB_AXIS = 105, 1.4  # the axes' lengths: in units of L, and in reaches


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
    y, x = np.indices(shown.shape) // _CHEQUER
    chequers = _CHEQUER_COLOURS[(y + x) % 2]
    return _panel(np.where(shown[..., None], pixels, chequers))


def _swatches(palette: Palette) -> Image.Image:
    panel = _panel()
    draw = ImageDraw.Draw(panel)
    top = 0.0
    for rank, colour in enumerate(palette.colours):
        bottom = top + colour.share * (_SIDE - 1)
        draw.rectangle((0, top, _BAR_RIGHT, bottom), colour.hex, _FAINT)
        top = bottom
        if rank < _SIDE // _LINE:
            line = rank * _LINE
            chip = (_CHIP_LEFT, line + 2, _CHIP_LEFT + _CHIP_SIDE, line + 2 + _CHIP_SIDE)
            draw.rectangle(chip, colour.hex, _FAINT)
            draw.text((_TEXT_LEFT, line), f"{colour.share:.0%} {colour.shade}", _INK, _font())
    return panel


def _scatter(analysis: Analysis) -> Image.Image:
    """Plot pixels in Lab from an angle, with L upwards, each in its cluster's colour."""
    counted = analysis.segments.labels >= 0
    step = max(np.count_nonzero(counted) // _DOTS, 1)
    labels = analysis.segments.labels[counted][::step]
    lab = srgb_to_lab(analysis.sample.sharp[counted][::step])
    reach = max(float(np.abs(lab[:, 1:]).max()), _LEAST_REACH)
    across, down = _ACROSS / reach, _DOWN / reach
    view = np.array([[0, -_RISE], [across, down], [-across, down]])  # a row each for L, a and b

    def placed(colours: np.ndarray) -> list[list[float]]:
        points: list[list[float]] = (colours @ view + _ORIGIN).tolist()
        return points

    panel = Image.new("RGB", (_SIDE, _SIDE), "#dde6e8")
    draw = ImageDraw.Draw(panel)
    axes = np.diag([_L_AXIS, _AB_AXIS * reach, _AB_AXIS * reach])
    for name, (x, y) in zip("Lab", placed(axes), strict=True):
        draw.line([*_ORIGIN, x, y], _FAINT)
        draw.text((x - 3, y - 13), name, _INK, _font())
    inks = [colour.hex for colour in analysis.palette.colours]
    for (x, y), label in zip(placed(lab), labels, strict=True):
        draw.rectangle((x, y, x + 1, y + 1), inks[label])
    for (x, y), ink in zip(placed(analysis.segments.lab), inks, strict=True):
        draw.circle((x, y), radius=4, fill=ink, outline=_INK)
    return panel


def _histogram(analysis: Analysis) -> Image.Image:
    counts = grey_histogram(analysis.sample.sharp[analysis.product.core])
    left, right = 4, _SIDE - 4
    top, bottom = 14, _SIDE - 2
    across = left + np.arange(256) / 255 * (right - left)
    up = bottom - counts / counts.max() * (bottom - top)
    curve = np.column_stack([across, up]).ravel()
    panel = _panel()
    draw = ImageDraw.Draw(panel)
    draw.polygon([left, bottom, *curve, right, bottom], "#c8c8c8", _INK)
    for peak in histogram_peaks(counts):
        _star(draw, across[peak], up[peak])
    return panel


def _star(draw: ImageDraw.ImageDraw, x: float, foot: float, radius: int = 5) -> None:
    for turn in (0, 60):  # two triangles
        draw.regular_polygon((x, foot - radius, radius), n_sides=3, rotation=turn, fill="#d02020")


def _panels(analysis: Analysis, method: Method) -> dict[str, Image.Image]:
    """Draw each step, under its caption."""
    photo, alpha = analysis.sample.smooth, analysis.sample.alpha
    segments = analysis.segments
    painted = lab_to_srgb(segments.lab)[segments.labels]
    panels = {
        "photo": _panel(photo) if alpha is None else _on_chequers(photo, alpha > 0),
        "mask": _on_chequers(photo, analysis.product.mask),
        "segmentation": _on_chequers(painted, segments.labels >= 0),
        "palette": _swatches(analysis.palette),
    }
    if method != "dyes":
        panels["Lab scatter"] = _scatter(analysis)
        panels["grey histogram and peaks"] = _histogram(analysis)
    return panels


def _title(name: str, result: Analysis | PhotoError) -> str:
    if isinstance(result, PhotoError):
        outcome = f"failed, {result}"
    else:
        flags = [f"({flag})" for flag in result.palette.flags]
        outcome = " ".join([result.palette.family, *flags])
    printable = name[-_NAME_LETTERS:].encode(errors="replace").decode()
    return textwrap.shorten(f"{printable}: {outcome}", _TITLE_LETTERS)


def card(name: str, result: Analysis | PhotoError, method: Method) -> Image.Image:
    """Draw one photo's steps side by side."""
    places = _PANELS if method == "dyes" else _PAPER_PANELS
    width = places * (_SIDE + _GAP) + _GAP
    picture = Image.new("RGB", (width, _SIDE + 2 * _LINE + 2 * _GAP), "white")
    draw = ImageDraw.Draw(picture)
    draw.text((_GAP, 2), _title(name, result), _INK, _font())
    if isinstance(result, PhotoError):
        return picture
    top = _LINE + 2
    for place, (caption, panel) in enumerate(_panels(result, method).items()):
        left = _GAP + place * (_SIDE + _GAP)
        picture.paste(panel, (left, top))
        draw.text((left, top + _SIDE + 1), caption, _FAINT, _font())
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
    rows = math.ceil(len(cards) / columns)
    sheet = Image.new("RGB", (columns * width, rows * height), "white")
    for number, picture in enumerate(cards):
        row, column = divmod(number, columns)
        sheet.paste(picture, (column * width, row * height))
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(iio.imwrite("<bytes>", np.asarray(sheet), extension=target.suffix.lower()))

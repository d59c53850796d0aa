"""Draw the `--preview` contact sheet, with a card for each photo that shows each step's result."""

import math
import textwrap
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from PIL import ExifTags, Image, ImageDraw, ImageFont, ImageOps

from dyelot.colour.spaces import lab_to_srgb, srgb_to_lab
from dyelot.errors import InputError, PhotoError
from dyelot.photos.images.sample import Pixels
from dyelot.photos.palettes.extract import Analysis, Palette
from dyelot.photos.palettes.mahalanobis import grey_histogram, histogram_peaks
from dyelot.settings import PaletteMethod

MAX_CARDS = 600
_SOFTWARE = "dyelot contact sheet"  # an EXIF tag that tells a sheet from a photo
# In pixels: a panel's side, the gap between panels, and the height of a line of text.
_PANEL_SIDE, _GAP, _LINE_HEIGHT = 176, 6, 16
_TEXT_COLOUR, _FAINT_COLOUR = "#202020", "#909090"
_MAX_NAME_CHARS, _MAX_TITLE_CHARS = 60, 120
_DYES_PANELS, _OTHER_METHOD_PANELS = 4, 6  # the number of panels on a card

_CHEQUER_SIDE = 4  # pixels
_CHEQUER_COLOURS = np.array([(150, 205, 215), (190, 230, 235)], np.uint8)

_BAR_RIGHT, _CHIP_LEFT, _CHIP_SIDE, _TEXT_LEFT = 36, 42, 11, 58  # pixels, in the palette's panel

_MIN_SCATTER_POINTS = 2500  # a scatter plot is subsampled to no fewer points than this
_SCATTER_ORIGIN = (_PANEL_SIDE / 2, 130)  # the (x, y) at which black is plotted
_MIN_AB_RANGE = 12.0  # the a and b axes are scaled to the most vivid pixel, or at least to this
_PIXELS_PER_L = 1.1  # pixels upwards for each unit of L
_AB_PIXELS_X, _AB_PIXELS_Y = 52, 20  # pixels from the origin to the most vivid a or b
_L_AXIS_LENGTH, _AB_AXIS_LENGTH = 105, 1.4  # in units of L, and as a multiple of the a and b range


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Return the font for the text on the contact sheet."""
    return ImageFont.load_default(12)


def _panel(pixels: Pixels | None = None) -> Image.Image:
    """Return a square white panel, with `pixels` scaled to fit inside it if they are given."""
    if pixels is None:
        return Image.new("RGB", (_PANEL_SIDE, _PANEL_SIDE), "white")
    return ImageOps.pad(
        Image.fromarray(pixels), (_PANEL_SIDE, _PANEL_SIDE), Image.Resampling.NEAREST, color="white"
    )


def _masked_panel(pixels: Pixels, mask: np.ndarray) -> Image.Image:
    """Return a panel of an image, with a chequerboard in place of the pixels outside `mask`.

    No product looks like the chequerboard, so white and grey products stay visible against it.
    """
    y, x = np.indices(mask.shape) // _CHEQUER_SIDE
    chequers = _CHEQUER_COLOURS[(y + x) % 2]
    return _panel(np.where(mask[..., None], pixels, chequers))


def _palette_panel(palette: Palette) -> Image.Image:
    """Draw a palette as a stacked bar, beside a legend of each colour's share and shade."""
    panel = _panel()
    draw = ImageDraw.Draw(panel)
    top = 0.0
    for rank, colour in enumerate(palette.colours):
        bottom = top + colour.share * (_PANEL_SIDE - 1)
        draw.rectangle((0, top, _BAR_RIGHT, bottom), colour.hex, _FAINT_COLOUR)
        top = bottom
        if rank < _PANEL_SIDE // _LINE_HEIGHT:
            line = rank * _LINE_HEIGHT
            chip = (_CHIP_LEFT, line + 2, _CHIP_LEFT + _CHIP_SIDE, line + 2 + _CHIP_SIDE)
            draw.rectangle(chip, colour.hex, _FAINT_COLOUR)
            draw.text(
                (_TEXT_LEFT, line), f"{colour.share:.0%} {colour.shade}", _TEXT_COLOUR, _font()
            )
    return panel


def _scatter_panel(analysis: Analysis) -> Image.Image:
    """Draw a 3-D scatter plot of the product's pixels in Lab, coloured by cluster, with L up."""
    counted = analysis.segments.labels >= 0
    step = max(np.count_nonzero(counted) // _MIN_SCATTER_POINTS, 1)
    labels = analysis.segments.labels[counted][::step]
    lab = srgb_to_lab(analysis.sample.sharp[counted][::step])
    ab_range = max(float(np.abs(lab[:, 1:]).max()), _MIN_AB_RANGE)
    scale_x, scale_y = _AB_PIXELS_X / ab_range, _AB_PIXELS_Y / ab_range
    # The projection has one row each for L, a and b.
    projection = np.array([[0, -_PIXELS_PER_L], [scale_x, scale_y], [-scale_x, scale_y]])

    def project(colours: np.ndarray) -> list[list[float]]:
        """Return the (x, y) position on the panel of each Lab colour."""
        points: list[list[float]] = (colours @ projection + _SCATTER_ORIGIN).tolist()
        return points

    panel = Image.new("RGB", (_PANEL_SIDE, _PANEL_SIDE), "#dde6e8")
    draw = ImageDraw.Draw(panel)
    axes = np.diag([_L_AXIS_LENGTH, _AB_AXIS_LENGTH * ab_range, _AB_AXIS_LENGTH * ab_range])
    for name, (x, y) in zip("Lab", project(axes), strict=True):
        draw.line([*_SCATTER_ORIGIN, x, y], _FAINT_COLOUR)
        draw.text((x - 3, y - 13), name, _TEXT_COLOUR, _font())
    hex_codes = [colour.hex for colour in analysis.palette.colours]
    for (x, y), label in zip(project(lab), labels, strict=True):
        draw.rectangle((x, y, x + 1, y + 1), hex_codes[label])
    for (x, y), hex_code in zip(project(analysis.segments.lab), hex_codes, strict=True):
        draw.circle((x, y), radius=4, fill=hex_code, outline=_TEXT_COLOUR)
    return panel


def _histogram_panel(analysis: Analysis) -> Image.Image:
    """Draw the product's grey-level histogram, with a star on each significant peak."""
    counts = grey_histogram(analysis.sample.sharp[analysis.product.core])
    left, right = 4, _PANEL_SIDE - 4
    top, bottom = 14, _PANEL_SIDE - 2
    xs = left + np.arange(256) / 255 * (right - left)
    ys = bottom - counts / counts.max() * (bottom - top)
    curve = np.column_stack([xs, ys]).ravel()
    panel = _panel()
    draw = ImageDraw.Draw(panel)
    draw.polygon([left, bottom, *curve, right, bottom], "#c8c8c8", _TEXT_COLOUR)
    for peak in histogram_peaks(counts):
        _draw_star(draw, xs[peak], ys[peak])
    return panel


def _draw_star(draw: ImageDraw.ImageDraw, x: float, bottom: float, radius: int = 5) -> None:
    """Draw a red six-pointed star that stands on the point (`x`, `bottom`)."""
    for rotation in (0, 60):  # two triangles
        draw.regular_polygon(
            (x, bottom - radius, radius), n_sides=3, rotation=rotation, fill="#d02020"
        )


def _draw_panels(analysis: Analysis, method: PaletteMethod) -> dict[str, Image.Image]:
    """Draw a panel for each step of a photo's analysis, and return the panels by caption."""
    photo, alpha = analysis.sample.smooth, analysis.sample.alpha
    segments = analysis.segments
    segmentation = lab_to_srgb(segments.lab)[segments.labels]
    panels = {
        "photo": _panel(photo) if alpha is None else _masked_panel(photo, alpha > 0),
        "mask": _masked_panel(photo, analysis.product.mask),
        "segmentation": _masked_panel(segmentation, segments.labels >= 0),
        "palette": _palette_panel(analysis.palette),
    }
    if method != "dyes":
        panels["Lab scatter"] = _scatter_panel(analysis)
        panels["grey histogram and peaks"] = _histogram_panel(analysis)
    return panels


def _card_title(name: str, result: Analysis | PhotoError) -> str:
    """Return a photo's title on the contact sheet: its name, then its result or its error.

    The result is the photo's colour family and any flags.
    """
    if isinstance(result, PhotoError):
        outcome = f"failed, {result}"
    else:
        flags = [f"({flag})" for flag in result.palette.flags]
        outcome = " ".join([result.palette.family, *flags])
    printable = name[-_MAX_NAME_CHARS:].encode(errors="replace").decode()
    return textwrap.shorten(f"{printable}: {outcome}", _MAX_TITLE_CHARS)


def draw_card(name: str, result: Analysis | PhotoError, method: PaletteMethod) -> Image.Image:
    """Draw one photo's card for the contact sheet: a title above a panel for each analysis step.

    The card of a photo that failed has only the title, which gives the error.
    """
    n_panels = _DYES_PANELS if method == "dyes" else _OTHER_METHOD_PANELS
    width = n_panels * (_PANEL_SIDE + _GAP) + _GAP
    image = Image.new("RGB", (width, _PANEL_SIDE + 2 * _LINE_HEIGHT + 2 * _GAP), "white")
    draw = ImageDraw.Draw(image)
    draw.text((_GAP, 2), _card_title(name, result), _TEXT_COLOUR, _font())
    if isinstance(result, PhotoError):
        return image
    top = _LINE_HEIGHT + 2
    for position, (caption, panel) in enumerate(_draw_panels(result, method).items()):
        left = _GAP + position * (_PANEL_SIDE + _GAP)
        image.paste(panel, (left, top))
        draw.text((left, top + _PANEL_SIDE + 1), caption, _FAINT_COLOUR, _font())
    return image


def validate_sheet_path(target: Path, images: Sequence[str]) -> None:
    """Raise `InputError` if a contact sheet of `images` cannot be written to the path `target`.

    The path must have an image extension and must not hold any other picture, and there may be
    at most `MAX_CARDS` photos.
    """
    if target.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp"):
        raise InputError(f"--preview {target}: the file name must end in .png, .jpg or .webp")
    if len(images) > MAX_CARDS:
        raise InputError(
            f"--preview can show at most {MAX_CARDS} photos on a contact sheet, but "
            f"{len(images):,} were given. Pass fewer photos, or leave out --preview."
        )
    if target.is_file() and target.stat().st_size and not _is_contact_sheet(target):
        raise InputError(
            f"--preview {target} would replace a photo, or another file that is not a contact "
            "sheet. Choose another file name, or delete that file."
        )


def _is_contact_sheet(path: Path) -> bool:
    try:
        with Image.open(path) as image:
            return image.getexif().get(ExifTags.Base.Software) == _SOFTWARE
    except (OSError, Image.DecompressionBombError):
        return False


def write_contact_sheet(cards: Sequence[Image.Image], target: Path) -> None:
    """Lay out the photos' preview images (`cards`) in a roughly square grid, saved as `target`."""
    width, height = cards[0].size
    columns = max(round(math.sqrt(len(cards) * height / width)), 1)
    rows = math.ceil(len(cards) / columns)
    sheet = Image.new("RGB", (columns * width, rows * height), "white")
    for number, card_image in enumerate(cards):
        row, column = divmod(number, columns)
        sheet.paste(card_image, (column * width, row * height))
    target.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = _SOFTWARE
    extension = target.suffix.lower()
    target.write_bytes(iio.imwrite("<bytes>", np.asarray(sheet), extension=extension, exif=exif))

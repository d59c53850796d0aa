"""Synthetic photos of the cases that palette tools commonly get wrong."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from dyelot import extract_palette
from dyelot.colour.difference import ciede2000
from dyelot.colour.spaces import srgb_to_lab
from dyelot.demo.garments import add_studio_backdrop, draw_garment, draw_silhouette
from tests.pictures import BLUE, GREEN, NAVY, RED, SHIRT, saved, shirt

METHODS = ("dyes", "wsm", "mahalanobis")


def to_hex(colour):
    return "#{:02x}{:02x}{:02x}".format(*colour)


def hexes_and_shares(picture, **options):
    """Return the hex code and the share of each colour in a picture's palette."""
    return [(c.hex, round(c.share, 2)) for c in extract_palette(picture, **options).colours]


def has_only_colour(picture, colour, within=3):
    """Return whether a picture's one palette colour is near `colour`, by CIEDE2000."""
    (only,) = extract_palette(picture).colours
    return ciede2000(only.lab, srgb_to_lab(colour))[0] < within


def canvas(*boxes, size=(200, 240), backdrop="white"):
    """Return a picture of coloured rectangles on a plain backdrop."""
    picture = Image.new("RGB", size, backdrop)
    for box, colour in boxes:
        ImageDraw.Draw(picture).rectangle(box, colour)
    return picture


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("colour", [RED, (255, 255, 255), (0, 0, 0), (224, 172, 140)])
@pytest.mark.parametrize("size", [(1, 1), (3, 500), (300, 200)])
def test_one_flat_colour(colour, size, method):
    picture = Image.new("RGB", size, colour)
    assert hexes_and_shares(picture, method=method) == [(to_hex(colour), 1)]
    assert extract_palette(picture).flags == ("no_backdrop",)


@pytest.mark.parametrize("method", METHODS)
def test_flat_patches_keep_their_hex_and_shares(method):
    picture = canvas(((20, 40, 139, 199), RED), ((140, 40, 179, 199), BLUE))
    found = extract_palette(picture, method=method, colours=6).colours
    assert [c.hex for c in found] == [to_hex(RED), to_hex(BLUE)]
    assert [c.share for c in found] == pytest.approx([0.75, 0.25], abs=0.007)


@pytest.mark.parametrize("method", METHODS)
def test_never_more_colours_than_asked(method):
    colours = np.random.default_rng(0).integers(0, 220, (12, 3)).tolist()
    boxes = [
        ((20 + n % 4 * 40, 30 + n // 4 * 60, 59 + n % 4 * 40, 89 + n // 4 * 60), tuple(c))
        for n, c in enumerate(colours)
    ]
    assert 1 <= len(hexes_and_shares(canvas(*boxes), method=method, colours=3)) <= 3


@pytest.mark.parametrize("fill", [(250, 250, 248), (244, 244, 244), (255, 255, 255)])
@pytest.mark.parametrize("line", [(200, 200, 200), (120, 120, 120)])
def test_white_on_white(fill, line):
    palette = extract_palette(shirt(fill, outline=line))
    assert (palette.family, palette.colours[0].family) == ("white", "white")


@pytest.mark.parametrize(
    "backdrop",
    [
        (250, 251, 251),
        (225, 225, 228),
        (246, 222, 226),
        (190, 220, 240),
        (20, 20, 20),
        (240, 200, 60),
    ],
)
def test_plain_and_tinted_backdrops(backdrop):
    assert has_only_colour(saved(shirt(BLUE, backdrop), "JPEG", quality=90), BLUE)


def test_a_graded_backdrop():
    picture = (
        Image.linear_gradient("L").resize((200, 240)).point(lambda v: 250 - v // 4).convert("RGB")
    )
    ImageDraw.Draw(picture).polygon(SHIRT, GREEN)
    assert has_only_colour(picture, GREEN)


@pytest.mark.parametrize("width", [8, 35])
def test_a_hole_is_backdrop(width):
    picture = canvas()
    ImageDraw.Draw(picture).ellipse((20, 40, 180, 200), outline=RED, width=width)
    assert has_only_colour(picture, RED)


def test_a_stripe_that_crosses_is_product():
    picture = shirt(NAVY)
    ImageDraw.Draw(picture).rectangle((0, 120, 200, 149), "white")
    (first, _), (second, share) = hexes_and_shares(picture)
    assert (first, second) == (to_hex(NAVY), "#ffffff")
    assert share == pytest.approx(0.16, abs=0.03)


@pytest.mark.parametrize(
    "picture",
    [
        canvas(((8, 8, 70, 90), RED)),
        canvas(((150, 190, 167, 207), RED)),
        canvas(((120, 60, 200, 240), RED)),
        canvas(((50, 0, 150, 240), RED)),
        ImageOps.pad(shirt(RED), (200, 340), color="black"),
        ImageOps.pad(shirt(RED, (230, 230, 230)), (340, 240), color="white"),
        ImageOps.pad(shirt(RED).convert("RGBA"), (340, 240)),
        ImageOps.expand(shirt(RED), 3, "black"),
        ImageOps.expand(shirt(RED), 1, (150, 150, 150)),
    ],
    ids=["corner", "small", "cut", "through", "bars", "pillars", "clear bars", "frame", "hairline"],
)
def test_the_product_alone_wherever_it_is(picture):
    assert has_only_colour(picture, RED)


def test_shading_does_not_split_a_dye():
    pixels = np.array(canvas(((20, 136, 179, 199), RED)))
    pixels[40:136, 20:180] = np.linspace(0.55, 1.15, 160)[:, None] * BLUE
    blue, red = extract_palette(pixels).colours
    assert (blue.family, red.family) == ("blue", "red")
    assert blue.share == pytest.approx(0.6, abs=0.02)


@pytest.mark.parametrize("category", ["Coats", "Dresses", "Trousers", "T-shirts"])
@pytest.mark.parametrize(
    "colour", [(176, 120, 72), (193, 154, 107), (183, 65, 14), (228, 180, 150)]
)
def test_skin_coloured_products_are_kept(category, colour):
    rng = np.random.default_rng(1)
    picture = add_studio_backdrop(draw_garment(draw_silhouette(category, rng), colour, rng), rng)
    assert "person" not in extract_palette(picture).flags
    assert has_only_colour(picture, colour, within=5)


@pytest.mark.parametrize("skin", [(236, 192, 160), (198, 134, 96), (110, 70, 48)])
def test_a_wearer_is_dropped(skin):
    picture = canvas(
        ((68, 160, 132, 240), (40, 40, 44)), ((44, 68, 156, 165), skin), ((92, 50, 108, 70), skin)
    )
    draw = ImageDraw.Draw(picture)
    draw.ellipse((80, 8, 120, 48), (50, 32, 20))
    draw.ellipse((83, 16, 117, 60), skin)
    draw.rectangle((60, 66, 140, 165), GREEN)
    draw.rectangle((44, 66, 156, 96), GREEN)
    palette = extract_palette(picture)
    assert (palette.family, palette.flags) == ("green", ("person",))
    assert palette.colours[0].share > 0.93


def test_a_scene_is_flagged_busy():
    noise = np.random.default_rng(0).integers(0, 256, (24, 20, 3), np.uint8)
    assert (
        "busy"
        in extract_palette(
            Image.fromarray(noise).resize((200, 240), Image.Resampling.BICUBIC)
        ).flags
    )


def test_multicolour():
    assert not extract_palette(shirt(RED)).multicolour
    assert extract_palette(
        canvas(((20, 40, 119, 199), RED), ((120, 40, 179, 199), BLUE))
    ).multicolour


def test_quality_and_size_do_not_change_the_family():
    rng = np.random.default_rng(2)
    for colour in rng.integers(0, 256, (10, 3)).tolist():
        picture = add_studio_backdrop(
            draw_garment(draw_silhouette("Knitwear", rng), tuple(colour), rng), rng
        )
        forms = [
            saved(picture, "JPEG", quality=85),
            saved(picture, "JPEG", quality=95),
            picture.resize((960, 1280)),
        ]
        palettes = [extract_palette(form) for form in forms]
        confidences = [palette.confidence for palette in palettes]
        assert np.ptp(confidences) < 0.1
        assert len({palette.family for palette in palettes}) == 1 or max(confidences) < 0.55


@pytest.mark.parametrize("logo", [RED, (250, 210, 20), (0, 0, 0)])
def test_a_logo_does_not_name_a_white_shirt(logo):
    picture = shirt((248, 248, 246), (200, 200, 204))
    ImageDraw.Draw(picture).rectangle((85, 85, 115, 115), logo)
    assert extract_palette(picture).family == "white"


def test_the_larger_of_two_plain_colours_names_the_item():
    for one, other in ((BLUE, RED), (RED, BLUE), (GREEN, (20, 20, 20)), (NAVY, (250, 210, 20))):
        palette = extract_palette(canvas(((20, 40, 179, 139), one), ((20, 140, 179, 199), other)))
        assert palette.hex == to_hex(one)


def test_an_upright_stripe_is_product_and_the_gap_between_legs_is_not():
    striped = shirt(NAVY)
    ImageDraw.Draw(striped).rectangle((92, 0, 107, 240), "white")
    assert [colour for colour, _ in hexes_and_shares(striped)] == [to_hex(NAVY), "#ffffff"]
    assert has_only_colour(canvas(((60, 20, 140, 220), NAVY), ((93, 80, 107, 220), "white")), NAVY)


@pytest.mark.parametrize("side", [100, 200, 500])
def test_jpeg_rings_and_inset_frames(side):
    ring, framed = canvas(size=(side, side)), shirt(RED).resize((side, side))
    ImageDraw.Draw(ring).ellipse(
        (0.1 * side, 0.1 * side, 0.9 * side, 0.9 * side), outline=RED, width=side // 9
    )
    ImageDraw.Draw(framed).rectangle(
        (0.03 * side, 0.03 * side, 0.97 * side, 0.97 * side), outline=(150, 150, 150)
    )
    for picture in (saved(ring, "JPEG", quality=88), framed):
        assert {colour.family for colour in extract_palette(picture).colours} == {"red"}


def test_an_icon_and_a_panorama():
    wide = ImageOps.pad(shirt(NAVY).resize((667, 800)), (4000, 800), color="white")
    assert has_only_colour(wide, NAVY)
    assert extract_palette(shirt(NAVY).resize((24, 32))).family == "blue"


def test_two_contrasting_colours_are_never_solid():
    for split in (100, 140):
        assert (
            extract_palette(canvas(((split, 0, 200, 240), NAVY), backdrop=RED)).pattern != "solid"
        )


@pytest.mark.parametrize("side", [70, 100, 160])
def test_a_small_product_has_no_backdrop_in_its_palette(side):
    picture = canvas(size=(800, 800))
    picture.paste(shirt(NAVY).resize((side, side)), (350, 300))
    assert has_only_colour(picture, NAVY)


def test_products_of_any_size_and_position_are_found():
    rng, found = np.random.default_rng(3), []
    for _ in range(60):
        colour, size = tuple(rng.integers(0, 200, 3).tolist()), rng.integers(20, 110, 2)
        corner = (np.array([200, 240]) - size) * rng.choice([0, 0.05, 0.5, 0.95, 1], 2)
        palette = extract_palette(canvas(((*corner, *(corner + size)), colour)))
        found.append([(each.hex, each.share) for each in palette.colours] == [(to_hex(colour), 1)])
    assert np.mean(found) > 0.96
